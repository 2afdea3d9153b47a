package core

import (
	"slices"

	"github.com/pawl/pawl/internal/lang/machine"
)

// endRun is the one way in which a run ends. No call of its state is open by then. It
// first waits to learn of the calls that it carries, and then undoes what is to be undone.
func (s *step) endRun(e Event) {
	undoes := s.undoesOn(e)
	if undoes {
		s.doubtUnreported()
	}
	// A fork that is cancelled while it inherits has started nothing to wait for.
	unstarted := e.Status == Cancelled && s.inheriting && !undoes
	if !unstarted && s.closesFirst(e) || undoes && len(s.carried) > 0 {
		return
	}
	s.giveUpUnreported()
	e.Kind = EventEnd
	if s.undoesOn(e) {
		e.Kind = EventUndoing
	}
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
	} else if !s.cancelling && s.undoing == nil || s.Input.KeepsCalls && !s.keepsCalls || s.Input.Restored && !s.cancelledInRestore {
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
	if s.undoing == nil {
		s.emit(Event{Kind: EventStop, Error: problem})
	}
	//exhaustive:ignore No other input says anything of calls in flight.
	switch in.Kind {
	case InputResult, InputReport:
		//plant:sim result-lost-in-panic skip
		s.takeResult(in)
	case InputResume:
		s.recoverInFlight()
	}
	if s.undoing != nil {
		s.abortUndo(problem)
	}
}

// windDown ends the run once no write is in flight or unknown, and no child is open.
func (s *step) windDown() {
	switch open := s.stopCalls("the run was cancelled"); {
	case open:
	case s.failure != "":
		s.fail(machine.Invalid, s.failure)
	default:
		s.endRun(Event{Status: Cancelled})
	}
}

// stopCalls drops the calls that have done nothing, and reports whether any others are open.
func (s *step) stopCalls(why string) (open bool) {
	driven := s.Input.Kind.fromDriver()
	for _, c := range slices.Concat(s.heldCalls(), s.setAside) {
		switch {
		case c.in(phaseSettled | phaseUnknown):
		case c.child != nil && driven:
			s.resumeChild(c)
		case c.child != nil, c.in(phaseRunning) && c.tool.Effect != machine.Read:
		case c.mayHaveRun:
			s.emit(Event{Kind: EventUnknown, ID: c.id, Error: why + " before the call could be repeated"})
		default:
			s.drop(c, Event{Outcome: machine.Failed, Error: why})
		}
		if c.in(phaseUnknown) && driven && !s.refusedDefinition() {
			s.reconcile(c, 0)
		}
		open = open || !c.in(phaseSettled)
	}
	return open
}
