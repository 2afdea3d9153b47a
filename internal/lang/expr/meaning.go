package expr

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"

	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/data/value"
)

// Comparer compares expressions by what they mean. Layout, the names of lets and of
// local variables, and x.f against x['f'] make no difference. The zero Comparer is
// ready, for one goroutine.
type Comparer struct {
	forms      map[*Expr]value.Digest
	conditions map[outcome]*Condition
}

func digest(parts ...any) value.Digest {
	return value.Sum("pawl/expression", fmt.Appendf(nil, "%q", parts))
}

// Same reports whether two templates always give the same value, as far as their
// form shows.
func (c *Comparer) Same(a, b *Template) bool { return c.template(a) == c.template(b) }

// SameExpr is [Comparer.Same] for expressions.
func (c *Comparer) SameExpr(a, b *Expr) bool { return c.form(a) == c.form(b) }

func (c *Comparer) template(t *Template) value.Digest {
	switch {
	case t == nil:
		return value.Digest{}
	case t.expr != nil:
		return c.form(t.expr)
	case t.node.Kind == document.Scalar:
		return digest("scalar", value.Canonical(t.node.Scalar))
	case t.node.Kind == document.List:
		all := []any{"items"}
		for _, part := range t.parts {
			all = append(all, c.template(part))
		}
		return digest(all...)
	}
	all, fields := []any{"fields"}, t.Fields()
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		all = append(all, key, c.template(fields[key]))
	}
	return digest(all...)
}

func (c *Comparer) form(e *Expr) value.Digest {
	if e == nil {
		return value.Digest{}
	} else if c.forms == nil {
		c.forms = map[*Expr]value.Digest{}
	}
	if _, known := c.forms[e]; !known {
		c.forms[e] = c.node(e, e.tree().Expr(), nil)
	}
	return c.forms[e]
}

// node digests a part of e. locals are the variables of the loops around it.
func (c *Comparer) node(e *Expr, n ast.Expr, locals []string) value.Digest {
	var all []any
	switch n.Kind() {
	case ast.IdentKind:
		for i, local := range slices.Backward(locals) {
			if local == n.AsIdent() {
				return digest("local", strconv.Itoa(i))
			}
		}
		if let := e.lets[strings.TrimPrefix(n.AsIdent(), ".")]; let != nil {
			return c.form(let)
		}
		return digest("name", n.AsIdent())
	case ast.LiteralKind:
		if isNumber(n.AsLiteral()) {
			return literal("number", value.Plain(n.AsLiteral().Value()))
		}
		return literal(n.AsLiteral().Type().TypeName(), n.AsLiteral().Value())
	case ast.SelectKind:
		s, op := n.AsSelect(), operators.Index
		if s.IsTestOnly() {
			op = operators.Has
		}
		return digest("call", op, c.node(e, s.Operand(), locals), literal(types.StringType.TypeName(), s.FieldName()))
	case ast.ComprehensionKind:
		loop := n.AsComprehension()
		after := append(slices.Clip(locals), loop.AccuVar())
		inside := append(slices.Clip(after), loop.IterVar(), loop.IterVar2())
		return digest("loop", c.node(e, loop.IterRange(), locals), c.node(e, loop.AccuInit(), locals),
			c.node(e, loop.LoopCondition(), inside), c.node(e, loop.LoopStep(), inside), c.node(e, loop.Result(), after))
	case ast.CallKind:
		all = []any{"call", n.AsCall().FunctionName()}
		if n.AsCall().FunctionName() == operators.Divide {
			all = append(all, e.divisionKind())
		}
	case ast.ListKind:
		all = []any{"list", fmt.Sprint(n.AsList().OptionalIndices())}
	case ast.MapKind:
		all = []any{"map"}
		for _, entry := range n.AsMap().Entries() {
			all = append(all, strconv.FormatBool(entry.AsMapEntry().IsOptional()))
		}
	default:
		all = []any{"within", e.Source, strconv.FormatInt(n.ID(), 10)}
	}
	for _, part := range parts(n) {
		all = append(all, c.node(e, part, locals))
	}
	return digest(all...)
}

// divisionKind says whether e's divisions drop their remainders, which depends on schemas and
// not on e's form. If only some do, it tells e from any other expression.
func (e *Expr) divisionKind() string {
	if len(slices.Compact(slices.Clone(e.intQuotients))) > 1 {
		return fmt.Sprint(e.intQuotients, e.Source)
	}
	return strconv.FormatBool(slices.Contains(e.intQuotients, true))
}

func literal(kind string, v any) value.Digest { return digest("literal", kind, fmt.Sprint(v)) }

// Fields gives the parts of a template that is written as a map, and otherwise nil.
func (t *Template) Fields() map[string]*Template {
	if t == nil || t.node.Kind != document.Map {
		return nil
	}
	fields := map[string]*Template{}
	for i, f := range t.node.Fields {
		fields[f.Key] = t.parts[i]
	}
	return fields
}

// Expanded gives the template on one line, followed by the lets that it uses.
func (t *Template) Expanded() string {
	if t == nil {
		return ""
	}
	lets := map[string]*Expr{}
	return t.oneLine(lets) + whereClause(lets)
}

// Expanded gives the expression on one line, followed by the lets that it uses.
func (e *Expr) Expanded() string {
	if e == nil {
		return ""
	}
	lets := map[string]*Expr{}
	return e.oneLine(lets) + whereClause(lets)
}

// Lets gives the source of each let that the expression uses, by its name.
func (e *Expr) Lets() map[string]any {
	lets := map[string]*Expr{}
	if e != nil {
		e.oneLine(lets)
	}
	return sourcesOf(lets)
}

// Lets is as [Expr.Lets].
func (t *Template) Lets() map[string]any {
	lets := map[string]*Expr{}
	if t != nil {
		t.oneLine(lets)
	}
	return sourcesOf(lets)
}

func sourcesOf(lets map[string]*Expr) map[string]any {
	sources := make(map[string]any, len(lets))
	for name, let := range lets {
		sources[name] = let.Source
	}
	return sources
}

func (t *Template) oneLine(lets map[string]*Expr) string {
	if t.expr != nil {
		return t.expr.oneLine(lets)
	} else if t.node.Kind == document.Scalar {
		return string(value.Canonical(t.node.Scalar))
	}
	words := make([]string, len(t.parts))
	for i, part := range t.parts {
		if words[i] = part.oneLine(lets); t.node.Kind == document.Map {
			words[i] = t.node.Fields[i].Key + ": " + words[i]
		}
	}
	if t.node.Kind == document.List {
		return "[" + strings.Join(words, ", ") + "]"
	}
	return "{" + strings.Join(words, ", ") + "}"
}

// oneLine gives the source on one line, and adds every let that e uses to lets.
func (e *Expr) oneLine(lets map[string]*Expr) string {
	for name, let := range e.lets {
		if lets[name] == nil {
			lets[name] = let
			let.oneLine(lets)
		}
	}
	line := strings.Join(strings.Fields(e.Source), " ")
	if slices.Contains(e.intQuotients, true) {
		line += " (dropping remainders)"
	}
	return line
}

func whereClause(lets map[string]*Expr) (s string) {
	separator := ", where "
	for _, name := range slices.Sorted(maps.Keys(lets)) {
		s, separator = s+separator+name+" = "+lets[name].oneLine(lets), "; "
	}
	return s
}
