package check

import (
	"slices"

	"github.com/pawl/pawl/internal/testing/sim/plan"
)

// This file keeps the world's books: which attempts really took effect. A child's call has
// taken effect if any call of that child has.

// effect is empty for a child.
func (call *call) effect() string {
	if t := call.run.machine.Tool(call.tool); t != nil {
		return t.Effect
	}
	return plan.Read
}

func (call *call) writes() bool {
	return call.effect() == plan.Write || call.effect() == plan.Idempotent
}

func (call *call) wrote() bool { return slices.ContainsFunc(call.attempts, (*attempt).wrote) }

func (a *attempt) wrote() bool {
	return a.tookEffect || a.child != nil && slices.ContainsFunc(a.child.calls, (*call).wrote)
}

// done is what an honest person says of a call. They also count a write that the store has
// lost, or that a fork's source made.
func (call *call) done() bool {
	return call.wrote() || call.lostWrite || call.source != nil && call.source.done()
}

// checkRepeat checks that a write is tried again only once pawl has been told that it did
// nothing, and a child only if it wrote nothing.
func (c *Checker) checkRepeat(call *call, number int) {
	if number == 1 || call.attempts[number-1].outcomeKnown {
		return
	} else if call.effect() == plan.Read || call.effect() == plan.Idempotent {
		c.Reached["call repeated"]++
		return
	}
	c.Reached["write retried"]++
	for i, a := range call.attempts[:number-1] {
		if a.wrote() {
			c.Failf(Recovered, "%s ran again after it had taken effect", call.id)
		} else if a.ran && !a.outcomeKnown && call.writes() {
			c.Failf(Recovered, "the write %s ran again, and nobody knew what attempt %d had done", call.id, i+1)
		}
	}
}

// TakeEffect records that an attempt changes the world. It reports false, and records nothing,
// if the attempt has been blocked.
func (c *Checker) TakeEffect(id string, number int) bool {
	call := c.calls[id]
	a := call.attempts[number-1]
	if a.blocked || !call.writes() {
		return !a.blocked
	}
	if call.wrote() && call.effect() == plan.Write {
		c.Failf(Recovered, "the write %s took effect twice", id)
	}
	a.tookEffect = true
	if call.undoes != nil {
		c.checkNotLost(call)
		if c.checkStatus(call); len(call.undoes.undos()) > 1 {
			c.Failf(Recovered, "%s was undone twice, by %v", call.undoes.id, call.undoes.undos())
		}
		return true
	}
	c.checkFamily(call)
	c.checkNotLost(call)
	for ; call != nil; call = call.run.caller {
		c.checkStatus(call)
		c.checkOnce(call)
	}
	return true
}

// checkOnce checks that no other call has taken effect under the `once` key of one that just has.
func (c *Checker) checkOnce(call *call) {
	if !call.run.machine.Tool(call.tool).Once {
		return
	}
	for other := range c.allCalls {
		if other != call && other.sameTool(call) && other.wrote() && !other.freedKey() && other.args.Key == call.args.Key {
			c.Failf(Gated, "%s and %s both took effect under the once key %s", other.id, call.id, call.args.Key)
		}
	}
}

// OutcomeReported records that a tool has told pawl what an attempt did.
func (c *Checker) OutcomeReported(id string, number int) {
	c.calls[id].attempts[number-1].outcomeKnown = true
}

// LookUp reports whether a call with that very id has taken effect so far. An attempt that is
// on its way can still land afterwards.
func (c *Checker) LookUp(id string) (tookEffect bool) {
	call := c.calls[id]
	for _, a := range call.attempts {
		a.outcomeKnown = true
	}
	return call.wrote() || call.lostWrite
}

// Block keeps a call's attempts so far from taking effect later.
func (c *Checker) Block(id string) {
	for _, a := range c.calls[id].attempts {
		a.blocked = true
	}
}

// Investigate is what a person does, who says that a call failed only once it can't take effect.
func (c *Checker) Investigate(id string) (tookEffect bool) {
	c.Block(id)
	return c.LookUp(id) || c.calls[id].done()
}

// checkStatus checks that a call's recorded status matches what it really did.
func (c *Checker) checkStatus(call *call) {
	switch {
	case call.run.inheriting:
	case call.settled == "succeeded" && call.writes() && !call.done():
		c.Failf(Recovered, "%s is on record as a success, and did nothing", call.id)
	case (call.settled == "failed" || call.settled == "dropped") && call.wrote():
		c.Failf(Recovered, "%s is on record as having done nothing, and took effect", call.id)
	}
}

// checkWritesSettled checks that a run leaves a state with no write whose outcome is unknown,
// but for an agent's, which it may carry until it ends. A fork that ends while it inherits has begun nothing.
func (c *Checker) checkWritesSettled(r *run, ends bool) {
	for _, call := range r.calls {
		if r.inheriting || call.carried && !ends || !call.writes() || len(call.attempts) == 0 {
			continue
		}
		untold := slices.ContainsFunc(call.attempts, func(a *attempt) bool { return a.ran && !a.outcomeKnown })
		if call.settled == "" || call.settled == "unknown" || untold && call.effect() == plan.Write {
			c.Failf(Recovered, "%s left the state %s with the write %s unsettled", r.id, r.state, call.id)
		}
	}
}
