package sim_test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/backend/store/sqlite"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/testing/sim"
	"github.com/pawl/pawl/internal/testing/sim/check"
)

var (
	faults  = flag.Int("faults", 10_000, "how many faults TestBatch injects")
	from    = flag.Uint64("from", 0, "the seed that TestBatch starts from")
	seed    = flag.Int64("seed", -1, "the seed that TestOneSeed plays")
	keepOn  = flag.Bool("on", false, "have TestBatch go on past a broken promise, and shrink nothing")
	verbose = flag.Bool("all", false, "show every store call in a history")
)

func TestMain(m *testing.M) {
	// A history is one goroutine at a time, with little live memory.
	runtime.GOMAXPROCS(1)
	debug.SetGCPercent(1000)
	os.Setenv("GODEBUG", "tracebacklabels=1")
	os.Exit(m.Run())
}

// holds plays a scenario, and fails with a shrunk history if it breaks a promise.
func holds(t *testing.T, s *sim.Simulator, scenario sim.Scenario) sim.Result {
	result := s.Play(t, scenario)
	if result.Violation != nil && *keepOn {
		t.Errorf("seed %d: %v", scenario.Seed, result.Violation)
	} else if result.Violation != nil {
		fmt.Printf("seed %d: %v\nTo play it again: go test ./internal/testing/sim -run TestOneSeed -seed %[1]d\n", scenario.Seed, result.Violation)
		t.Fatalf("Shrunk:\n%s", sim.Explain(t, sim.Shrink(t, scenario, result), *verbose))
	}
	return result
}

func TestBatch(t *testing.T) {
	var s sim.Simulator
	counts, injected, records, next := map[string]int{}, 0, int64(0), *from
	for ; injected < *faults; next++ {
		result := holds(t, &s, sim.Generate(next))
		injected, records = injected+len(result.Schedule), records+result.Records
		for _, f := range result.Schedule {
			counts[string(f.Fault)]++
		}
		for goal, n := range result.Reached {
			counts[goal] += n
		}
	}
	var table strings.Builder
	count := func(name string) {
		if fmt.Fprintf(&table, "%9d %s\n", counts[name], name); counts[name] == 0 {
			t.Errorf("the batch had no %q", name)
		}
	}
	for _, f := range sim.Faults {
		count(string(f))
	}
	table.WriteString("They reached:\n")
	for _, goal := range check.Goals {
		count(goal)
	}
	t.Logf("seeds %d to %d: %d records, and %d faults:\n%s", *from, next-1, records, injected, &table)
}

// Each of these once broke a promise. A change to how histories are drawn calls for new ones.
func TestSeedsThatFoundBugs(t *testing.T) {
	for _, seed := range []uint64{1774, 2946, 5153, 13034} {
		holds(t, &sim.Simulator{}, sim.Generate(seed))
	}
}

func TestOneSeed(t *testing.T) {
	if *seed < 0 {
		t.Skip("it needs -seed")
	}
	scenario := sim.Generate(uint64(*seed))
	holds(t, &sim.Simulator{}, scenario)
	t.Log(sim.Explain(t, scenario, *verbose))
}

func TestOverSQLite(t *testing.T) {
	injected := 0
	for next := *from; injected < *faults/40; next += 9 {
		scenario, path := sim.Generate(next), filepath.Join(t.TempDir(), "pawl.db")
		scenario.Open = func() (journal.Store, error) { return sqlite.Open(context.Background(), path) }
		result := (&sim.Simulator{}).Play(t, scenario)
		if injected += len(result.Schedule); result.Violation != nil {
			t.Fatalf("seed %d: %v\nTo play it again: go test ./internal/testing/sim -run TestOverSQLite -from %[1]d", next, result.Violation)
		}
	}
	t.Logf("%d faults", injected)
}

// The second play has other goroutine timing, other random salts, and a runner that has played before.
func TestASeedHasOneHistory(t *testing.T) {
	defer runtime.GOMAXPROCS(1)
	for i := range uint64(*faults / 600) {
		s, scenario := sim.Simulator{Trace: true}, sim.Generate(*from+9*i)
		runtime.GOMAXPROCS(1)
		first := s.Play(t, scenario)
		runtime.GOMAXPROCS(4)
		second := s.Play(t, scenario)
		for j := range min(len(first.History), len(second.History)) {
			if first.History[j] != second.History[j] {
				t.Fatalf("seed %d, line %d:\n%v\n%v", scenario.Seed, j, first.History[max(j-9, 0):j+1], second.History[j])
			}
		}
		if len(first.History) == 0 || !reflect.DeepEqual(first, second) {
			t.Fatalf("seed %d has histories of %d and %d lines", scenario.Seed, len(first.History), len(second.History))
		}
	}
}
