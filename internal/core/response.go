package core

import (
	"slices"

	"github.com/pawl/pawl/internal/lang/machine"
)

// noResponse is `last.response` where no server has answered.
var noResponse = map[string]any{"status": int64(0), "body": nil}

// keepResponse notes a server's answer, if an event ends the call's attempt on it. The body of
// a success is its result, and one that does not fit the tool's schema is shown to nobody.
func (c *call) keepResponse(in *Input, e *Event) {
	switch {
	case e.Kind == EventDispatch:
		c.response = nil
	case e.Kind != EventSettle && e.Kind != EventUnknown || in.Result == nil || in.ID != c.id || in.Result.Status == 0:
	case e.Status == Succeeded:
		c.response = map[string]any{"status": int64(in.Result.Status), "body": nil}
	default:
		c.response = map[string]any{"status": int64(in.Result.Status), "body": in.Result.Value}
	}
}

// showResponse sets `last.response` from the call that gave the state its outcome: the first
// that did not succeed, or else the first of all.
func (r *Run) showResponse() {
	calls := r.visit.calls
	if len(calls) == 0 || r.visit.state.Work == machine.Act || r.m.Semantics.FirstLanguage() {
		return
	}
	failed := slices.IndexFunc(calls, func(c *call) bool { return c.settled != nil && c.settled.Outcome != machine.Succeeded })
	if response := calls[max(failed, 0)].response; response != nil {
		r.last["response"] = response
	}
}
