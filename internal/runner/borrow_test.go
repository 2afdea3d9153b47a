package runner_test

import (
	"testing"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/serve/service/servicetest"
	"github.com/pawl/pawl/internal/testing/must"
)

// The second store stands for a copy that was put back, and then went another way.
func TestALoadedRunIsNotUsedOnceItsStoreHasAnotherHistory(t *testing.T) {
	const talks = `{pawl: 1, name: talks, signals: {user: {}}, tools: {t: {external: true}}, start: a, states: {a: {listen: [t]}}}`
	m := must.Value(machine.Load("m.yaml", []byte(talks), nil))
	hearing := func(words ...string) *runner.Runner {
		r := servicetest.New(t).Runner
		run := must.Value(r.Start(t.Context(), m, runner.Options{ID: "talk"}))
		for _, word := range words {
			must.NoError(t, run.Decide(t.Context(), core.Input{Kind: core.InputSignal, Name: "user", Value: word, By: &servicetest.Admin}))
		}
		return r
	}
	signalsIn := func(r *runner.Runner) (count int64) {
		must.NoError(t, r.Borrow(t.Context(), "talk", func(run *runner.Run) error {
			count = run.Records() - 1
			return nil
		}))
		return count
	}
	for _, words := range [][]string{{"a"}, {"a", "x", "y"}} {
		r := hearing("a", "b")
		signalsIn(r)
		r.Store = hearing(words...).Store
		if got := signalsIn(r); got != int64(len(words)) {
			t.Errorf("it has heard %d signals, and its store has %d", got, len(words))
		}
	}
}
