package core

import (
	"github.com/pawl/pawl/internal/data/file"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/effect/model"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/lang/semantics"
	"github.com/pawl/pawl/internal/lang/trust"
)

// InputKind says what reached a run.
type InputKind string

// The inputs of a run's driver. Only these start effects.
const (
	InputStart  InputKind = "start"
	InputResume InputKind = "resume" // a new driver: whatever was in flight is lost
	InputTick   InputKind = "tick"   // time has passed, or a person has decided
	InputReply  InputKind = "reply"
	InputResult InputKind = "result"
	InputFork   InputKind = "fork" // a fork has its past, and goes on by itself
)

// The inputs of an outside agent. They count as a driver's, so whoever gives one
// without the lease sets Pause.
const (
	InputPropose  InputKind = "propose"  // Ticket, Name (the tool), Args
	InputReport   InputKind = "report"   // ID, Result: of an external call
	InputWithdraw InputKind = "withdraw" // Ticket
	InputObserve  InputKind = "observe"  // as Proposed, in an audit alone: the call was made, whatever the gate said
)

// The inputs of people. They need no lease, and start nothing.
const (
	InputApprove    InputKind = "approve"
	InputReject     InputKind = "reject"
	InputResolve    InputKind = "resolve"
	InputSignal     InputKind = "signal"
	InputCancel     InputKind = "cancel"
	InputChildReady InputKind = "stir"    // a person has decided something in a call's child
	InputRecheck    InputKind = "recheck" // another run has taken a key, or given back room, that a waiting call wants
)

// The inputs of pawl itself, about a run as a whole. They too need no lease, and start nothing.
const (
	InputUpgrade InputKind = "upgrade" // Semantics; Note if the definition is refused; a child's Resolvers
	InputBlock   InputKind = "block"   // Note: the host lacks something that the run needs
	InputMove    InputKind = "move"    // Name: the folder in which the run goes on
	InputShare   InputKind = "share"   // Name: the run that has been forked live, this one or an ancestor
)

// AboutRun reports whether the input is one of those, which are no part of the run's course.
func (k InputKind) AboutRun() bool {
	return k == InputUpgrade || k == InputBlock || k == InputMove || k == InputShare
}

// FromAgent reports whether the input is an outside agent's.
func (k InputKind) FromAgent() bool {
	return k == InputPropose || k == InputReport || k == InputWithdraw || k == InputObserve
}

func (k InputKind) fromDriver() bool {
	switch k {
	case InputStart, InputResume, InputTick, InputReply, InputResult, InputFork, InputPropose, InputReport, InputWithdraw, InputObserve:
		return true
	case InputApprove, InputReject, InputResolve, InputSignal, InputCancel, InputChildReady, InputRecheck, InputUpgrade, InputBlock, InputMove, InputShare:
	}
	return false
}

// Input is all that one decision depends on, beside the run so far.
type Input struct {
	Kind InputKind `json:"kind"`
	// At is the time, in milliseconds since 1970.
	At int64 `json:"at"`

	Origin *Origin      `json:"origin,omitzero"`
	Reply  *model.Reply `json:"reply,omitzero"`

	// ID names a call or a request for approval.
	ID      string       `json:"id,omitzero"`
	Attempt int          `json:"attempt,omitzero"`
	Result  *tool.Result `json:"result,omitzero"`
	// Child goes with the Result of a call of a machine.
	Child *Report `json:"child,omitzero"`

	// Ticket is the sender's own name for a proposal or a signal. Args are a proposal's
	// arguments, as JSON text.
	Ticket string `json:"ticket,omitzero"`
	Args   string `json:"args,omitzero"`
	// Unwatched says that the agent may never report on the external call that it proposes.
	Unwatched bool `json:"unwatched,omitzero"`
	// AskOnly says that a proposal is to be taken only if it needs people. Otherwise nothing is recorded.
	AskOnly bool `json:"ask_only,omitzero"`
	// Transient says that only the present driver can give the agent a proposal's answer.
	Transient bool `json:"transient,omitzero"`

	By        *Person `json:"by,omitzero"`
	Note      string  `json:"note,omitzero"`
	Signature string  `json:"signature,omitzero"`
	// Name is a signal's, a proposed tool's, or a fork's new model's.
	// Value is a signal's payload, a resolved call's result, or the arguments as an approver corrects them.
	Name    string          `json:"name,omitzero"`
	Value   any             `json:"value,omitzero"`
	Outcome machine.Outcome `json:"outcome,omitzero"`

	// Files are those that Value refers to.
	Files []file.File `json:"files,omitzero"`

	// Pause says that the driver is stopping, and will start nothing more.
	Pause bool `json:"pause,omitzero"`
	// KeepsCalls says that a cancel undoes nothing: it is the normal end of an outside agent's conversation, or
	// the store was restored, and may have lost the final call or the undo.
	KeepsCalls bool `json:"keeps_calls,omitzero"`
	// Restored says that it is the second of those, which holds for the run's children too.
	Restored bool `json:"restored,omitzero"`
	// DriverDead says, on a resume, that the earlier driver is known to be dead. Otherwise
	// it may only have lost its lease.
	DriverDead bool `json:"driver_dead,omitzero"`
	// InDoubt names the calls of a live fork whose outcome its source does not know.
	InDoubt []string `json:"in_doubt,omitzero"`
	// Semantics is the version that an upgrade moves to, and Resolvers is as in [Origin].
	Semantics semantics.Version `json:"semantics,omitzero"`
	Resolvers []Need            `json:"resolvers,omitzero"`
	// Panic is what an earlier try at deciding on this input panicked with.
	Panic string `json:"panic,omitzero"`

	// [Run.Step] fills these in from its [Facts]: the tools whose circuit breakers are open,
	// the keys that it found taken, and the people whose tokens it found revoked.
	Open    []string  `json:"open,omitzero"`
	Taken   []OnceKey `json:"taken,omitzero"`
	Revoked []Person  `json:"revoked,omitzero"`
	// Likewise the totals of limits, and when those that had no room would have some.
	Totals   []Usage   `json:"totals,omitzero"`
	Openings []Opening `json:"openings,omitzero"`
	// Throttled says likewise until when tools are to be left alone after a 429.
	Throttled map[string]int64 `json:"throttled,omitzero"`
	// InForce is filled in likewise, if it differs from what the run last recorded.
	InForce *InForce `json:"in_force,omitzero"`
}

// Origin is how a run was started.
type Origin struct {
	Run        string            `json:"run"`
	Definition value.Digest      `json:"definition"`
	Format     int               `json:"format"`
	Semantics  semantics.Version `json:"semantics"`
	Input      any               `json:"input"`
	// Files are those that Input refers to.
	Files []file.File `json:"files,omitzero"`
	machine.Casting
	// Dir is where its tools run.
	Dir       string `json:"dir,omitzero"`
	Principal Person `json:"principal"`
	Subject   string `json:"subject,omitzero"`
	// Event is the id of the firing or the event for which a trigger started it.
	Event string `json:"event,omitzero"`
	// Key is random, and begins each call's id: ids serve as idempotency keys, so
	// they must differ between stores that use the same run id.
	Key string `json:"key"`
	// Env names the tools' variables that were set, and so must be when it is resumed.
	Env []string `json:"env,omitzero"`
	// Pinned holds the tools' variables that are no secret, with nil for one that was not set.
	// Only a process that has the same values drives the run.
	Pinned map[string]*string `json:"pinned,omitzero"`
	// Missing names the tools whose programs were not there at the start. The run may make
	// them itself, so it does not wait for them as it does for a program that has gone.
	Missing []string `json:"missing,omitzero"`
	// Catalog pins what servers listed for the machine's MCP tools.
	Catalog map[string]tool.Listing `json:"catalog,omitzero"`

	// Dry says that the run performs no write, and holds its `once` keys apart from
	// all other runs'. Trial says that it is no part of the machine's real work.
	Dry   bool  `json:"dry,omitzero"`
	Trial bool  `json:"trial,omitzero"`
	Fork  *Fork `json:"fork,omitzero"`
	// Audit says that the run follows a transcript, and performs no call of a listen state.
	Audit bool `json:"audit,omitzero"`
	// Session is set if the run is a coding agent's session.
	Session *Session `json:"session,omitzero"`
	// Gateway says that its agent speaks through a gateway, which sees none of its other context.
	Gateway bool `json:"gateway,omitzero"`
	// Observe says that the rules and limits of its machine only observe.
	Observe bool `json:"observe,omitzero"`
	// Family is the run whose writes this one must not repeat, if it is a live fork of that
	// run, or descends from either.
	Family string `json:"family,omitzero"`
	// Space, unless empty, sets its `once` keys apart: they meet only those of runs
	// with the same.
	Space string `json:"space,omitzero"`

	// Of a child. Its Allowance takes the place of its machine's budget.
	Parent    string             `json:"parent,omitzero"`
	Allowance *machine.Budget    `json:"allowance,omitzero"`
	Approvers []machine.Approver `json:"approvers,omitzero"`
	// HiddenFiles are those that no model of its ancestors may be shown.
	HiddenFiles []value.Digest `json:"hidden_files,omitzero"`
	// Trust is what its parent knows of its input, if the family uses trust.
	Trust *trust.Handover `json:"trust,omitzero"`
	// Resolvers is what people had to give for the calls that led to it. Settling one of
	// its unknown calls needs the same.
	Resolvers []Need `json:"resolvers,omitzero"`
}

// Person is who started a run or made a decision.
type Person struct {
	ID    string   `json:"id"`
	Roles []string `json:"roles,omitzero"`
	// Via is how that is known.
	Via string `json:"via"`
	// TokenID tells apart the tokens that have had this name. It is no part of a secret.
	TokenID string `json:"token_id,omitzero"`
}

// How a person is known.
const (
	Asserted  = "asserted" // nothing has checked the name
	ByToken   = "token"    // a server checked their token
	ByGateway = "gateway"  // a gateway checked their token, which gives no other way into the run
	ByTrigger = "trigger"  // it is no person, but one of the machine's triggers
	ByLink    = "link"     // they opened a server's one-time link
)
