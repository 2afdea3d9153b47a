package backtest

import (
	"flag"
	"fmt"
	"reflect"
	"testing"
	"time"

	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/testing/edits"
	"github.com/pawl/pawl/internal/testing/must"
	"github.com/pawl/pawl/internal/testing/testenv"
)

var (
	editCount = flag.Int("edits", 200, "how many edits to generate")
	firstSeed = flag.Int("seed", 0, "the seed of the first")
)

// Each version runs the same inputs, in a store of its own. A run that the backtest passes
// must have made the same writes under both, and ended alike.
//
// For the figures in the manual: go test -run RealRuns -v -edits 10000
func TestBacktestAgreesWithRealRuns(t *testing.T) {
	const runsEach = 6
	var made, passed, changed, onlyReported int
	for seed := *firstSeed; made < testenv.Rounds(*editCount); seed++ {
		e, ok := edits.New(seed)
		if !ok {
			continue
		}
		made++
		before, after := &edits.World{Seed: seed}, &edits.World{Seed: seed}
		traces := map[journal.RunID][2]*edits.Trace{}
		for i := range runsEach {
			// No run takes this long, so each starts at the same time under both versions.
			id, start := fmt.Sprint("r", i), time.Duration(i)*10*24*time.Hour
			before.Start, after.Start = start, start
			if was := before.Run(e.Was.Machine, id); was.Ending != edits.Refused { // No store has a run that never started.
				traces[journal.RunID(id)] = [2]*edits.Trace{was, after.Run(e.Is.Machine, id)}
			}
		}
		reported := map[journal.RunID]bool{}
		_, err := Run(t.Context(), &before.Store, e.Is.Machine, Options{
			Differs: func(d *Difference) { reported[d.Run] = true },
			Damaged: func(id journal.RunID, err error) {
				t.Errorf("seed %d: the run %s is called damaged: %v", seed, id, err)
			},
		})
		must.NoError(t, err)
		for id, pair := range traces {
			switch same := pair[0].Ending == pair[1].Ending && reflect.DeepEqual(pair[0].Calls(), pair[1].Calls()); {
			case !same && !reported[id] && pair[0].Ending != "waiting":
				t.Errorf("seed %d: changing %s is said to leave the run %s alone:\n%s\nIt becomes:\n%s\nIt %s with %v,\nand now %s with %v",
					seed, e.Changed, id, e.Was.Source, e.Is.Source, pair[0].Ending, pair[0].Writes, pair[1].Ending, pair[1].Writes)
			case !reported[id]:
				passed++
			case same:
				onlyReported++
			default:
				changed++
			}
		}
	}
	t.Logf("%d runs were passed, %d were reported and wrote or ended otherwise, and %d were reported for something else", passed, changed, onlyReported)
	if passed < made || changed < made/10 {
		t.Error("the edits leave too little to check")
	}
}
