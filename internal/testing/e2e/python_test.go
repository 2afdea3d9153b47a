//go:build unix

package e2e

import (
	"cmp"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/testing/must"
	"github.com/pawl/pawl/internal/testing/testenv"
)

var (
	pythonClient = filepath.Join(testenv.Root(), "clients", "python")
	npmSetting   = regexp.MustCompile(`(?i)^(npm_config_\w+|NODE_EXTRA_CA_CERTS|(https?|no)_proxy)=`)
)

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
	must.NoError(p.t, filepath.WalkDir(filepath.Dir(pythonClient), func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && (strings.ContainsAny(entry.Name()[:1], "._") || entry.Name() == "node_modules") {
			return fs.SkipDir
		}
		return err
	}))
	cmd := exec.CommandContext(p.t.Context(), python, args...)
	cmd.Dir = p.dir
	cmd.Env = append(environment(), "HOME="+cmp.Or(os.Getenv("HOME"), p.dir), "PYTHONPATH="+filepath.Join(pythonClient, "src"), "PYTHONPYCACHEPREFIX="+p.path("bytecode"))
	return cmd
}

// The suite also runs the TypeScript client, which shares the adapters' contract.
func TestTheClients(t *testing.T) {
	p := newProject(t)
	cmd := p.python("httpx pytest agents pydantic_ai langchain langchain_openai flit_core pip", "-m", "pytest", "-q", "-p", "no:cacheprovider", "--basetemp", p.path("tmp"), pythonClient)
	cmd.Env = append(cmd.Env, "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1", "CI="+os.Getenv("CI"))
	// npm fetches a compiler as it installs the client, so it needs its settings.
	for _, variable := range os.Environ() {
		if npmSetting.MatchString(variable) {
			cmd.Env = append(cmd.Env, variable)
		}
	}
	testenv.Program(t, "git")
	_, err := os.ReadDir(filepath.Join(testenv.Root(), "docs")) // they run its programs
	must.NoError(t, err)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v:\n%s", err, out)
	}
}
