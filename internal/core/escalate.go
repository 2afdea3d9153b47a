package core

import (
	"fmt"
	"iter"
	"slices"

	"github.com/pawl/pawl/internal/lang/machine"
)

// escalations yields the steps of a request's `escalate` that have yet to be taken, each with its need's index.
func (q *request) escalations() iter.Seq2[int, machine.Escalation] {
	return func(yield func(int, machine.Escalation) bool) {
		for i := range q.needs {
			for _, step := range q.needs[i].Escalate {
				//plant:sim escalated-too-soon before $4.AfterMS = 0
				if !slices.Contains(q.needs[i].EscalatedTo, step.Role) && !yield(i, step) {
					return
				}
			}
		}
	}
}

// nextEscalation is when an open request is next escalated, or zero.
func (q *request) nextEscalation() (at int64) {
	for _, step := range q.escalations() {
		if !q.granted() {
			at = sooner(at, q.since+step.AfterMS)
		}
	}
	return at
}

// escalate lets in the roles whose time has come, if a request is open.
func (s *step) escalate(q *request) {
	for _, step := range q.escalations() {
		if passed(q.since+step.AfterMS, s.now) {
			if s.whyClosed(q, q.id) == "" {
				s.emit(Event{Kind: EventEscalate, Request: q.id, Name: step.Role})
			}
		}
	}
}

func (r *Run) applyEscalate(e *Event) error {
	q := r.requests[e.Request]
	if q == nil {
		return fmt.Errorf("there is no request %q", e.Request)
	}
	q.needs = slices.Clone(q.needs) // They were the event's own, and views may share them.
	for i, step := range q.escalations() {
		if step.Role == e.Name && passed(q.since+step.AfterMS, r.now) {
			q.needs[i].EscalatedTo = append(slices.Clip(q.needs[i].EscalatedTo), step.Role)
		}
	}
	return nil
}
