package patch

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pawl/pawl/internal/testing/must"
	"github.com/pawl/pawl/internal/testing/testenv"
)

// wrapGit has the tools run a shell script for git, in which $GIT is the real one.
// It returns what undoes that.
func (p *project) wrapGit(script string) func() {
	bin, env := p.t.TempDir(), p.call.Env
	text := fmt.Sprintf("#!/bin/sh\nGIT=%q\n%s\n", testenv.Program(p.t, "git"), script)
	must.NoError(p.t, os.WriteFile(filepath.Join(bin, "git"), []byte(text), 0o755))
	p.call.Env = []string{"PATH=" + bin + ":" + os.Getenv("PATH")}
	return func() { p.call.Env = env }
}

var threeKinds = slices.Concat(replace("a", "1", "2"), remove("dir/b"), replace("new/c", "", "3\n"))

// crashes commits, and gives each different state that the repository was in after
// a git command: what a kill at that moment would leave.
func (p *project) crashes(args commitArgs) (images []string) {
	dir := p.t.TempDir()
	defer p.wrapGit(fmt.Sprintf(`"$GIT" "$@" || exit
if [ -e .git/index.lock ]; then cp -a . %[1]q/$((100 + $(ls %[1]q | wc -l))); fi`, dir))()
	p.commit(args)
	all, _ := filepath.Glob(dir + "/*")
	return slices.CompactFunc(all, func(a, b string) bool { return snapshot(p.t, a, false) == snapshot(p.t, b, false) })
}

func (p *project) restore(image string) {
	must.NoError(p.t, os.RemoveAll(p.dir))
	must.NoError(p.t, exec.Command("cp", "-a", image, p.dir).Run())
}

func (p *project) recover(args commitArgs) recovered {
	p.t.Helper()
	probe := *p
	probe.call.ID = "the-probe"
	answer, err := invoke[recovered](&probe, "recover", recoverArgs{args, p.call.ID})
	must.NoError(p.t, err)
	return answer
}

func TestACrashAtAnyStepIsFinishedOrUndone(t *testing.T) {
	testenv.Slow(t)
	p := newProject(t, "a", "1\n", "dir/b", "1\n", "mine", "1\n")
	p.write("mine", "staged\n")
	p.git("add", "mine")
	args := p.pass(threeKinds)
	images, outcomes := p.crashes(args), map[string]int{}
	p.untouched(func() {
		again := p.commit(args)
		equal(t, p.recover(args).Result.Commit, again.Commit)
	})
	for _, image := range images {
		p.restore(image)
		moved, outcome := p.base() != args.Base, p.recover(args).Outcome
		outcomes[outcome]++
		equal(t, fmt.Sprint(outcome == "succeeded", p.base() != args.Base), fmt.Sprint(moved, moved))
		p.wantTidy()
		p.wantStatus("M  mine\n")

		p.restore(image)
		equal(t, fmt.Sprint(p.commit(args).Left), "[]")
		p.wantStatus("M  mine\n")
	}
	if outcomes["failed"] < 2 || outcomes["succeeded"] < 4 {
		t.Errorf("too few steps were tried: %v", outcomes)
	}
}

func TestRecoveryAmongOthers(t *testing.T) {
	testenv.Slow(t)
	p := newProject(t, "a", "1\n", "dir/b", "1\n")
	args := p.pass(threeKinds)
	images := p.crashes(args)
	id, name := p.base().Commit, "pawl-"+shortHash(p.call.ID)
	moved := slices.IndexFunc(images, func(image string) bool { return exists(filepath.Join(image, ".git", name, "moving")) })
	from := func(image int, files ...string) {
		p.restore(images[image])
		p.write(files...)
	}
	note := ".git/" + name + "/moving"

	t.Log("git was killed while it held the ref's locks")
	from(moved-1, note, id, ".git/HEAD.lock", "", ".git/refs/heads/main.lock", id+"\n")
	p.commit(args)

	t.Log("the locks are another's: one names another commit, and one is older")
	from(moved-1, note, id, ".git/HEAD.lock", "", ".git/refs/heads/main.lock", args.Base.Commit+"\n")
	must.NoError(t, os.Chtimes(p.path(".git/HEAD.lock"), time.Time{}, time.Now().Add(-time.Hour)))
	equal(t, p.recover(args).Outcome, "failed")
	equal(t, p.content(".git/HEAD.lock")+p.content(".git/refs/heads/main.lock"), args.Base.Commit+"\n")

	t.Log("a file and the index were half-written, and the user has edited another file since")
	from(moved, "new/."+name+".tmp", "", ".git/"+name+"/index.lock", "", "a", "mine\n")
	equal(t, fmt.Sprint(p.commit(args).Left)+p.content("a"), "[a]mine\n")
	p.wantStatus(" M a\n")

	t.Log("another run meets the lock")
	from(0)
	other := *p
	other.call.ID = "another-call"
	other.refused(args, "the run the-run holds")

	t.Log("the user has removed the lock, and gone on")
	from(moved, "."+name+".tmp", "")
	must.NoError(t, os.Remove(p.path(".git/index.lock")))
	p.git("commit", "-qm", "By the user")
	head := p.base()
	equal(t, fmt.Sprint(*p.recover(args).Result, p.base()), fmt.Sprint(committed{id, []string{"a", "dir/b", "new/c"}, []string{"a", "dir/b", "new/c"}}, head))
	p.wantTidy()
	p.wantStatus("")
}

func TestAnothersIndexLockIsLeft(t *testing.T) {
	testenv.Slow(t)
	p := newProject(t, "a", "1\n")
	p.write(".git/index.lock", "")
	p.refused(p.pass(replace("a", "1", "2")), "another git process")
}

func TestTheRefMovesByCompareAndSwap(t *testing.T) {
	p := newProject(t, "a", "1\n")
	args := p.pass(replace("a", "1", "2"))
	theirs := strings.TrimSpace(p.git("commit-tree", "-p", "HEAD", "-m", "By the user", "HEAD^{tree}"))
	p.wrapGit(`if [ "$1" = update-ref ]; then "$GIT" update-ref HEAD ` + theirs + `; fi; exec "$GIT" "$@"`)
	_, err := invoke[*committed](p, "commit", args)
	mentions(t, err, "HEAD has moved")
	equal(t, p.base().Commit, theirs)
	p.wantTidy()
	p.wantStatus("")
}
