package patch

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/backend/sandbox"
	"github.com/pawl/pawl/internal/backend/scratch"
	"github.com/pawl/pawl/internal/testing/must"
	"github.com/pawl/pawl/internal/testing/testenv"
)

// project is a real repository with one commit, and no identity.
type project struct {
	t     testing.TB
	dir   string
	call  pawl.Call
	files []string
}

var callCount atomic.Int64

// newProject takes names, each followed by its content. A name that ends in * is
// executable, and one that ends in @ a symbolic link.
func newProject(t testing.TB, files ...string) *project {
	t.Helper()
	testenv.Program(t, "git")
	top := t.TempDir()
	t.Setenv("TMPDIR", t.TempDir())
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	for _, name := range userVariables {
		if strings.HasSuffix(name, "_NAME") || strings.HasSuffix(name, "_EMAIL") {
			t.Setenv(name, "")
			must.NoError(t, os.Unsetenv(name))
		}
	}
	p := &project{t: t, dir: filepath.Join(top, `re:po "1"`), files: []string{"**"}}
	p.call = pawl.Call{
		ID: fmt.Sprint("call-", callCount.Add(1)), Run: "the-run", Dir: top, Env: []string{"PATH=" + os.Getenv("PATH")},
		Cache: filepath.Join(top, "cache"), NoSandbox: sandbox.Available() != nil,
	}
	must.NoError(t, os.Mkdir(p.dir, 0o755))
	p.git("init", "-q", "--template=", "-b", "main")
	p.write(files...)
	p.commitAll()
	t.Cleanup(func() {
		if left, _ := filepath.Glob(filepath.Join(os.TempDir(), scratch.Prefix+"*")); len(left) > 0 {
			t.Errorf("staged copies are left: %s", left)
		}
	})
	return p
}

func (p *project) path(name string) string { return filepath.Join(p.dir, name) }

func (p *project) write(files ...string) {
	p.t.Helper()
	for pair := range slices.Chunk(files, 2) {
		path := p.path(strings.TrimRight(pair[0], "*@"))
		must.NoError(p.t, os.MkdirAll(filepath.Dir(path), 0o755))
		switch pair[0][len(pair[0])-1] {
		case '@':
			must.NoError(p.t, os.Symlink(pair[1], path))
		case '*':
			must.NoError(p.t, os.WriteFile(path, []byte(pair[1]), 0o755))
		default:
			must.NoError(p.t, os.WriteFile(path, []byte(pair[1]), 0o644))
		}
	}
}

func (p *project) content(name string) string {
	p.t.Helper()
	data, err := os.ReadFile(p.path(name))
	must.NoError(p.t, err)
	return string(data)
}

func (p *project) git(args ...string) string {
	p.t.Helper()
	cmd := exec.Command("git", append([]string{"-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "gc.auto=0", "-c", "maintenance.auto=false"}, args...)...)
	var stderr strings.Builder
	cmd.Dir, cmd.Stderr = p.dir, &stderr
	out, err := cmd.Output()
	if err != nil {
		p.t.Fatalf("git %s: %v\n%s%s", args, err, out, &stderr)
	}
	return string(out)
}

func (p *project) commitAll() {
	p.git("add", "-A")
	p.git("commit", "-q", "--allow-empty", "-m", "By the user")
}

// snapshot describes every file under dir, with its time if timed.
func snapshot(t testing.TB, dir string, timed bool) string {
	t.Helper()
	var all strings.Builder
	must.NoError(t, filepath.WalkDir(dir, func(path string, e fs.DirEntry, err error) error {
		must.NoError(t, err)
		info, err := e.Info()
		must.NoError(t, err)
		data, _ := os.ReadFile(path)
		fmt.Fprintf(&all, "%q %s %s", path[len(dir):], info.Mode(), shortHash(string(data)))
		if timed {
			fmt.Fprint(&all, " ", info.ModTime())
		}
		all.WriteString("\n")
		return nil
	}))
	return all.String()
}

// untouched runs do, which must change no byte, mode or time in the repository.
func (p *project) untouched(do func()) {
	p.t.Helper()
	before := snapshot(p.t, p.dir, true)
	do()
	if after := snapshot(p.t, p.dir, true); after != before {
		p.t.Errorf("the repository changed from\n%s\nto\n%s", before, after)
	}
}

// invoke calls a tool as the runner does.
func invoke[Result any](p *project, name string, args any) (result Result, err error) {
	call := p.call
	call.Args, err = json.Marshal(args)
	must.NoError(p.t, err)
	funcs := Funcs()
	got, err := funcs[slices.IndexFunc(funcs, func(f pawl.Func) bool { return f.Name == "patch."+name })].Run(p.t.Context(), call)
	result, _ = got.(Result)
	return result, err
}

func (p *project) base() position {
	lines := strings.Fields(p.git("rev-parse", "HEAD", "--symbolic-full-name", "HEAD"))
	return position{lines[1], lines[0]}
}

func (p *project) checkArgs(edits []edit, scripts ...string) checkArgs {
	args := checkArgs{Repo: p.dir, Base: p.base(), Files: p.files, Edits: edits}
	for _, script := range scripts {
		args.Checks = append(args.Checks, []string{"sh", "-c", script})
	}
	return args
}

// check runs shell scripts as the checks.
func (p *project) check(edits []edit, scripts ...string) (v *verdict, err error) {
	p.t.Helper()
	p.untouched(func() { v, err = invoke[*verdict](p, "check", p.checkArgs(edits, scripts...)) })
	return v, err
}

// pass gives the arguments that commit edits which pass.
func (p *project) pass(edits []edit, scripts ...string) commitArgs {
	p.t.Helper()
	v, err := p.check(edits, scripts...)
	if must.NoError(p.t, err); !v.Passed {
		p.t.Fatalf("%s\n%s", v.Problem, v.Output)
	}
	return commitArgs{Repo: p.dir, Base: p.base(), Tree: v.Tree, Diff: v.Diff, Message: "By the model"}
}

// fail checks edits that must not pass.
func (p *project) fail(problem string, edits []edit, scripts ...string) *verdict {
	p.t.Helper()
	v, err := p.check(edits, scripts...)
	if must.NoError(p.t, err); v.Passed || v.Tree != "" || !strings.Contains(v.Problem, problem) {
		p.t.Errorf("got %+v, want the problem %q", v, problem)
	}
	return v
}

func (p *project) commit(args commitArgs) *committed {
	p.t.Helper()
	made, err := invoke[*committed](p, "commit", args)
	must.NoError(p.t, err)
	p.wantCommit(args)
	return made
}

// wantCommit checks for one commit of that tree on the base, and nothing of pawl's left.
func (p *project) wantCommit(args commitArgs) {
	p.t.Helper()
	equal(p.t, p.git("log", "--format=%T %P", args.Base.Commit+"..HEAD"), args.Tree+" "+args.Base.Commit+"\n")
	p.wantTidy()
}

func (p *project) wantTidy() {
	p.t.Helper()
	for line := range strings.Lines(snapshot(p.t, p.dir, false)) {
		if strings.Contains(line, "pawl-") || strings.Contains(line, `.lock"`) {
			p.t.Errorf("left behind: %s", line)
		}
	}
}

func (p *project) wantStatus(want string) {
	p.t.Helper()
	equal(p.t, p.git("status", "--porcelain"), want)
}

func replace(path, old, new string) []edit { return []edit{{Path: path, Old: &old, New: &new}} }
func remove(path string) []edit            { return []edit{{Path: path, Delete: true}} }

func equal(t testing.TB, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func mentions(t testing.TB, got any, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(fmt.Sprint(got), part) {
			t.Errorf("%q is not in %v", part, got)
		}
	}
}
