package health

import (
	"fmt"
	"runtime"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/testing/must"
)

// BenchmarkOfMachine measures copies of a real run of four records. It reports its
// time as a multiple of the floor's: a bare read of the same records, one run at a time.
func BenchmarkOfMachine(b *testing.B) {
	w := newWorld(b, `
tools: {find: {func: ok}, pay: {func: ok}}
start: lookup
states:
  lookup: {call: find, args: {order: input}, next: assess}
  assess: {ask: Decide., see: {message: input}, next: pay}
  pay: {call: pay, args: {order: input, cents: 4200}, next: paid}
  paid: {end: success}
`)
	w.start(runner.Options{ID: "0", Input: "The kettle in order A-1001 arrived broken."}, `{"text": "A refund is owed."}`)
	stored := 1
	for _, runs := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(runs), func(b *testing.B) {
			w.TB = b
			w.copyRun("0", stored, runs)
			stored = runs
			start := time.Now()
			for i := range runs {
				for _, err := range w.Store.Records(b.Context(), journal.RunID(fmt.Sprint(i)), 0) {
					must.NoError(w.TB, err)
				}
			}
			floor := time.Since(start)
			for b.Loop() {
				w.same("the runs", w.ofMachine(Options{}).Runs, fmt.Sprint(runs))
			}
			var memory runtime.MemStats
			runtime.ReadMemStats(&memory)
			b.ReportMetric(float64(b.Elapsed())/float64(b.N)/float64(floor), "×floor")
			b.ReportMetric(float64(memory.HeapSys)/(1<<20), "heap-MiB")
		})
	}
}

// copyRun stores a run again under each number from one up to another.
func (w *world) copyRun(id journal.RunID, from, to int) {
	ctx := w.Context()
	run, err := w.Store.Run(ctx, id)
	must.NoError(w.TB, err)
	var records []journal.Record
	for record, err := range w.Store.Records(ctx, id, 0) {
		must.NoError(w.TB, err)
		records = append(records, record)
	}
	var group errgroup.Group
	group.SetLimit(256)
	for i := from; i < to; i++ {
		group.Go(func() error {
			run := run
			run.ID = journal.RunID(fmt.Sprint(i))
			chain := journal.Chain{Run: run.ID}
			_, err := w.Store.Create(ctx, run, w.m.Definition, journal.Commit{Record: chain.Extend(records[0].Kinds, records[0].Payload), Release: true, Summary: &run.Summary})
			for _, record := range records[1:] {
				if err == nil {
					err = w.Store.Append(ctx, journal.Commit{Record: chain.Extend(record.Kinds, record.Payload)})
				}
			}
			return err
		})
	}
	must.NoError(w.TB, group.Wait())
}
