package expr

import (
	"slices"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
)

// TestsFloor reports whether any part of a condition compares the value at a path with a lower
// bound, with its absolute value, or with listed values. It errs towards yes, as suits a warning.
func (e *Expr) TestsFloor(path Path) bool {
	return e != nil && e.testsBound(e.tree().Expr(), path, true, true)
}

// TestsCeiling is [Expr.TestsFloor] for an upper bound, which need not be a constant.
func (e *Expr) TestsCeiling(path Path) bool {
	return e != nil && e.testsBound(e.tree().Expr(), path, false, false)
}

// testsBound looks for a floor in a part that must hold, or else for a ceiling. listed says that listed values count.
func (e *Expr) testsBound(n ast.Expr, path Path, given, listed bool) bool {
	if let := e.lets[n.AsIdent()]; let != nil {
		return let.testsBound(let.tree().Expr(), path, given, listed)
	}
	isValue := func(n ast.Expr) bool {
		found, tested := e.path(decimalOf(n))
		return !tested && slices.Equal(found, path)
	}
	switch args, op := n.AsCall().Args(), n.AsCall().FunctionName(); op {
	case operators.LogicalNot:
		given = !given
	case operators.Less, operators.LessEquals:
		if given && isValue(args[1]) || !given && isValue(args[0]) {
			return true
		}
	case operators.Greater, operators.GreaterEquals:
		if given && isValue(args[0]) || !given && isValue(args[1]) {
			return true
		}
	case operators.Equals, operators.In, "abs":
		if listed && given && slices.ContainsFunc(args, isValue) {
			return true
		}
	}
	return slices.ContainsFunc(parts(n), func(part ast.Expr) bool { return e.testsBound(part, path, given, listed) })
}
