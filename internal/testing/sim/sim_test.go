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
	"slices"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/backend/store/sqlite"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/testing/must"
	"github.com/pawl/pawl/internal/testing/sim"
	"github.com/pawl/pawl/internal/testing/sim/check"
	"github.com/pawl/pawl/internal/testing/testenv"
)

var (
	faults    = flag.Int("faults", 6000, "how many faults TestBatch injects")
	from      = flag.Uint64("from", 0, "the seed that TestBatch starts from")
	seed      = flag.Int64("seed", -1, "the seed that TestOneSeed plays")
	keepGoing = flag.Bool("on", false, "have TestBatch go on past a broken promise, and shrink nothing")
	only      = flag.Int("promise", 0, "have TestBatch pass over every broken promise but the one with this `number`")
	like      = flag.String("like", "", "play the seeds on the machines, runs and RandomFaults of this scenario `file`")
	save      = flag.String("save", "", "save the shrunk failure as "+scenarios+"/`NAME`.json")
	verbose   = flag.Bool("all", false, "show every store call in a history")
)

func TestMain(m *testing.M) {
	// A history runs one goroutine at a time and keeps little memory, so these settings speed it up.
	runtime.GOMAXPROCS(1)
	debug.SetGCPercent(1000)
	os.Setenv("GODEBUG", "tracebacklabels=1")
	os.Exit(m.Run())
}

const mostFaultsForGoals = 40_000

// scenarios is the folder of past failures.
const scenarios = "testdata/scenarios"

func scenarioOf(t *testing.T, seed uint64) sim.Scenario {
	if *like == "" {
		return sim.Generate(seed)
	}
	scenario, err := sim.Load(*like)
	must.NoError(t, err)
	scenario.Seed = seed
	return scenario
}

// checkSeed plays a seed's scenario, and fails with a shrunk history if it breaks a promise.
func checkSeed(t *testing.T, s *sim.Simulator, seed uint64) sim.Result {
	scenario := scenarioOf(t, seed)
	result := s.Play(t, scenario)
	if result.Violation == nil || *only != 0 && result.Violation.Promise != check.Promise(*only) {
		return result
	}
	if *keepGoing {
		t.Errorf("seed %d: %v", seed, result.Violation)
		return result
	}
	fmt.Printf("seed %d: %v\nTo play it again: go test ./internal/testing/sim -run TestOneSeed -seed %[1]d\nTo keep it as a test, add -save NAME.\n", seed, result.Violation)
	scenario = sim.Shrink(t, scenario, result)
	if *save != "" {
		scenario.About = "When it was saved, " + s.Play(t, scenario).Violation.Error()
		must.NoError(t, scenario.Save(filepath.Join(scenarios, *save+".json")))
	}
	t.Fatalf("Shrunk:\n%s", sim.Explain(t, scenario, *verbose))
	return result
}

func TestBatch(t *testing.T) {
	var s sim.Simulator
	counts, injected, records, next := map[string]int{}, 0, int64(0), *from
	// Any change to the product deals the rarest goals to other seeds, so a batch may go on to find them.
	lacksGoal := func() bool {
		return !testing.Short() && injected < mostFaultsForGoals && slices.ContainsFunc(check.Goals, func(goal string) bool { return counts[goal] == 0 })
	}
	for ; injected < testenv.Rounds(*faults) || lacksGoal(); next++ {
		result := checkSeed(t, &s, next)
		injected, records = injected+len(result.Faults), records+result.Records
		for _, f := range result.Faults {
			counts[string(f.Fault)]++
		}
		for goal, n := range result.Reached {
			counts[goal] += n
		}
	}
	var table strings.Builder
	count := func(name string) {
		fmt.Fprintf(&table, "%9d %s\n", counts[name], name)
		// The batch under -short is too small to reach everything.
		if counts[name] == 0 && !testing.Short() {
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

// Each scenario breaks a promise if some fix is taken out.
func TestScenarios(t *testing.T) {
	for _, file := range must.Value(os.ReadDir(scenarios)) {
		t.Run(strings.TrimSuffix(file.Name(), ".json"), func(t *testing.T) {
			scenario, err := sim.Load(filepath.Join(scenarios, file.Name()))
			must.NoError(t, err)
			result := new(sim.Simulator).Play(t, scenario)
			if result.Violation != nil {
				t.Fatalf("%s\n%s", scenario.About, sim.Explain(t, scenario, *verbose))
			}
			// A scenario whose faults miss their places passes without testing anything.
			for _, f := range scenario.Faults {
				if !slices.Contains(result.Faults, f) {
					t.Fatalf("the history no longer comes to %q; move that fault to where it belongs in this:\n%s", f.At, sim.Explain(t, scenario, true))
				}
			}
		})
	}
}

func TestASavedScenarioPlaysAsItsSeedDid(t *testing.T) {
	s, path := sim.Simulator{Trace: true}, filepath.Join(t.TempDir(), "saved.json")
	for seed := uint64(0); seed < 40; seed += 8 {
		scenario := sim.Generate(seed)
		want := s.Play(t, scenario)
		scenario.Faults, scenario.RandomFaults = want.Faults, nil
		must.NoError(t, scenario.Save(path))
		if got := s.Play(t, must.Value(sim.Load(path))); !reflect.DeepEqual(got, want) {
			t.Errorf("seed %d has a history of %d lines, and its saved scenario another, of %d", seed, len(want.History), len(got.History))
		}
	}
}

func TestOneSeed(t *testing.T) {
	if *seed < 0 {
		t.Skip("it needs -seed")
	}
	checkSeed(t, &sim.Simulator{}, uint64(*seed))
	t.Log(sim.Explain(t, scenarioOf(t, uint64(*seed)), *verbose))
}

func TestOverSQLite(t *testing.T) {
	injected := 0
	for next := *from; injected < testenv.Rounds(*faults/24); next += 9 {
		scenario, path := sim.Generate(next), filepath.Join(t.TempDir(), "pawl.db")
		scenario.LeasesExpire = false
		scenario.Open = func() (journal.Store, error) { return sqlite.Open(context.Background(), path) }
		result := (&sim.Simulator{}).Play(t, scenario)
		if injected += len(result.Faults); result.Violation != nil {
			t.Fatalf("seed %d: %v\nTo play it again: go test ./internal/testing/sim -run TestOverSQLite -from %[1]d", next, result.Violation)
		}
	}
	t.Logf("%d faults", injected)
}

// The second play has other goroutine timing, other random salts, and a runner that has played before.
func TestASeedHasOneHistory(t *testing.T) {
	defer runtime.GOMAXPROCS(1)
	for i := range uint64(testenv.Rounds(*faults / 400)) {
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
