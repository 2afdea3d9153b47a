package check

import (
	"net/http"
	"time"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/testing/sim/plan"
)

// What a run does counts against its own budget, and against that of each run above it.

func (c *Checker) checkBudget(r *run, what string, spent, budget int) {
	if spent > budget {
		c.Failf(Bounded, "%s and its descendants had %d %s, on a budget of %d", r.id, spent, what, budget)
	}
}

func (c *Checker) chargeCall(r *run) {
	for ; r != nil; r = r.parent {
		r.toolCalls++
		c.checkBudget(r, "tool calls", r.toolCalls, r.machine.Budget.ToolCalls)
	}
}

func (c *Checker) chargeModel(own *run, maxTokens int, timeout time.Duration) {
	for r := own; r != nil; r = r.parent {
		r.modelCalls++
		c.checkBudget(r, "model calls", r.modelCalls, r.machine.Budget.ModelCalls)
		c.checkBudget(r, "tokens allowed in one reply", maxTokens, r.machine.Budget.Tokens)
		c.checkBudget(r, "ms allowed for one reply", int(timeout.Milliseconds()), r.machine.Budget.TimeMS)
	}
}

// chargeStep counts a state that a run enters. Each run gets a few free steps, because a
// `catch` may lead to an end after the budget has run out.
func (c *Checker) chargeStep(own *run) {
	grace := 0
	if own.state == "" {
		grace = 1 + 3*len(own.machine.Steps)
	}
	delegated := own.state == "" && own.parent != nil && own.parent.machine.Step(own.parent.state).Kind != plan.Handoff
	for r := own; r != nil; r = r.parent {
		r.steps, r.freeSteps = r.steps+1, r.freeSteps+grace
		c.checkBudget(r, "steps", r.steps-r.freeSteps, r.machine.Budget.Steps)
		if delegated && r != own {
			r.children++
			c.checkBudget(r, "delegations", r.children, r.machine.Budget.Delegations)
		}
	}
}

// deferred gives back what an attempt took of budgets and of its approval, which only a 429 allows.
func (c *Checker) deferred(call *call, in *core.Input) {
	a := call.attempts[len(call.attempts)-1]
	if in.Result.Status != http.StatusTooManyRequests || a.tookEffect {
		c.Failf(Bounded, "%s got its attempt back, and had not been turned away", call.id)
	}
	for r := call.run; r != nil && a.ran && call.tool != plan.Revoke; r = r.parent {
		r.toolCalls--
	}
	if q := call.run.request(a.request); q != nil && q.usedBy == a && call.effect() == plan.Write {
		q.usedBy = nil
	}
}
