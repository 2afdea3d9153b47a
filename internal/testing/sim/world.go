package sim

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/serve/service"
	"github.com/pawl/pawl/internal/testing/sim/check"
	"github.com/pawl/pawl/internal/testing/sim/memstore"
	"github.com/pawl/pawl/internal/testing/sim/plan"
)

// world holds the state of one history. Only the scheduler changes it, except for the fields
// that mu guards. Other goroutines read it only while the scheduler waits for them.
type world struct {
	Scenario
	t       *testing.T
	trace   bool
	machine *machine.Machine
	// rescoped is the machine of the runs that are [Start.Rescoped].
	rescoped *machine.Machine
	check    *check.Checker
	result   Result
	// faultAt has the scenario's Faults, by their place.
	faultAt map[string]Fault

	// store is the world's own connection, which has no faults.
	store     journal.Store
	disk      *memstore.Disk
	processes []*process
	// leaseHolders has the connection that last took each run's lease.
	leaseHolders   map[journal.RunID]journal.Store
	runs           []*run
	byID           map[journal.RunID]*run
	startingEffect *effect
	// unstarted has the scenario's runs that the store has never held.
	unstarted map[journal.RunID]Start
	// forksToMake counts the forks that someone is still trying to make.
	forksToMake int
	people      []*core.Person
	// copied says that a copy of the store has been taken.
	copied bool
	// clocksWrongUntil is when the latest jump of a clock ends, counted from began.
	clocksWrongUntil time.Duration

	mu      sync.Mutex
	arrived []*op
	arrival chan struct{}

	events                      []event
	rollCounts                  map[string]int
	began, lastFault            time.Time
	eventsSinceFault, taskCount int
}

// run is a run as people see it: rebuilt from its stored records.
type run struct {
	*core.Run
	id  journal.RunID
	top *run
	// depth is its machine's place in the family.
	depth int
	// length counts its records. records counts those of a top run and of all its descendants.
	length, records int64
	// assigned has the waits that a person or the agent is going to answer.
	assigned  map[string]bool
	proposals int
	// lastProposal is the latest of the agent, and decided has the keys of those that it has
	// begun to perform, or has withdrawn.
	lastProposal runner.Proposal
	decided      map[string]bool
}

func (r *run) ended() bool { return r.Status() != core.Running && r.Status() != core.Waiting }

func newWorld(t *testing.T, s *Simulator, scenario Scenario) *world {
	w := &world{
		Scenario: scenario, t: t, trace: s.Trace, machine: s.machine, check: check.New(scenario.Family), processes: s.processes,
		leaseHolders: map[journal.RunID]journal.Store{}, byID: map[journal.RunID]*run{}, arrival: make(chan struct{}, 1),
		rollCounts: map[string]int{}, began: time.Now(), lastFault: time.Now(), unstarted: map[journal.RunID]Start{}, clocksWrongUntil: -longestLanding,
		startingEffect: &effect{}, // A goroutine of a crashed process may read it before any effect has begun.
		faultAt:        map[string]Fault{}, disk: memstore.New(0),
	}
	for _, f := range w.Faults {
		w.faultAt[f.At] = f.Fault
	}
	if w.LeasesExpire {
		w.disk = memstore.New(leaseTerm)
		w.logf(false, "-- leases expire after %s of silence", leaseTerm)
	}
	w.store = w.connect()
	w.admitPeople()
	for _, p := range w.processes {
		p.processState = processState{world: w, parked: map[*op]bool{}, tasks: map[int]*task{}}
		w.boot(p)
	}
	for _, start := range w.Starts {
		w.unstarted[start.ID] = start
	}
	w.open()
	w.giveOrders(w.Orders)
	return w
}

// open has clients start the runs that they have yet to, and a server search for work.
func (w *world) open() {
	for _, start := range w.Starts {
		if _, due := w.unstarted[start.ID]; due {
			w.after(time.Duration(start.AfterMicroseconds)*time.Microsecond, func() { w.start(start) })
		}
	}
	w.after(0, w.searchForWork)
}

func (w *world) must(err error) {
	if err != nil {
		w.t.Fatalf("seed %d: %v", w.Seed, err)
	}
}

func (w *world) connect() journal.Store {
	if w.Open == nil {
		return w.disk.Connect()
	}
	store, err := w.Open()
	w.must(err)
	return store
}

func (w *world) close() {
	for _, p := range w.processes {
		w.kill(p)
		w.must(p.store.Close())
	}
	time.Sleep(time.Minute) // A driver that was waiting out an outage wakes, and ends.
	w.must(w.store.Close())
}

// start tries to start a run until it exists, as a client that chooses the id would.
func (w *world) start(start Start) {
	id, m := start.ID, w.definitionFor(start)
	options := runner.Options{ID: id, Input: map[string]any{"key": start.Key, "n": int64(0), "by": plan.Canary + "input"}}
	if start.ByToken {
		options.Principal = *w.people[0]
	}
	if d := w.roll("send " + string(id)); w.pickFault(d, nil, onStart) == ResentStart {
		w.after(d.ms(0, oneOf(d, 2, 1000)), func() { w.start(start) })
	}
	d := w.roll("start " + string(id))
	driven := d.percent(80)
	w.spawn(oneOf(d, w.processes...), "start "+string(id), func(ctx context.Context, r *runner.Runner) (err error) {
		if driven {
			_, err = r.Start(ctx, m, options)
		} else {
			_, _, err = r.Create(ctx, m, options)
		}
		return err
	}, func(error) {
		if w.byID[id] == nil {
			w.after(d.ms(1, 50), func() { w.start(start) })
		}
	}).drives = id
}

func (w *world) resume(p *process, id journal.RunID) *task {
	return w.spawn(p, "resume "+string(id), func(ctx context.Context, r *runner.Runner) error {
		_, err := r.Resume(ctx, id)
		return err
	}, func(error) {})
}

// searchForWork finds work as a server does, from the store's lists. A run that has work and
// is in none of those lists is never woken.
func (w *world) searchForWork() {
	work, err := service.FindWork(context.Background(), w.store, []string{w.machine.Name}, true)
	if !errors.Is(err, journal.ErrRestored) {
		w.must(err)
	}
	due, busy := map[journal.RunID]bool{}, false
	for _, found := range work {
		due[found.ID] = true
	}
	w.wakeHeld()
	w.recheckWaiting()
	for _, p := range w.processes {
		for _, t := range p.tasks {
			busy, due[t.drives] = true, due[t.drives] && p.paused()
		}
	}
	for _, r := range w.runs {
		busy = busy || !r.ended()
		if due[r.id] {
			w.drive(r)
		}
	}
	if busy || len(w.unstarted) > 0 || w.forksToMake > 0 {
		w.after(searchEvery, w.searchForWork)
	}
}

func (w *world) drive(r *run) {
	d := w.roll("drive " + string(r.id))
	switch p := oneOf(d, w.processes...); {
	case p.paused():
	case r.Inheriting(): // Its maker has died, so a person cancels it.
		w.decide(r, core.Input{Kind: core.InputCancel, By: w.people[1]}, d, func() {})
	default:
		w.spawn(p, d.name, func(ctx context.Context, runner *runner.Runner) error { return service.Drive(ctx, runner, r.id) }, func(error) {}).drives = r.id
	}
}

const searchEvery = 230 * time.Millisecond

// openRuns lists the runs that have not ended. If there is none, it gives the first run of the
// scenario.
func (w *world) openRuns() (ids []journal.RunID) {
	for _, r := range w.runs {
		if !r.ended() {
			ids = append(ids, r.id)
		}
	}
	if ids == nil {
		return []journal.RunID{w.Starts[0].ID}
	}
	return ids
}

func (w *world) describeStuck() string {
	var what []string
	for _, r := range w.runs {
		if v := r.View(); !r.ended() {
			what = append(what, fmt.Sprintf("%s is still %s in %s", r.id, v.Status, v.State))
		}
	}
	for _, p := range w.processes {
		if len(p.tasks) > 0 {
			what = append(what, p.name+" has a call into its runner that has not returned")
		}
	}
	return strings.Join(what, "; ")
}

// stored passes a record to the checker and to the simulated people, at the moment that it is
// stored.
func (w *world) stored(p *process, record journal.Record) {
	entry, err := core.Decode(record)
	if err != nil {
		w.check.Failf(check.Rederived, "record %d of %s: %v", record.Seq, record.Run, err)
		return
	}
	if w.trace {
		w.logf(false, "%s commits %s/%d %s", p.name, record.Run, record.Seq, describe(entry))
	}
	w.result.Records++
	w.check.Stored(string(record.Run), record.Seq, entry)
	r := w.follow(record, entry)
	if start, first := w.unstarted[r.id]; first {
		delete(w.unstarted, r.id)
		w.planForks(r, start.Forks)
	}
	if r.Inheriting() || w.check.Violation != nil {
		return
	}
	if entry.Input.Kind == core.InputStart || entry.Input.Kind == core.InputFork {
		w.maybeCancelOrHalt(r)
	}
	w.assignWaits(r)
}

// follow applies a record to the run as people see it.
func (w *world) follow(record journal.Record, entry *core.Entry) *run {
	if record.Seq == 0 {
		w.addRun(record.Run, entry.Input.Origin)
	}
	r := w.byID[record.Run]
	r.length++
	r.top.records++
	if err := r.Restore(entry); err != nil {
		w.check.Failf(check.Rederived, "record %d of %s: %v", record.Seq, r.id, err)
	}
	return r
}

func (w *world) addRun(id journal.RunID, origin *core.Origin) {
	r := &run{id: id, assigned: map[string]bool{}, decided: map[string]bool{}}
	if parent := w.byID[journal.RunID(origin.Parent)]; parent != nil {
		r.Run, r.top, r.depth = core.New(parent.Machine().Tools[plan.Child].Machine), parent.top, parent.depth+1
	} else {
		r.Run, r.top = core.New(w.definitionFor(Start{Rescoped: origin.Definition != w.machine.Hash})), r
	}
	w.runs, w.byID[id] = append(w.runs, r), r
}
