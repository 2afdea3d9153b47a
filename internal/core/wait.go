package core

import (
	"fmt"
	"time"

	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/lang/machine"
)

// wait takes the oldest signal that no wait has taken, if it came in time, or lets time pass.
func (s *step) wait(v *visit) {
	state := v.state
	if !v.begun && !s.beginWait(state) {
		return
	}
	switch inbox := s.inbox[state.Signal]; {
	case len(inbox) > 0 && !passed(v.deadline, inbox[0].at):
		s.finish(Event{Outcome: machine.Succeeded})
	case !passed(v.deadline, s.now):
	case state.Signal != "":
		s.finish(Event{Outcome: machine.TimedOut, Error: fmt.Sprintf("no signal %s came within %s", state.Signal, state.Timeout)})
	case v.timesOut:
		s.finish(Event{Outcome: machine.TimedOut, Error: fmt.Sprintf("the time did not come within %s", state.Timeout)})
	default:
		s.finish(Event{Outcome: machine.Succeeded})
	}
}

// beginWait records when a wait ends, or else finishes the state and reports false.
func (s *step) beginWait(state *machine.State) bool {
	e := Event{Kind: EventWait, Until: s.after(max(state.Timer, state.Timeout))}
	if state.Until != nil {
		switch at, err := s.timeAwaited(state); {
		case err != nil:
			s.finish(Event{Outcome: machine.Invalid, Error: "until: " + s.explain(err)})
			return false
		case at <= s.now:
			s.finish(Event{Outcome: machine.Succeeded})
			return false
		case e.Until != 0 && e.Until < at:
			e.Outcome = machine.TimedOut
		default:
			e.Until = at
		}
	}
	s.emit(e)
	return true
}

// timeAwaited evaluates `until`. A bare date begins at midnight UTC, on every host.
func (r *Run) timeAwaited(state *machine.State) (int64, error) {
	v, err := state.Until.Eval(r.vars)
	if err != nil {
		return 0, err
	}
	written, _ := v.(string) // A timestamp has been written as RFC 3339.
	layout := time.RFC3339
	if len(written) == len(time.DateOnly) {
		layout = time.DateOnly
	}
	at, err := time.Parse(layout, written)
	if err != nil {
		return 0, fmt.Errorf("%s is not a time; give a timestamp, text such as 2030-01-31T09:00:00+01:00, or a date such as 2030-01-31",
			text.Clip(string(value.Canonical(v)), maxKeyChars))
	}
	// It is rounded up, so that the run never goes on early.
	ms := at.Add(time.Millisecond - 1).UnixMilli()
	if ms > r.after(machine.MaxDuration) {
		return 0, fmt.Errorf("%s is further ahead than the limit of 3650 days", written)
	}
	return ms, nil
}
