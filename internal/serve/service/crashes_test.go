package service_test

import (
	"context"
	"errors"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/serve/service"
	"github.com/pawl/pawl/internal/serve/service/servicetest"
	"github.com/pawl/pawl/internal/testing/must"
)

// deadly ends the goroutine that takes a lease, some number of times, as a crash ends a process.
type deadly struct {
	journal.Store
	deaths int
}

func (d *deadly) Acquire(ctx context.Context, id journal.RunID) (journal.Lease, error) {
	if d.deaths > 0 {
		d.deaths--
		runtime.Goexit()
	}
	return d.Store.Acquire(ctx, id)
}

// restartUntilAlive starts a run whose driver dies so many times, and gives the first answer of one that lives.
func restartUntilAlive(t *testing.T, f *servicetest.Fixture, deaths int) (id journal.RunID, err error) {
	id = f.Begin("pay", `{"cents": 1}`)
	f.Runner.Store = &deadly{Store: f.Runner.Store, deaths: deaths}
	for alive := false; !alive; {
		var process sync.WaitGroup
		process.Go(func() {
			err = service.DriveAfterRestart(t.Context(), f.Runner, f.Pool.Machines, id)
			alive = true
		})
		process.Wait()
	}
	return id, err
}

func TestOneCrashSetsNoRunAside(t *testing.T) {
	t.Parallel()
	f := servicetest.New(t)
	id, err := restartUntilAlive(t, f, 1)
	must.NoError(t, err)
	if f.Await(id, core.Succeeded); f.Ledger.Paid(id) != 1 {
		t.Errorf("it paid %d times", f.Ledger.Paid(id))
	}
}

func TestARunThatKillsEachDriverIsSetAside(t *testing.T) {
	t.Parallel()
	f := servicetest.New(t)
	id, err := restartUntilAlive(t, f, 2)
	if !errors.Is(err, service.ErrSetAside) || f.Ledger.Paid(id) != 0 {
		t.Fatalf("it paid %d times, and gave %v", f.Ledger.Paid(id), err)
	}
	if shown := string(value.Canonical(f.Await(id, core.Waiting))); !strings.Contains(shown, "set aside") {
		t.Errorf("the run does not say why it waits: %s", shown)
	}
}

func TestARunThatKillsWhoeverSetsItAsideIsLeftAlone(t *testing.T) {
	t.Parallel()
	f := servicetest.New(t)
	_, err := restartUntilAlive(t, f, 100)
	if left := f.Runner.Store.(*deadly).deaths; !errors.Is(err, service.ErrSetAside) || left != 97 {
		t.Errorf("after %d deaths it gave %v", 100-left, err)
	}
}
