package health

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/lang/machine"
)

// leastForDrift is how often both recent and earlier runs must have left a state
// for its drift to count. With fewer, chance alone gives a large one.
const leastForDrift = 20

// Report is the health of a machine, or of one of its runs. docs/reference/health.md defines
// each figure.
type Report struct {
	Machine string        `json:"machine"`
	Run     journal.RunID `json:"run,omitzero"`
	Since   time.Time     `json:"since,omitzero"`
	Figures
	Unstable bool `json:"unstable"`
	// StateEntropy and Drift are the largest among States. Drift is nil when there
	// is too little to compare.
	StateEntropy float64  `json:"state_entropy"`
	Drift        *float64 `json:"drift"`
	// Scripted counts those of Runs that had a scripted model. Erased runs are not among Runs.
	Scripted int64 `json:"scripted"`
	Erased   int64 `json:"erased"`

	Thresholds machine.Thresholds `json:"thresholds"`
	Alerts     []machine.Figure   `json:"alerts"`
	States     []State            `json:"states"`
	Periods    []Period           `json:"periods,omitzero"`
}

// Figures describe some runs. In the report of one run, Runs and TransitionEntropy
// are its machine's, and the rest are its own.
type Figures struct {
	Runs                 int64   `json:"runs"`
	TransitionEntropy    float64 `json:"transition_entropy"`
	PairEntropy          float64 `json:"pair_entropy"`
	RollbackDensity      float64 `json:"rollback_density"`
	ToolChurn            float64 `json:"tool_churn"`
	RuleViolationRate    float64 `json:"rule_violation_rate"`
	PathVariance         float64 `json:"path_variance"`
	ToolSequenceVariance float64 `json:"tool_sequence_variance"`
	Counts               Counts  `json:"counts"`
	// Spent includes what descendants cost.
	Spent machine.Cost `json:"spent,omitzero"`
}

// Counts are what the rates are made of.
type Counts struct {
	Steps   int64 `json:"steps"`
	Retries int64 `json:"retries"`
	Caught  int64 `json:"caught"`
	// Proposed counts the calls put to the gate, and Denied those that it refused.
	Proposed int64 `json:"proposed"`
	Denied   int64 `json:"denied"`
	// Calls counts those started, and Returns those of a tool that the run had left.
	Calls   int64 `json:"calls"`
	Returns int64 `json:"returns"`
	// Observed counts, for each rule or limit that only observes, the calls to which it objected.
	Observed map[string]int64 `json:"observed,omitempty"`
	// Objected counts the same for those that are enforced, whether they denied the call or asked a person.
	Objected map[string]int64 `json:"objected,omitempty"`
}

func count(byRule *map[string]int64, rule string, calls int64) {
	if *byRule == nil {
		*byRule = map[string]int64{}
	}
	(*byRule)[rule] += calls
}

// State describes where runs went from one state.
type State struct {
	State   string           `json:"state"`
	Next    map[string]int64 `json:"next"`
	Entropy float64          `json:"entropy"`
	Maximum float64          `json:"maximum"`
	Share   float64          `json:"share"`
	Drift   *float64         `json:"drift"`
}

// Period describes the runs that started in one stretch of time.
type Period struct {
	Start time.Time `json:"start"`
	Figures
}

// describeStates lists, by name, the states that runs have left.
func (r *Report) describeStates(m *machine.Machine, moves, recent, earlier pairs) {
	next, now, then := moves.byState(), recent.byState(), earlier.byState()
	for _, name := range slices.Sorted(maps.Keys(next)) {
		// Earlier versions of the machine may have had other ways out.
		ways := maps.Clone(next[name])
		if state := m.States[name]; state != nil {
			for _, edge := range state.Edges() {
				ways[edge.To.Name] = 0
			}
		}
		bits, most := entropy(next[name]), math.Log2(float64(len(ways)))
		s := State{State: name, Next: next[name], Entropy: rounded(bits), Maximum: rounded(most)}
		if most > 0 {
			s.Share = rounded(bits / most)
		}
		if min(total(now[name]), total(then[name])) >= leastForDrift {
			s.Drift = new(divergence(now[name], then[name]))
			if r.Drift == nil || *s.Drift > *r.Drift {
				r.Drift = s.Drift
			}
		}
		r.States, r.StateEntropy = append(r.States, s), max(r.StateEntropy, s.Share)
	}
}

// Reading is a figure that has a threshold.
type Reading struct {
	Figure machine.Figure
	// Value is nil when there is too little to go on.
	Value *float64
	// OfMachine says that it describes the machine even in the report of one run.
	OfMachine bool
}

// Readings lists the figures that have thresholds, the machine's first.
func (r *Report) Readings() []Reading {
	return []Reading{
		{machine.TransitionEntropy, &r.TransitionEntropy, true},
		{machine.StateEntropy, &r.StateEntropy, true},
		{machine.Drift, r.Drift, true},
		{machine.RollbackDensity, &r.RollbackDensity, false},
		{machine.ToolChurn, &r.ToolChurn, false},
		{machine.RuleViolationRate, &r.RuleViolationRate, false},
		{machine.PathVariance, &r.PathVariance, false},
		{machine.ToolSequenceVariance, &r.ToolSequenceVariance, false},
	}
}

func (r *Report) raiseAlerts(thresholds machine.Thresholds) {
	r.Thresholds = thresholds
	for _, reading := range r.Readings() {
		if reading.Value != nil && *reading.Value > thresholds[reading.Figure] {
			r.Alerts = append(r.Alerts, reading.Figure)
		}
	}
	r.Unstable = slices.Contains(r.Alerts, machine.TransitionEntropy)
}
