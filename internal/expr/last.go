package expr

import (
	"slices"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
)

// OfLast says what a condition that holds shows of `last`: that its outcome is
// `succeeded`, and a tool that is among its calls. It knows only the plainest forms.
func (e *Expr) OfLast() (succeeded bool, tool string) {
	if e == nil {
		return false, ""
	}
	isLast := func(n ast.Expr, field string) bool {
		path, tested := e.path(n)
		return !tested && slices.Equal(path, Path{"last", field})
	}
	for tests := []ast.Expr{e.tree().Expr()}; len(tests) > 0; tests = tests[1:] {
		switch n, args := tests[0], tests[0].AsCall().Args(); n.AsCall().FunctionName() {
		case operators.LogicalAnd:
			tests = append(tests, args...)
		case operators.Equals:
			text, _ := args[1].AsLiteral().(types.String)
			succeeded = succeeded || text == "succeeded" && isLast(args[0], "outcome")
			if field := args[0].AsSelect(); text != "" && field.FieldName() == "tool" && !field.IsTestOnly() {
				if item := field.Operand().AsCall(); item.FunctionName() == operators.Index && isLast(item.Args()[0], "calls") {
					tool = string(text)
				}
			}
		default:
			if n.Kind() == ast.ComprehensionKind && isLast(n.AsComprehension().IterRange(), "calls") {
				if fields, _ := itemTest(n.AsComprehension(), false); fields["tool"] != "" && fields["tool"] != JudgedTool {
					tool = fields["tool"]
				}
			}
		}
	}
	return succeeded, tool
}
