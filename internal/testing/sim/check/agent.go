package check

import (
	"slices"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/testing/sim/plan"
)

// agentCall is what the store holds of a call that an outside agent proposed.
type agentCall struct {
	// text is its tool and its arguments, as they were sent.
	text string
	// carried says that the run has gone on without it.
	carried, rejected, withdrawn bool
}

// agentEvent follows an outside agent's calls. It comes after the event's other checks.
func (c *Checker) agentEvent(r *run, in *core.Input, e *core.Event) {
	//exhaustive:ignore The others say nothing of an agent.
	switch own := c.calls[e.ID]; e.Kind {
	case core.EventAdmit:
		if in.Kind == core.InputPropose && own.tool != plan.Revoke && own.step.Kind == plan.Listen {
			own.text = in.Name + in.Args
			c.checkWanted(own, in.Ticket)
			r.tickets[in.Ticket] = own
		}
	case core.EventJoin:
		r.tickets[in.Ticket] = own
	case core.EventAbandon:
		if waiting := r.tickets[in.Ticket]; waiting != nil {
			waiting.withdrawn = true
			c.Reached["request withdrawn"]++
		}
		r.tickets[in.Ticket] = nil
	case core.EventCarry:
		own.carried = true
	case core.EventVeto:
		r.request(e.Request).call.rejected = true
	case core.EventVote:
		if r.request(e.Request).call.withdrawn {
			c.Failf(Approved, "people were still asked about %s, which its agent had withdrawn", e.Request)
		}
	case core.EventDispatch:
		c.checkNoRepeat(own)
	}
}

// checkWanted checks that the agent has not withdrawn a new call, and that people have not
// rejected one like it.
func (c *Checker) checkWanted(admitted *call, ticket string) {
	r := admitted.run
	if earlier, known := r.tickets[ticket]; known && earlier == nil {
		c.Failf(Gated, "%s was admitted after its agent had withdrawn it", admitted.id)
	}
	if slices.ContainsFunc(r.calls, func(other *call) bool { return other.rejected && other.text == admitted.text }) {
		c.Failf(Approved, "%s was admitted, though people had rejected an identical call", admitted.id)
	}
}

// checkNoRepeat checks that an agent's write does not start while an identical one is unknown.
func (c *Checker) checkNoRepeat(starting *call) {
	for _, other := range starting.run.calls {
		if other == starting || other.text == "" || !other.unknown {
			continue
		} else if other.text == starting.text {
			c.Failf(Recovered, "%s repeats %s, whose outcome is unknown", starting.id, other.id)
		}
		c.Reached["call beside an unknown one"]++
	}
}

// checkGoesOn checks that, once an agent has been heard, no call of its that only a person
// can settle holds up its state.
func (c *Checker) checkGoesOn(r *run, in *core.Input) {
	if !in.Kind.FromAgent() || r.cancelled {
		return
	}
	for _, own := range r.calls {
		if own.text != "" && own.unknown && !own.carried && !r.machine.Tool(own.tool).Reconcile {
			c.Failf(Finishes, "the conversation of %s waits for %s, whose outcome is unknown", r.id, own.id)
		}
	}
}
