package runner_test

import (
	"context"
	"errors"
	"iter"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/testing/must"
	"github.com/pawl/pawl/internal/testing/sim/memstore"
)

var errAway = journal.Unavailable(errors.New("the store is away"))

// flaky is a store that is unavailable for a time.
type flaky struct {
	journal.Store
	until atomic.Int64
	// lands makes its appends go through even while their answers are lost.
	lands bool
}

func (f *flaky) failFor(d time.Duration) { f.until.Store(time.Now().Add(d).UnixMilli()) }
func (f *flaky) away() bool              { return time.Now().UnixMilli() < f.until.Load() }

func (f *flaky) Append(ctx context.Context, c journal.Commit) error {
	if !f.away() {
		return f.Store.Append(ctx, c)
	}
	if f.lands {
		_ = f.Store.Append(ctx, c)
	}
	return errAway
}

func (f *flaky) Records(ctx context.Context, id journal.RunID, from int64) iter.Seq2[journal.Record, error] {
	if f.away() {
		return func(yield func(journal.Record, error) bool) { yield(journal.Record{}, errAway) }
	}
	return f.Store.Records(ctx, id, from)
}

func TestResultsOutlastAnOutage(t *testing.T) {
	for name, test := range map[string]struct {
		lands bool
		// takes is how long each write goes on once the outage has begun.
		takes time.Duration
	}{
		"the commit fails":                   {},
		"the commit's answer is lost":        {lands: true},
		"it begins while the write is going": {takes: 20 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				store := &flaky{Store: memstore.New(0).Connect(), lands: test.lands}
				var paid, told int
				r, m := withPay(t, store, "call: pay, each: [1, 2], concurrency: 1", func(ctx context.Context, _ tool.Call) (any, error) {
					paid++
					store.failFor(5 * time.Minute)
					time.Sleep(test.takes)
					return "paid", ctx.Err()
				})
				r.StoreUnavailable = func(journal.RunID, error) { told++ }
				run := must.Value(r.Start(t.Context(), m, runner.Options{ID: "a"}))
				if run.Status() != core.Succeeded || paid != 2 || told != 2 {
					t.Fatalf("the run is %s after %d payments, and %d outages were told of", run.Status(), paid, told)
				}
				if v := must.Value(r.Replay(t.Context(), "a")); !v.Rederived {
					t.Fatal(v.Problem)
				}
			})
		})
	}
}

func TestADriverGivesUpOnItsStore(t *testing.T) {
	for name, test := range map[string]struct{ stopAfter, want time.Duration }{
		"after an hour":          {24 * time.Hour, time.Hour},
		"when its grace is over": {time.Minute, time.Minute + runner.StopGrace},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				store := &flaky{Store: memstore.New(0).Connect()}
				r, m := withPay(t, store, "call: pay", func(context.Context, tool.Call) (any, error) {
					store.failFor(48 * time.Hour)
					return "paid", nil
				})
				ctx, cancel := context.WithTimeout(t.Context(), test.stopAfter)
				defer cancel()
				began := time.Now()
				_, err := r.Start(ctx, m, runner.Options{ID: "a"})
				if took := time.Since(began); err == nil || err.Error() != errAway.Error() || took < test.want || took > test.want+5*time.Second {
					t.Fatalf("it gave %v after %s, want the store's fault after %s", err, took, test.want)
				}
			})
		})
	}
}

func TestAResultIsRecordedAfterItsLeaseHasPassedOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk, ctx := memstore.New(time.Second), t.Context()
		paused := disk.Connect().(memstore.Shared)
		var paid int
		const work = "call: pay, each: [1, 2], concurrency: 1"
		successor, _ := withPay(t, disk.Connect(), work, func(context.Context, tool.Call) (any, error) {
			paid++
			return "paid", nil
		})
		holder, m := withPay(t, paused, work, func(context.Context, tool.Call) (any, error) {
			paid++
			paused.Silence(true)
			time.Sleep(2*time.Second + time.Millisecond)
			if waiting := must.Value(successor.Resume(ctx, "a")).View().Waiting; len(waiting) != 1 || waiting[0].Kind != core.ForUnknown {
				t.Errorf("the successor waits for %v", waiting)
			}
			return "paid", nil
		})
		if _, err := holder.Start(ctx, m, runner.Options{ID: "a"}); !errors.Is(err, journal.ErrLeaseLost) || paid != 1 {
			t.Fatalf("the old holder gave %v after %d payments", err, paid)
		}
		if run := must.Value(successor.Resume(ctx, "a")); run.Status() != core.Succeeded || paid != 2 {
			t.Fatalf("the run is %s after %d payments", run.Status(), paid)
		}
	})
}
