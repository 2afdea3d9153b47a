// Package core decides. Given a run so far and one input, [Run.Step] gives the
// record to commit and the effects that are due once it is.
//
// It does no I/O, and has no clock or randomness. A decision is an [Event], and
// state changes only by applying events, so deciding and restoring can't drift
// apart.
//
// Stored runs are decided again byte for byte, messages included. A change to
// what any input yields needs a switch in package semantics.
//
// It may import only data, effect, lang and journal.
package core

import (
	"slices"
	"time"

	"github.com/pawl/pawl/internal/data/file"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/lang/expr"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/lang/semantics"
	"github.com/pawl/pawl/internal/lang/trust"
)

// Run is the state of one run. It is not safe for use by several goroutines.
type Run struct {
	m         *machine.Machine
	origin    *Origin
	semantics semantics.Version

	// now never goes back. drivenAt is when a driver last gave an input, and chargedUntil
	// is how far time has been charged to the budget, or waived.
	now, drivenAt, chargedUntil int64
	budget, spent               machine.Budget
	// spentLimit names the part of the budget that is used up, after which there is no
	// more work. statesSinceSpent counts the states entered since.
	spentLimit       string
	statesSinceSpent int
	// shortLimit is the [Event.Short] of the latest outcome.
	shortLimit string

	// Expressions read these, and the ledger's list of calls.
	data, last, signals, visits map[string]any
	// merged has the parts of data that a merge has made, and that the next may change in place.
	merged ownParts

	path          []string
	visit         *visit
	replies       map[string]int
	scriptReplies map[string]map[string]int // by script, then by state
	threads       map[string]*thread
	// files are those that its inputs have brought.
	files map[value.Digest]file.File
	// inbox holds the signals that no wait has taken yet.
	inbox       map[string][]signal
	signalCount int

	memory   expr.Memory
	ledger   ledger
	requests map[string]*request
	// grants are approvals given ahead, which no call has used.
	grants []*request
	// keys are those that the run's calls hold, by [Run.identity].
	keys   map[OnceKey]bool
	family string
	// wrote says that a write of the run, or of a child that has ended, may have taken effect.
	wrote bool

	// These are about an outside agent: its proposals, its calls that wait for people, and
	// those that the state has yet to hear of.
	tickets  map[string]*ticket
	setAside []*call
	unheard  []finishedCall
	// carried are its unknown calls, and unreported its unwatched ones. missed are the carried
	// calls that succeeded after the run had left their state.
	carried, unreported, missed []*call
	// rejected are its calls that people turned down.
	rejected []*call
	// hadUnknown says that one of its calls has had the status unknown, and hadUnwatched that
	// one was unwatched.
	hadUnknown, hadUnwatched bool
	// objections are those of the deny events just applied.
	objections []Objection

	// inForce is what binds the run from outside. holds are the calls that it keeps from starting.
	inForce InForce
	holds   []hold

	// needsTick says that a driver has something to do at once.
	needsTick  bool
	inheriting bool
	// blocked is why the run can't go on, since blockedAt.
	blocked   string
	blockedAt int64
	// A run that is cancelling winds down. If failure is set, it then fails with that error.
	cancelling bool
	failure    string
	// closing is how it will end, once no carried call is unknown.
	closing, end *Event
	// undoing is set while it undoes its calls, and undone afterwards. The other two are as in the
	// [Input] that cancelled it.
	undoing            *undoing
	undone, keepsCalls bool
	cancelledInRestore bool
	// latestCause is that of the latest denial, and lastCause is `last.denial`.
	latestCause, lastCause cause
	// denial is why the latest call was refused, for people. No expression reads it.
	denial      string
	setback     setback
	cancelledBy string
	keyed       []KeyedCall
	// observed counts the objections that were not enforced.
	observed int

	// arrivals is all that it has been given, and labelled is that as some declarations see it.
	arrivals      trust.Log
	labelled      map[*trust.Declared]*trust.Labels
	behindGateway bool
	// batchMemory stands in for memory while many calls are put to the gate together.
	batchMemory *expr.Memory
	// spareEvents is for [Run.Reuse].
	spareEvents []Event
}

type signal struct {
	number  int
	at      int64
	payload any
}

// visit is the stay in the current state.
type visit struct {
	state    *machine.State
	begun    bool
	deadline int64
	// timesOut says that the deadline is a wait's timeout, and not the time that it waits for.
	timesOut bool

	// An ask state has what it sees, and its tries. asking says that one is in flight.
	see     any
	files   []file.File
	attempt attempts
	asking  bool
	fallback

	visitCalls
}

// attempts counts the tries at one request or call.
type attempts struct {
	number, failures int
	// clipped says that the run's time, not the state's timeout, bounds the latest try.
	clipped bool
	// due, unless zero, is when the next try may start.
	due int64
}

func (a *attempts) start(e *Event) {
	a.number++
	a.clipped, a.due = e.TimeoutMS > 0, 0
}

func (a *attempts) stop(e *Event) {
	a.due = e.Until
	if e.Kind == EventRetry && e.Until != 0 { // To fall back is part of the same attempt.
		a.failures++
	}
}

// New gives a run that awaits its first input.
func New(m *machine.Machine) *Run {
	r := &Run{
		m:             m,
		budget:        m.Budget,
		threads:       map[string]*thread{},
		data:          make(map[string]any, len(m.Data)),
		signals:       make(map[string]any, len(m.Signals)),
		visits:        make(map[string]any, len(m.States)),
		ledger:        ledger{byID: map[string]*call{}, entries: []any{}},
		replies:       map[string]int{},
		scriptReplies: map[string]map[string]int{},
		inbox:         map[string][]signal{},
		requests:      map[string]*request{},
		keys:          map[OnceKey]bool{},
	}
	r.setLast("", nil, "")
	for name, v := range m.Data {
		r.setData(name, v.Default)
	}
	for name := range m.Signals {
		r.signals[name] = []any{}
	}
	for name := range m.States {
		r.visits[name] = int64(0)
	}
	return r
}

// setData clips a list, so that a later append can't write into another's memory.
func (r *Run) setData(name string, v any) {
	if list, ok := v.([]any); ok {
		v = slices.Clip(list)
	}
	r.data[name] = v
	delete(r.merged, name)
}

func (r *Run) setLast(outcome machine.Outcome, result any, problem string) {
	r.last, r.lastCause = r.lastValue(outcome, result, problem), cause{}
}

func (r *Run) lastValue(outcome machine.Outcome, result any, problem string) map[string]any {
	last := map[string]any{"outcome": string(outcome), "result": result, "error": problem, "calls": []any{}}
	if !r.m.Semantics.FirstLanguage() {
		last["response"] = noResponse
	}
	return last
}

// vars gives the names that every expression reads.
func (r *Run) vars(name string) any {
	switch name {
	case "input":
		return r.origin.Input
	case "data":
		return r.data
	case "last":
		return r.last
	case expr.Denial:
		return r.lastCause.value()
	case "calls":
		return r.ledger.entries
	case expr.MemoryName:
		if r.batchMemory != nil {
			return r.batchMemory
		}
		r.memory.Calls, r.memory.Signals = r.ledger.settledStart(), r.signals
		return &r.memory
	case "signals":
		return r.signals
	case "visits":
		return r.visits
	case "now":
		return time.UnixMilli(r.now).UTC()
	case expr.Tainted:
		return r.Tainted()
	case "principal":
		return map[string]any{"id": r.origin.Principal.ID, "roles": anyList(r.origin.Principal.Roles)}
	}
	return nil
}

// with gives the run's names, with some added or replaced.
func (r *Run) with(names map[string]any) expr.Vars {
	return func(name string) any {
		if v, ok := names[name]; ok {
			return v
		}
		return r.vars(name)
	}
}

func anyList(items []string) []any {
	list := make([]any, len(items))
	for i, item := range items {
		list[i] = item
	}
	return list
}
