package expr

import (
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"

	"github.com/pawl/pawl/internal/lang/schema"
)

// Guaranteed says whether there is always a value at a path, and its type if that is certain.
type Guaranteed func(Path) (t schema.Type, present bool)

// Evaluates is the condition that e comes out true or false, and gives no error.
func (c *Comparer) Evaluates(e *Expr, guaranteed Guaranteed) *Condition {
	return errorFinder{c, guaranteed, map[*Expr]*Condition{}}.evaluates(e, e.tree().Expr())
}

type errorFinder struct {
	*Comparer
	guaranteed Guaranteed
	lets       map[*Expr]*Condition
}

func (d errorFinder) evaluates(e *Expr, n ast.Expr) *Condition {
	if let := e.lets[n.AsIdent()]; let != nil {
		if d.lets[let] == nil {
			d.lets[let] = d.evaluates(let, let.tree().Expr())
		}
		return d.lets[let]
	}
	args := n.AsCall().Args()
	switch op := n.AsCall().FunctionName(); op {
	case operators.LogicalNot:
		return d.evaluates(e, args[0])
	case operators.LogicalAnd, operators.LogicalOr:
		// If one side settles the result, CEL ignores an error in the other.
		return Any(All(d.evaluates(e, args[0]), d.evaluates(e, args[1])), d.condition(e, n, op == operators.LogicalOr))
	}
	test := d.condition(e, n, true)
	if d.cannotFail(e, n) || test.kind == allOf || test.kind == anyOf {
		return All()
	}
	return &Condition{kind: test.precondition(), subject: test.subject}
}

// cannotFail recognises the tests that give no error for any value of the guaranteed types.
func (d errorFinder) cannotFail(e *Expr, n ast.Expr) bool {
	kind := func(n ast.Expr) (schema.Type, bool) {
		if e.constantNumber(n) != nil {
			return schema.Number, true
		} else if _, v := e.resolve(n); v.Kind() == ast.LiteralKind {
			return "", true
		} else if path, tested := e.path(n); path != nil && !tested {
			return d.guaranteed(path)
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

// precondition gives what must be true of a test's subject for the test to give no error.
func (p *Condition) precondition() conditionKind {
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
