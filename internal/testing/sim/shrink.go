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
// runs, and smaller machines.
func Shrink(t *testing.T, scenario Scenario, failed Result) Scenario {
	var s Simulator
	plays, schedule := 0, failed.Schedule
	// keeps takes a change if the promise still breaks.
	keeps := func(other Scenario, faults []Injected) bool {
		other.Only = map[string]Fault{}
		for _, f := range faults {
			other.Only[f.At] = f.Fault
		}
		if plays++; plays > maxShrinkPlays {
			return false
		}
		result := s.Play(t, other)
		if result.Violation == nil || result.Violation.Promise != failed.Violation.Promise {
			return false
		}
		scenario, schedule = other, result.Schedule
		return true
	}
	simplify := func() bool {
		for i := range scenario.Runs {
			other := scenario
			if other.Runs = slices.Delete(slices.Clone(other.Runs), i, i+1); len(other.Runs) > 0 && keeps(other, schedule) {
				return true
			}
		}
		before := len(schedule)
		for size := before; size > 0; size /= 2 {
			for end := len(schedule); end >= size; end = min(end-size, len(schedule)) {
				keeps(scenario, slices.Delete(slices.Clone(schedule), end-size, end))
			}
		}
		return len(schedule) < before || slices.ContainsFunc(scenario.Family.Simpler(), func(f plan.Family) bool {
			other := scenario
			other.Family = f
			return keeps(other, schedule)
		})
	}
	for simplify() {
	}
	return scenario
}

// Explain plays a scenario, and gives its machines, its history and its verdict. With all, that
// includes each store call.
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
		fmt.Fprintf(&b, "\nWith %s, %v\n", text.Count(len(result.Schedule), "fault"), result.Violation)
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
