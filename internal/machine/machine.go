// Package machine loads, checks and hashes a machine's definition.
//
// A run is pinned to [Machine.Definition], which every later release must still
// load. A new check that could refuse an old definition belongs behind
// loader.pinned.
package machine

import (
	"cmp"
	"slices"
	"time"

	"github.com/pawl/pawl/internal/expr"
	"github.com/pawl/pawl/internal/model"
	"github.com/pawl/pawl/internal/schema"
	"github.com/pawl/pawl/internal/value"
)

// Machine is a checked definition. It is never changed, and is shared by runs.
type Machine struct {
	Name string
	// Definition is the file as compact JSON, in the order written, with what
	// it takes from Go functions filled in. Hash is its digest.
	Definition []byte
	Hash       value.Digest

	Input   *schema.Schema
	Model   string
	Budget  Budget
	Data    map[string]*Variable
	Signals map[string]*schema.Schema
	Tools   map[string]*Tool
	Start   *State
	States  map[string]*State
	// Order lists the states as written.
	Order []*State
}

// Budget bounds a run, or says what it has spent.
type Budget struct {
	Steps      int64 `json:"steps"`
	ModelCalls int64 `json:"model_calls"`
	ToolCalls  int64 `json:"tool_calls"`
	Tokens     int64 `json:"tokens"`
	TimeMS     int64 `json:"time_ms"`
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
	Call     Work = "call"
	Parallel Work = "parallel"
	Approve  Work = "approve"
	Wait     Work = "wait"
	End      Work = "end"
)

// State is one state. Of the fields for work, only those of its kind are set.
type State struct {
	Name string
	Work Work

	Question *Question

	// Calls are a call or approve state's one, or a parallel state's several.
	Calls       []Proposal
	Each        *expr.Template
	Concurrency int

	Signal string
	Timer  time.Duration

	Success bool
	Result  *expr.Template

	Save               string
	Set, Append, Merge []Update
	Next               []Route
	Catch              map[Outcome]*State

	Attempts  int
	Backoff   time.Duration
	Timeout   time.Duration // of an attempt or a wait; zero lets a wait last
	MaxVisits int64
}

// Works reports whether the state does anything but update data or end the run.
func (s *State) Works() bool { return s.Work != NoWork && s.Work != End }

// Question is what an ask state puts to a model.
type Question struct {
	Instructions string
	See          *expr.Template
	// Output includes next_state under `choose`. OutputJSON is its text.
	Output     *schema.Schema
	OutputJSON []byte
	Require    *expr.Expr
	Choose     []*State
	Model      string

	MaxInputChars, MaxOutputTokens int64
}

// ChoiceField is the field of a reply that picks among `choose`.
const ChoiceField = "next_state"

// Proposal is a call that a state makes.
type Proposal struct {
	Name string // under `parallel`
	Tool *Tool
	Args *expr.Template
}

// Update changes one variable.
type Update struct {
	Name  string
	Value *expr.Template
}

// Route is one entry of `next`. The last has no If.
type Route struct {
	If *expr.Expr
	To *State
}

// ModelFor names the model that answers s, in a run started with override. A
// script stands in for every model, so that a scripted run never reaches one.
func (m *Machine) ModelFor(s *State, override string) string {
	if model.Scripted(override) {
		return override
	}
	return cmp.Or(s.Question.Model, override, m.Model)
}

// Models lists the models that a run started with override may ask. An empty
// name means that some state has none.
func (m *Machine) Models(override string) []string {
	var names []string
	for _, s := range m.Order {
		if s.Work == Ask && !slices.Contains(names, m.ModelFor(s, override)) {
			names = append(names, m.ModelFor(s, override))
		}
	}
	return names
}
