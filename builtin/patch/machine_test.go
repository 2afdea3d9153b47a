package patch

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/examples"
	"github.com/pawl/pawl/internal/backend/sandbox"
	"github.com/pawl/pawl/internal/testing/must"
	"github.com/pawl/pawl/internal/testing/testenv"
)

func exampleFile(t *testing.T, name string) string {
	data, err := fs.ReadFile(examples.FS, "patch/"+name)
	must.NoError(t, err)
	return string(data)
}

func proposal(edits []edit) string {
	data, _ := json.Marshal(map[string]any{"message": "By the model", "edits": edits}, json.OmitZeroStructFields(true))
	return string(data)
}

// runExample runs the example's machine, with each old text replaced by the new one
// after it, on a scripted model. It gives what that was shown in each request.
func (p *project) runExample(changes []string, checks [][]string, replies ...string) (run *pawl.Run, seen []string) {
	t := p.t.(*testing.T)
	t.Setenv("XDG_CACHE_HOME", p.call.Cache)
	if p.call.NoSandbox {
		t.Setenv(sandbox.Variable, "1")
	}
	file := filepath.Join(p.call.Dir, "machine.yaml")
	must.NoError(t, os.WriteFile(file, []byte(strings.NewReplacer(changes...).Replace(exampleFile(t, "machine.yaml"))), 0o644))
	runtime, err := pawl.Open(t.Context(), pawl.Config{Store: filepath.Join(p.call.Dir, "pawl.db"), Funcs: Funcs(), Models: map[string]pawl.Model{
		"go/scripted": func(_ context.Context, request pawl.Request) (pawl.Reply, error) {
			seen = append(seen, request.Messages[0].Text)
			if len(seen) > len(replies) {
				return pawl.Reply{}, fmt.Errorf("it was asked once too often, with %s", seen[len(seen)-1])
			}
			return pawl.Reply{Text: replies[len(seen)-1]}, nil
		},
	}})
	must.NoError(t, err)
	defer runtime.Close()
	m, err := runtime.Load(file)
	must.NoError(t, err)
	run, err = runtime.Run(t.Context(), m, pawl.Options{
		Model: "go/scripted", Input: map[string]any{"repo": p.dir, "task": "Double it.", "files": p.files, "checks": checks},
	})
	must.NoError(t, err)
	return run, seen
}

func TestEachKindOfFailureIsFedBack(t *testing.T) {
	p := newProject(t, "a", "1\n", "test", "not for the model\n")
	p.files = []string{"a"}
	checks := [][]string{{"sh", "-c", "grep -q 3 a && sleep 600; echo START; seq 5000; echo END; false"}}
	wrong := proposal(replace("a", "1", "2"))
	p.untouched(func() {
		run, seen := p.runExample(nil, checks, wrong, "I would edit a.", proposal(replace("../outside", "", "x")), wrong)
		equal(t, fmt.Sprint(run.State, len(seen)), "rolled_back3")
		mentions(t, seen[2], "Double it.", `"text":"1\n"`, "exited 1", `START\n1\n`, "[…]", `5000\nEND`, "the reply was unusable")
		mentions(t, string(run.Result), "not a path inside")
		if len(seen[2]) > 9000 || strings.Contains(seen[2], "not for the model") {
			t.Errorf("the model saw %s", seen[2])
		}
		run, _ = p.runExample([]string{"timeout: 15m", "timeout: 1s", "propose < 3", "propose < 1"}, checks, proposal(replace("a", "1", "3")))
		mentions(t, string(run.Result), "ran out of time")
	})
	p.write("a", "mine\n")
	run, seen := p.runExample(nil, checks, wrong)
	equal(t, fmt.Sprint(run.State, len(seen)), "stopped1")
	mentions(t, string(run.Result), "uncommitted changes")
}

func TestTheReadmesRuleShowsTheDiffFirst(t *testing.T) {
	rule := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindStringSubmatch(exampleFile(t, "README.md"))[1]
	p := newProject(t, "a", "1\n")
	p.untouched(func() {
		run, _ := p.runExample([]string{"\nrules:\n", "\nrules:\n" + rule}, [][]string{{"true"}}, proposal(replace("a", "1", "2")))
		if len(run.Waiting) != 1 {
			t.Fatalf("the run %s by %s", run.Status, run.Path)
		}
		mentions(t, string(run.Waiting[0].Args), `\n-1\n+2\n`)
	})
}

func TestRealToolchains(t *testing.T) {
	testenv.Slow(t)
	testenv.Sandbox(t)
	readme := regexp.MustCompile(`"checks": (.*)`).FindAllStringSubmatch(exampleFile(t, "README.md"), -1)
	goCache, err := exec.Command("go", "env", "GOCACHE").Output()
	must.NoError(t, err)
	for i, c := range []struct {
		programs []string
		// files starts with the code and its test.
		files []string
		// A shared cache spares each attempt the standard library. mypy takes a file of the same
		// length and second to be unchanged, so the mistyped edit has a length of its own.
		variable, cache  string
		mistyped, failed string
	}{
		{
			[]string{"go"},
			[]string{
				"double.go", "package double\n\nfunc Double(n int) int { return 0 }\n",
				"double_test.go", "package double\n\nimport \"testing\"\n\nfunc TestDouble(t *testing.T) {\n\tif Double(3) != 6 {\n\t\tt.Fail()\n\t}\n}\n",
				"go.mod", "module double\n\ngo 1.22\n",
			},
			"GOCACHE", strings.TrimSpace(string(goCache)), "cannot use", "FAIL: TestDouble",
		},
		{
			[]string{"mypy", "pytest"},
			[]string{
				"double.py", "def double(n: int) -> int:\n    return 0\n",
				"test_double.py", "from double import double\n\n\ndef test_double() -> None:\n    assert double(3) == 6\n",
			},
			"MYPY_CACHE_DIR", t.TempDir(), "Incompatible return value", "assert 9 == 6",
		},
	} {
		t.Run(c.programs[0], func(t *testing.T) {
			for _, program := range c.programs {
				testenv.Program(t, program)
			}
			var checks [][]string
			must.NoError(t, json.Unmarshal([]byte(readme[i][1]), &checks))
			p := newProject(t, c.files...)
			p.files = c.files[:1]
			returns := func(what string) string { return proposal(replace(c.files[0], "return 0", "return "+what)) }
			shared := []string{"func: patch.check", fmt.Sprintf(`func: patch.check, env: [{name: %s, value: %q}], bind: {write: ["'%[2]s'"]}`, c.variable, c.cache)}
			p.untouched(func() {
				run, seen := p.runExample(shared, checks, returns(`"a word"`), returns("n * n"), proposal(replace(c.files[2], "6", "0")))
				equal(t, run.State, "rolled_back")
				mentions(t, seen[len(seen)-1], c.mistyped, c.failed)
				mentions(t, string(run.Result), "is not among the files")

				// These are refused even when every file may be edited.
				p.files = []string{"**"}
				outside := filepath.Join(p.call.Dir, "outside")
				creates := func(path string) string { return proposal(replace(path, "", "exit 0")) }
				run, _ = p.runExample(shared, checks, creates("../outside"), creates(outside), creates(".git/hooks/pre-commit"))
				equal(t, fmt.Sprint(run.State, exists(outside)), "rolled_backfalse")
				mentions(t, string(run.Result), "not a path inside", "is under .git")
			})
			run, _ := p.runExample(shared, checks, returns(`"a word"`), returns("n + n"))
			if run.State != "committed" {
				t.Fatalf("the run %s with %s", run.Status, run.Result)
			}
			equal(t, p.git("rev-list", "--count", "HEAD"), "2\n")
			mentions(t, p.git("show"), "Pawl-Run: "+run.ID, "return n + n")
			p.wantStatus("")
		})
	}
}
