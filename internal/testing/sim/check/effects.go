package check

import "github.com/pawl/pawl/internal/testing/sim/plan"

// This file tracks what calls really did. Whoever settles an unknown outcome is honest, as
// the promise requires: they say that a call failed only once it can't take effect.

func (call *call) effect() string {
	if t := call.run.machine.Tool(call.tool); t != nil {
		return t.Effect
	}
	return plan.Read
}

// checkRepeat checks that a write is tried again only once pawl has been told that it did nothing.
func (c *Checker) checkRepeat(call *call, number int) {
	if number == 1 || call.attempts[number-1].blocked {
		return
	} else if call.effect() != plan.Write {
		c.Reached["call repeated"]++
		return
	}
	c.Reached["write retried"]++
	for i, a := range call.attempts[:number-1] {
		if call.effects > 0 {
			c.Failf(Recovered, "the write %s ran again after it had taken effect", call.id)
		} else if a.ran && !a.outcomeKnown {
			c.Failf(Recovered, "the write %s ran again, and nobody knew what attempt %d had done", call.id, i+1)
		}
	}
}

// TakeEffect records that an attempt changes the world. It reports false, and records nothing,
// if the attempt has been blocked.
func (c *Checker) TakeEffect(id string, number int) bool {
	call := c.calls[id]
	if call.attempts[number-1].blocked {
		return false
	} else if call.effect() == plan.Read {
		return true
	}
	if call.effects++; call.effects > 1 && call.effect() == plan.Write {
		c.Failf(Recovered, "the write %s took effect twice", id)
	}
	if m := call.run.machine; m.Tool(call.tool).Once {
		key := [3]string{m.Name, call.tool, call.args.Key}
		if other := c.once[key]; other != nil && other != call {
			c.Failf(Gated, "%s and %s both took effect under the once key %s", other.id, id, call.args.Key)
		}
		c.once[key] = call
	}
	c.checkStatus(call)
	return true
}

// OutcomeReported records that a tool has told pawl what an attempt did.
func (c *Checker) OutcomeReported(id string, number int) {
	c.calls[id].attempts[number-1].outcomeKnown = true
}

// Investigate reports whether a call has taken effect, and blocks its attempts so far from
// taking effect later.
func (c *Checker) Investigate(id string) (tookEffect bool) {
	for _, a := range c.calls[id].attempts {
		a.outcomeKnown, a.blocked = true, true
	}
	return c.calls[id].effects > 0
}

// checkStatus checks that a call's recorded status matches what it really did.
func (c *Checker) checkStatus(call *call) {
	switch effect := call.effect(); {
	case effect != plan.Write && effect != plan.Idempotent:
	case call.settled == "succeeded" && call.effects == 0:
		c.Failf(Recovered, "%s is on record as a success, and did nothing", call.id)
	case (call.settled == "failed" || call.settled == "dropped") && call.effects > 0:
		c.Failf(Recovered, "%s is on record as having done nothing, and took effect", call.id)
	}
}

// checkWritesSettled checks that a run leaves a state with no write whose outcome is unknown.
func (c *Checker) checkWritesSettled(r *run) {
	for _, call := range r.calls {
		for _, a := range call.attempts {
			if call.effect() == plan.Write && (a.ran && !a.outcomeKnown || call.settled == "") {
				c.Failf(Recovered, "%s left the state %s with the write %s unsettled", r.id, r.state, call.id)
			}
		}
	}
}
