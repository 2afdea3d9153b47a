package machine

import (
	"slices"

	"github.com/pawl/pawl/internal/lang/expr"
)

// Purpose says what a state does with the value of an expression.
type Purpose int

// The purposes. The first three are served before the state's work has a result.
const (
	// ShapesWork is for what makes up a call, judges its attempt, or gives a run's result.
	ShapesWork Purpose = iota
	// IsShown is for what a model or an approver is shown.
	IsShown
	// GatesCall is for a rule's condition, a limit's key and amount, and who may approve.
	GatesCall
	// ChecksReply is for an ask's `require`, which reads the reply before it is saved.
	ChecksReply
	// UpdatesData is for `set`, `append` and `merge`.
	UpdatesData
	// PicksRoute is for a condition under `next`.
	PicksRoute
)

// Expression is a condition or a template that a state may evaluate. Exactly one of
// the two is set.
type Expression struct {
	Purpose   Purpose
	Condition *expr.Expr
	Template  *expr.Template
}

// Reads lists all that the expression's value can depend on.
func (e Expression) Reads() []expr.Read {
	if e.Condition != nil {
		return e.Condition.Reads()
	}
	return e.Template.Reads()
}

// Expressions lists all that a visit to s may evaluate, including the expressions of its
// tools, of the tools that reconcile or undo those, and of their rules and limits. It is the only such
// list, and a test fails if it leaves out a field that holds an expression.
func (s *State) Expressions() []Expression {
	all := []Expression{{Purpose: ShapesWork, Template: s.Each}, {Purpose: ShapesWork, Template: s.Result}, {Purpose: ShapesWork, Template: s.Until}}
	if q := s.Question; q != nil {
		all = append(all, Expression{Purpose: IsShown, Template: q.See}, Expression{Purpose: ChecksReply, Condition: q.Require})
		all = append(all, Expression{Purpose: IsShown, Template: q.Attach})
	}
	for _, call := range s.Calls {
		all = append(all, Expression{Purpose: ShapesWork, Template: call.Args})
	}
	for _, t := range s.Tools {
		all = t.appendExpressions(all)
	}
	for _, update := range slices.Concat(s.Set, s.Append, s.Merge) {
		all = append(all, Expression{Purpose: UpdatesData, Template: update.Value})
	}
	for _, route := range s.Next {
		all = append(all, Expression{Purpose: PicksRoute, Condition: route.If})
	}
	return slices.DeleteFunc(all, func(e Expression) bool { return e.Condition == nil && e.Template == nil })
}

func (t *Tool) appendExpressions(all []Expression) []Expression {
	all = append(all,
		Expression{Purpose: ShapesWork, Template: t.Bind},
		Expression{Purpose: ShapesWork, Template: t.Once},
		Expression{Purpose: ShapesWork, Condition: t.FailedIf},
		Expression{Purpose: ShapesWork, Condition: t.SucceededIf})
	for _, rule := range t.Rules {
		all = append(all, Expression{Purpose: GatesCall, Condition: rule.Require})
		all = rule.Approval.appendExpressions(all)
	}
	for _, limit := range t.Limits {
		all = append(all, Expression{Purpose: GatesCall, Template: limit.Key}, Expression{Purpose: GatesCall, Template: limit.Sum})
		all = limit.Approval.appendExpressions(all)
	}
	if t.Reconcile != nil {
		// This ends, because the tool that reconciles is a read, and a read has no reconcile.
		all = t.Reconcile.appendExpressions(all)
	}
	if t.Undo != nil { // The tool that undoes has no undo.
		all = t.Undo.Tool.appendExpressions(all)
	}
	return all
}

func (a *Approval) appendExpressions(all []Expression) []Expression {
	if a == nil {
		return all
	}
	return append(all, Expression{Purpose: IsShown, Template: a.See}, Expression{Purpose: GatesCall, Template: a.By}, Expression{Purpose: GatesCall, Template: a.Not})
}
