package check

import (
	"time"

	"github.com/pawl/pawl/internal/testing/sim/plan"
)

// What a run does counts against its own budget, and against that of each run above it.

func (c *Checker) within(r *run, what string, spent, budget int) {
	if spent > budget {
		c.Failf(Bounded, "%s and its descendants had %d %s, on a budget of %d", r.id, spent, what, budget)
	}
}

func (c *Checker) charge(r *run) {
	for ; r != nil; r = r.parent {
		r.toolCalls++
		c.within(r, "tool calls", r.toolCalls, r.machine.Budget.ToolCalls)
	}
}

func (c *Checker) chargeModel(own *run, maxTokens int, timeout time.Duration) {
	for r := own; r != nil; r = r.parent {
		r.modelCalls++
		c.within(r, "model calls", r.modelCalls, r.machine.Budget.ModelCalls)
		c.within(r, "tokens allowed in one reply", maxTokens, r.machine.Budget.Tokens)
		c.within(r, "ms allowed for one reply", int(timeout.Milliseconds()), r.machine.Budget.TimeMS)
	}
}

// entered allows for the few states by which a `catch` may reach an end in each run.
func (c *Checker) entered(own *run) {
	grace := 0
	if own.state == "" {
		grace = 1 + 3*len(own.machine.Steps)
	}
	delegated := own.state == "" && own.parent != nil && own.parent.machine.Step(own.parent.state).Kind != plan.Handoff
	for r := own; r != nil; r = r.parent {
		r.steps, r.grace = r.steps+1, r.grace+grace
		c.within(r, "steps", r.steps-r.grace, r.machine.Budget.Steps)
		if delegated && r != own {
			r.children++
			c.within(r, "delegations", r.children, r.machine.Budget.Delegations)
		}
	}
}
