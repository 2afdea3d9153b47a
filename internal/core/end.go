package core

import (
	"slices"

	"github.com/pawl/pawl/internal/lang/machine"
)

// endRun is the one way in which a run ends. No call is open by then.
func (s *step) endRun(e Event) {
	if e.Status != Cancelled && s.closesFirst(e) {
		return
	}
	s.giveUpUnreported()
	e.Kind = EventEnd
	s.emit(e)
}

// fail ends the run with an outcome that nothing caught.
func (s *step) fail(cause machine.Outcome, problem string) {
	s.endRun(Event{Status: Failed, Outcome: cause, Error: problem})
}

// endState ends the run as an end state says.
func (s *step) endState(state *machine.State) {
	if s.closesFirst(Event{}) {
		return
	}
	result, err := state.Result.Eval(s.vars)
	switch {
	case err != nil:
		s.fail(machine.Invalid, s.explain(err))
	case state.Success:
		s.endRun(Event{Status: Succeeded, Value: result})
	default:
		s.endRun(Event{Status: Failed, Value: result})
	}
}

func (s *step) cancel() {
	if s.inheriting { // it has started nothing
		s.endRun(Event{Status: Cancelled})
	} else if !s.cancelling {
		s.emit(Event{Kind: EventStop})
	}
}

// abort takes an input on which an earlier try at deciding panicked. The run is wound down
// as after a cancel, and then fails. Of the input, only what it says of calls in flight is used.
func (s *step) abort(in *Input) {
	problem := "pawl could not decide on this run, because of a bug in pawl: " + in.Panic
	if s.visit == nil || s.inheriting {
		s.fail(machine.Invalid, problem)
		return
	}
	s.emit(Event{Kind: EventStop, Error: problem})
	//exhaustive:ignore No other input says anything of calls in flight.
	switch in.Kind {
	case InputResult, InputReport:
		//plant:sim result-lost-in-panic skip
		s.takeResult(in)
	case InputResume:
		s.recoverInFlight()
	}
}

// windDown drops the calls that have done nothing, and ends the run once no
// write is in flight or unknown, and no child is open.
func (s *step) windDown() {
	open, driven := false, s.Input.Kind.fromDriver()
	for _, c := range slices.Concat(s.heldCalls(), s.setAside) {
		switch {
		case c.in(phaseSettled | phaseUnknown):
		case c.child != nil && driven:
			s.resumeChild(c)
		case c.child != nil, c.in(phaseRunning) && c.tool.Effect != machine.Read:
		case c.mayHaveRun:
			s.emit(Event{Kind: EventUnknown, ID: c.id, Error: "the run was cancelled before the call could be repeated"})
		default:
			s.drop(c, Event{Outcome: machine.Failed, Error: "the run was cancelled"})
		}
		if c.in(phaseUnknown) && driven && !s.refusedDefinition() {
			s.reconcile(c, 0)
		}
		open = open || !c.in(phaseSettled)
	}
	switch {
	case open:
	case s.failure != "":
		s.fail(machine.Invalid, s.failure)
	default:
		s.endRun(Event{Status: Cancelled})
	}
}
