package prove_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/pawl/pawl/internal/analysis/keys"
	"github.com/pawl/pawl/internal/analysis/keys/keystest"
	"github.com/pawl/pawl/internal/analysis/prove"
	"github.com/pawl/pawl/internal/lang/machine"
)

// answers gives all that the prover says of a machine, without positions in its file.
func answers(m *machine.Machine) string {
	p := prove.New(m)
	exposure := p.Exposure()
	all := append(exposure.Lines(), exposure.Together.Lines()...)
	for _, v := range p.Claims() {
		all = append(all, fmt.Sprint(v.Name, v.Holds, v.Path, v.Why, v.Covers))
	}
	for _, warning := range p.Warnings() {
		all = append(all, warning.Message)
	}
	return fmt.Sprint(slices.Sorted(slices.Values(all)))
}

func TestEveryKeyCountsAsTheTableSays(t *testing.T) {
	if testing.Short() {
		t.Skip("it loads and proves hundreds of machines")
	}
	generated := map[string]bool{}
	for seed := range 100 {
		maps.Copy(generated, keystest.Used(t, load(t, someFamily(newDice(seed)))))
	}
	original := answers(keystest.Machine(t))
	telling := slices.DeleteFunc(keystest.Edits(), func(e keystest.Edit) bool { return answers(e.Machine) == original })
	for _, key := range keys.Table {
		i := slices.IndexFunc(telling, func(e keystest.Edit) bool { return e.Within(key) })
		if key.Prover != keys.Handled && i >= 0 {
			t.Errorf("the table calls %s irrelevant, but the prover's answers change when %s", key.Path, telling[i].What)
		} else if key.Prover == keys.Handled && i < 0 && !generated[key.Path] {
			t.Errorf("the table calls %s handled, but no edit of it changes an answer, and no generated machine has it", key.Path)
		}
	}
}
