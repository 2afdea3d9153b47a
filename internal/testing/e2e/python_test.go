//go:build unix

package e2e

import (
	"cmp"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/testing/must"
	"github.com/pawl/pawl/internal/testing/testenv"
)

var pythonClient = filepath.Join(testenv.Root(), "clients", "python")

// python gives a command that runs Python with pawl's client, having checked that it
// has some modules.
func (p *project) python(modules string, args ...string) *exec.Cmd {
	p.t.Helper()
	python := testenv.Program(p.t, cmp.Or(os.Getenv("PAWL_PYTHON"), "python3"))
	const find = "import importlib.util, sys; sys.exit(not all(map(importlib.util.find_spec, sys.argv[1].split())))"
	if err := exec.CommandContext(p.t.Context(), python, "-c", find, modules).Run(); err != nil {
		stop := p.t.Skipf
		if os.Getenv("CI") == "true" {
			stop = p.t.Fatalf
		}
		stop("%s lacks one of %s: install clients/python/requirements-dev.txt, or set PAWL_PYTHON", python, modules)
	}
	// So that `go test` drops a cached result when these change.
	must.NoError(p.t, filepath.WalkDir(pythonClient, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && strings.ContainsAny(entry.Name()[:1], "._") {
			return fs.SkipDir
		}
		return err
	}))
	cmd := exec.CommandContext(p.t.Context(), python, args...)
	cmd.Dir = p.dir
	cmd.Env = append(environment(), "HOME="+cmp.Or(os.Getenv("HOME"), p.dir), "PYTHONPATH="+filepath.Join(pythonClient, "src"), "PYTHONDONTWRITEBYTECODE=1")
	return cmd
}

func TestThePythonClient(t *testing.T) {
	p := newProject(t)
	cmd := p.python("httpx pytest langgraph flit_core pip", "-m", "pytest", "-q", "-p", "no:cacheprovider", "--basetemp", p.path("tmp"), pythonClient)
	cmd.Env = append(cmd.Env, "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1")
	testenv.Program(t, "git")
	_, err := os.ReadDir(filepath.Join(testenv.Root(), "docs")) // they run its programs
	must.NoError(t, err)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v:\n%s", err, out)
	}
}
