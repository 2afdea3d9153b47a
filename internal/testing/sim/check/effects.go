package check

import "github.com/pawl/pawl/internal/testing/sim/plan"

// This is the ledger of what calls really did. Those who settle a doubt are honest, as
// the promise requires: they say that a call failed only once it can't take effect.

func (call *call) effect() string {
	if t := call.run.machine.Tool(call.tool); t != nil {
		return t.Effect
	}
	return plan.Read
}

// repeats checks that a write is tried again only once pawl has been told that it did nothing.
func (c *Checker) repeats(call *call, number int) {
	if number == 1 || call.attempts[number-1].void {
		return
	} else if call.effect() != plan.Write {
		c.Reached["call repeated"]++
		return
	}
	c.Reached["write retried"]++
	for i, a := range call.attempts[:number-1] {
		if call.effects > 0 {
			c.Failf(Recovered, "the write %s ran again after it had taken effect", call.id)
		} else if a.ran && !a.clear {
			c.Failf(Recovered, "the write %s ran again, and nobody knew what attempt %d had done", call.id, i+1)
		}
	}
}

// Lands lets an attempt change the world, unless someone has said that it never will.
func (c *Checker) Lands(id string, number int) bool {
	call := c.calls[id]
	if call.attempts[number-1].void {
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
	c.agrees(call)
	return true
}

// Answers is told that a tool has said plainly what an attempt did.
func (c *Checker) Answers(id string, number int) { c.calls[id].attempts[number-1].clear = true }

// Investigate says whether a call has taken effect, and keeps its attempts so far from doing more.
func (c *Checker) Investigate(id string) (tookEffect bool) {
	for _, a := range c.calls[id].attempts {
		a.clear, a.void = true, true
	}
	return c.calls[id].effects > 0
}

// agrees holds the status on record to the ledger.
func (c *Checker) agrees(call *call) {
	switch effect := call.effect(); {
	case effect != plan.Write && effect != plan.Idempotent:
	case call.settled == "succeeded" && call.effects == 0:
		c.Failf(Recovered, "%s is on record as a success, and did nothing", call.id)
	case (call.settled == "failed" || call.settled == "dropped") && call.effects > 0:
		c.Failf(Recovered, "%s is on record as having done nothing, and took effect", call.id)
	}
}

// movesOn checks that a run leaves no write in doubt behind it.
func (c *Checker) movesOn(r *run) {
	for _, call := range r.calls {
		for _, a := range call.attempts {
			if call.effect() == plan.Write && (a.ran && !a.clear || call.settled == "") {
				c.Failf(Recovered, "%s left the state %s with the write %s unsettled", r.id, r.state, call.id)
			}
		}
	}
}
