package machine

import (
	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/lang/expr"
)

// ExprScope compiles expressions that are no part of the definition as if they were: with the
// machine's types, lets and secrets.
func (m *Machine) ExprScope(report *document.Report) *expr.Scope { return m.scope.Apart(report) }

// CallScope is [Machine.ExprScope] for an expression about a call, as a rule is. t may be nil,
// for a call of any tool.
func (m *Machine) CallScope(t *Tool, report *document.Report) *expr.Scope {
	return m.ExprScope(report).With(shapes{"args": m.argShapes[t], "tool": aString})
}
