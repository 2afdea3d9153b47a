package core

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/pawl/pawl/internal/lang/machine"
)

// A run that is about to end in anything but success first undoes its calls, one at a time and
// newest first. None of its calls is open or unknown by then. Each try at an undo is a visit of
// its own, to a state that makes that one call, so the gate, retries, `reconcile` and people treat
// it like any other. The try has its own allowance in place of the run's budget.
//
// If a try comes to nothing, the run waits. A person then has it tried again, or says that the
// call has been dealt with.

// UndoStage says how far a run has come with undoing its calls. It is empty if it has undone none.
type UndoStage string

// The stages.
const (
	Undoing UndoStage = "undoing"
	Undone  UndoStage = "undone"
)

// spareUndoTime is what a try's allowance has beyond its attempts, for crashes and `reconcile`.
const spareUndoTime = time.Hour

// undoing is the state of a run that is undoing its calls.
type undoing struct {
	// end is how the run will then end.
	end Event
	// owed are the calls that have yet to be undone, newest first. tries counts those at the
	// first, and problem is why the latest came to nothing, if it did.
	owed    []*call
	tries   int
	problem string

	// The rest is how the run stood, which is put back when it ends.
	visit                          *visit
	budget, spent                  machine.Budget
	spentLimit, shortLimit, denial string
	cancelling                     bool
}

// Undo says whether the run is undoing its calls, or has undone them.
func (r *Run) Undo() UndoStage {
	switch {
	case r.undoing != nil:
		return Undoing
	case r.undone:
		return Undone
	}
	return ""
}

// MayUndo reports whether the run is unfinished, and has begun a call that it may yet undo.
func (r *Run) MayUndo() bool {
	return r.end == nil && !r.keepsCalls && (r.undoing != nil || len(r.toUndo()) > 0)
}

// CancelledInRestore reports whether the run was cancelled in a restored store that had yet to be accepted.
func (r *Run) CancelledInRestore() bool { return r.cancelledInRestore }

// toUndo lists the calls since the latest final one that have an undo, and have succeeded or
// still may. The newest is first. A fork's inherited calls are its source's to undo.
func (r *Run) toUndo() (calls []*call) {
	for _, c := range slices.Backward(r.ledger.listed) {
		//plant:sim final-call-ignored false
		if c.isFinal() {
			break
		}
		if c.tool.Undo != nil && !c.inherited && c.attempt.number > 0 && (!c.in(phaseSettled) || c.settled.Status == Succeeded) {
			calls = append(calls, c)
		}
	}
	return calls
}

// isFinal reports whether the call, or one in its child, is final and has succeeded.
func (c *call) isFinal() bool {
	return c.childFinal || c.tool.Final && c.in(phaseSettled) && c.settled.Status == Succeeded
}

// undoesOn reports whether the run has calls to undo if it ends as e says.
func (r *Run) undoesOn(e Event) bool {
	return e.Status != Succeeded && !r.keepsCalls && !r.inheriting && !r.origin.Audit && len(r.toUndo()) > 0
}

// doubtUnreported makes unknown the calls that an agent has not reported, if what is undone
// depends on them.
func (s *step) doubtUnreported() {
	for _, c := range slices.Clone(s.unreported) {
		if c.tool.Undo != nil || c.tool.Final {
			s.emit(Event{Kind: EventUnknown, ID: c.id, Error: "the agent never reported on it"})
		}
	}
	if s.Input.Kind.fromDriver() {
		s.reconcileCarried()
	}
}

// undo takes the present try as far as it can go. Only a driver's input starts anything.
func (s *step) undo() {
	u, v := s.undoing, s.visit
	driven := s.Input.Kind.fromDriver() && s.Input.Panic == ""
	switch {
	case u.problem != "" || len(u.owed) == 0:
	case !v.begun && !driven:
	case !v.begun && !s.admitUndo(u.owed[0]):
	case driven && s.progress(v) || v.open() > 0:
	case slices.ContainsFunc(v.calls, func(c *call) bool { return c.settled.Status == Succeeded }):
		s.markUndone("")
	default:
		c := v.calls[len(v.calls)-1]
		problem := cmp.Or(c.settled.Error, string(c.settled.Outcome))
		if c.settled.Outcome == machine.Denied {
			problem = "denied " + s.denial
		}
		s.failUndo(problem)
	}
}

// admitUndo puts a call's undo to the gate, and reports whether it was let in.
func (s *step) admitUndo(c *call) bool {
	p := &proposal{source: fromState, tool: c.tool.Undo.Tool, args: c.undoArgs()}
	if refused := s.admit(unstarted{}, p); refused != nil {
		s.refuse(refused)
		s.failUndo("denied " + s.denial)
		return false
	}
	s.letIn(p)
	return true
}

func (c *call) undoArgs() map[string]any {
	args := map[string]any{"args": c.args, "result": c.result, "call_id": c.id}
	if c.unfit != nil {
		args["result"] = c.unfit
	}
	return args
}

func (s *step) failUndo(problem string) {
	//plant:sim failed-undo-passed-over before s.markUndone(""); return
	s.emit(Event{Kind: EventUndoFailed, ID: s.undoing.owed[0].id, Reason: problem})
}

// markUndone records that the newest call is undone, or who has dealt with it, and ends the run
// if it was the last.
func (s *step) markUndone(byHand string) {
	u := s.undoing
	s.emit(Event{Kind: EventUndone, ID: u.owed[0].id, Reason: byHand})
	if len(u.owed) == 0 {
		s.emit(u.end)
	}
}

// resolveUndo takes a person's word on the call that is next to be undone, and reports false if
// the input is about something else. `failed` says that it is still not undone, and `succeeded`
// that it has been dealt with. They may say that too of an undo which something keeps from starting.
func (s *step) resolveUndo(in *Input) bool {
	u := s.undoing
	if u == nil || s.cancelling || len(u.owed) == 0 || in.ID != u.owed[0].id {
		return false
	}
	refuse := func(format string, args ...any) {
		s.emit(Event{Kind: EventRefusal, Reason: fmt.Sprintf(format, args...)})
	}
	underWay := func(c *call) bool { return !c.in(phaseReady) || c.mayHaveRun || c.reconciler != nil }
	switch {
	case in.Attempt != 0 && in.Attempt != u.tries:
		refuse("the undo of %s is at its attempt %d, not at attempt %d", in.ID, u.tries, in.Attempt)
	case u.problem == "" && (in.Outcome == machine.Failed || s.visit.anyLive(underWay)):
		refuse("the undo of %s has not failed, and is still under way", in.ID)
	case in.Outcome == machine.Failed:
		s.emit(Event{Kind: EventUndoAgain, ID: in.ID})
	default:
		s.stopCalls("a person has dealt with it")
		s.markUndone("dealt with by " + in.By.ID)
	}
	return true
}

// abortUndo leaves the present try to a person, after a panic. What it has begun is seen through first.
func (s *step) abortUndo(problem string) {
	if s.undoing.problem == "" && !s.stopCalls(problem) && !s.visit.begun {
		s.failUndo(problem)
	}
}

// undoWaiter describes a try that has come to nothing.
func (r *Run) undoWaiter() Waiter {
	u := r.undoing
	c := u.owed[0]
	return Waiter{ID: c.id, Kind: ForUndo, Attempt: u.tries, Tool: c.tool.Undo.Tool.Name, Args: c.undoArgs(), Reason: u.problem, Undoes: c.tool.Name}
}

func (r *Run) undoFailed() bool {
	return r.undoing != nil && r.undoing.problem != "" && len(r.undoing.owed) > 0 && !r.cancelling
}

// applyUndo applies an event about undoing.
func (r *Run) applyUndo(in *Input, e *Event) error {
	if e.Kind == EventUndoing {
		return r.applyUndoing(in, e)
	}
	u := r.undoing
	if u == nil || len(u.owed) == 0 || u.owed[0].id != e.ID || r.visit.open() > 0 {
		return fmt.Errorf("the call %q is not the one to undo", e.ID)
	}
	//exhaustive:ignore No other kind comes here.
	switch e.Kind {
	case EventUndoFailed:
		u.problem, r.needsTick = cmp.Or(e.Reason, "it failed"), false
		return nil
	case EventUndone:
		// To free a key lets the write be made again, which one person may not decide for several.
		if e.Reason == "" || len(r.resolvers(u.owed[0])) == 0 {
			r.freeUndone(u.owed[0])
		}
		r.noteKeyed(u.owed[0], "was made, and then undone")
		u.owed, u.tries = u.owed[1:], 0
	}
	if len(u.owed) > 0 {
		r.beginUndoTry(in)
	}
	return nil
}

func (r *Run) applyUndoing(in *Input, e *Event) error {
	owed := r.toUndo()
	if r.undoing != nil || len(owed) == 0 || slices.ContainsFunc(owed, func(c *call) bool { return !c.in(phaseSettled) }) {
		return errors.New("the run has no settled calls to undo")
	}
	r.undoing = &undoing{
		end: *e, owed: owed, visit: r.visit, budget: r.budget, spent: r.spent,
		spentLimit: r.spentLimit, shortLimit: r.shortLimit, denial: r.denial, cancelling: r.cancelling,
	}
	r.undoing.end.Kind = EventEnd
	r.cancelling, r.failure, r.closing, r.blocked = false, "", nil, ""
	r.setAside, r.grants = nil, nil
	r.beginUndoTry(in)
	return nil
}

// beginUndoTry starts the visit, and the allowance, for one try at the next undo.
func (r *Run) beginUndoTry(in *Input) {
	u := r.undoing
	undo := u.owed[0].tool.Undo
	u.tries, u.problem = u.tries+1, ""
	r.releaseAll()
	r.visit = &visit{state: &machine.State{
		Name: u.visit.state.Name, Work: machine.Call, Tools: []*machine.Tool{undo.Tool},
		Concurrency: 1, Attempts: undo.Attempts, Backoff: undo.Backoff, Timeout: undo.Timeout,
	}}
	r.budget.ToolCalls = int64(undo.Attempts) + machine.SpareUndoCalls
	r.budget.TimeMS = int64(undo.Attempts)*(undo.Timeout+undo.Backoff).Milliseconds() + spareUndoTime.Milliseconds()
	//plant:sim undo-has-no-allowance skip
	r.spent, r.spentLimit, r.shortLimit = machine.Budget{}, "", ""
	r.needsTick = r.needsTick || !in.Kind.fromDriver() || in.Panic != ""
}

// freeUndone gives back what an undone call's tool says. The key of a family's write stays taken.
func (r *Run) freeUndone(c *call) {
	//plant:sim undo-always-frees-key true
	if c.tool.Undo.FreesOnce && c.onceKey != nil {
		delete(r.keys, c.onceIdentity)
		c.heldKeys = slices.DeleteFunc(slices.Clone(c.heldKeys), func(key OnceKey) bool { return key.Family == "" })
	}
	if c.tool.Undo.FreesLimits {
		c.shares = nil
	}
}

// endUndoing puts the run back as it stood, so that its end is described like any other.
func (r *Run) endUndoing() {
	if u := r.undoing; u != nil {
		r.visit, r.budget, r.spent, r.cancelling = u.visit, u.budget, u.spent, u.cancelling
		r.spentLimit, r.shortLimit, r.denial = u.spentLimit, u.shortLimit, u.denial
		r.undoing, r.undone = nil, true // It may have been stopped half way, by a cancel that keeps calls.
	}
}
