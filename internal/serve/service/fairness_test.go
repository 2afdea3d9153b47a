package service_test

import (
	"context"
	"fmt"
	"iter"
	"sync/atomic"
	"testing"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/serve/service"
	"github.com/pawl/pawl/internal/serve/service/servicetest"
	"github.com/pawl/pawl/internal/testing/must"
)

func TestOneMachinesFloodStarvesNoOther(t *testing.T) {
	t.Parallel()
	f := servicetest.New(t)
	f.Pool.Workers, f.Pool.Backlog = 1, 20
	pay := make(chan struct{})
	f.Ledger.Before = func(ctx context.Context) error {
		select {
		case <-pay:
		case <-ctx.Done():
		}
		return nil
	}
	for range f.Pool.Backlog {
		f.Begin("pay", `{"cents": 1}`)
	}
	idle := f.Begin("idle", `{}`) // The other machine's backlog is full, and this one's is not.
	f.Drive()
	pay <- struct{}{}
	f.Await(idle, core.Waiting)
	close(pay)
}

func TestARunThatSleepsHoldsNoSlot(t *testing.T) {
	t.Parallel()
	f := servicetest.New(t)
	const retries = `{pawl: 1, name: pay, start: a, tools: {t: {exec: ["false"], effect: read}}, states: {a: {call: t, retry: {attempts: 2, backoff: %s}, next: z}, z: {end: success}}}`
	start := func(backoff string) journal.RunID {
		run, _, err := f.Runner.Create(t.Context(), must.Value(machine.Load("m.yaml", fmt.Appendf(nil, retries, backoff), nil)), runner.Options{})
		must.NoError(t, err)
		return run.ID()
	}
	f.Pool.Workers = 1
	start("20m")
	brief := start("300ms")
	f.Drive()
	if run := f.Await(brief, core.Failed); run.Spent.ToolCalls != 2 {
		t.Errorf("it made %d attempts", run.Spent.ToolCalls)
	}
	f.Await(f.Begin("idle", `{}`), core.Waiting)
}

// counting counts the records that are read.
type counting struct {
	journal.Store
	read atomic.Int64
}

func (c *counting) Records(ctx context.Context, id journal.RunID, from int64) iter.Seq2[journal.Record, error] {
	return func(yield func(journal.Record, error) bool) {
		for record, err := range c.Store.Records(ctx, id, from) {
			if c.read.Add(1); !yield(record, err) {
				return
			}
		}
	}
}

func TestASignalDoesNotReadTheWholeJournalAgain(t *testing.T) {
	t.Parallel()
	f := servicetest.New(t)
	store := &counting{Store: f.Runner.Store}
	f.Runner.Store = store
	const talks = `{pawl: 1, name: talks, signals: {user: {}}, tools: {t: {external: true}}, start: a, states: {a: {listen: [t]}}}`
	run := must.Value(f.Runner.Start(t.Context(), must.Value(machine.Load("m.yaml", []byte(talks), nil)), runner.Options{}))
	const signals = 100
	for range signals {
		must.Value(f.Decide(t.Context(), servicetest.Admin, run.ID(), core.Input{Kind: core.InputSignal, Name: "user", Value: "hi"}))
		must.NoError(t, service.Drive(t.Context(), f.Runner, run.ID()))
	}
	if heard := must.Value(f.Run(t.Context(), servicetest.Admin, run.ID())); heard.Status != core.Waiting || store.read.Load() > 3*signals {
		t.Errorf("the run is %s, and %d records were read", heard.Status, store.read.Load())
	}
}
