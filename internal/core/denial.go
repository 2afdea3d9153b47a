package core

import (
	"cmp"
	"slices"

	"github.com/pawl/pawl/internal/lang/machine"
)

// cause is why a call was denied, as `last.denial` has it. Of several objections it is the
// first. The zero cause stands for an outcome that is no denial.
type cause struct {
	by         machine.Denier
	rule, note string
}

func (c cause) value() map[string]any {
	return map[string]any{"by": string(c.by), "rule": c.rule, "note": c.note}
}

// deniedBy is a refusal that comes from no rule, and is not for the call's arguments.
func deniedBy(by machine.Denier, reason string) *refusal { return denied(reason).from(by) }

func (r *refusal) from(by machine.Denier) *refusal {
	r.by = by
	return r
}

// noteCause applies the first deny event about a call.
func (r *Run) noteCause(e *Event) {
	r.latestCause = cause{cmp.Or(e.Denier, machine.ByArguments), e.Name, e.Reason}
	if e.Name != "" && r.isLimit(e.Name, e.From) {
		r.latestCause.by = machine.ByLimit
	} else if e.Name != "" {
		r.latestCause.by = machine.ByRule
	}
	if c := r.openCall(e.ID); c != nil {
		c.cause = r.latestCause
	}
}

// noteRejection applies a person's refusal of a request.
func (r *Run) noteRejection(in *Input, e *Event) {
	if q := r.requests[e.Request]; q != nil && len(q.needs) > 0 {
		q.call.cause = cause{machine.ByPerson, q.needs[0].Rule, in.Note}
		if in.By != nil {
			r.noteKeyed(q.call, saying("was rejected", in))
		}
	}
}

// causeOfOutcome gives the cause of the state's work having been denied: that of the call
// which gave it this outcome, or of the one that the gate has just refused to admit.
func (r *Run) causeOfOutcome() cause {
	calls := r.visit.calls
	if i := slices.IndexFunc(calls, func(c *call) bool { return c.settled != nil && c.settled.Outcome == machine.Denied }); i >= 0 {
		return calls[i].cause
	}
	return r.latestCause
}
