package machine

import "github.com/pawl/pawl/internal/data/value"

// Figure names one measure of how a machine's runs behave.
type Figure string

// The figures that have thresholds.
const (
	TransitionEntropy    Figure = "transition_entropy"
	StateEntropy         Figure = "state_entropy"
	Drift                Figure = "drift"
	RollbackDensity      Figure = "rollback_density"
	ToolChurn            Figure = "tool_churn"
	RuleViolationRate    Figure = "rule_violation_rate"
	PathVariance         Figure = "path_variance"
	ToolSequenceVariance Figure = "tool_sequence_variance"
)

// Thresholds gives the value above which each figure raises an alert. They are for
// readers of runs: the core never consults them, and no expression can.
type Thresholds map[Figure]float64

// thresholds lists each default, and the most that may be written in its place.
var thresholds = []struct {
	figure         Figure
	fallback, most float64
}{
	{TransitionEntropy, 2.5, 64},
	{StateEntropy, 1, 1},
	{Drift, 0.2, 1},
	{RollbackDensity, 0.3, maxAttempts},
	{ToolChurn, 0.4, 1},
	{RuleViolationRate, 0.2, 1},
	{PathVariance, 0.5, 1},
	{ToolSequenceVariance, 0.4, 1},
}

var healthKeys = func() (keys []string) {
	for _, t := range thresholds {
		keys = append(keys, string(t.figure))
	}
	return keys
}()

func (r reader) health(n *node) Thresholds {
	r.keys(n, "health", healthKeys)
	set := Thresholds{}
	for _, t := range thresholds {
		set[t.figure] = r.number(n.Get(string(t.figure)), string(t.figure), t.fallback, t.most)
	}
	return set
}

func (r reader) number(n *node, what string, fallback, most float64) float64 {
	if n == nil {
		return fallback
	}
	number, ok := value.NearestFloat(n.Scalar)
	if !ok || number < 0 || number > most {
		r.Addf(n.Pos, "%s must be a number from 0 to %v, not %s", what, most, n.Describe())
		return fallback
	}
	return number
}
