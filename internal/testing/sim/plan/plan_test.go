package plan_test

import (
	"testing"

	"github.com/pawl/pawl/internal/testing/sim/plan"
)

func load(t *testing.T, f plan.Family) {
	if _, err := f.Load(); err != nil {
		t.Fatalf("%v\n%s", err, f.Source(0))
	}
}

func TestFamiliesLoadAllTheWayDown(t *testing.T) {
	for seed := range uint64(30) {
		f := plan.Generate(seed)
		for load(t, f); seed%6 == 0 && len(f.Simpler()) > 0; load(t, f) {
			simpler := f.Simpler()
			f = simpler[len(simpler)/2]
		}
	}
}
