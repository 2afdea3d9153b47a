package core

import (
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/effect/model"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/lang/semantics"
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
	InputPropose InputKind = "propose" // Ticket, Name (the tool), Args
	InputReport  InputKind = "report"  // ID, Result: of an external call
	InputObserve InputKind = "observe" // as Proposed, in an audit alone: the call was made, whatever the gate said
)

// The inputs of people. They need no lease, and start nothing.
const (
	InputApprove    InputKind = "approve"
	InputReject     InputKind = "reject"
	InputResolve    InputKind = "resolve"
	InputSignal     InputKind = "signal"
	InputCancel     InputKind = "cancel"
	InputChildReady InputKind = "stir" // a person has decided something in a call's child
)

// FromAgent reports whether the input is an outside agent's.
func (k InputKind) FromAgent() bool {
	return k == InputPropose || k == InputReport || k == InputObserve
}

func (k InputKind) fromDriver() bool {
	switch k {
	case InputStart, InputResume, InputTick, InputReply, InputResult, InputFork, InputPropose, InputReport, InputObserve:
		return true
	default:
		return false
	}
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

	// Ticket names an outside agent's proposal, and Args are its arguments as JSON text.
	Ticket string `json:"ticket,omitzero"`
	Args   string `json:"args,omitzero"`

	By        *Person `json:"by,omitzero"`
	Note      string  `json:"note,omitzero"`
	Signature string  `json:"signature,omitzero"`
	// Name is a signal's, a proposed tool's, or a fork's new model's.
	// Value is a signal's payload, or a resolved call's result.
	Name    string          `json:"name,omitzero"`
	Value   any             `json:"value,omitzero"`
	Outcome machine.Outcome `json:"outcome,omitzero"`

	// Pause says that the driver is stopping, and will start nothing more.
	Pause bool `json:"pause,omitzero"`
	// Open names the tools whose circuit breakers are open.
	Open []string `json:"open,omitzero"`
	// Taken lists the claims that were found held by other runs. [Run.Step] fills it.
	Taken []OnceKey `json:"taken,omitzero"`
}

// Origin is how a run was started.
type Origin struct {
	Run        string            `json:"run"`
	Definition value.Digest      `json:"definition"`
	Format     int               `json:"format"`
	Semantics  semantics.Version `json:"semantics"`
	Input      any               `json:"input"`
	machine.Casting
	// Dir is where its tools run.
	Dir       string `json:"dir,omitzero"`
	Principal Person `json:"principal"`
	Subject   string `json:"subject,omitzero"`
	// Key is random, and begins each call's id: ids serve as idempotency keys, so
	// they must differ between stores that use the same run id.
	Key string `json:"key"`
	// Env names the tools' variables that were set, and so must be when it is resumed.
	Env []string `json:"env,omitzero"`
	// Catalog pins what servers listed for the machine's MCP tools.
	Catalog map[string]tool.Listing `json:"catalog,omitzero"`

	// Dry says that the run performs no write, and holds its `once` keys apart from
	// all other runs'. Trial says that it is no part of the machine's real work.
	Dry   bool  `json:"dry,omitzero"`
	Trial bool  `json:"trial,omitzero"`
	Fork  *Fork `json:"fork,omitzero"`
	// Audit says that the run follows a transcript, and performs no call of a listen state.
	Audit bool `json:"audit,omitzero"`
	// Space, unless empty, sets its `once` keys apart: they meet only those of runs
	// with the same.
	Space string `json:"space,omitzero"`

	// Of a child. Its Allowance takes the place of its machine's budget.
	Parent    string             `json:"parent,omitzero"`
	Allowance *machine.Budget    `json:"allowance,omitzero"`
	Approvers []machine.Approver `json:"approvers,omitzero"`
}

// Person is who started a run or made a decision.
type Person struct {
	ID    string   `json:"id"`
	Roles []string `json:"roles,omitzero"`
	// Via is how that is known.
	Via string `json:"via"`
}

// How a person is known.
const (
	Asserted = "asserted" // nothing has checked the name
	ByToken  = "token"    // a server checked their token
	ByLink   = "link"     // they opened a server's one-time link
)

// OnceKey is a `once` key of one of the machine's tools, as canonical JSON.
type OnceKey struct {
	Tool string `json:"tool"`
	Key  string `json:"key"`
}
