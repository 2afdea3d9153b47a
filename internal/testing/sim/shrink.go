package sim

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/testing/sim/plan"
)

// maxShrinkPlays bounds the search for a simpler failure.
const maxShrinkPlays = 3000

// Shrink gives a simpler scenario that breaks the same promise: with fewer faults and
// runs, and smaller machines. It lists its faults, and draws none.
func Shrink(t *testing.T, scenario Scenario, failed Result) Scenario {
	var s Simulator
	plays := 0
	scenario.Faults, scenario.RandomFaults = failed.Faults, nil
	// adopt takes a simpler scenario if it still breaks the promise.
	adopt := func(other Scenario) bool {
		plays++
		if plays > maxShrinkPlays {
			return false
		}
		result := s.Play(t, other)
		if result.Violation == nil || result.Violation.Promise != failed.Violation.Promise {
			return false
		}
		other.Faults = result.Faults
		scenario = other
		return true
	}
	simplify := func() bool {
		for i := range scenario.Starts {
			other := scenario
			other.Starts = slices.Delete(slices.Clone(other.Starts), i, i+1)
			if len(other.Starts) > 0 && adopt(other) {
				return true
			}
			other.Starts = slices.Clone(scenario.Starts)
			other.Starts[i].Forks--
			if other.Starts[i].Forks >= 0 && adopt(other) {
				return true
			}
		}
		for i := range len(scenario.Orders) - 2 { // The last two let every run go on.
			other := scenario
			other.Orders = slices.Delete(slices.Clone(other.Orders), i, i+1)
			if adopt(other) {
				return true
			}
		}
		before := len(scenario.Faults)
		for size := before; size > 0; size /= 2 {
			for end := len(scenario.Faults); end >= size; end = min(end-size, len(scenario.Faults)) {
				other := scenario
				other.Faults = slices.Delete(slices.Clone(other.Faults), end-size, end)
				adopt(other)
			}
		}
		return len(scenario.Faults) < before || slices.ContainsFunc(scenario.Family.Simpler(), func(f plan.Family) bool {
			other := scenario
			other.Family = f
			return adopt(other)
		})
	}
	for simplify() {
	}
	return scenario
}

// Explain plays a scenario, and gives its machines, its history and the broken promise, if
// any, as text. With all, the history includes each store call.
func Explain(t *testing.T, scenario Scenario, all bool) string {
	result := (&Simulator{Trace: true}).Play(t, scenario)
	var b strings.Builder
	b.WriteString(sources(scenario.Family) + "\n")
	for _, line := range result.History {
		if all || !line.Minor {
			b.WriteString(line.Text + "\n")
		}
	}
	if result.Violation != nil {
		fmt.Fprintf(&b, "\nWith %s, %v\n", text.Count(len(result.Faults), "fault"), result.Violation)
	}
	return b.String()
}

func describe(entry *core.Entry) string {
	words := func(all ...string) string { return strings.Join(strings.Fields(strings.Join(all, " ")), " ") }
	events := make([]string, len(entry.Events))
	for i, e := range entry.Events {
		events[i] = words(string(e.Kind), e.State, cmp.Or(e.Request, e.ID), e.Tool, e.Name, string(cmp.Or(e.Outcome, machine.Outcome(e.Status))), e.Limit)
	}
	return words(string(entry.Input.Kind), entry.Input.ID) + ": " + strings.Join(events, ", ")
}
