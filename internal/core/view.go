package core

import (
	"maps"
	"slices"

	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/lang/trust"
)

// View is how a run stands. It shares memory with the run, and is not to be changed.
type View struct {
	Status Status
	State  string
	Path   []string
	Result any
	// Cause is the outcome that nothing caught, and Error says more.
	Cause machine.Outcome
	Error string
	// Denied is why the run's last call was refused, if it was.
	Denied     string
	Waiting    []Waiter
	Spent      machine.Budget
	Cancelling bool
	Undo       UndoStage
	// Observed counts the objections that were recorded, and not enforced.
	Observed int
}

// WaitKind is what a run waits for.
type WaitKind string

// The things that a run waits for.
const (
	ForApproval WaitKind = "approval"
	ForUnknown  WaitKind = "unknown"
	ForSignal   WaitKind = "signal"
	ForTimer    WaitKind = "timer"
	// ForLimit is a call that waits for room in the Limit.
	ForLimit WaitKind = "limit"
	// ForUndo is an undo that came to nothing. Its ID is that of the call to be undone.
	ForUndo WaitKind = "undo"
	// ForAgent is a wait for an outside agent: for a call, or with a Tool, for its report.
	ForAgent WaitKind = "listen"
	// ForChild stands for all that a child waits for. Its ID is the child's.
	ForChild WaitKind = "child"
	// ForBlock is a run that can't go on, with the Reason. Its ID is the state's.
	ForBlock WaitKind = "blocked"
	// ForUnpause is a call that a pause covers, and ForRule one that a rule from outside the run's
	// definition can't judge. The ID is the state's, if the call is an outside agent's.
	ForUnpause WaitKind = "paused"
	ForRule    WaitKind = "rule"
)

// Waiter is one thing that a run waits for.
type Waiter struct {
	// ID is a request's, a call's, a signal's name, or the state of a timer or a listen. The timer
	// of a deferred call has the call's id, and a Tool.
	ID   string
	Kind WaitKind
	// Attempt is an unknown call's. A resolution that gives it can settle no other.
	Attempt int
	Tool    string
	Args    map[string]any
	Limit   string
	// Undoes is the tool whose call is to be undone, if this call is to do that.
	Undoes string
	// Key is the `once` key that a request has yet to take, in its plain form. Rivals are other
	// waiting runs that want it too, which the runner fills in.
	Key    OnceKey
	Rivals []string
	// Offers names the tools that an outside agent may call.
	Offers []string
	// Until, unless zero, is when the wait ends by itself.
	Until int64
	// Reason is what an approval still needs, or why a call is unknown.
	Reason string
	// Needs is who must approve a call, or settle an unknown one. Approvers have spoken already.
	Needs     []Need
	Approvers []string
	Digest    value.Digest
	// Amend names the arguments that an approver may correct. If one has, AmendedBy is the latest to
	// do so, and AmendedFrom has the arguments as they were proposed.
	Amend       []string
	AmendedBy   string
	AmendedFrom map[string]any
	// Escalates, unless zero, is when another role may decide too.
	Escalates int64
	// Signed says that only a signature of Digest counts.
	Signed bool
	// SetAside says that an approval runs nothing, and is for an outside agent's next identical call.
	SetAside bool
	// Unknown gives an approver the run's latest unknown calls. MoreUnknown counts the rest.
	Unknown     []UnknownCall
	MoreUnknown int
	// Provenance says where an approval's guarded values came from. It reads the run's whole
	// past, so the runner fills it in only for people.
	Provenance []trust.Finding
	// Machine is that of a call which is held.
	Machine string
	// Run is the descendant that waits, where the runner has put it in a child's place.
	Run string
}

// Needing reports whether the wait is answered as one of that kind is. People settle an undo
// that failed as they do an unknown call.
func (w Waiter) Needing(kind WaitKind) bool {
	return w.Kind == kind || w.Kind == ForUndo && kind == ForUnknown
}

// IsForPerson reports whether the wait is for a person's word on a call.
func (w Waiter) IsForPerson() bool { return w.Kind == ForApproval || w.Needing(ForUnknown) }

// IsForTime reports whether the wait ends when enough time has passed, and needs nobody.
func (w Waiter) IsForTime() bool { return w.Kind == ForTimer || w.Kind == ForLimit && w.Until != 0 }

// Machine is the definition to which the run is pinned.
func (r *Run) Machine() *machine.Machine { return r.m }

// Origin is how the run was started, or nil before its first input.
func (r *Run) Origin() *Origin { return r.origin }

// Now is the latest time that the run has been given.
func (r *Run) Now() int64 { return r.now }

// State is the one that the run is in, or ended in. It is nil if there is none.
func (r *Run) State() *machine.State {
	if r.visit == nil {
		return nil
	}
	return r.visit.state
}

// Data is the run's variables. It shares memory with the run, and is not to be changed. Later steps leave it as it is.
func (r *Run) Data() map[string]any {
	r.merged = nil
	return maps.Clone(r.data)
}

// View describes the run.
func (r *Run) View() View {
	v := View{Status: r.Status(), Path: slices.Clip(r.path), Spent: r.spent, Observed: r.observed, Cancelling: r.cancelling && r.end == nil}
	if r.visit != nil {
		v.State = r.visit.state.Name
	}
	v.Undo = r.Undo()
	if r.undoing != nil {
		v.Spent = r.undoing.spent
	}
	if r.end != nil {
		v.Denied = r.endDenial()
		v.Result, v.Cause, v.Error = r.end.Value, r.end.Outcome, r.endError()
	} else if r.visit != nil {
		v.Waiting = r.waiters()
	}
	return v
}

// Status is Running whenever a driver has something to do without people.
func (r *Run) Status() Status {
	switch {
	case r.end != nil:
		return r.end.Status
	case r.isBlocked():
		return Waiting
	case r.needsTick || r.inheriting || r.busy():
		return Running
	}
	return Waiting
}

// NeedsPerson reports whether a call of the run's own needs a person.
func (r *Run) NeedsPerson() bool {
	needs := func(c *call) bool { return c.in(phaseUnknown) && c.reconciler == nil || c.in(phaseAsking) }
	return r.end == nil && r.visit != nil && (len(r.setAside) > 0 || r.undoFailed() || r.visit.anyLive(needs) || slices.ContainsFunc(r.carried, needs))
}

// Approving reports whether an outside agent's call waits for approval, or has one to use.
func (r *Run) Approving() bool {
	return len(r.setAside) > 0 || slices.ContainsFunc(r.grants, func(q *request) bool { return q.call.in(phaseSetAside) && !passed(q.until, r.now) })
}

// Cancelling reports whether a person has cancelled the run.
func (r *Run) Cancelling() bool { return r.cancelling }

// NeedsTick reports whether a driver should give the run a tick at once.
func (r *Run) NeedsTick() bool { return r.needsTick && r.end == nil && !r.isBlocked() }

// busy reports whether an effect is in flight, or waits only for its backoff.
func (r *Run) busy() bool {
	if r.visit == nil {
		return false
	}
	working := func(c *call) bool {
		return c.in(phaseRunning) && !c.tool.External || c.attempt.due > r.drivenAt && !c.deferred(r.drivenAt) || c.reconciler != nil
	}
	return r.visit.asking || r.visit.attempt.due > r.drivenAt || r.visit.anyLive(working) || slices.ContainsFunc(r.carried, working)
}

// Wake is when, after the given time, its passing next changes anything, or zero.
func (r *Run) Wake(after int64) int64 {
	if r.end != nil || r.visit == nil {
		return 0
	}
	if reason, forGood := r.Blocked(); forGood {
		return 0
	} else if reason != "" { // it is always due, since what it lacks may be back at any time
		return r.blockedAt
	}
	var wake int64
	note := func(at int64) {
		if at > max(after, r.drivenAt) {
			wake = sooner(wake, at)
		}
	}
	note(r.visit.deadline)
	note(r.visit.attempt.due)
	for _, c := range r.setAside {
		note(c.request.until)
		note(c.request.nextEscalation())
	}
	for _, c := range r.carried {
		note(c.doubt.askAgain)
	}
	for c := range r.visit.liveCalls() {
		note(c.attempt.due)
		if c.roomWait != nil {
			note(c.roomWait.until)
		}
		if c.in(inState) && c.request != nil && !c.request.used {
			note(c.request.until)
			note(c.request.nextEscalation())
		} else if c.in(phaseUnknown) {
			note(c.doubt.askAgain)
		} else if c.child != nil {
			note(c.child.wake)
		} else if c.withAgent() {
			note(c.reportBy)
		}
	}
	return wake
}

func (r *Run) waiters() (waiters []Waiter) {
	v := r.visit
	for _, c := range slices.AppendSeq(slices.Concat(r.setAside, r.carried), v.liveCalls()) {
		if w, waits := r.waiter(c); waits {
			waiters = append(waiters, w)
		}
	}
	if r.undoFailed() {
		waiters = append(waiters, r.undoWaiter())
	}
	showUnknown(waiters)
	waiters = append(waiters, r.heldWaiters()...)
	switch state := v.state; {
	case r.isBlocked():
		waiters = append(waiters, Waiter{ID: state.Name, Kind: ForBlock, Reason: r.blocked})
	case r.closing != nil:
	case (state.Timer > 0 || state.Until != nil) && v.begun:
		waiters = append(waiters, Waiter{ID: state.Name, Kind: ForTimer, Until: v.deadline})
	case state.Signal != "" && v.begun && len(r.inbox[state.Signal]) == 0:
		waiters = append(waiters, Waiter{ID: state.Signal, Kind: ForSignal, Until: v.deadline})
	case r.listening() && len(v.calls) == 0 && !r.cancelling:
		w := Waiter{ID: state.Name, Kind: ForAgent, Until: v.deadline}
		for _, t := range r.Offered() {
			w.Offers = append(w.Offers, t.Name)
		}
		waiters = append(waiters, w)
	}
	return waiters
}

func (r *Run) waiter(c *call) (w Waiter, waits bool) {
	w = Waiter{ID: c.id, Tool: c.tool.Name, Args: c.args, SetAside: c.in(phaseSetAside)}
	if r.undoing != nil {
		w.Undoes = r.undoing.owed[0].tool.Name
	}
	switch q := c.request; {
	case c.in(phaseChildWaits):
		w = Waiter{ID: ChildID(c.id, c.attempt.number), Kind: ForChild, Tool: c.tool.Name}
	case c.in(phaseUnknown):
		r.describeDoubt(c, &w)
	case c.roomWait != nil:
		w.Kind, w.Limit, w.Reason, w.Until = ForLimit, c.roomWait.limit, c.roomWait.reason, c.roomWait.until
	case c.deferred(r.drivenAt):
		w.Kind, w.Reason, w.Until = ForTimer, "its server has answered 429", c.deferral.until
	case c.withAgent():
		w.Kind, w.Until, w.Attempt = ForAgent, c.reportBy, c.attempt.number
	case c.in(phaseAsking | phaseSetAside):
		w.ID, w.Kind, w.Until = q.id, ForApproval, q.until
		if c.wantsOnceKey() {
			w.Key = c.onceIdentity
		}
		if !w.SetAside {
			w.Until = sooner(q.until, r.visit.deadline)
		}
		w.Reason, w.Needs, w.Approvers, w.Digest, w.Signed = q.missing(), q.needs, q.approvers(), q.digest, len(r.Approvers()) > 0
		w.Amend, w.Escalates = q.amendable(nil), q.nextEscalation()
		if c.correction != nil {
			w.AmendedBy, w.AmendedFrom = c.correction.by, c.correction.proposed
		}
	}
	return w, w.Kind != ""
}
