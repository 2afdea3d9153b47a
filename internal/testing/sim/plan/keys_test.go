package plan_test

import (
	"maps"
	"testing"

	"github.com/pawl/pawl/internal/analysis/keys"
	"github.com/pawl/pawl/internal/analysis/keys/keystest"
	"github.com/pawl/pawl/internal/testing/sim/plan"
)

func TestFamiliesHaveTheKeysThatTheTableSays(t *testing.T) {
	generated := map[string]bool{}
	for seed := range uint64(100) {
		m, err := plan.Generate(seed).Load()
		if err != nil {
			t.Fatal(err)
		}
		maps.Copy(generated, keystest.Used(t, m))
	}
	for _, key := range keys.Table {
		if generated[key.Path] != (key.Simulator == keys.Handled) {
			t.Errorf("the table says %q of %s, and whether a generated machine has it is %t", key.Simulator, key.Path, generated[key.Path])
		}
	}
}
