package expr

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"cel.dev/cel-go/parser"

	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/data/value"
)

// This file shows people why an expression has its value. Each part is compiled and evaluated
// as an expression of its own in the same scope, so it has the same numbers, limits and
// checks for hidden secrets as the whole. Nothing here is recorded.

const (
	// maxParts is the most parts of one expression that are shown, and maxOutlined the most
	// that are compiled to choose those from.
	maxParts, maxOutlined = 60, 240
	// maxCauseBytes is the largest list or map that is copied out as a cause. A timeline would
	// otherwise copy all of a long run's calls for each of its denials.
	maxCauseBytes = 16 << 10
)

// Part is a part of an expression, with its value.
type Part struct {
	Source string `json:"expression"`
	// Depth is 0 for a part of the whole, 1 for a part of such a part, and so on.
	Depth int `json:"depth"`
	Value any `json:"value"`
	// Error says why it has no value.
	Error string `json:"error,omitzero"`
	// summary takes the place of a value that is too large.
	summary string
}

// Describe gives the part on one line, indented by its depth. most, unless zero, is how many
// characters of its value to give.
func (p Part) Describe(most int) string {
	line := strings.Repeat("  ", p.Depth) + p.Source
	if p.Error != "" {
		return line + " can't be evaluated: " + p.Error
	} else if p.summary != "" {
		return line + " is " + p.summary
	} else if most > 0 {
		return line + " is " + text.Clip(string(value.Canonical(p.Value)), most)
	}
	return line + " is " + string(value.Canonical(p.Value))
}

// Eval gives the expression's value, which shares nothing that vars may change.
func (e *Expr) Eval(vars Vars) (any, error) { return e.value(vars, &exporter{}, 0) }

// Parts evaluates the parts of the expression and of its lets, each before its own parts.
// It leaves out literals, a branch that is not taken, and whatever reads a loop's variable.
func (e *Expr) Parts(vars Vars) []Part {
	w := partWalker{vars: vars, seen: map[string]bool{}}
	w.walk(e.outline(), Part{}, 0)
	return w.found
}

// Causes is [Expr.Parts], with only those that gave the expression its value. It also leaves
// out constants, and the operands of && and || that came out the other way.
func (e *Expr) Causes(vars Vars) []Part {
	w := partWalker{vars: vars, seen: map[string]bool{}, onlyCauses: true}
	w.walk(e.outline(), w.evaluate(e, 0), 0)
	return w.found
}

// Mentions lists the names of its scope that the expression itself reads, lets included.
func (e *Expr) Mentions() []string {
	parsed, _ := e.scope.lets.env.Parse(e.Source) // It has been parsed before.
	return slices.DeleteFunc(freeNames(parsed.NativeRep().Expr()), func(name string) bool { return !e.scope.declares(name) })
}

func (s *Scope) declares(name string) bool {
	_, named := s.names[name]
	return named || s.lets.sources[name] != nil
}

// Apart gives a scope like s that reports to another report. It shares nothing that compiling
// changes, so any goroutine may make one from the scope of a file that has been loaded.
func (s *Scope) Apart(report *document.Report) *Scope {
	apart := s.With(nil)
	apart.report, apart.compared = report, &comparedTexts{matched: map[writtenText]bool{}}
	return apart
}

// outline is an expression or a part of one, with its own parts.
type outline struct {
	expr *Expr
	// operator is &&, || or ?: if parts are its operands. Each operand of ?: is only a list of parts.
	operator string
	parts    []*outline
	constant bool
	// let is set for a let's name, whose parts are those of its definition.
	let *Expr
}

func (e *Expr) outline() *outline {
	e.outlineOnce.Do(func() {
		parsed, _ := e.scope.lets.env.Parse(e.Source) // It has been parsed before.
		tree := parsed.NativeRep()
		o := outliner{whole: e, scope: e.scope.Apart(&document.Report{}), tree: tree}
		o.keepSpelling()
		e.outlined = o.outline(e, tree.Expr(), nil)
	})
	return e.outlined
}

type outliner struct {
	whole *Expr
	scope *Scope
	tree  *ast.AST
	// compiled counts the parts so far. An expression may have thousands.
	compiled int
}

// keepSpelling replaces literals with names that are spelt like them. CEL would otherwise
// write a decimal as its nearest double, and text in double quotes.
func (o *outliner) keepSpelling() {
	factory, info := ast.NewExprFactory(), o.tree.SourceInfo()
	// A macro keeps copies of its arguments, and those are what is written.
	for _, root := range append(slices.Collect(maps.Values(info.MacroCalls())), o.tree.Expr()) {
		eachNumberLiteral(ast.NewAST(root, info), o.whole.Source, func(n ast.Expr, written string, _ any, _ error) {
			if _, rounded := n.AsLiteral().(types.Double); rounded && written != "" {
				n.SetKindCase(factory.NewIdent(0, written))
			}
		})
		fields := map[int64]bool{} // The field in a.?b is a literal too, and must stay one.
		ast.PreOrderVisit(root, ast.NewExprVisitor(func(n ast.Expr) {
			s, isText := n.AsLiteral().(types.String)
			if n.AsCall().FunctionName() == operators.OptSelect {
				fields[n.AsCall().Args()[1].ID()] = true
			} else if isText && !fields[n.ID()] && !strings.ContainsAny(string(s), `'\`) && text.Inert(string(s)) == string(s) {
				n.SetKindCase(factory.NewIdent(0, "'"+string(s)+"'"))
			}
		}))
	}
}

// outline describes n, which e evaluates. locals are the variables of the loops round it.
func (o *outliner) outline(e *Expr, n ast.Expr, locals []string) *outline {
	out := &outline{expr: e, let: o.whole.lets[n.AsIdent()], constant: !slices.ContainsFunc(freeNames(n), o.scope.declares)}
	switch op := n.AsCall().FunctionName(); {
	case op == operators.LogicalAnd || op == operators.LogicalOr:
		out.operator = op
		for _, operand := range chained(n, op) {
			out.parts = append(out.parts, o.within(operand, locals)...)
		}
	case op == operators.Conditional:
		out.operator = op
		for _, operand := range n.AsCall().Args() {
			out.parts = append(out.parts, &outline{parts: o.within(operand, locals)})
		}
	case rootName(n) == "" || o.whole.lets[rootName(n)] != nil:
		out.parts = o.below(n, locals)
	}
	return out
}

// within gives n if it is worth showing and has a value of its own, and otherwise those of
// its parts that do.
func (o *outliner) within(n ast.Expr, locals []string) []*outline {
	kind := n.Kind()
	writtenOut := kind == ast.LiteralKind || kind == ast.ListKind || kind == ast.MapKind || kind == ast.IdentKind && !o.scope.declares(n.AsIdent())
	if writtenOut || o.compiled > maxOutlined || slices.ContainsFunc(freeNames(n), func(name string) bool { return slices.Contains(locals, name) }) {
		return o.below(n, locals)
	}
	o.compiled++
	source, err := parser.Unparse(n, o.tree.SourceInfo(), parser.WrapOnOperators())
	if err != nil { // It is a piece of a macro's expansion.
		return o.below(n, locals)
	}
	e, _ := o.scope.compile(&document.Node{Scalar: source})
	if e == nil { // It means something only in its place, as type(x) == int does.
		return o.below(n, locals)
	}
	return []*outline{o.outline(e, n, locals)}
}

func (o *outliner) below(n ast.Expr, locals []string) (all []*outline) {
	for i, part := range parts(n) {
		all = append(all, o.within(part, slices.Concat(locals, boundIn(n, i)))...)
	}
	return all
}

// boundIn gives the variables that n binds in its part with that index among [parts].
func boundIn(n ast.Expr, index int) []string {
	const firstInLoop = 2 // The list and the first value come before.
	if loop := n.AsComprehension(); n.Kind() == ast.ComprehensionKind && index >= firstInLoop {
		return []string{loop.AccuVar(), loop.IterVar(), loop.IterVar2()}
	}
	return nil
}

// freeNames lists the identifiers in n that no loop in n binds.
func freeNames(n ast.Expr) (names []string) {
	if n.Kind() == ast.IdentKind {
		return []string{strings.TrimPrefix(n.AsIdent(), ".")}
	}
	for i, part := range parts(n) {
		bound := boundIn(n, i)
		names = union(names, slices.DeleteFunc(freeNames(part), func(name string) bool { return slices.Contains(bound, name) }))
	}
	return names
}

// chained gives the operands of a run of one operator, as a && b && c has three.
func chained(n ast.Expr, operator string) []ast.Expr {
	if n.AsCall().FunctionName() != operator {
		return []ast.Expr{n}
	}
	return slices.Concat(chained(n.AsCall().Args()[0], operator), chained(n.AsCall().Args()[1], operator))
}

// rootName gives a for a.b.?c, and "" for anything but a name and its fields.
func rootName(n ast.Expr) string {
	for n.Kind() == ast.SelectKind || n.AsCall().FunctionName() == operators.OptSelect {
		n = parts(n)[0]
	}
	return n.AsIdent()
}

type partWalker struct {
	vars       Vars
	onlyCauses bool
	// seen holds the source of each part that has been found, which is shown only once.
	seen  map[string]bool
	found []Part
}

func (w *partWalker) evaluate(e *Expr, depth int) Part {
	part, result := Part{Source: e.Brief(), Depth: depth}, e.eval(w.vars, nil)
	if w.onlyCauses {
		part.summary = summaryIfLarge(result)
	}
	if part.summary != "" {
		return part
	}
	var err error
	part.Value, err = e.export(result, w.vars, &exporter{}, 0)
	if failure, ok := errors.AsType[*Error](err); ok {
		part.Error = failure.Reason
	}
	return part
}

func summaryIfLarge(v ref.Val) string {
	var summary string
	switch v := v.(type) {
	case traits.Lister:
		summary = "a list of " + text.Count(v.Size().Value().(int64), "item")
	case traits.Mapper:
		summary = "a map with " + text.Count(v.Size().Value().(int64), "key")
	default:
		return ""
	}
	if _, err := (&exporter{bytes: value.MaxBytes - maxCauseBytes}).export(v, 0); errors.Is(err, errTooLarge) {
		return summary
	}
	return ""
}

// walk adds the parts of o, which has the value of whole.
func (w *partWalker) walk(o *outline, whole Part, depth int) {
	for o.let != nil {
		o = o.let.outline()
	}
	below := o.parts
	if o.operator == operators.Conditional {
		below = w.branchTaken(o)
	}
	for _, p := range below {
		if w.seen[p.expr.Source] || len(w.found) == maxParts || w.onlyCauses && p.constant {
			continue
		}
		part := w.evaluate(p.expr, depth)
		cameOutOtherwise := (part.Error == "") != (whole.Error == "") || !value.Equal(part.Value, whole.Value)
		if w.onlyCauses && cameOutOtherwise && (o.operator == operators.LogicalAnd || o.operator == operators.LogicalOr) {
			continue
		}
		w.seen[p.expr.Source], w.found = true, append(w.found, part)
		w.walk(p, part, depth+1)
	}
}

// branchTaken gives the parts of a conditional's test, and of the branch that it picks.
func (w *partWalker) branchTaken(o *outline) []*outline {
	test, ifTrue, ifFalse := o.parts[0].parts, o.parts[1].parts, o.parts[2].parts
	if len(test) != 1 {
		return slices.Concat(test, ifTrue, ifFalse)
	}
	switch holds, err := test[0].expr.Test(w.vars); {
	case err != nil:
		return test
	case holds:
		return slices.Concat(test, ifTrue)
	}
	return slices.Concat(test, ifFalse)
}
