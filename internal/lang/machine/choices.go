package machine

import (
	"maps"
	"slices"

	"github.com/pawl/pawl/internal/lang/expr"
	"github.com/pawl/pawl/internal/lang/schema"
)

// statusChoices lists what the `status` of an entry of `calls` can be.
var statusChoices = expr.Choices{What: "a status of a call", Texts: []string{"pending", "running", "succeeded", "failed", "unknown"}}

// choices gives the names that can occur in what every expression reads.
//
// A model can propose a tool that it invented, and a transcript can hold one that the machine
// does not declare. Such names are refused all the same: one is far more likely to be a
// misspelling, which would leave a rule silent.
func (l *loader) choices() map[string]expr.Choices {
	tools := expr.Choices{What: "a tool of this machine", Texts: slices.Sorted(maps.Keys(l.m.Tools))}
	outcomes := []string{string(Succeeded)}
	for _, outcome := range Catchable {
		outcomes = append(outcomes, string(outcome))
	}
	return map[string]expr.Choices{
		"calls[].tool":      tools,
		"calls[].status":    statusChoices,
		"last.calls[].tool": tools,
		"last.denial.by":    denierChoices,
		"last.outcome":      {What: "an outcome", Texts: outcomes},
	}
}

// callScope is the scope of an expression about a call of one of the tools.
func (l *loader) callScope(args *schema.Shape, tools ...*Tool) *expr.Scope {
	names := expr.Choices{What: "a tool that this applies to"}
	for _, t := range tools {
		names.Texts = append(names.Texts, t.Name)
	}
	return l.scope.With(shapes{"args": args, "tool": aString}).WithChoices("tool", names)
}
