package check

import (
	"encoding/json"
	"slices"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/testing/sim/plan"
)

// undoRan checks an attempt at an undo as it reaches its tool.
func (c *Checker) undoRan(undo *call, argsJSON []byte) {
	var given struct {
		Args   plan.Args `json:"args"`
		CallID string    `json:"call_id"`
	}
	err := json.Unmarshal(argsJSON, &given)
	target := c.calls[given.CallID]
	switch {
	case err != nil || target == nil || target.run != undo.run || !target.run.machine.Tool(target.tool).Undo || !target.done():
		c.Failf(Gated, "%s undoes %s, which is no write of its run that took effect", undo.id, argsJSON)
	case target.args != nil && *target.args != given.Args:
		c.Failf(Gated, "%s was given %s, which are not the arguments of the call that it undoes", undo.id, argsJSON)
	case target.beforeFinal(true):
		c.Failf(Gated, "%s was undone, though a final call had succeeded after it", target.id)
	}
	undo.undoes, undo.args = target, &given.Args
}

// beforeFinal reports whether a final call that succeeded came later. Calls that ran side by side
// may count either way, so surely asks for both its admission and its dispatch to be later.
func (call *call) beforeFinal(surely bool) bool {
	calls := call.run.calls
	for i, final := range calls {
		if t := call.run.machine.Tool(final.tool); t == nil || !t.Final || final.settled != "succeeded" || len(final.attempts) == 0 {
			continue
		}
		admitted, dispatched := i > slices.Index(calls, call), len(call.attempts) > 0 && final.attempts[0].seq >= call.attempts[0].seq
		if admitted && dispatched || !surely && (admitted || dispatched) {
			return true
		}
	}
	return false
}

// undos lists the tries at undoing a call that have taken effect.
func (call *call) undos() (ids []string) {
	for _, other := range call.run.calls {
		if other.undoes == call && other.wrote() {
			ids = append(ids, other.id)
		}
	}
	return ids
}

// freedKey reports whether a call has given back its `once` key by being undone.
func (call *call) freedKey() bool {
	return call.undone && !call.freesNothing && call.run.machine.Tool(call.tool).FreesOnce
}

// neededPeople reports whether the call, or one that led to it, needed approval.
func (call *call) neededPeople() bool {
	return call != nil && (len(call.approvalRules()) > 0 || call.approved || call.run.caller.neededPeople())
}

func (c *Checker) undoEvent(target *call, in *core.Input, e *core.Event) {
	r := target.run
	switch last := r.calls[len(r.calls)-1]; {
	case e.Kind == core.EventUndoFailed && !r.panicked && (last.tool != plan.Revoke || len(last.attempts) == 0):
		c.Failf(Bounded, "the undo of %s failed, and was never tried", target.id)
	case e.Kind == core.EventUndoFailed:
		c.Reached["undo failed"]++
	case len(target.undos()) == 0 && in.Kind != core.InputResolve && !last.lostWrite:
		c.Failf(Recovered, "%s is on record as undone, and nothing undid it", target.id)
	default:
		target.undone, target.freesNothing = true, e.Reason != "" && target.neededPeople()
		c.Reached["call undone"]++
		if r.machine.Tool(target.tool).FreesLimits && !target.freesNothing {
			target.free(r.clock)
		}
	}
}

// checkUndone checks a run's end: a success has undone nothing, and any other all that it should.
func (c *Checker) checkUndone(r *run, status core.Status) {
	for _, call := range r.calls {
		t := r.machine.Tool(call.tool)
		owed := t != nil && t.Undo && call.settled == "succeeded" && call.source == nil && !r.inheriting && !r.keepsCalls && !call.beforeFinal(false)
		if status == core.Succeeded && call.undone || status != core.Succeeded && owed && !call.undone {
			c.Failf(Recovered, "%s ended as %s, and whether %s was undone is %t", r.id, status, call.id, call.undone)
		}
	}
}

// undoes reports whether a run is undoing its calls by the end of an entry.
func undoes(r *run, entry *core.Entry) bool {
	return r.undoing || slices.Contains(entry.Kinds(), string(core.EventUndoing))
}
