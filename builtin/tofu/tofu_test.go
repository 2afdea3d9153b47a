package tofu

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/testing/must"
	"github.com/pawl/pawl/internal/testing/testenv"
)

func TestTheManualsMachineLoads(t *testing.T) {
	manual, err := os.ReadFile(filepath.Join(testenv.Root(), "docs", "guides", "tofu.md"))
	must.NoError(t, err)
	_, source, _ := strings.Cut(string(manual), "```yaml\n")
	source, _, _ = strings.Cut(source, "```")
	funcs := map[string]pawl.Func{}
	for _, f := range Funcs() {
		funcs[f.Name] = f
	}
	_, err = machine.Load("resize.yaml", []byte(source), funcs)
	must.NoError(t, err)

	weakened := strings.Replace(source, "{func: tofu.apply}", "{func: tofu.apply, effect: read}", 1)
	if _, err := machine.Load("resize.yaml", []byte(weakened), funcs); err == nil {
		t.Error("a machine declared tofu.apply to be a read")
	}
}
