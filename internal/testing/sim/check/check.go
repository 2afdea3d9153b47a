// Package check compares what happened in a simulated world with pawl's promises.
//
// It runs none of the core's code: it reads records as data, takes rules and budgets from
// the [plan], and evaluates them itself. Records tell it only what the store holds, and
// since when. The world tells it which tools ran, what they did, and who approved them.
package check

import (
	"fmt"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/testing/sim/plan"
)

// Promise is one thing that is checked.
type Promise int

// The promises, and progress.
const (
	Gated Promise = iota + 1
	Approved
	Confined
	Recovered
	Bounded
	Rederived
	ErrorsDeny
	Finishes
	Limited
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
		Limited:    "the promise that limits hold across runs, processes and hosts",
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
	// runs and calls are those that the store holds. started has the runs in order.
	runs    map[string]*run
	started []*run
	calls   map[string]*call
	// clock counts the records that have been stored, in all runs.
	clock int
	// revokedAt has the clock at which each token was revoked, by the token's id.
	revokedAt map[string]int
	// orders are an operator's, oldest first.
	orders []order
	// signals has the ids of the signals that have counted.
	signals map[string]bool
	// lostWrites are those of which a restored store knows nothing. unreviewed says that no
	// operator has yet accepted that store.
	lostWrites map[write]bool
	unreviewed bool
}

// New gives a checker for runs of a family.
func New(family plan.Family) *Checker {
	return &Checker{
		Reached: map[string]int{}, family: family, runs: map[string]*run{}, calls: map[string]*call{},
		revokedAt: map[string]int{}, signals: map[string]bool{}, lostWrites: map[write]bool{},
	}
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
	input   plan.Args
	// prefix begins the ids of its calls. starter is who started it with a token, if anyone.
	prefix, starter string
	// A child has a parent, and a caller, which is that parent's call. A fork has a source.
	parent, source *run
	caller         *call
	// top is the run at the top of its tree. original is that one's source if it is a fork, and
	// otherwise the same.
	top, original *run

	// These fields follow what the store holds.
	position
	state                        string
	cancelled, panicked, undoing bool
	// keepsCalls says that it was cancelled in a restored store.
	keepsCalls             bool
	inheriting, forked     bool
	asks, steps, freeSteps int
	// tickets gives the call of each of an agent's keys, or nil once it is withdrawn.
	tickets map[string]*call
	// tokens is what was spent after each count of replies.
	tokens []int
	// microUSD is what it has cost, and mostMicroUSD what it may, in millionths of a dollar.
	microUSD, mostMicroUSD int64

	// These fields follow what happened in the world. The counts include descendants.
	calls    []*call
	proposed map[proposal]bool
	requests []*request
	// corrector has made the correction that the next request is for.
	corrector                       *core.Person
	replies                         map[string]string
	ownAsks                         int
	toolCalls, modelCalls, children int
}

// position is a place in a run's journal. now is the latest time recorded up to there.
type position struct {
	seq, now int64
	halted   bool
	// clock is when that record was stored, and previous when the one before it was. The
	// record was decided on between the two.
	clock, previous int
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
	// args are set once it has run. onceKey is the key on record for it, as text.
	args    *plan.Args
	onceKey string
	// source is the call that a fork has inherited this one from.
	source *call
	// lostWrite says that it took effect in an attempt which a restored store does not hold.
	lostWrite bool
	// undoes is the call that this one was made to undo.
	undoes *call
	progress
}

// progress is what the store holds of a call, apart from its attempts.
type progress struct {
	// open says that its latest attempt is in flight or unknown, and unknown that it is the latter.
	open, unknown bool
	// settled is its status, once it has one.
	settled string
	// resolutions are what people have said became of it.
	resolutions []*core.Input
	// shares are all that it has taken of limits, and lacks is what it last waited for.
	shares []share
	lacks  share
	// observed counts the objections to it that are on record, and were not enforced.
	observed int
	// corrected has its arguments, if people changed them.
	corrected *plan.Args
	// approved says that it needed approval, and freesNothing that one person has since dealt with its undoing.
	approved, freesNothing bool
	undone                 bool
	agentCall
}

type attempt struct {
	position
	// request is the approval that its dispatch names.
	request string
	// shares are what its call held from its dispatch, and overLimits the approvals that those needed.
	shares     []share
	overLimits []plan.Rule
	// outOfOrder names a rule that the calls before it do not meet.
	outOfOrder string
	inherited  bool
	child      *run
	// tookEffect says that it changed the world, and outcomeKnown that the world has told pawl
	// whether it did. blocked says that it no longer can.
	ran, tookEffect, outcomeKnown, blocked bool
}

// allCalls yields every call that the store holds, in a fixed order.
func (c *Checker) allCalls(yield func(*call) bool) {
	for _, r := range c.started {
		for _, call := range r.calls {
			if !yield(call) {
				return
			}
		}
	}
}

// knownArgs gives the arguments with which a call or its source ran, or nil if neither has.
func (call *call) knownArgs() *plan.Args {
	if call.args == nil && call.source != nil {
		return call.source.args
	}
	return call.args
}

func (call *call) sameTool(other *call) bool {
	return call.run.machine == other.run.machine && call.tool == other.tool
}
