// Package machine loads, checks and hashes a machine's definition.
//
// A run is pinned to [Machine.Definition], which every later release must still
// load. A new check that could refuse an old definition belongs behind a switch of
// package semantics.
package machine

import (
	"sync"
	"time"

	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/data/file"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/effect/model"
	"github.com/pawl/pawl/internal/lang/expr"
	"github.com/pawl/pawl/internal/lang/schema"
	"github.com/pawl/pawl/internal/lang/semantics"
	"github.com/pawl/pawl/internal/lang/trust"
)

// Machine is a checked definition. It is never changed, and is shared by runs.
type Machine struct {
	Name string
	// Scope names the machines that share `once` keys and limits. It is Name, unless one is written.
	Scope string
	// File is where it was read from, for messages.
	File string
	// Definition is the file as compact JSON, in the order written, with what
	// it takes from Go functions filled in, and its descendants added.
	// Hash is its digest.
	Definition []byte
	Hash       value.Digest
	// Semantics is the version under which it was loaded. [Machine.Under] keeps the
	// others in versions.
	Semantics semantics.Version
	versions  *sync.Map

	Input *schema.Schema
	// Model lists the models to ask, each in case the one before it fails.
	Model   []string
	Servers map[string]model.Server
	Prices  Prices
	Budget  Budget
	// SessionBudget takes its place in a coding agent's session.
	SessionBudget Budget
	Health        Thresholds
	Data          map[string]*Variable
	Signals       map[string]*schema.Schema
	Tools         map[string]*Tool
	Trust         trust.Declared
	// UsesTrust says that it or a descendant may ask where a value came from.
	UsesTrust bool
	// Breakers are the tools that have one, in the order written.
	Breakers []*Tool
	// Rules and Limits are in the order written.
	Rules     []*Rule
	Limits    []*Limit
	Claims    []*Claim
	Approvers []Approver
	Triggers  []*Trigger
	// Labels are what lists show of a run. No decision reads them.
	Labels map[string]*expr.Template
	Start  *State
	States map[string]*State
	// Order lists the states as written.
	Order []*State
	May   Abilities
	// Files are those that its own states attach by path. They have no content if it was loaded from its Definition.
	Files []file.File
	// Doubts are likely mistakes that only the loader can see. They stop nothing.
	Doubts document.Problems

	secrets expr.Secrets
	// scope and argShapes are kept for [Machine.ExprScope].
	scope     *expr.Scope
	argShapes map[*Tool]*schema.Shape
}

// Abilities say what some state of a machine, or of a descendant, does.
// Pay says that it has prices, or a budget in dollars.
type Abilities struct{ Ask, Call, Delegate, HandOff, Pay bool }

// Budget bounds a run, or says what it has spent.
type Budget struct {
	Steps      int64 `json:"steps"`
	ModelCalls int64 `json:"model_calls"`
	ToolCalls  int64 `json:"tool_calls"`
	Tokens     int64 `json:"tokens"`
	TimeMS     int64 `json:"time_ms"`
	// Delegations and Handoffs count children, at every depth.
	Delegations int64 `json:"delegations,omitzero"`
	Handoffs    int64 `json:"handoffs,omitzero"`
	// Depth is how many generations may follow, and Children how many of a run's
	// may be open at once. Neither is spent.
	Depth    int64 `json:"depth,omitzero"`
	Children int64 `json:"children,omitzero"`
	Cost
}

// Variable is one declared under `data`.
type Variable struct {
	Schema  *schema.Schema
	Default any
}

// Outcome is how a state's work, or one call, came out.
type Outcome string

// The outcomes. `catch` routes all but Succeeded.
const (
	Succeeded  Outcome = "succeeded"
	Denied     Outcome = "denied"
	Invalid    Outcome = "invalid"
	Failed     Outcome = "failed"
	TimedOut   Outcome = "timeout"
	OverBudget Outcome = "budget"
)

// Catchable lists the outcomes that `catch` routes.
var Catchable = []Outcome{Denied, Invalid, Failed, TimedOut, OverBudget}

// Work is what a state does, named by its key.
type Work string

// The kinds of state.
const (
	NoWork   Work = ""
	Ask      Work = "ask"
	Act      Work = "act"
	Call     Work = "call"
	Handoff  Work = "handoff"
	Parallel Work = "parallel"
	Approve  Work = "approve"
	Wait     Work = "wait"
	Listen   Work = "listen"
	End      Work = "end"
)

// State is one state. Of the fields for work, only those of its kind are set.
type State struct {
	Name string
	Pos  document.Pos
	Work Work

	Question *Question
	// Thread is the one that an ask continues, or an act answers.
	Thread string
	// Tools are all that the state may put to the gate.
	Tools []*Tool

	// Calls are a call, approve or handoff state's one, or a parallel state's several.
	Calls []Proposal
	Each  *expr.Template
	// MostItems is the most that Each can give.
	MostItems   int
	Concurrency int

	Signal string
	Timer  time.Duration
	// Until gives the time at which a wait ends.
	Until *expr.Template
	// Idle, unless zero, is how long a listen state waits with nothing to hear.
	Idle time.Duration
	// FollowsCalls says that what a listen state does next can depend on its latest call.
	FollowsCalls bool

	Success bool
	Result  *expr.Template

	Save               string
	Set, Append, Merge []Update
	Next               []Route
	Catch              map[Outcome]*State

	Attempts int
	Backoff  time.Duration
	Timeout  time.Duration // It bounds an attempt or a wait. Zero lets a wait last for ever.
	// Deadline is the timeout if one was written. It alone bounds a child.
	Deadline  time.Duration
	MaxVisits int64
}

// Works reports whether the state does anything but update data or end the run.
func (s *State) Works() bool { return s.Work != NoWork && s.Work != End }

// Question is what an ask state puts to a model.
type Question struct {
	Instructions string
	See          *expr.Template
	// Attach gives a list, whose items are each a file, a list of files or null.
	Attach *expr.Template
	// Output includes next_state under `choose`. OutputJSON is its text.
	Output     *schema.Schema
	OutputJSON []byte
	Require    *expr.Expr
	Choose     []*State
	Model      []string
	// Effort and Temperature are as in [model.Request].
	Effort, Temperature string
	// mostModels is the length of the longest list of models that the state can be given.
	mostModels int

	MaxInputChars, MaxOutputTokens int64
	// MaxResultChars is the most that the model is sent of one result in its thread.
	MaxResultChars int64

	// Tools are those offered. The limits are on one reply, and on one call in it.
	Tools                  []*Tool
	MaxCalls, MaxArgsBytes int
}

// ChoiceField is the field of a reply that picks among `choose`.
const ChoiceField = "next_state"

// Proposal is a call that a state makes.
type Proposal struct {
	Name string // Only a call under `parallel` has a name.
	Tool *Tool
	Args *expr.Template
}

// Update changes one variable.
type Update struct {
	Name  string
	Value *expr.Template
}

// Route is one entry of `next`. The last has no If, but may in a listen state.
type Route struct {
	If *expr.Expr
	To *State
}
