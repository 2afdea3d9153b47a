package tofu

import (
	"strings"
	"testing"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/testing/manual"
	"github.com/pawl/pawl/internal/testing/must"
)

func TestTheManualsMachineLoads(t *testing.T) {
	source := manual.Read(t, "docs/reference/tofu.md").First("yaml")
	funcs := map[string]pawl.Func{}
	for _, f := range Funcs() {
		funcs[f.Name] = f
	}
	_, err := machine.Load("resize.yaml", []byte(source), funcs)
	must.NoError(t, err)

	weakened := strings.Replace(source, "{func: tofu.apply}", "{func: tofu.apply, effect: read}", 1)
	if _, err := machine.Load("resize.yaml", []byte(weakened), funcs); err == nil {
		t.Error("a machine declared tofu.apply to be a read")
	}
}
