package expr

import (
	"math/big"
	"slices"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
)

// Bound says that a number is at most Max, or under it if Strict. The number is at
// Path or, if Calls is set, is how many calls of that tool `calls` holds. "*" is any.
type Bound struct {
	Path   Path
	Calls  string
	Max    *big.Rat
	Strict bool
}

// Whole is the greatest integer within the bound.
func (b Bound) Whole() *big.Int {
	floor := new(big.Int).Div(b.Max.Num(), b.Max.Denom())
	if b.Strict && b.Max.IsInt() {
		floor.Sub(floor, big.NewInt(1))
	}
	return floor
}

// Constant reports whether the expression is the literal true or false, and which.
func (e *Expr) Constant() (value, known bool) {
	return e.Source == "true", e.Source == "true" || e.Source == "false"
}

// Bounds lists simple facts that follow when a condition comes out as given.
func (e *Expr) Bounds(given bool) []Bound {
	if e == nil {
		return nil
	}
	return e.bounds(e.tree().Expr(), given)
}

func (e *Expr) bounds(n ast.Expr, given bool) []Bound {
	if let := e.lets[n.AsIdent()]; let != nil {
		return let.Bounds(given)
	} else if tool := e.calls(n, false); tool != "" && !given {
		return []Bound{{Calls: tool, Max: new(big.Rat)}}
	}
	args := n.AsCall().Args()
	switch op := n.AsCall().FunctionName(); op {
	case operators.LogicalNot:
		return e.bounds(args[0], !given)
	case operators.LogicalAnd, operators.LogicalOr:
		if given == (op == operators.LogicalAnd) {
			return slices.Concat(e.bounds(args[0], given), e.bounds(args[1], given))
		}
	case operators.Less, operators.LessEquals, operators.Greater, operators.GreaterEquals:
		lesser, greater := args[0], args[1]
		if given == (op == operators.Greater || op == operators.GreaterEquals) {
			lesser, greater = greater, lesser
		}
		return e.bound(lesser, greater, given == (op == operators.Less || op == operators.Greater))
	case operators.Equals:
		if given {
			return e.bound(args[0], args[1], false)
		}
	}
	return nil
}

func (e *Expr) bound(lesser, greater ast.Expr, strict bool) []Bound {
	b := Bound{Max: e.number(greater), Strict: strict}
	if call := lesser.AsCall(); call.FunctionName() == "size" {
		b.Calls = e.calls(parts(lesser)[0], true)
	} else if path, tested := e.path(lesser); !tested {
		b.Path = path
	}
	if b.Max == nil || b.Path == nil && b.Calls == "" {
		return nil
	}
	return []Bound{b}
}

func (e *Expr) number(n ast.Expr) *big.Rat {
	if let := e.lets[n.AsIdent()]; let != nil {
		return let.number(let.tree().Expr())
	}
	switch v := n.AsLiteral().(type) {
	case types.Int:
		return big.NewRat(int64(v), 1)
	case types.Double:
		return new(big.Rat).SetFloat64(float64(v))
	}
	return nil
}

// calls gives T for calls.filter(c, c.tool == 'T') if filter is set, and otherwise for
// calls.exists(c, c.tool == 'T').
func (e *Expr) calls(n ast.Expr, filter bool) string {
	if let := e.lets[n.AsIdent()]; let != nil {
		return let.calls(let.tree().Expr(), filter)
	} else if n.AsIdent() == "calls" && filter {
		return "*"
	} else if n.Kind() != ast.ComprehensionKind || n.AsComprehension().IterRange().AsIdent() != "calls" {
		return ""
	}
	c := n.AsComprehension()
	var test ast.Expr
	switch step := c.LoopStep().AsCall(); {
	case filter && step.FunctionName() == operators.Conditional && c.AccuInit().Kind() == ast.ListKind:
		test = step.Args()[0]
	case !filter && step.FunctionName() == operators.LogicalOr:
		test = step.Args()[1]
	default:
		return ""
	}
	if sides := test.AsCall().Args(); test.AsCall().FunctionName() == operators.Equals {
		field := sides[0].AsSelect()
		if tool, ok := sides[1].AsLiteral().(types.String); ok && field.FieldName() == "tool" && !field.IsTestOnly() && field.Operand().AsIdent() == c.IterVar() && tool != "*" {
			return string(tool)
		}
	}
	return ""
}
