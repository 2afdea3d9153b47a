package health

import (
	"testing"

	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/testing/must"
)

func TestACaughtRefusalOfAnOutsideCallCounts(t *testing.T) {
	w := newWorld(t, "start: serve\nstates:\n  serve: {listen: [], catch: {denied: again}}\n  again: {listen: [], next: [{if: 'true', to: serve}]}\n")
	run, err := w.Start(t.Context(), w.m, runner.Options{})
	must.NoError(w.TB, err)
	for _, key := range []string{"caught", "routed"} {
		_, err = run.Propose(t.Context(), runner.Proposal{Key: key, Tool: "pay"})
		must.NoError(w.TB, err)
	}
	w.same("the counts", w.ofRun(run.ID()).Counts, "{Steps:3 Retries:0 Caught:1 Proposed:2 Denied:2 Calls:0 Returns:0 Observed:map[] Objected:map[]}")
}
