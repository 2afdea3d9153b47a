package expr

import (
	"slices"
	"strings"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
)

// LastFacts says what must be true of `last` when a condition holds: that its outcome is
// `succeeded`, and that a tool is among its calls. It recognises only the simplest forms.
func (e *Expr) LastFacts() (succeeded bool, tool string) {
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

// WithNoCall tries a condition on a `last` that has an outcome and no calls, with all
// else empty. It says whether that holds, or fails by indexing `last.calls`.
func (e *Expr) WithNoCall(outcome string) (holds, indexes bool) {
	if e == nil {
		return false, false
	}
	holds, err := e.Test(func(name string) any {
		if name == "last" {
			return map[string]any{"outcome": outcome, "calls": []any{}}
		}
		return map[string]any{}
	})
	if err == nil {
		return holds, false
	}
	// An error in reading something else may have come before the index was reached. In
	// that case, any other use of last.calls is assumed to guard the index.
	indexed, other := e.usesOfLastCalls(e.tree().Expr(), map[*Expr]bool{})
	return false, indexed && (!other || strings.Contains(err.Error(), "index out of"))
}

func (e *Expr) usesOfLastCalls(n ast.Expr, seen map[*Expr]bool) (indexed, other bool) {
	isCalls := func(n ast.Expr) bool {
		path, _ := e.path(n)
		return slices.Equal(path, Path{"last", "calls"})
	}
	if call := n.AsCall(); call.FunctionName() == operators.Index && isCalls(call.Args()[0]) {
		return true, false
	} else if isCalls(n) {
		return false, true
	} else if let := e.lets[n.AsIdent()]; let != nil && !seen[let] {
		seen[let] = true
		return let.usesOfLastCalls(let.tree().Expr(), seen)
	}
	for _, part := range parts(n) {
		i, o := e.usesOfLastCalls(part, seen)
		indexed, other = indexed || i, other || o
	}
	return indexed, other
}
