package expr

import (
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"

	"github.com/pawl/pawl/internal/lang/schema"
)

// Assured says whether there is always a value at a path, and its type if that is certain.
type Assured func(Path) (t schema.Type, present bool)

// Decided is the condition that e comes out true or false, and does not err.
func (c *Comparer) Decided(e *Expr, assured Assured) *Condition {
	return decider{c, assured, map[*Expr]*Condition{}}.decided(e, e.tree().Expr())
}

type decider struct {
	*Comparer
	assured Assured
	lets    map[*Expr]*Condition
}

func (d decider) decided(e *Expr, n ast.Expr) *Condition {
	if let := e.lets[n.AsIdent()]; let != nil {
		if d.lets[let] == nil {
			d.lets[let] = d.decided(let, let.tree().Expr())
		}
		return d.lets[let]
	}
	args := n.AsCall().Args()
	switch op := n.AsCall().FunctionName(); op {
	case operators.LogicalNot:
		return d.decided(e, args[0])
	case operators.LogicalAnd, operators.LogicalOr:
		// One side that settles it hides an error of the other.
		return Any(All(d.decided(e, args[0]), d.decided(e, args[1])), d.condition(e, n, op == operators.LogicalOr))
	}
	test := d.condition(e, n, true)
	if d.infallible(e, n) || test.kind == allOf || test.kind == anyOf {
		return All()
	}
	return &Condition{kind: test.needs(), subject: test.subject}
}

// infallible knows the tests that no value of the assured types can make err.
func (d decider) infallible(e *Expr, n ast.Expr) bool {
	kind := func(n ast.Expr) (schema.Type, bool) {
		if e.number(n) != nil {
			return schema.Number, true
		} else if _, v := e.resolve(n); v.Kind() == ast.LiteralKind {
			return "", true
		} else if path, tested := e.path(n); path != nil && !tested {
			return d.assured(path)
		}
		return "", false
	}
	is := func(n ast.Expr, want schema.Type) bool {
		t, present := kind(n)
		return present && (want == "" || t == want || t == schema.Integer && want == schema.Number)
	}
	switch args := n.AsCall().Args(); n.AsCall().FunctionName() {
	case operators.Less, operators.LessEquals, operators.Greater, operators.GreaterEquals:
		return is(args[0], schema.Number) && is(args[1], schema.Number)
	case operators.Equals, operators.NotEquals:
		return is(args[0], "") && is(args[1], "")
	case operators.In:
		_, listed := d.literals(e.resolve(args[1]))
		return listed && is(args[0], "")
	}
	if n.Kind() == ast.SelectKind && n.AsSelect().IsTestOnly() {
		return is(n.AsSelect().Operand(), schema.Object)
	}
	return is(n, schema.Boolean)
}

// needs gives what must be so of a test's subject for the test not to err.
func (p *Condition) needs() conditionKind {
	switch p.kind {
	case atMost, atLeast:
		return numeric
	case among:
		return present
	case opaque, ordered:
		return testable
	default:
		return p.kind
	}
}
