// Package servicetest runs a real service, on a real store, for tests.
//
// It serves four machines. pay takes {cents, memo}: over 100 cents needs a person,
// over 10,000 and up to 100,000 needs two with the role finance, and the approval of
// 777 soon expires. boss has pay do that as its child. idle waits for the signal go,
// and then for a timer. desk listens to an outside agent.
package servicetest

import (
	"context"
	"embed"
	"log/slog"
	"path/filepath"
	"sync"
	"testing"

	"github.com/pawl/pawl/internal/app"
	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/inspect/report"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/runner/token"
	"github.com/pawl/pawl/internal/serve/service"
	"github.com/pawl/pawl/internal/testing/must"
)

//go:embed machines
var machines embed.FS

// Person gives someone who holds a token with these roles.
func Person(name string, roles ...string) core.Person {
	return core.Person{ID: name, Roles: roles, Via: core.ByToken, TokenID: token.LentID}
}

// People who do a test's background work.
var (
	App   = Person("app", token.Starter)
	Admin = Person("root", token.Admin)
)

// Ledger is the outside world of the machine pay.
type Ledger struct {
	// Before, unless nil, is called ahead of each payment, and its error is the call's.
	Before func(context.Context) error

	mu    sync.Mutex
	calls map[string]bool
	runs  map[string]int
}

// Paid is how many payments a run has made.
func (l *Ledger) Paid(run journal.RunID) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.runs[string(run)]
}

func (l *Ledger) pay(ctx context.Context, call tool.Call) (any, error) {
	if l.Before != nil {
		if err := l.Before(ctx); err != nil {
			return nil, err
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.calls[call.ID] = true
	l.runs[call.Run]++
	return map[string]any{}, nil
}

func (l *Ledger) find(_ context.Context, call tool.Call) (any, error) {
	var args struct {
		Call string `json:"call_id"`
		Args struct {
			Memo string `json:"memo"`
		} `json:"args"`
	}
	if err := value.Unmarshal(call.Args, &args); err != nil || args.Args.Memo == Untraceable {
		return map[string]any{}, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return map[string]any{"outcome": map[bool]string{true: "succeeded", false: "failed"}[l.calls[args.Call]]}, nil
}

// Untraceable is the memo of a payment about which reconcile has no answer.
const Untraceable = "untraceable"

// Fixture is a service whose pool has yet to be started.
type Fixture struct {
	*service.Service
	Pool      *service.Pool
	Ledger    *Ledger
	StoreFile string
	t         testing.TB
}

// New makes a service on a new store.
func New(t testing.TB) *Fixture {
	t.Helper()
	dir := t.TempDir()
	ledger := &Ledger{calls: map[string]bool{}, runs: map[string]int{}}
	funcs := map[string]tool.Func{
		"ledger.pay":  {Name: "ledger.pay", Effect: "write", Args: `{"type": "object"}`, Run: ledger.pay},
		"ledger.find": {Name: "ledger.find", Effect: "read", Args: `{"type": "object"}`, Run: ledger.find},
	}
	r, err := app.Open(t.Context(), app.Config{Store: filepath.Join(dir, "pawl.db"), Key: filepath.Join(dir, "pawl.db.key"), Funcs: funcs})
	must.NoError(t, err)
	t.Cleanup(func() { must.NoError(t, r.Store.Close()) })
	log := slog.New(slog.DiscardHandler)
	pool := &service.Pool{Runner: r, Machines: []string{"pay", "boss", "idle", "desk", "vault", "capped"}, Workers: 8, Backlog: 1000, Log: log}
	c := service.Config{Runner: r, Scheduler: pool, Log: log}
	for _, name := range pool.Machines {
		m, err := machine.Open("machines/"+name+".yaml", machines.ReadFile, funcs)
		must.NoError(t, err)
		c.Machines = append(c.Machines, service.Served{Machine: m, Dir: dir, Check: report.OfMachine(m)})
	}
	return &Fixture{Service: service.New(c), Pool: pool, Ledger: ledger, StoreFile: filepath.Join(dir, "pawl.db"), t: t}
}

// Drive runs the pool until stop is called, or the test ends.
func (f *Fixture) Drive() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { f.Pool.Run(ctx) })
	stop = func() {
		cancel()
		running.Wait()
	}
	f.t.Cleanup(stop)
	return stop
}

// Begin starts a run as [App], on an input in JSON.
func (f *Fixture) Begin(machine, input string) journal.RunID {
	f.t.Helper()
	v, err := value.Parse([]byte(input))
	must.NoError(f.t, err)
	run, _, err := f.Start(f.t.Context(), App, service.Starting{Machine: machine, Input: v})
	must.NoError(f.t, err)
	return journal.RunID(run.Run)
}

// Await gives a run once it has a status.
func (f *Fixture) Await(id journal.RunID, status core.Status) report.Run {
	f.t.Helper()
	var run report.Run
	reached := must.Poll(func() bool {
		var err error
		run, err = f.Run(f.t.Context(), Admin, id)
		must.NoError(f.t, err)
		return run.Status == status
	})
	if !reached {
		f.t.Fatalf("the run never became %s: %s", status, value.Canonical(run))
	}
	return run
}
