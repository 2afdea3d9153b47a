// Package calls is the one view of a run's calls, made from its events. A [Tracker] says
// what each event does to which call, and keeps only the calls that are open. A [History]
// builds on it to keep every call, with its arguments and its result.
package calls

import (
	"cmp"
	"strings"

	"github.com/pawl/pawl/internal/core"
)

// Call identifies one call.
type Call struct {
	// ID is empty for a call that the gate never admitted.
	ID, Tool string
	// Attempts counts the times that it has been started.
	Attempts int
}

// Change is what an event does to a call.
type Change int

// The changes.
const (
	// None is for an event that is about no call, or that changes nothing about one.
	None Change = iota
	Admitted
	// Reconciling is for a read that is admitted and started at once, to find out what
	// became of another call. The call that comes with it is the read.
	Reconciling
	Denied
	// DeniedAgain is for each further rule that objects to the call that was just denied.
	DeniedAgain
	// Held says that the call waits for approval.
	Held
	Approved
	Rejected
	// Amended says that the call has other arguments from now on.
	Amended
	// UsedApproval says that the call takes an approval that an earlier one was given.
	UsedApproval
	SetAside
	Started
	// Retrying says that an attempt failed, and that the call will be started again.
	Retrying
	// Unknown says that nobody knows whether the call took effect.
	Unknown
	Settled
	// Observed is for each objection that is not enforced.
	Observed
)

// Tracker follows the events of one run. The zero Tracker is ready for use, and may
// begin in the middle of a run: of a call that was admitted earlier, it knows only what
// later events say. It keeps none of the run's data.
type Tracker struct {
	open map[string]Call
	// denied is the call that the previous event denied, if justDenied is set.
	denied     Call
	justDenied bool
}

// Follow takes the run's next event, and gives the call that it is about as that now stands.
func (t *Tracker) Follow(e *core.Event) (Call, Change) {
	repeats := t.justDenied && t.denied.ID == e.ID && t.denied.Tool == e.Tool
	t.justDenied = e.Kind == core.EventDeny
	call := t.find(e.ID)
	switch e.Kind {
	case core.EventAdmit:
		return t.keep(Call{ID: e.ID, Tool: e.Tool}), Admitted
	case core.EventReconcile:
		return t.keep(Call{ID: e.Name, Tool: e.Tool, Attempts: 1}), Reconciling
	case core.EventDeny:
		call.Tool = e.Tool
		t.denied = call
		if repeats {
			return call, DeniedAgain
		}
		return call, Denied
	case core.EventObserved:
		call.Tool = e.Tool
		return call, Observed
	case core.EventRequest:
		return call, Held
	case core.EventVote:
		return t.find(requester(e)), Approved
	case core.EventAmend:
		return call, Amended
	case core.EventVeto:
		return t.find(requester(e)), Rejected
	case core.EventUse:
		// A call that was set aside and then approved is never settled: it ends here.
		delete(t.open, requester(e))
		return call, UsedApproval
	case core.EventSetAside:
		return call, SetAside
	case core.EventDispatch:
		call.Attempts++
		return t.keep(call), Started
	case core.EventRetry:
		if e.ID == "" { // It is a model that is asked again.
			return Call{}, None
		}
		return call, Retrying
	case core.EventDefer:
		if e.Error == "" { // No attempt has ended.
			return call, None
		}
		return call, Retrying
	case core.EventUnknown:
		return call, Unknown
	case core.EventSettle:
		delete(t.open, e.ID)
		return call, Settled
	case core.EventTakeKey, core.EventNotReconciled, core.EventLate, core.EventLost, core.EventJoin, core.EventHear, core.EventCarry,
		core.EventChildWaits, core.EventChildReady, core.EventChildResumed, core.EventAttest:
		return call, None
	case core.EventWithdraw, core.EventEscalate:
		return t.find(requester(e)), None
	case core.EventEnter, core.EventBar, core.EventAsk, core.EventWait, core.EventOutcome, core.EventFault, core.EventEnd,
		core.EventSet, core.EventAppend, core.EventMerge, core.EventSkip, core.EventDecline, core.EventAbandon, core.EventClose,
		core.EventPause, core.EventWake, core.EventDetach, core.EventReceive, core.EventStop, core.EventRefusal,
		core.EventAwaitRoom, core.EventRoom, core.EventUpgrade, core.EventBlock, core.EventUnblock, core.EventMove, core.EventShare,
		core.EventInForce, core.EventHold, core.EventUndoing, core.EventUndone, core.EventUndoFailed, core.EventUndoAgain:
	}
	return Call{}, None
}

func (t *Tracker) find(id string) Call {
	call := t.open[id]
	call.ID = id
	return call
}

func (t *Tracker) keep(call Call) Call {
	if t.open == nil {
		t.open = map[string]Call{}
	}
	t.open[call.ID] = call
	return call
}

// requester gives the id of the call for which an event's request for approval was made.
func requester(e *core.Event) string {
	id, _, _ := strings.Cut(e.Request, ".")
	return id
}

// Rules names the rules for which an event denies a call, or holds it for approval.
func Rules(e *core.Event) (names []string) {
	if e.Kind == core.EventDeny && e.Name != "" {
		return []string{e.Name}
	}
	for _, need := range e.Needs {
		names = append(names, need.Rule)
	}
	return names
}

// Result gives the result with which an event settles a call. The event does not repeat
// a result that is in its record's input.
func Result(in *core.Input, e *core.Event) any {
	switch {
	case !e.Last:
		return e.Value
	case in.Result != nil:
		return in.Result.Value
	}
	return in.Value
}

// About gives the id of the admitted call that an event is about, or "".
func About(e *core.Event) string { return cmp.Or(e.ID, requester(e)) }
