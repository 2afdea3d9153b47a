package sim

import (
	"fmt"
	"os"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/testing/sim/plan"
)

// Scenario is all that a history depends on.
type Scenario struct {
	// About says what went wrong in a saved scenario.
	About string
	// Seed decides the delays, and what models, tools and people answer.
	Seed uint64
	// LeasesExpire gives the store leases like PostgreSQL's. Otherwise they are like SQLite's.
	LeasesExpire bool
	// SlowPercent is the share of store calls and effects that are slow to begin.
	SlowPercent int
	Starts      []Start
	// Faults lists the faults to inject, unless RandomFaults is set.
	Faults       []Injected
	RandomFaults *RandomFaults
	Family       plan.Family
	// Open, unless nil, connects to an embedded store, in place of the one in memory.
	Open func() (journal.Store, error) `json:"-"`
}

// Start is a run that a client starts.
type Start struct {
	ID journal.RunID
	// Key is the once key in the run's input.
	Key               string
	AfterMicroseconds int64
}

// RandomFaults says how to draw the faults of a history. It differs from seed to seed,
// since frequent faults and rare ones find different bugs.
type RandomFaults struct {
	// Percent is the share of commits and effects that get a fault.
	Percent int
	// Except lists the kinds of fault that this history never has.
	Except []Fault
}

const (
	// seedsPerFamily is how many seeds in a row share machines, which are slow to compile.
	seedsPerFamily  = 8
	runsPerScenario = 3
)

// Generate gives the scenario of a seed.
func Generate(seed uint64) Scenario {
	s, d := Scenario{Seed: seed, Family: plan.Generate(seed / seedsPerFamily)}, newDice(seed, "world", 1)
	s.RandomFaults = &RandomFaults{Percent: oneOf(d, 5, 20, 40, 40, 60, 60)}
	s.SlowPercent = oneOf(d, 10, 30, 90)
	for _, f := range Faults {
		if d.percent(25) {
			s.RandomFaults.Except = append(s.RandomFaults.Except, f)
		}
	}
	s.LeasesExpire = d.percent(50)
	for i := range runsPerScenario {
		id := fmt.Sprint("r", i)
		d := newDice(seed, "input "+id, 1)
		s.Starts = append(s.Starts, Start{journal.RunID(id), oneOf(d, plan.Keys[:3]...), d.ms(0, oneOf(d, 2, 300)).Microseconds()})
	}
	return s
}

// Save writes a scenario as a JSON file.
func (s Scenario) Save(path string) error {
	data, err := json.Marshal(s, json.OmitZeroStructFields(true), jsontext.WithIndent("  "))
	if err != nil {
		return err
	}
	return os.WriteFile(path, append(data, '\n'), 0o644)
}

// Load reads a file that [Scenario.Save] wrote. It refuses a field that it does not know,
// so that a renamed field can't quietly drop out of the saved scenarios.
func Load(path string) (s Scenario, err error) {
	data, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, &s, json.RejectUnknownMembers(true))
	}
	return s, err
}
