// Package check holds pawl's promises against what a simulated world saw.
//
// It calls nothing in the core: it reads records as data, takes rules and budgets from
// the [plan], and evaluates them itself. A record is believed only about what the store
// holds and when. What ran, what it did, and who approved it come from the world.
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
	Closed
	Finishes
)

func (p Promise) String() string {
	return [...]string{
		Gated:     "the promise that no tool runs unless its call passed the gate and is on disk",
		Approved:  "the promise that an approval is a person's, covers one exact call, and is used once",
		Confined:  "the promise that a model receives only what its state lists",
		Recovered: "the promise that a crash loses nothing, and repeats no write silently",
		Bounded:   "the promise that a run stays within its budgets",
		Rederived: "the promise that evidence derives every decision again",
		Closed:    "the promise that what can't be evaluated denies",
		Finishes:  "progress (every run ends once faults stop)",
	}[p]
}

// Violation is a promise broken.
type Violation struct {
	Promise Promise
	What    string
}

func (v *Violation) Error() string { return fmt.Sprintf("it breaks %s: %s", v.Promise, v.What) }

// Checker is told of all that happens in one history, in order.
type Checker struct {
	// Violation is the first, or nil.
	Violation *Violation
	// Reached counts what the history got to, by the names in [Goals].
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

// Failf notes a violation.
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

	// What the store holds. now is the latest time on record.
	moment
	state              string
	cancelled, ended   bool
	asks, steps, grace int
	// tokens is what was spent after each count of replies.
	tokens []int

	// What the world saw. The counts include descendants.
	calls                           []*call
	proposed                        map[proposal]bool
	requests                        []*request
	uses                            []use
	replies                         map[string]string
	ownAsks                         int
	toolCalls, modelCalls, children int
}

// moment is a place in a run's journal.
type moment struct {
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
	moment
	// clear says that the world has told pawl what became of it, and void that it can do no more.
	ran, clear, void bool
}
