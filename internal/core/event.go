package core

import (
	"github.com/pawl/pawl/internal/data/file"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/lang/machine"
)

// EventKind says what was decided or changed.
type EventKind string

// The events, each with the fields that it uses.
const (
	// Of states.
	EventEnter   EventKind = "enter"   // State, Reason
	EventBar     EventKind = "bar"     // State, Error, Limit: a state could not be entered
	EventAsk     EventKind = "ask"     // Value (what is seen, on a visit's first) or Last (its thread has that), MaxTokens and TimeoutMS if shrunk, Corrects, Cuts, Files
	EventWait    EventKind = "wait"    // Until; Outcome if the state's timeout comes before the time that it waits for
	EventOutcome EventKind = "outcome" // Outcome, Error, Limit: the state's work is over
	EventFault   EventKind = "fault"   // Error: an update or a condition could not be evaluated
	EventEnd     EventKind = "end"     // Status, Outcome (the cause), Error, Value

	// Of data. With Last, the value is last.result.
	EventSet    EventKind = "set"    // Name, Value or Last
	EventAppend EventKind = "append" // Name, Value or Last
	EventMerge  EventKind = "merge"  // Name, Value or Last

	// Of the gate.
	EventAdmit     EventKind = "admit"    // ID, Tool, Args (of a proposed call, those bound), Name (its `once` key)
	EventDeny      EventKind = "deny"     // Tool, Name (a rule) or Denier, Reason; ID, or else Args on a call's first
	EventObserved  EventKind = "observed" // ID, Tool, Name (a rule or a limit that only observes), Would, Reason
	EventSkip      EventKind = "skip"     // Outcome, Error, Limit: a thread's next proposed call is not run
	EventRequest   EventKind = "request"  // ID, Request, Needs, Digest, Until
	EventVote      EventKind = "vote"     // Request, Name (the signer)
	EventVeto      EventKind = "veto"     // Request
	EventAmend     EventKind = "amend"    // ID, Args, Value (its `once` key), Request (that was corrected), Name (by whom, unless that was done ahead)
	EventEscalate  EventKind = "escalate" // Request, Name (a role that may now decide)
	EventWithdraw  EventKind = "withdraw" // Request, Name: that person's vote no longer counts; with no Name, the request is closed
	EventUse       EventKind = "use"      // ID, Request: a call takes an approval given ahead
	EventTakeKey   EventKind = "claim"    // ID
	EventAwaitRoom EventKind = "await"    // ID, Name (a limit), Shares (what it lacks), Reason, Until: the call waits for room
	EventRoom      EventKind = "room"     // ID: a call that waited for room is to be judged again
	EventInForce   EventKind = "in_force" // the input says what now binds the run
	EventHold      EventKind = "hold"     // Tool, Name (what it waits for), Reason; ID, unless it is an outside agent's proposal

	// Of calls.
	EventDispatch      EventKind = "dispatch"  // ID, Request (its approval), Shares; TimeoutMS if shrunk, a child's Allowance, or Until if external
	EventRetry         EventKind = "retry"     // ID unless of a model, Outcome, Error, Status, Until; of a model, Tell and Name (the next of several), with no Until if it falls back
	EventDefer         EventKind = "defer"     // ID, Until; Error if it follows an attempt that a server turned away for now
	EventUnknown       EventKind = "unknown"   // ID, Error; Outcome, Limit and Reason if its next attempt was stopped
	EventReconcile     EventKind = "reconcile" // ID, Name (the id of the call that asks), Tool, Args, Shares, TimeoutMS if shrunk
	EventNotReconciled EventKind = "unsolved"  // ID, Error, Until (when it is asked again): reconcile settled nothing
	EventAttest        EventKind = "attest"    // ID, Name (the signer): a person says what became of it, where others may have to agree
	EventSettle        EventKind = "settle"    // ID, Outcome, Status, Error, Limit, Reason, Value or Last (the input's)
	EventLate          EventKind = "late"      // ID: a result that changes nothing

	// Of an outside agent.
	EventDecline  EventKind = "decline" // Outcome, Error, Limit, Args (as people corrected them): its proposal is not run
	EventSetAside EventKind = "shelve"  // ID: the call will never run, and its request stands for the next one like it
	EventJoin     EventKind = "join"    // ID: its proposal is like that call, which was set aside
	EventAbandon  EventKind = "abandon" // Outcome, Error: it has withdrawn its proposal
	EventCarry    EventKind = "carry"   // ID: the state goes on without the call, whose outcome is not known
	EventClose    EventKind = "close"   // as EventEnd, which follows once no carried call is unknown
	EventHear     EventKind = "hear"    // Name (a signal), or else Outcome and, if it was admitted, a call's ID: it becomes `last`

	// Of children.
	EventChildWaits   EventKind = "park"   // ID, Until: it waits
	EventChildReady   EventKind = "stir"   // ID: it has something to do
	EventChildResumed EventKind = "attach" // ID: it is driven again

	// Of undoing. The ID is that of the call to be undone.
	EventUndoing    EventKind = "undoing"     // as EventEnd, which follows once the run's calls are undone
	EventUndone     EventKind = "undone"      // ID; Reason if a person has dealt with it
	EventUndoFailed EventKind = "undo_failed" // ID, Reason: the run waits for a person
	EventUndoAgain  EventKind = "undo_again"  // ID: a person has it tried again

	// Of the run.
	EventLost    EventKind = "lost"    // ID unless of a model: in flight when its driver stopped
	EventPause   EventKind = "pause"   // work is held back for the next record
	EventWake    EventKind = "wake"    // a driver took the run up
	EventDetach  EventKind = "detach"  // a fork leaves its past
	EventReceive EventKind = "receive" // Name: a signal
	EventStop    EventKind = "stop"    // the run is being cancelled; with an Error, it then fails
	EventUpgrade EventKind = "upgrade" // the run moves to the input's semantics
	EventBlock   EventKind = "block"   // Reason: the run can't go on
	EventUnblock EventKind = "unblock" // a driver has what the run needs
	EventMove    EventKind = "move"    // Name: the run's new folder
	EventShare   EventKind = "share"   // Name: the run now shares its writes with the live forks of that one
	EventRefusal EventKind = "refusal" // Reason: a person's decision did not count
)

// Event is one decision or change. Applying a run's events in order, beside
// their inputs, gives its state with no expression evaluated.
type Event struct {
	Kind    EventKind `json:"kind"`
	State   string    `json:"state,omitzero"`
	ID      string    `json:"id,omitzero"`
	Request string    `json:"request,omitzero"`
	Name    string    `json:"name,omitzero"`

	Tool  string         `json:"tool,omitzero"`
	Args  map[string]any `json:"args,omitzero"`
	Value any            `json:"value,omitzero"`
	Last  bool           `json:"last,omitzero"`

	// Files are those that a visit's first request attaches.
	Files []file.File `json:"files,omitzero"`

	Outcome machine.Outcome `json:"outcome,omitzero"`
	Status  Status          `json:"status,omitzero"`
	// Error becomes last.error, which a machine may show to a model. Reason is
	// for people alone.
	Error  string `json:"error,omitzero"`
	Reason string `json:"reason,omitzero"`
	// Tell is what a model is to be told of its last reply. Corrects says that a request tells it.
	Tell     string `json:"tell,omitzero"`
	Corrects bool   `json:"corrects,omitzero"`
	// Limit names the part of the run's budget that is spent.
	Limit string `json:"limit,omitzero"`
	// Short names the part that was too small for a child. Other work may go on.
	Short string `json:"short,omitzero"`

	// From says where the rule that Name gives is from.
	From machine.From `json:"from,omitzero"`
	// Denier says what denies a call, if that is neither a rule, a limit nor its arguments.
	Denier machine.Denier `json:"denier,omitzero"`
	// Would is as in [Observation].
	Would string `json:"would,omitzero"`

	Needs  []Need       `json:"needs,omitzero"`
	Digest value.Digest `json:"digest,omitzero"`
	Shares []Share      `json:"shares,omitzero"`
	Cuts   []Cut        `json:"cuts,omitzero"`

	Allowance *machine.Budget `json:"allowance,omitzero"`

	Until     int64 `json:"until,omitzero"`
	MaxTokens int64 `json:"max_tokens,omitzero"`
	TimeoutMS int64 `json:"timeout_ms,omitzero"`
}

// Status is how a run, or a call in `calls`, stands.
type Status string

// The statuses.
const (
	Running   Status = "running"
	Succeeded Status = "succeeded"
	Failed    Status = "failed"

	Waiting   Status = "waiting"   // a run
	Cancelled Status = "cancelled" // a run

	Pending Status = "pending" // a call
	Unknown Status = "unknown" // a call
)
