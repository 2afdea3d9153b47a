package health

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/testing/must"
)

func TestAStraightMachineHasNoEntropy(t *testing.T) {
	source := "start: s0\nstates:\n  s64: {end: success}\n"
	for i := range 64 {
		source += fmt.Sprintf("  s%d: {next: s%d}\n", i, i+1)
	}
	w := newWorld(t, source)
	w.pick(3, 0)
	r := w.ofMachine(Options{})
	w.same("the report", []any{r.TransitionEntropy, r.PairEntropy, r.PathVariance, r.Unstable, r.Alerts}, "[0 6 0 false []]")
}

func TestAnEvenEightWayChoiceIsUnstable(t *testing.T) {
	w := newWorld(t, choice(8))
	w.pick(33, 0, 1, 2, 3, 4, 5, 6, 7) // more than a page
	r := w.ofMachine(Options{})
	w.same("the report", []any{r.Runs, r.TransitionEntropy, r.PathVariance, r.Unstable, r.Alerts}, "[264 3 0.875 true [transition_entropy path_variance]]")

	w.load("health: {transition_entropy: 3, path_variance: 0.9, state_entropy: 0.9}\n" + choice(8))
	w.pick(1, 0, 1, 2, 3, 4, 5, 6, 7)
	r = w.ofMachine(Options{})
	w.same("by its own thresholds, the report", []any{r.Unstable, r.Alerts}, "[false [state_entropy]]")
}

func TestAStateIsHeldAgainstItsMaximum(t *testing.T) {
	w := newWorld(t, choice(4))
	w.pick(1, 0, 0, 0)
	w.start(runner.Options{ID: "odd", Input: int64(1)})
	r := w.ofRun("odd")
	w.near("the machine's entropy", r.TransitionEntropy, 0.811278)
	w.near("the maximum", r.States[0].Maximum, 2)
	w.near("the share", r.StateEntropy, 0.405639)
	w.near("the run's distance", r.PathVariance, 0.75)
	w.near("the machine's variance", w.ofMachine(Options{}).PathVariance, 0.375)
}

func TestDriftAndPeriods(t *testing.T) {
	w := newWorld(t, choice(2))
	w.pick(20, 0)
	w.now = dawn.Add(50 * time.Hour)
	w.pick(9, 0, 1)
	since := Options{Since: dawn.Add(time.Hour)}
	w.same("the drift of 18 runs", w.ofMachine(since).Drift, "<nil>")
	w.pick(1, 0, 1)
	// From (1, 0) to (½, ½): H(¾, ¼) less the mean of 0 and 1.
	for _, o := range []Options{since, {}} {
		r := w.ofMachine(o)
		w.near("drift", *r.Drift, 0.311278)
		w.same("the alerts", r.Alerts, "[drift]")
	}
	w.near("the entropy since", w.ofMachine(since).TransitionEntropy, 1)
	w.same("the runs to come", w.ofMachine(Options{Since: w.now.Add(time.Second)}).Runs, "0")

	var days []any
	for _, p := range w.ofMachine(Options{Every: 24 * time.Hour}).Periods {
		days = append(days, p.Start.Sub(dawn), p.Runs, p.TransitionEntropy)
	}
	w.same("the periods", days, "[0s 20 0 48h0m0s 20 1]")
}

func TestRetriesCatchesAndApprovals(t *testing.T) {
	w := newWorld(t, `
tools: {a: {func: ok}, b: {func: broken}, c: {func: ok}, d: {func: ok}}
rules: {one: {tools: [c]}, two: {tools: [c]}, person: {tools: [d], else: approve}}
start: first
states:
  first: {call: a, max_visits: 1, catch: {budget: again}, next: flaky}
  flaky: {call: b, retry: {attempts: 3}, catch: barred, next: done}
  barred: {call: c, catch: faulty, next: done}
  faulty: {next: [{if: input.absent, to: done}, {to: done}], catch: back}
  back: {next: first}
  again: {call: a, next: ahead}
  ahead: {approve: d, next: write}
  write: {call: d, next: done}
  done: {end: success}
`)
	w.start(runner.Options{ID: "r", Input: map[string]any{}})
	w.same("while it waits, the count", w.ofRun("r").Counts, "{Steps:7 Retries:2 Caught:4 Proposed:5 Denied:1 Calls:3 Returns:1 Observed:map[] Objected:map[one:1 person:1 two:1]}")
	_, err := w.Decide(t.Context(), "r", core.Input{Kind: core.InputApprove, By: &core.Person{ID: "one", Via: core.Asserted}})
	must.NoError(w.TB, err)
	_, err = w.Resume(t.Context(), "r")
	must.NoError(w.TB, err)
	r := w.ofRun("r")
	w.same("the count", r.Counts, "{Steps:9 Retries:2 Caught:4 Proposed:5 Denied:1 Calls:4 Returns:1 Observed:map[] Objected:map[one:1 person:1 two:1]}")
	w.near("rollback density", r.RollbackDensity, 6.0/9)
	w.same("the alerts", r.Alerts, "[rollback_density]") // violations are at their threshold, not above
}

// Each agent's plan says what its run must do. The figures are worked out from the
// plans alone, the long way.
func TestFiguresOfRandomAgents(t *testing.T) {
	w := newWorld(t, `
tools: {a: {func: ok}, b: {func: ok}, c: {func: ok}, x: {func: ok}}
rules: {one: {tools: [x]}, two: {tools: [x]}}
start: think
states:
  think:
    ask: Work.
    thread: main
    tools: [a, b, c, x]
    next: [{if: size(last.calls) > 0, to: work}, {to: done}]
  work: {act: main, concurrency: 1, next: think}
  done: {end: success}
`)
	random := rand.New(rand.NewPCG(1, 2))
	var paths, sequences []map[[2]string]float64
	var proposed, denied, calls, returns, pairBits float64
	both, first := map[[2]string]float64{}, map[string]float64{}
	for range 25 {
		var script []string
		path, ran := []string{"think"}, "^"
		for range random.IntN(5) {
			var reply []string
			for range 1 + random.IntN(3) {
				name := string("abcxy"[random.IntN(5)])
				reply = append(reply, fmt.Sprintf(`{"tool": %q, "args": {}}`, name))
				proposed++
				if name >= "x" {
					denied++
					continue
				}
				calls++
				if strings.Contains(ran, name) && !strings.HasSuffix(ran, name) {
					returns++
				}
				ran += name
			}
			script, path = append(script, `{"calls": [`+strings.Join(reply, ",")+`]}`), append(path, "work", "think")
		}
		w.start(runner.Options{}, append(script, `{"text": "done"}`)...)
		moves := neighbours(append(path, "done"))
		paths, sequences = append(paths, moves), append(sequences, neighbours(strings.Split(ran+"$", "")))
		pairBits += bitsOf(moves)
		for k, n := range moves {
			both[k], first[k[0]] = both[k]+n, first[k[0]]+n
		}
	}
	r := w.ofMachine(Options{})
	w.near("transition entropy", r.TransitionEntropy, bitsOf(both)-bitsOf(first))
	w.near("pair entropy", r.PairEntropy, pairBits/25)
	w.near("violations", r.RuleViolationRate, denied/proposed)
	w.near("churn", r.ToolChurn, returns/calls)
	w.near("path variance", r.PathVariance, meanDistance(paths))
	w.near("sequence variance", r.ToolSequenceVariance, meanDistance(sequences))
	w.same("the scripted runs", r.Scripted, "25")
}

func neighbours(items []string) map[[2]string]float64 {
	counts := map[[2]string]float64{}
	for i := 1; i < len(items); i++ {
		counts[[2]string{items[i-1], items[i]}]++
	}
	return counts
}

func bitsOf[K comparable](counts map[K]float64) float64 {
	var all, sum float64
	for _, n := range counts {
		all, sum = all+n, sum+n*math.Log(n)
	}
	return (math.Log(all) - sum/all) / math.Ln2
}

func meanDistance(runs []map[[2]string]float64) (mean float64) {
	dot := func(a, b map[[2]string]float64) (sum float64) {
		for k := range a {
			sum += a[k] * b[k]
		}
		return sum
	}
	for _, a := range runs {
		for _, b := range runs {
			mean += (1 - dot(a, b)/math.Sqrt(dot(a, a)*dot(b, b))) / float64(len(runs)*len(runs))
		}
	}
	return mean
}

// replaced gives every record of one run another payload.
type replaced struct {
	journal.Store
	run     journal.RunID
	payload []byte
}

func (s replaced) Records(ctx context.Context, run journal.RunID, from int64) iter.Seq2[journal.Record, error] {
	return func(yield func(journal.Record, error) bool) {
		for record, err := range s.Store.Records(ctx, run, from) {
			if run == s.run {
				record.Payload = s.payload
			}
			if !yield(record, err) {
				return
			}
		}
	}
}

func TestWhatIsLeftOut(t *testing.T) {
	w := newWorld(t, choice(3))
	w.start(runner.Options{ID: "trial", Input: int64(1), Trial: true})
	if _, err := OfMachine(t.Context(), w.Store, "m", Options{}); !errors.Is(err, ErrNoRuns) {
		t.Errorf("with a trial alone, got %v", err)
	}
	w.pick(2, 0)
	w.start(runner.Options{ID: "gone", Input: int64(2)})
	whole := w.Store
	w.Store = replaced{whole, "gone", nil}
	r := w.ofMachine(Options{})
	w.same("the report", []any{r.Runs, r.Erased, r.TransitionEntropy}, "[2 1 0]")
	w.near("the trial's distance", w.ofRun("trial").PathVariance, 1)
	if _, err := OfRun(t.Context(), w.Store, "gone", Options{}); !errors.Is(err, ErrErased) {
		t.Errorf("for an erased run, got %v", err)
	}
	_, err := OfMachine(t.Context(), replaced{whole, "gone", []byte("{")}, "m", Options{})
	if broken, ok := errors.AsType[*journal.BrokenError](err); !ok || broken.Run != "gone" {
		t.Errorf("for a damaged record, got %v", err)
	}
}

func TestPeriodsHaveALimit(t *testing.T) {
	s := &survey{every: time.Second, all: newTally(), periods: map[int64]*tally{}}
	for i := range maxPeriods + 1 {
		if err := s.read(t.Context(), nil); err != nil {
			t.Fatalf("at %d periods: %v", i, err)
		}
		s.add(&journal.Run{Started: dawn.Add(time.Duration(i) * time.Second)}, &trace{})
	}
	if err := s.read(t.Context(), nil); !errors.Is(err, ErrPeriods) {
		t.Errorf("got %v", err)
	}
}
