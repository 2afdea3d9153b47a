//go:build amd64 || arm64

package sandbox_test

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/backend/sandbox"
	"github.com/pawl/pawl/internal/backend/tool/exectool"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/testing/must"
	"github.com/pawl/pawl/internal/testing/testenv"
)

func TestToolchains(t *testing.T) {
	testenv.Slow(t)
	testenv.Sandbox(t)
	dir := tree(t, "go.mod", "module example.com/sum\n\ngo 1.22\n",
		"sum_test.go", "package sum\n\nimport \"testing\"\n\nfunc TestSum(t *testing.T) { t.TempDir() }\n",
		"test_sum.py", "import pathlib\n\ndef test_sum(tmp_path: pathlib.Path) -> None:\n    assert (tmp_path / 'f').write_text('ab') == 2\n")
	for line, want := range map[string]string{
		"go vet ./...": "", "go test ./...": "ok", "pytest -q": "1 passed", "mypy --strict --cache-dir=/dev/null .": "Success",
	} {
		t.Run(line, func(t *testing.T) {
			c := exectool.Command{
				Argv: strings.Fields(line), Dir: dir, Env: []string{"PATH=" + os.Getenv("PATH")},
				Sandbox: &sandbox.Policy{Read: []string{dir}},
			}
			if testenv.Program(t, c.Argv[0]); c.Argv[0] == "go" {
				// With an empty cache it would compile the standard library.
				out, err := exec.Command("go", "env", "GOCACHE").Output()
				must.NoError(t, err)
				cache := strings.TrimSpace(string(out))
				c.Env, c.Sandbox.Write = append(c.Env, "GOCACHE="+cache, "CGO_ENABLED=0"), []string{cache}
			}
			if got := exectool.Run(t.Context(), c); got.End != tool.Answered || got.Exit != 0 || !strings.Contains(fmt.Sprint(got.Value), want) {
				t.Errorf("got %+v", got)
			}
		})
	}
}
