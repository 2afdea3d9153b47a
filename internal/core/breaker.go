package core

import (
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/lang/machine"
)

// breakerOpen is recorded, so its words are part of the semantics.
const breakerOpen = "the tool" + isFailing

const isFailing = " has been failing, and its circuit breaker is open"

// endError is the error that ended the run, with the tool's name if a breaker did.
func (r *Run) endError() string {
	if r.end.Error == breakerOpen && r.visit != nil {
		for _, c := range r.visit.calls {
			if c.settled != nil && c.settled.Error == breakerOpen {
				return "the tool " + c.tool.Name + isFailing
			}
		}
	}
	return r.end.Error
}

// AttemptResult reports whether an input is the result of an attempt with t, and whether it
// says that t is unwell. A tool that rightly turns a request down is well.
func (r *Run) AttemptResult(t *machine.Tool, in *Input) (failed, counts bool) {
	c, result := r.openCall(in.ID), in.Result
	if in.Kind != InputResult && in.Kind != InputReport || c == nil || c.tool != t || !c.in(phaseRunning) || result == nil {
		return false, false
	} else if in.Child != nil {
		return in.Child.Status == Failed, in.Child.Status != Waiting
	} else if t.HTTP != nil && result.Throttle() > 0 { // That slows its callers instead.
		return false, false
	}
	unwell := result.Status >= 500 || result.Status == 408 || result.Status == 429
	return result.End != tool.Answered || result.Exit != 0 || result.IsError || unwell, true
}
