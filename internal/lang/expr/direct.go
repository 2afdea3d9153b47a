package expr

import (
	"cmp"
	"slices"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/types"
)

// direct evaluates the commonest expressions, for which starting CEL is nearly all the
// cost: a name's fields, and a comparison of whole numbers. It gives nil for whatever
// must be left to CEL, which includes every error.
type direct func(Vars) any

// typeHints are the calls that the typer inserts which leave their argument as it is.
var typeHints = []string{"@boolean", integerHint, stringHint, "@object"}

// directOf takes a tree as CEL will run it. It gives nil for any other kind.
func directOf(e ast.Expr) direct {
	switch e.Kind() {
	case ast.IdentKind:
		if name := e.AsIdent(); slices.Contains(Names, name) {
			return func(vars Vars) any { return vars(name) }
		}
	case ast.LiteralKind:
		if n, ok := e.AsLiteral().(types.Int); ok {
			var v any = int64(n)
			return func(Vars) any { return v }
		}
	case ast.SelectKind:
		if of, field := directOf(e.AsSelect().Operand()), e.AsSelect().FieldName(); of != nil && !e.AsSelect().IsTestOnly() {
			return func(vars Vars) any {
				object, _ := of(vars).(map[string]any)
				return object[field]
			}
		}
	case ast.CallKind:
		if holds, args := comparisons[e.AsCall().FunctionName()], e.AsCall().Args(); holds != nil {
			return directComparison(holds, directOf(args[0]), directOf(args[1]))
		} else if slices.Contains(typeHints, e.AsCall().FunctionName()) {
			return directOf(args[0])
		}
	default:
	}
	return nil
}

func directComparison(holds func(order int) bool, left, right direct) direct {
	if left == nil || right == nil {
		return nil
	}
	return func(vars Vars) any {
		a, wholeA := left(vars).(int64)
		b, wholeB := right(vars).(int64)
		if !wholeA || !wholeB {
			return nil
		}
		return holds(cmp.Compare(a, b))
	}
}
