package service_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/runner/token"
	"github.com/pawl/pawl/internal/serve/service"
	"github.com/pawl/pawl/internal/serve/service/servicetest"
	"github.com/pawl/pawl/internal/testing/must"
)

var ann = servicetest.Person("ann", token.Approver)

func TestRunsGoOnInTheBackgroundAndPayOnce(t *testing.T) {
	t.Parallel()
	f := servicetest.New(t)
	f.Drive()
	var ids []journal.RunID
	for i := range 60 {
		ids = append(ids, f.Begin("pay", fmt.Sprintf(`{"cents": %d}`, 71+i)))
	}
	for _, id := range ids[30:] {
		f.Await(id, core.Waiting)
		if f.Ledger.Paid(id) != 0 {
			t.Errorf("%s paid with no approval", id)
		}
		_, err := f.Decide(t.Context(), ann, id, core.Input{Kind: core.InputApprove})
		must.NoError(t, err)
	}
	for _, id := range ids {
		f.Await(id, core.Succeeded)
		v, err := f.Replay(t.Context(), ann, id)
		must.NoError(t, err)
		if f.Ledger.Paid(id) != 1 || !v.Rederived || !v.Complete {
			t.Errorf("%s paid %d times, and replays as %+v", id, f.Ledger.Paid(id), v)
		}
	}
}

func TestTimersAndExpiriesFire(t *testing.T) {
	t.Parallel()
	f := servicetest.New(t)
	f.Drive()
	idle, own, childs := f.Begin("idle", `{}`), f.Begin("pay", `{"cents": 777}`), f.Begin("boss", `{"cents": 777}`)
	f.Await(idle, core.Waiting)
	_, err := f.Decide(t.Context(), servicetest.App, idle, core.Input{Kind: core.InputSignal, Name: "go", Value: map[string]any{}})
	must.NoError(t, err)
	f.Await(idle, core.Succeeded)
	f.Await(childs, core.Failed)
	if run := f.Await(own, core.Failed); run.State != "refused" || f.Ledger.Paid(own) != 0 {
		t.Errorf("an expired approval left %+v", run)
	}
}

func TestThePoolFindsWhatOthersRecorded(t *testing.T) {
	t.Parallel()
	f := servicetest.New(t)
	other := &runner.Runner{Store: f.Runner.Store, Host: f.Runner.Host}
	create := func(o runner.Options) journal.RunID {
		o.Input = map[string]any{"cents": int64(500)}
		run, _, err := other.Create(t.Context(), f.Machines[1].Machine, o)
		must.NoError(t, err)
		return run.ID()
	}
	trial, left := create(runner.Options{Trial: true}), create(runner.Options{})
	f.Drive()
	child := journal.RunID(f.Await(left, core.Waiting).Waiting[0].Run)
	_, err := other.Decide(t.Context(), left, core.Input{Kind: core.InputApprove, By: &core.Person{ID: "cli"}})
	must.NoError(t, err)
	f.Await(left, core.Succeeded)
	if f.Ledger.Paid(child) != 1 {
		t.Errorf("the child paid %d times", f.Ledger.Paid(child))
	}
	if run, err := other.Load(t.Context(), trial, nil); err != nil || run.Records() != 1 {
		t.Errorf("a trial was driven (%v)", err)
	}
}

func TestARunIsLeftToItsHolderAndTakenUpAfter(t *testing.T) {
	t.Parallel()
	f := servicetest.New(t)
	id := f.Begin("pay", `{"cents": 1}`)
	lease, err := f.Runner.Store.Acquire(t.Context(), id)
	must.NoError(t, err)
	f.Drive()
	f.Await(f.Begin("pay", `{"cents": 1}`), core.Succeeded)
	if f.Ledger.Paid(id) != 0 {
		t.Fatal("a run was driven without its lease")
	}
	must.NoError(t, f.Runner.Store.Release(t.Context(), lease))
	f.Await(id, core.Succeeded)
}

func TestAnUnknownCallIsNotReconciledOverAndOver(t *testing.T) {
	t.Parallel()
	f := servicetest.New(t)
	f.Ledger.Before = func(context.Context) error { return errors.New("the line dropped") }
	f.Drive()
	id := f.Begin("pay", `{"cents": 1, "memo": "untraceable"}`)
	spent := f.Await(id, core.Waiting).Spent.ToolCalls
	must.NoError(t, service.Drive(t.Context(), f.Runner, id))
	if run := f.Await(id, core.Waiting); run.Spent.ToolCalls != spent || run.Waiting[0].Kind != core.ForUnknown {
		t.Errorf("after %d calls, a needless wake left %+v", spent, run)
	}
	_, err := f.Decide(t.Context(), ann, id, core.Input{Kind: core.InputResolve, Outcome: "succeeded"})
	must.NoError(t, err)
	f.Await(id, core.Succeeded)
}

func TestAFullQueueRefusesNewRunsAndLosesNone(t *testing.T) {
	t.Parallel()
	f := servicetest.New(t)
	f.Pool.Backlog = 2
	start := func(id journal.RunID) (bool, error) {
		_, found, err := f.Start(t.Context(), servicetest.App, service.Starting{Machine: "pay", ID: id, Input: map[string]any{"cents": int64(1)}})
		return found, err
	}
	for _, id := range []journal.RunID{"a", "b"} {
		_, err := start(id)
		must.NoError(t, err)
	}
	if _, err := start("c"); !errors.Is(err, service.ErrBusy) {
		t.Errorf("past the backlog: %v", err)
	}
	if found, err := start("b"); !found || err != nil {
		t.Errorf("a repeat gave %v, %v", found, err)
	}
	f.Drive()
	f.Await("a", core.Succeeded)
	f.Await("b", core.Succeeded)
	if _, err := f.Run(t.Context(), ann, "c"); !errors.Is(err, journal.ErrNotFound) {
		t.Errorf("the refused run: %v", err)
	}
}

func TestStoppingDrainsWhatIsInFlightAndStartsNoMore(t *testing.T) {
	t.Parallel()
	f := servicetest.New(t)
	f.Runner.Drain, f.Pool.Workers = time.Minute, 2
	var begun atomic.Int64
	stopping := make(chan struct{})
	var told atomic.Bool
	f.Runner.Stopping = func() {
		if !told.Swap(true) {
			close(stopping)
		}
	}
	f.Ledger.Before = func(ctx context.Context) error {
		begun.Add(1)
		<-stopping
		return ctx.Err()
	}
	ids := []journal.RunID{f.Begin("pay", `{"cents": 1}`), f.Begin("pay", `{"cents": 1}`), f.Begin("pay", `{"cents": 1}`)}
	stop := f.Drive()
	must.Eventually(t, "two payments began", func() bool { return begun.Load() == 2 })
	stop()
	if paid := []int{f.Ledger.Paid(ids[0]), f.Ledger.Paid(ids[1]), f.Ledger.Paid(ids[2])}; fmt.Sprint(paid) != "[1 1 0]" {
		t.Errorf("paid %v", paid)
	}
	f.Drive()
	for _, id := range ids {
		f.Await(id, core.Succeeded)
		if f.Ledger.Paid(id) != 1 {
			t.Errorf("%s paid %d times", id, f.Ledger.Paid(id))
		}
	}
}

func TestAWaitingRunHoldsNoGoroutine(t *testing.T) {
	f := servicetest.New(t)
	f.Drive()
	f.Await(f.Begin("idle", `{}`), core.Waiting)
	before := runtime.NumGoroutine()
	for range 100 {
		f.Await(f.Begin("idle", `{}`), core.Waiting)
	}
	must.Eventually(t, "the goroutines ended", func() bool { return runtime.NumGoroutine() < before+20 })
}
