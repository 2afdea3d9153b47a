package core

import (
	"errors"
	"fmt"
	"slices"

	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/lang/machine"
)

// A listen state hears of each call that is over and of each signal, and tries its
// `next` after each. It hears nothing while a call is open, unless the run carries that
// call (see carry.go).

// finishedCall is a call that is over, until the state has heard of it.
type finishedCall struct {
	// id is the call's, unless it was never admitted.
	id      string
	outcome machine.Outcome
	problem string
	call    *call
	cause   cause
}

func (r *Run) listening() bool {
	return r.end == nil && r.closing == nil && r.visit != nil && r.visit.state.Work == machine.Listen
}

// tellState has a listen state hear of a call that is over. A carried call is news only to
// the state that took it, so a success is kept for that state's next visit.
func (r *Run) tellState(c *call) {
	switch e := c.settled; {
	case r.listening() && (c.state == r.visit.state || c.attempt.number == 0):
		r.unheard = append(r.unheard, finishedCall{c.id, e.Outcome, e.Error, c, c.cause})
	case c.source == fromAgent && e.Outcome == machine.Succeeded && !c.unwatched:
		r.missed = append(r.missed, c)
	}
}

// tellMissed tries again to tell their states of the successes that they have missed.
func (r *Run) tellMissed() {
	missed := r.missed
	r.missed = nil
	for _, c := range missed {
		r.tellState(c)
	}
}

// Offered lists the tools that an outside agent may call now.
func (r *Run) Offered() []*machine.Tool {
	if !r.listening() || r.closedToCalls() != "" {
		return nil
	}
	return r.visit.state.Tools
}

func (s *step) listen(v *visit) {
	for s.progress(v) {
		if !s.carryCalls(v) {
			return
		}
	}
	for s.visit == v && s.listening() {
		signal := s.oldestSignal()
		switch {
		case len(s.unheard) > 0:
			s.hearCalls(v.state)
		case s.spentLimit != "":
			s.finish(s.overBudget(s.spentLimit))
		case signal != "" && !passed(v.deadline, s.inbox[signal][0].at):
			s.emit(Event{Kind: EventHear, Name: signal})
			if to, reason, ok := s.afterHearing(v.state, true); ok && to != nil {
				s.goTo(to, reason)
			}
		case passed(v.deadline, s.now):
			s.finish(Event{Outcome: machine.TimedOut, Error: fmt.Sprintf("no call or signal came within %s", v.state.Idle)})
		default:
			if v.state.Idle > 0 && v.deadline == 0 && len(s.setAside) == 0 && len(s.holds) == 0 {
				s.emit(Event{Kind: EventWait, Until: s.after(v.state.Idle)})
			}
			return
		}
	}
}

// hearCalls goes through calls that ran side by side. Each makes its updates, and
// the first to lead anywhere picks the next state.
func (s *step) hearCalls(state *machine.State) {
	var next *machine.State
	var why string
	for len(s.unheard) > 0 {
		n := s.unheard[0]
		s.emit(Event{Kind: EventHear, ID: n.id, Outcome: n.outcome})
		if to := state.Catch[n.outcome]; to != nil && n.outcome.OfCalls() && next == nil {
			next, why = to, Caught(n.outcome)
		} else if to, reason, ok := s.afterHearing(state, next == nil); !ok {
			return
		} else if to != nil {
			next, why = to, reason
		}
	}
	if next != nil {
		s.goTo(next, why)
	}
}

// afterHearing makes the updates for what is now `last`, and perhaps tries `next`.
// It reports false if that went wrong, and the state has been left.
func (s *step) afterHearing(state *machine.State, route bool) (to *machine.State, reason string, ok bool) {
	var err error
	succeeded := s.last["outcome"] == string(machine.Succeeded)
	if succeeded {
		err = s.update(state)
	}
	if err == nil && route {
		// An agent must not move the run on merely by making a call that is refused.
		to, reason, err = s.route(state.Next, succeeded)
	}
	if err != nil {
		s.fault(state, err)
	}
	return to, reason, err == nil
}

// Received gives the payloads of a signal, oldest first. They share memory with the run.
func (r *Run) Received(signal string) []any {
	payloads, _ := r.signals[signal].([]any)
	return payloads
}

// oldestSignal names the first to have come of the signals that nothing has taken.
func (r *Run) oldestSignal() (name string) {
	for other, inbox := range r.inbox {
		if len(inbox) > 0 && (name == "" || inbox[0].number < r.inbox[name][0].number) {
			name = other
		}
	}
	return name
}

func (r *Run) applyHear(e *Event) error {
	v := r.visit
	v.deadline = 0
	if inbox := r.inbox[e.Name]; len(inbox) > 0 {
		r.inbox[e.Name] = inbox[1:]
		r.setLast(machine.Succeeded, inbox[0].payload, "")
		return nil
	} else if len(r.unheard) == 0 {
		return errors.New("there is nothing to hear")
	}
	n := r.unheard[0]
	r.setLast(n.outcome, nil, n.problem)
	if n.outcome == machine.Denied {
		r.lastCause = n.cause
	}
	if n.outcome == machine.Succeeded {
		r.last["result"] = n.call.result
		r.last["calls"] = []any{map[string]any{"tool": n.call.tool.Name, "args": n.call.args}}
	}
	r.unheard = r.unheard[1:]
	v.visitCalls = visitCalls{}
	return nil
}

// ExternalTool names the tool of a call, if an outside agent was ever told to perform it.
func (r *Run) ExternalTool(id string) string {
	if c := r.ledger.byID[id]; c != nil && c.tool.External && c.attempt.number > 0 {
		return c.tool.Name
	}
	return ""
}

// withAgent reports whether an outside agent is performing the call.
func (c *call) withAgent() bool { return c.in(phaseRunning) && c.tool.External }

// expireAgentWaits ends the outside agent's waits whose time is up: for a person's answer, or
// for the agent's own report.
func (s *step) expireAgentWaits() {
	for _, c := range slices.Clone(s.setAside) {
		if passed(c.request.until, s.now) {
			s.drop(c, Event{Outcome: machine.TimedOut, Error: approvalExpired})
		}
		s.escalate(c.request)
	}
	for c := s.visit.from(0, false); c != nil; c = s.visit.from(c.position+1, false) {
		if c.withAgent() && passed(c.reportBy, s.now) {
			v := s.judge(c, &tool.Result{End: tool.TimedOut})
			v.problem = fmt.Sprintf("the agent did not report within %s", s.visit.state.Timeout)
			s.decideCall(c, v, Event{}, 0)
		}
	}
}
