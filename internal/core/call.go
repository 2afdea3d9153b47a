package core

import (
	"slices"

	"github.com/pawl/pawl/internal/data/file"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/lang/machine"
)

// source is who chose a call.
type source uint8

const (
	fromState     source = iota // the machine, in a call, parallel, approve or handoff state
	fromModel                   // a reply that an act state answers
	fromAgent                   // an outside agent, live or in a transcript
	fromPerson                  // an approver, who corrects a call that waits
	fromReconcile               // pawl, to learn what became of an unknown call
)

// proposes reports whether the source chose the tool and the arguments itself. They are
// then in the record of the reply or the proposal, and events do not repeat them.
func (s source) proposes() bool { return s == fromModel || s == fromAgent }

// call is a call that has been admitted.
type call struct {
	id     string
	tool   *machine.Tool
	args   map[string]any
	source source
	// state is the one in which it was made, which the run may since have left.
	state      *machine.State
	admittedAt int64
	// chosen is how many arrivals came before its admission.
	chosen int
	phase  phase
	// ticket and transient are those of an outside agent's proposal.
	ticket    string
	transient bool

	// entry is what `calls` shows of it, at index, or nil if it is not listed there.
	entry map[string]any
	index int
	// position and fresh are kept by [visitCalls].
	position int
	fresh    bool

	// held says that it is among the run's holds.
	held bool

	request      *request
	requestCount int
	// correction is set if people have changed its arguments.
	correction *correction
	// approvedUnder is what people had to give for it to start.
	approvedUnder []Need

	// onceKey is its tool's key for it, if any, and onceIdentity is that key as the run
	// compares it. heldKeys are the keys that it has taken.
	onceKey      *OnceKey
	onceIdentity OnceKey
	heldKeys     []OnceKey
	// shares are what it has taken of its limits. roomWait is set while it waits for room in one.
	shares   []Share
	roomWait *roomWait

	attempt  attempts
	deferral deferral
	child    *child
	// childWrote says that a child of the call has ended, and may have made a write.
	// childFinal says that it made a final call which succeeded.
	childWrote, childFinal bool
	// inherited says that a fork's source made the call.
	inherited bool
	// reportBy is when the outside agent that performs it must have reported, unless it is
	// unwatched.
	reportBy  int64
	unwatched bool
	// mayHaveRun says that an attempt may have taken effect. None can have been running
	// after runningUntil.
	mayHaveRun   bool
	runningUntil int64
	// unproved says that its last attempt failed on evidence that counts no longer.
	unproved bool
	// doubt is set from the first time that the call is unknown.
	doubt *doubt
	// reconciler is the call of `reconcile` that is asking about this one. In that call,
	// reconciles points back.
	reconciler, reconciles *call

	// unfit is what a call that took effect gave, if that does not fit its schema. Only its undo gets it.
	unfit      any
	settled    *Event
	result     any
	objections []Objection
	cause      cause
	observed   []Observation
	// raw is what the tool gave in the attempt that decided the call, if its caller may read that.
	raw *tool.Raw
	// files are those that it gave in that attempt.
	files []file.File
	// response is for `last.response`.
	response map[string]any
}

// same reports whether this is a call of that tool with those arguments.
func (c *call) same(tool *machine.Tool, args map[string]any) bool {
	return c.tool.Name == tool.Name && value.Equal(c.args, args)
}

// waitsForPeople is true of a waiting child too, whatever that waits for.
func (c *call) waitsForPeople() bool { return c.in(phaseAsking | phaseChildWaits) }

// makeCalls admits a state's calls, and finishes the state when all are settled.
func (s *step) makeCalls(v *visit) {
	acting := v.state.Work == machine.Act
	if acting {
		s.admitReplyCalls(v)
	} else if !v.begun && !s.admitStateCalls(v) {
		return
	}
	switch {
	case s.progress(v):
	case acting:
		s.finish(Event{Outcome: machine.Succeeded})
	case v.state.Work == machine.Handoff && v.calls[0].attempt.number > 0 && !childRefused(&s.Input):
		s.handedOff(v.calls[0])
	default:
		s.finish(batchOutcome(v.calls))
	}
}

// progress moves each of a visit's calls on as far as it can go, and reports whether any
// is still open.
func (s *step) progress(v *visit) (open bool) {
	acting := v.state.Work == machine.Act
	// active counts against the state's concurrency. reserved is how many calls have yet
	// to start, and so are owed a place in the budget.
	active, reserved := 0, v.fresh
	for c := range v.liveCalls() {
		switch {
		case c.in(phaseSettled):
		case c.in(phaseRunning) || c.in(phaseChildWaits) && !acting:
			active++
		case c.attempt.number == 0:
			reserved++
		}
	}
	// With a concurrency of 1, a call that can't go yet blocks those after it. A model's
	// calls are each on their own, so one that waits for a person does not.
	blocked, mayStart, skipFresh := false, true, false
	s.waitingForBudget = nil
	for c := v.from(0, true); c != nil; c = v.from(c.position+1, !skipFresh) {
		if !c.in(phaseSettled | phaseRunning) {
			counted := c.in(phaseChildWaits) && !acting
			if c.attempt.number == 0 {
				reserved--
			}
			if !c.in(phaseChildWaits) {
				mayStart = active < v.state.Concurrency && (v.state.Concurrency > 1 || !blocked) || c.tool.AsksClient()
				s.moveOn(c, mayStart, reserved)
			} else if counted || active < v.state.Concurrency {
				s.resumeChild(c)
			}
			// A call that waits for room, or is deferred, keeps its place, or every later one would wait too.
			if c.in(phaseRunning) && !counted || c.roomWait != nil || c.deferred(s.now) {
				active++
			}
			if c.attempt.number == 0 && !c.in(phaseSettled) {
				reserved++
			}
		}
		if !c.in(phaseSettled) || c.reconciler != nil {
			open, blocked = true, blocked || !acting || !c.waitsForPeople()
		}
		// Whatever kept this call from starting keeps the later fresh ones too, unless
		// the cause lay with a tool that they don't share.
		skipFresh = skipFresh || c.fresh && (!mayStart || v.state.Each != nil)
	}
	return open
}

// batchOutcome is that of the first call that did not succeed.
func batchOutcome(calls []*call) Event {
	for _, c := range calls {
		if e := c.settled; e.Outcome != machine.Succeeded {
			return Event{Outcome: e.Outcome, Error: e.Error, Limit: e.Limit, Short: e.Short}
		}
	}
	return Event{Outcome: machine.Succeeded}
}

// moveOn takes the next step with a call that is ready, asking or unknown.
func (s *step) moveOn(c *call, mayStart bool, reserved int) {
	switch {
	case c.in(phaseUnknown):
	//plant:sim expired-approval-honoured narrow
	case c.request != nil && !c.request.used && passed(c.request.until, s.now):
		s.drop(c, Event{Outcome: machine.TimedOut, Error: approvalExpired})
	case c.in(phaseAsking):
		s.escalate(c.request)
		s.dropIfOverdue(c)
	case !mayStart || c.reconciler != nil || c.attempt.due > s.now || slices.Contains(s.waitingForBudget, c.tool):
	case s.Input.Pause && !c.tool.External:
		s.pause()
	default:
		s.dispatch(c, reserved)
	}
	s.endRoomWaitIfDue(c)
	if c.in(phaseUnknown) {
		s.reconcile(c, reserved)
	}
}

// dropIfOverdue ends a call that waits for people, once its state's time is up.
func (s *step) dropIfOverdue(c *call) {
	if passed(s.visit.deadline, s.now) {
		s.drop(c, Event{Outcome: machine.TimedOut, Error: "nobody approved in time"})
	}
}

// drop ends a call that will not be tried, or not again. If an earlier attempt may have
// taken effect, the call is unknown instead.
func (s *step) drop(c *call, e Event) {
	e.Kind, e.ID = EventSettle, c.id
	switch {
	case c.mayHaveRun && (c.tool.Reconcile != nil || s.waitsInDoubt(c)):
		e.Kind = EventUnknown
	case c.mayHaveRun:
		e.Status = Unknown
	case c.attempt.number > 0:
		e.Status = Failed
	}
	s.emit(e)
}
