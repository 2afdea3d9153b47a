package health

import (
	"context"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/inspect/calls"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/lang/machine"
)

// pair is two states, or two tools, of which one came straight after the other.
// The empty name stands before a run's first tool and after its last.
type pair struct{ from, to string }

type pairs map[pair]int64

func (p pairs) add(more pairs) {
	for k, n := range more {
		p[k] += n
	}
}

// trace is all that the figures need of one run. Its size depends on the machine,
// and not on the run's length.
type trace struct {
	Counts
	moves, tools pairs
	ended        bool
	cost         machine.Cost
}

// event is the part of a [core.Event] that is read. None of a run's data is kept.
type event struct {
	Kind    core.EventKind  `json:"kind"`
	State   string          `json:"state"`
	ID      string          `json:"id"`
	Request string          `json:"request"`
	Name    string          `json:"name"`
	From    machine.From    `json:"from"`
	Tool    string          `json:"tool"`
	Outcome machine.Outcome `json:"outcome"`
	Reason  string          `json:"reason"`
	Needs   []struct {
		Rule string       `json:"rule"`
		From machine.From `json:"from"`
	} `json:"needs"`
}

// tracer follows a run's events.
type tracer struct {
	trace
	state, tool string
	// failing says that only a `catch` can lead to the next state.
	failing bool
	calls   calls.Tracker
	used    map[string]bool
}

// readTrace gives nil for a run whose payloads are gone.
func readTrace(ctx context.Context, store journal.Store, id journal.RunID) (*trace, error) {
	t := tracer{trace: trace{moves: pairs{}, tools: pairs{}}, used: map[string]bool{}}
	var entry struct {
		Events []event `json:"events"`
	}
	for record, err := range store.Records(ctx, id, 0) {
		if err != nil || len(record.Payload) == 0 {
			return nil, err
		} else if !slices.ContainsFunc(record.Kinds, counted) {
			continue
		}
		if err := json.Unmarshal(record.Payload, &entry); err != nil {
			return nil, journal.Unreadable(id, record.Seq, err)
		}
		for _, e := range entry.Events {
			t.followState(e)
			t.followCall(e)
			t.followObjections(e)
		}
		entry.Events = entry.Events[:0]
	}
	return &t.trace, nil
}

// counted reports whether a kind of event bears on any figure. A record with no such
// event is not decoded.
func counted(kind string) bool {
	switch core.EventKind(kind) {
	case core.EventEnter, core.EventOutcome, core.EventFault, core.EventBar, core.EventRetry, core.EventEnd,
		core.EventAdmit, core.EventReconcile, core.EventUse, core.EventDeny, core.EventDispatch, core.EventSettle, core.EventObserved,
		core.EventRequest:
		return true
	case core.EventAsk, core.EventWait, core.EventSet, core.EventAppend, core.EventMerge,
		core.EventSkip, core.EventVote, core.EventVeto, core.EventTakeKey,
		core.EventUnknown, core.EventNotReconciled, core.EventLate,
		core.EventDecline, core.EventSetAside, core.EventJoin, core.EventHear, core.EventAbandon, core.EventCarry, core.EventClose,
		core.EventChildWaits, core.EventChildReady, core.EventChildResumed,
		core.EventLost, core.EventPause, core.EventWake, core.EventDetach, core.EventReceive, core.EventStop, core.EventRefusal,
		core.EventWithdraw, core.EventAttest, core.EventAwaitRoom, core.EventRoom, core.EventUpgrade, core.EventBlock, core.EventUnblock, core.EventMove, core.EventShare,
		core.EventDefer, core.EventAmend, core.EventEscalate, core.EventUndoing, core.EventUndone, core.EventUndoFailed, core.EventUndoAgain,
		core.EventInForce, core.EventHold:
	}
	return false
}

func (t *tracer) followState(e event) {
	//exhaustive:ignore The switch in counted decides on every kind.
	switch e.Kind {
	case core.EventEnter:
		t.Steps++
		if t.Steps > 1 {
			t.moves[pair{t.state, e.State}]++
		}
		// A listen state's work has no outcome when it catches that of a call.
		if t.failing || e.Reason == core.Caught(machine.Denied) || e.Reason == core.Caught(machine.Failed) {
			t.Caught++
		}
		t.state, t.failing = e.State, false
	case core.EventOutcome:
		t.failing = e.Outcome != machine.Succeeded
	case core.EventFault, core.EventBar:
		t.failing = true
	case core.EventRetry:
		t.Retries++
	case core.EventEnd:
		t.tools[pair{t.tool, ""}]++
		t.ended = true
	}
}

func (t *tracer) followCall(e event) {
	switch call, change := t.calls.Follow(&core.Event{Kind: e.Kind, ID: e.ID, Request: e.Request, Name: e.Name, Tool: e.Tool}); change {
	case calls.Admitted, calls.Reconciling:
		t.Proposed++
	case calls.UsedApproval: // The call was counted when it was approved ahead.
		t.Proposed--
	case calls.Denied:
		t.Denied++
		if call.ID == "" {
			t.Proposed++
		}
	case calls.Observed:
		count(&t.Observed, e.Name+e.From.Of(), 1)
	case calls.Started:
		if call.Attempts == 1 {
			t.countCall(call.Tool)
		}
	default:
	}
}

func (t *tracer) followObjections(e event) {
	if e.Kind == core.EventDeny && e.Name != "" {
		count(&t.Objected, e.Name+e.From.Of(), 1)
	}
	for _, need := range e.Needs {
		count(&t.Objected, need.Rule+need.From.Of(), 1)
	}
}

func (t *tracer) countCall(tool string) {
	t.Calls++
	if tool != t.tool && t.used[tool] {
		t.Returns++
	}
	t.tools[pair{t.tool, tool}]++
	t.tool, t.used[tool] = tool, true
}

// path gives the run's transitions. A run that made none gets one empty pair, so that it
// can be compared.
func (t *trace) path() pairs {
	if len(t.moves) == 0 {
		return pairs{{}: 1}
	}
	return t.moves
}
