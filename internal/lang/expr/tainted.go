package expr

import (
	"slices"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
)

// Tainted is the name that says whether a run has been given untrusted text. A let may take
// it over, since released machines were free to use it.
const Tainted = "tainted"

// Fact is a condition of which nothing is known but its name.
func Fact(name string) *Condition { return &Condition{kind: opaque, subject: digest("fact", name)} }

// NeverHelpedByTaint reports whether the condition holds for an untainted run whenever it does
// for a tainted one. It gives false when in doubt.
func (e *Expr) NeverHelpedByTaint() bool { return e == nil || e.onlyAgainst(e.tree().Expr(), false) }

func (e *Expr) onlyAgainst(n ast.Expr, negated bool) bool {
	if !e.readsTaint(n) {
		return true
	} else if let := e.lets[n.AsIdent()]; let != nil {
		return let.onlyAgainst(let.tree().Expr(), negated)
	}
	args := n.AsCall().Args()
	switch n.AsCall().FunctionName() {
	case operators.LogicalNot:
		return e.onlyAgainst(args[0], !negated)
	case operators.LogicalAnd, operators.LogicalOr:
		return e.onlyAgainst(args[0], negated) && e.onlyAgainst(args[1], negated)
	}
	return negated && n.Kind() == ast.IdentKind
}

func (e *Expr) readsTaint(n ast.Expr) bool {
	part := &Expr{lets: e.lets}
	part.collect(n)
	return slices.ContainsFunc(part.reads, func(r Read) bool { return r.Path[0] == Tainted })
}

// NeedsNoTaint reports whether the condition can hold only for an untainted run.
func (e *Expr) NeedsNoTaint() bool {
	untainted := &Condition{kind: opaque, subject: digest("name", Tainted), negated: true}
	return e != nil && new(Comparer).When(e, true).Implies(untainted)
}

// Constants gives the values of the parts of a template that read nothing.
func (t *Template) Constants() (values []any) {
	if len(t.Reads()) == 0 {
		if v, err := t.Eval(func(string) any { return nil }); err == nil {
			return []any{v}
		}
	}
	for _, part := range t.parts {
		values = append(values, part.Constants()...)
	}
	return values
}
