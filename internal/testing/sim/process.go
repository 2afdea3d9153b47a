package sim

import (
	"context"
	"crypto/ed25519"
	"fmt"
	"maps"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"testing/synctest"
	"time"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/effect/model"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/runner/inforce"
	"github.com/pawl/pawl/internal/testing/sim/check"
	"github.com/pawl/pawl/internal/testing/sim/memstore"
	"github.com/pawl/pawl/internal/testing/sim/plan"
)

const (
	processCount = 3
	leaseTerm    = 600 * time.Millisecond
)

var (
	signingKey = ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	// callPrefixReplacer makes the prefix of a run's call ids. A child has its call's id, and
	// no run's prefix may be the start of another's.
	callPrefixReplacer = strings.NewReplacer("-", "_", ".", "x")
)

// process is one pawl process. After a crash it starts again, and its runner keeps only the
// machines that it has compiled.
type process struct {
	name   string
	runner *runner.Runner
	processState
}

// processState is the part of a process that is reset for each history.
type processState struct {
	world   *world
	store   journal.Store
	crashed bool
	parked  map[*op]bool
	tasks   map[int]*task
	// lastKilledTask is the latest task that began before a crash. One that was asleep then
	// must stay dead when it wakes.
	lastKilledTask int
	// effects are those that it has begun since it last started.
	effects []*effect
	// pausedUntil is when the process's pause ends, and skew is how far its clock is off.
	pausedUntil time.Time
	skew        time.Duration
}

// task is one call into a runner.
type task struct {
	cancel context.CancelFunc
	// drives is the run that it was started to drive, if any.
	drives journal.RunID
	done   func(error)
}

type taskKey struct{}

// stop cancels a task. A nil task is allowed, because a late result belongs to no task.
func (t *task) stop() {
	if t != nil {
		t.cancel()
	}
}

func newProcesses() (all []*process) {
	for i := range processCount {
		p := &process{name: "p" + strconv.Itoa(i)}
		host := &runner.Host{
			Funcs:     map[string]tool.Func{},
			LookupEnv: func(string) (string, bool) { return "", false },
			OpenModel: func(model.Ref, func(string) string) (model.Model, error) { return p, nil },
		}
		for _, name := range plan.Funcs {
			host.Funcs[name] = tool.Func{Name: name, Run: func(ctx context.Context, c tool.Call) (any, error) { return p.call(ctx, name, c) }}
		}
		p.runner = &runner.Runner{
			Host: host, Observers: []runner.Observer{p}, CallPrefix: callPrefixReplacer.Replace,
			Key: func() (ed25519.PrivateKey, error) { return signingKey, nil },
			Now: func() time.Time { return time.Now().Add(p.skew) },
		}
		all = append(all, p)
	}
	return all
}

func (p *process) paused() bool { return p.pausedUntil.After(time.Now()) }

func (w *world) boot(p *process) {
	p.store, p.crashed, p.pausedUntil, p.effects = w.connect(), false, time.Time{}, nil
	p.runner.ForgetScopes()
	p.runner.InForce = inforce.Cache{}
	if p.runner.Store = (faultyStore{p: p}); w.LeasesExpire {
		p.runner.Store = faultySharedStore{faultyStore{p: p}}
	}
}

func (w *world) pause(p *process, length time.Duration) {
	p.pausedUntil = time.Now().Add(length)
	if store, ok := p.store.(memstore.Shared); ok {
		store.Silence(true)
		w.afterIn(p, length, func() { store.Silence(false) })
	}
}

// crash ends a process, and starts it again.
func (w *world) crash(p *process) {
	tasks := w.kill(p)
	if store, ok := p.store.(memstore.Shared); ok {
		store.Silence(true)
	} else {
		w.must(p.store.Close())
		for _, e := range p.effects { // The next driver will know that this one is dead.
			e.stoppedRunning()
		}
	}
	w.boot(p)
	for _, t := range tasks {
		t.done(errCrashed)
	}
}

// kill ends a process's goroutines, and gives the tasks that it cut short. Nothing that they
// try meanwhile has any effect.
func (w *world) kill(p *process) (tasks []*task) {
	synctest.Wait()
	p.crashed, p.lastKilledTask = true, w.taskCount
	w.events = slices.DeleteFunc(w.events, func(e event) bool { return e.p == p })
	w.arrived = slices.DeleteFunc(w.arrived, func(o *op) bool { return o.p == p })
	for _, id := range slices.Sorted(maps.Keys(p.tasks)) {
		tasks = append(tasks, p.tasks[id])
		p.tasks[id].cancel()
	}
	for o := range p.parked {
		o.err, o.crashed = errCrashed, true
		close(o.answered)
	}
	synctest.Wait()
	clear(p.parked)
	clear(p.tasks)
	return tasks
}

// spawn calls into a process's runner. done runs in the scheduler, even after a crash.
func (w *world) spawn(p *process, what string, work func(context.Context, *runner.Runner) error, done func(error)) *task {
	w.taskCount++
	id := w.taskCount
	ctx, cancel := context.WithCancel(context.WithValue(context.Background(), taskKey{}, id))
	t := &task{cancel: cancel, done: done}
	p.tasks[id] = t
	w.logf(strings.HasPrefix(what, "drive"), "%s %s", p.name, what)
	go func() {
		defer cancel()
		var err error
		defer func() {
			panicked, stack := recover(), []byte(nil)
			if panicked != nil {
				stack = debug.Stack()
			}
			_ = p.park(ctx, "end", nil, func(o *op) {
				if panicked != nil {
					w.check.Failf(check.Finishes, "%s panicked: %v\n%s", what, panicked, stack)
				}
				w.logf(true, "%s %s: %v", p.name, what, err)
				delete(p.tasks, id)
				w.answer(o, 0, nil)
				done(err)
			})
		}()
		err = work(ctx, p.runner)
	}()
	return t
}

// Committed implements [runner.Observer].
func (p *process) Committed(*runner.Run, *core.Entry) {}

// Driving implements [runner.Observer].
func (p *process) Driving(run *runner.Run) runner.DriverObserver { return driveObserver{p, run.ID()} }

type driveObserver struct {
	p   *process
	run journal.RunID
}

func (driveObserver) Done(error) {}

// Attempting parks before an effect, so that the world learns which run it belongs to. It
// parks again afterwards, so that results which time out together always reach their driver in
// the same order.
func (s driveObserver) Attempting(a runner.Attempt) func(*core.Input) {
	p, w := s.p, s.p.world
	name := fmt.Sprintf("%s attempt %d", a.ID, a.Attempt)
	if a.Request != nil {
		name = string(s.run) + " " + a.Request.State
	}
	// The runner has just checked its lease. The docs state that it can't guard against a
	// pause after this point, so none is injected.
	holder, e := w.leaseHolders[s.run], w.newEffect(s.run, a)
	_ = p.park(context.Background(), "begin "+name, nil, func(o *op) {
		if holder != p.store {
			w.check.Failf(check.Recovered, "%s began %s without the lease of %s", p.name, name, s.run)
		}
		w.startingEffect, p.effects = e, append(p.effects, e)
		w.answer(o, 0, nil)
	})
	return func(in *core.Input) {
		_ = p.park(context.Background(), "finish "+name, nil, func(o *op) {
			e.finish(in)
			w.answer(o, 0, nil)
		})
	}
}
