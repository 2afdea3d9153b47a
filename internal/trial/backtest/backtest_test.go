package backtest

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/pawl/pawl/internal/backend/store"
	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/effect/model"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/testing/must"
)

// numbered is a store of the runs 1 to n.
type numbered struct {
	journal.Store
	n int
}

func (s numbered) Runs(_ context.Context, f journal.Filter) (runs []journal.Run, _ error) {
	next := s.n
	if before, err := strconv.Atoi(string(f.Before)); err == nil {
		next = before - 1
	}
	for ; next > 0 && len(runs) < f.Limit; next-- {
		runs = append(runs, journal.Run{ID: journal.RunID(strconv.Itoa(next))})
	}
	return runs, nil
}

func TestOldestFirstGivesEachRunOnce(t *testing.T) {
	for _, n := range []int{0, 1, pageRuns - 1, pageRuns, pageRuns + 1, 3 * pageRuns, 3*pageRuns + 7} {
		seen := 0
		for run, err := range oldestFirst(t.Context(), numbered{n: n}, "m") {
			seen++
			if err != nil || string(run.ID) != strconv.Itoa(seen) {
				t.Fatalf("of %d, run %d is %q: %v", n, seen, run.ID, err)
			}
		}
		if seen != n {
			t.Errorf("it gave %d of %d", seen, n)
		}
	}
}

func TestLimitsOnAnswers(t *testing.T) {
	reply := func(stop model.Stop, tokens int64) core.Input {
		return core.Input{Kind: core.InputReply, Reply: &model.Reply{Stop: stop, Usage: model.Usage{Output: tokens}}}
	}
	result := func(r tool.Result) core.Input { return core.Input{Kind: core.InputResult, Result: &r} }
	was := bounds{time: 100, size: 10}
	for i, c := range []struct {
		in      core.Input
		is      bounds
		differs bool
	}{
		{reply(model.Done, 5), bounds{100, 5}, false},
		{reply(model.Done, 5), bounds{100, 4}, true},
		{reply(model.Done, 5), bounds{200, 20}, false},
		{reply(model.CutOff, 10), bounds{100, 20}, true},
		{reply(model.CutOff, 10), was, false},
		{reply(model.TimedOut, 0), bounds{200, 10}, true},
		{reply(model.TimedOut, 0), was, false},
		{result(tool.Result{Value: "12345"}), bounds{100, 4}, true},
		{result(tool.Result{Value: "12345"}), bounds{100, 9}, false},
		{result(tool.Result{Unfit: "too long"}), bounds{100, 20}, true},
	} {
		w := comparison{inFlight: map[string]attempt{"": {was: was, is: c.is}}}
		if a, b := w.outOfBounds(&c.in); (a != "") != c.differs {
			t.Errorf("case %d gives %q and %q", i, a, b)
		}
	}
}

const payer = `pawl: 1
name: payer
tools: {pay: {func: pay, once: input}}
rules: {small: {tools: [pay], require: input >= 0}}
start: pay
states: {pay: {call: pay, next: done}, done: {end: success}}
`

// BenchmarkGrowth gives the time and the peak live heap for ten times the runs, as ratios.
func BenchmarkGrowth(b *testing.B) {
	funcs := map[string]tool.Func{"pay": {Name: "pay", Run: func(context.Context, tool.Call) (any, error) { return nil, nil }}}
	was, err := machine.Load("m.yaml", []byte(payer), funcs)
	must.NoError(b, err)
	is, err := machine.Load("m.yaml", []byte(strings.Replace(payer, "input >= 0", "input % 100 != 0", 1)), funcs)
	must.NoError(b, err)
	opened, err := store.Open(b.Context(), filepath.Join(b.TempDir(), "pawl.db"))
	must.NoError(b, err)
	defer opened.Close()
	r := &runner.Runner{Store: opened, Host: &runner.Host{Funcs: funcs, LookupEnv: os.LookupEnv}}
	made := 0
	measure := func(runs int) (seconds, heap float64) {
		var group errgroup.Group
		for group.SetLimit(64); made < runs; made++ {
			o := runner.Options{Input: int64(made), ID: journal.RunID(fmt.Sprint("r", made))}
			group.Go(func() error { _, err := r.Start(b.Context(), was, o); return err })
		}
		must.NoError(b, group.Wait())
		var heaps []uint64
		began := b.Elapsed()
		s, err := Run(b.Context(), opened, is, Options{Differs: func(*Difference) {
			b.StopTimer()
			defer b.StartTimer()
			var m runtime.MemStats
			runtime.GC()
			runtime.GC() // the first leaves what pools hold
			runtime.ReadMemStats(&m)
			heaps = append(heaps, m.HeapAlloc)
		}})
		must.NoError(b, err)
		if s.Runs != runs || s.Different != runs/100 {
			b.Fatalf("%+v", s)
		}
		return (b.Elapsed() - began).Seconds(), float64(slices.Max(heaps))
	}
	t1, h1 := measure(2000)
	t2, h2 := measure(20000)
	b.ReportMetric(t2/t1, "time-ratio")
	b.ReportMetric(h2/h1, "heap-ratio")
	b.ReportMetric(20000/t2, "runs/s")
}
