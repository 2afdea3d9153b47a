// Package check compares what happened in a simulated world with pawl's promises.
//
// It runs none of the core's code: it reads records as data, takes rules and budgets from
// the [plan], and evaluates them itself. Records tell it only what the store holds, and
// since when. The world tells it which tools ran, what they did, and who approved them.
package check

import (
	"fmt"

	"github.com/pawl/pawl/internal/testing/sim/plan"
)

// Promise is one thing that is checked.
type Promise int

// The seven promises, and progress.
const (
	Gated Promise = iota + 1
	Approved
	Confined
	Recovered
	Bounded
	Rederived
	ErrorsDeny
	Finishes
)

func (p Promise) String() string {
	return [...]string{
		Gated:      "the promise that no tool runs unless its call passed the gate and is on disk",
		Approved:   "the promise that an approval is a person's, covers one exact call, and is used once",
		Confined:   "the promise that a model receives only what its state lists",
		Recovered:  "the promise that a crash loses nothing, and repeats no write silently",
		Bounded:    "the promise that a run stays within its budgets",
		Rederived:  "the promise that evidence derives every decision again",
		ErrorsDeny: "the promise that what can't be evaluated denies",
		Finishes:   "progress (every run ends once faults stop)",
	}[p]
}

// Violation is a broken promise.
type Violation struct {
	Promise Promise
	What    string
}

func (v *Violation) Error() string { return fmt.Sprintf("it breaks %s: %s", v.Promise, v.What) }

// Checker is told of all that happens in one history, in order.
type Checker struct {
	// Violation is the first broken promise, or nil.
	Violation *Violation
	// Reached counts how often the history reached each of [Goals].
	Reached map[string]int

	family plan.Family
	runs   map[string]*run
	calls  map[string]*call
	// once has the call that took effect under each key.
	once map[[3]string]*call
}

// New gives a checker for runs of a family.
func New(family plan.Family) *Checker {
	return &Checker{Reached: map[string]int{}, family: family, runs: map[string]*run{}, calls: map[string]*call{}, once: map[[3]string]*call{}}
}

// Failf records a violation, unless there has been one already.
func (c *Checker) Failf(p Promise, format string, args ...any) {
	if c.Violation == nil {
		c.Violation = &Violation{p, fmt.Sprintf(format, args...)}
	}
}

type run struct {
	id      string
	machine *plan.Machine
	depth   int
	parent  *run
	input   plan.Args

	// These fields follow what the store holds.
	position
	state                  string
	cancelled, ended       bool
	asks, steps, freeSteps int
	// tokens is what was spent after each count of replies.
	tokens []int

	// These fields follow what happened in the world. The counts include descendants.
	calls                           []*call
	proposed                        map[proposal]bool
	requests                        []*request
	uses                            []use
	replies                         map[string]string
	ownAsks                         int
	toolCalls, modelCalls, children int
}

// position is a place in a run's journal. now is the latest time recorded up to there.
type position struct {
	seq, now int64
	halted   bool
}

type proposal struct {
	tool string
	args plan.Args
}

type call struct {
	id, tool string
	run      *run
	step     *plan.Step
	// attempts has one for each dispatch on record.
	attempts []*attempt
	// args are set once it has run.
	args *plan.Args
	// effects counts the attempts that changed the world.
	effects int
	// settled is the status that the store holds for it, once there is one.
	settled string
}

type attempt struct {
	position
	// clear says that the world has told pawl what the attempt did.
	// blocked says that the attempt can no longer take effect.
	ran, outcomeKnown, blocked bool
}
