package sim

import (
	"cmp"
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
	// Orders are what an operator does meanwhile to the policy, the pauses and the served definitions.
	Orders []plan.Order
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
	// ByToken has the first person start it, with their token.
	ByToken bool
	// Forks is how many live forks are made of it.
	Forks int
	// Rescoped starts it on a definition that has moved to a scope, beside runs that have not.
	Rescoped bool
}

// RandomFaults says how to draw the faults of a history. It differs from seed to seed,
// since frequent faults and rare ones find different bugs.
type RandomFaults struct {
	// Percent is the share of commits and effects that get a fault.
	Percent int
	// Most ends the faults, so that the runs can finish. It is sometimes small, because a later
	// crash would free a run that is stuck.
	Most int
	// Except lists the kinds of fault that this history never has.
	Except []Fault
}

const (
	// seedsPerFamily is how many seeds in a row share machines, which are slow to compile.
	seedsPerFamily  = 4
	runsPerScenario = 3
	maxRandomFaults = 400
)

// percentWithout is the share of histories that never have a fault, for those that end runs early.
var percentWithout = map[Fault]int{Restore: 75, Panic: 65}

// Generate gives the scenario of a seed.
func Generate(seed uint64) Scenario {
	s, d := Scenario{Seed: seed, Family: plan.Generate(seed / seedsPerFamily)}, newDice(seed, "world", 1)
	s.RandomFaults = &RandomFaults{Percent: oneOf(d, 5, 20, 40, 40, 60, 60), Most: maxRandomFaults}
	s.SlowPercent = oneOf(d, 10, 30, 90)
	for _, f := range Faults {
		if d.percent(cmp.Or(percentWithout[f], 25)) {
			s.RandomFaults.Except = append(s.RandomFaults.Except, f)
		}
	}
	if d.percent(50) { // No write lands late while a clock is wrong.
		s.RandomFaults.Except = append(s.RandomFaults.Except, ClockForward, ClockBack)
	}
	if d.percent(15) {
		s.RandomFaults.Most = 1 + d.below(30)
	}
	s.LeasesExpire = d.percent(50)
	mostForks := oneOf(d, 0, 0, 3)
	for i := range runsPerScenario {
		id := fmt.Sprint("r", i)
		d := newDice(seed, "input "+id, 1)
		s.Starts = append(s.Starts, Start{
			ID: journal.RunID(id), Key: oneOf(d, plan.Keys[:3]...), AfterMicroseconds: d.ms(0, oneOf(d, 2, 300)).Microseconds(),
			ByToken: d.percent(50), Forks: d.below(mostForks + 1),
			Rescoped: len(s.Family[0].Limits) > 0 && s.Family[0].Scope == "" && d.percent(30),
		})
	}
	if len(s.Family) > 1 && d.percent(25) { // The last client chooses an id that a child of the first run may need.
		s.Starts[runsPerScenario-1] = Start{ID: oneOf[journal.RunID](d, "r0-1", "r0-2"), Key: plan.Keys[0]}
	}
	if seed%seedsPerFamily == 1 {
		s.Orders = s.Family.Orders(seed)
		// A copy of the store would not have the later orders.
		s.RandomFaults.Except = append(s.RandomFaults.Except, Restore)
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
