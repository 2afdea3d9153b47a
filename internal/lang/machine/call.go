package machine

import (
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/lang/expr"
	"github.com/pawl/pawl/internal/lang/schema"
)

const maxConcurrency = 1000

// MaxItems is the most calls that `each` makes.
const MaxItems = 10_000

var parallelKeys = strings.Fields("call args")

func (l *loader) tool(n *node) *Tool { return find(l.reader, n, "tool", l.m.Tools) }

func (l *loader) declareCalls(s *State, n *node) {
	if s.Work != Parallel {
		s.Calls = []Proposal{{Tool: l.tool(n.Get(string(s.Work)))}}
		if n.Get("each") != nil && s.Work == Call {
			s.Each = &expr.Template{} // This is a placeholder until the scope exists.
		}
		return
	}
	calls := n.Get("parallel")
	for _, f := range l.entries(calls, "parallel") {
		p := Proposal{Name: f.Key}
		if what := "the call " + f.Key; l.keys(f.Value, what, parallelKeys) {
			p.Tool = l.tool(l.need(f.Value, "call", what, "TOOL"))
		}
		s.Calls = append(s.Calls, p)
	}
	if calls.Kind == document.Map && len(s.Calls) == 0 {
		l.Addf(calls.Pos, "parallel is empty; name each call, as in {stock: {call: TOOL, args: {}}}")
	}
}

func (l *loader) compileCalls(s *State, n *node) {
	scope, atOnce := l.scope, int64(1)
	switch limit := n.Get("concurrency"); {
	case s.Work == Parallel:
		atOnce = maxConcurrency
	case s.Each != nil:
		s.Each = l.nonNullTemplate(scope, n.Get("each"), "each")
		l.checkFit(n.Get("each").Pos, "each", schema.Of(schema.Array), s.Each.Shape())
		scope = scope.WithItemOf(s.Each)
	case limit != nil:
		l.Addf(limit.Pos, "concurrency does nothing without each; remove it")
	}
	s.Concurrency = int(l.count(n.Get("concurrency"), "concurrency", atOnce, 1, maxConcurrency))
	for i := range s.Calls {
		p, written := &s.Calls[i], n
		if s.Work == Parallel {
			written = n.Get("parallel").Fields[i].Value
		}
		args := written.Get("args")
		if args == nil {
			args = &node{Pos: written.Pos, Kind: document.Map}
		}
		p.Args = l.nonNullTemplate(scope, args, "args")
		l.checkFit(args.Pos, "args", anObject, p.Args.Shape())
		if p.Tool != nil && args.Kind == document.Map {
			l.checkArgs(p, args)
		}
	}
}

// mostItems bounds the length of the list that `each` gives. The length is known if the list is
// written out, or has maxItems in each schema that it can have been checked against.
func (l *loader) mostItems(each *expr.Template) (most int) {
	if n, written := each.Items(); written {
		return n
	}
	reads := each.Reads()
	if len(reads) != 1 || !reads[0].Copied {
		return MaxItems
	}
	schemas, fields := l.schemasOf(reads[0].Path)
	if len(schemas) == 0 || slices.Contains(schemas, nil) {
		return MaxItems
	}
	for _, s := range schemas {
		at := s.Source
		for _, field := range fields {
			at = at.Get("properties").Get(field)
		}
		if at = at.Get("maxItems"); at == nil {
			return MaxItems
		}
		count, whole := at.Scalar.(int64)
		if !whole {
			return MaxItems
		}
		most = max(most, int(min(count, MaxItems)))
	}
	return most
}

// schemasOf gives the schemas of which one fits the value at the start of a path, and the rest of that
// path. A nil schema fits anything.
func (l *loader) schemasOf(path expr.Path) (schemas []*schema.Schema, fields []string) {
	switch {
	case path[0] == "input":
		return []*schema.Schema{l.m.Input}, path[1:]
	case path[0] != "data" || len(path) < 2:
		return nil, nil
	case l.m.Data[path[1]] != nil:
		return []*schema.Schema{l.m.Data[path[1]].Schema}, path[2:]
	}
	for _, s := range l.m.Order {
		if s.Save == path[1] && s.Question != nil {
			schemas = append(schemas, s.Question.Output)
		} else if s.Save == path[1] {
			return nil, nil
		}
	}
	return schemas, path[2:]
}

// nonNullTemplate compiles a template that must not be null. Null has no shape, so no
// later check would catch it.
func (l *loader) nonNullTemplate(scope *expr.Scope, n *node, key string) *expr.Template {
	if n.Kind == document.Scalar && n.Scalar == nil {
		l.Addf(n.Pos, "%s is empty; give it a value, or remove it", key)
	}
	return scope.Template(n)
}

// checkArgs finds the calls that the gate would deny whatever their values.
func (l *loader) checkArgs(p *Proposal, args *node) {
	t, want := p.Tool, p.Tool.Args.Shape()
	for _, name := range l.required(t) {
		if args.Get(name) == nil && !slices.Contains(t.Bound, name) {
			l.Addf(args.Pos, "the tool %s requires the argument %q; add it under args", t.Name, name)
		}
	}
	for _, f := range args.Fields {
		shape, known := want.Field(f.Key)
		if !known && t.Closed() {
			l.Addf(f.Pos, "the tool %s takes no argument %q%s", t.Name, f.Key, text.Hint(f.Key, want.Names()))
		}
		l.checkFit(f.Value.Pos, "the argument "+f.Key, shape, p.Args.Shape().Fields[f.Key])
	}
}

// required names the arguments that the tool's schema, command, URL or headers can't do without.
func (l *loader) required(t *Tool) (names []string) {
	if t.Args != nil && t.Args.Source.Get("required") != nil {
		for _, item := range t.Args.Source.Get("required").Items {
			names = append(names, value.Text(item.Scalar))
		}
	}
	for _, word := range t.Exec {
		if word.Arg != "" {
			names = append(names, word.Arg)
		}
	}
	if t.HTTP != nil {
		for _, match := range placeholder.FindAllStringSubmatch(t.HTTP.URL, -1) {
			names = append(names, match[1])
		}
		for _, header := range t.HTTP.Headers {
			if !l.pinned {
				names = append(names, header.args()...)
			}
		}
	}
	return names
}
