package patch

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/testing/must"
	"github.com/pawl/pawl/internal/testing/testenv"
)

func (p *project) refused(args commitArgs, why string) {
	p.t.Helper()
	before := snapshot(p.t, p.dir, false)
	_, err := invoke[*committed](p, "commit", args)
	if _, refusal := errors.AsType[*tool.Refusal](err); !refusal {
		p.t.Errorf("got %v, want a refusal", err)
	}
	mentions(p.t, err, why)
	equal(p.t, snapshot(p.t, p.dir, false), before)
}

func TestOtherWorkStaysAsItWas(t *testing.T) {
	p := newProject(t, "a", "1\n", "both", "1\n", "deleted", "1\n", "assumed", "1\n")
	p.write("both", "staged\n", "added", "staged\n", "intended", "1\n")
	p.git("add", "both", "added")
	p.git("add", "-N", "intended")
	p.git("update-index", "--assume-unchanged", "assumed")
	p.write("both", "unstaged\n", "untracked", "1\n")
	must.NoError(t, os.Remove(p.path("deleted")))
	work := func() string {
		return p.git("status", "--porcelain") + p.git("diff") + p.git("diff", "--cached") + p.git("ls-files", "-v")
	}
	before := work()
	made := p.commit(p.pass(replace("a", "1", "2"), "grep -q 1 both && test -e deleted && ! test -e untracked && ! test -e added"))
	equal(t, work(), before)
	equal(t, p.git("show", "--name-only", "--format=%H %an <%ae>%n%B"),
		made.Commit+" pawl <pawl@localhost>\nBy the model\n\nPawl-Run: the-run\nPawl-Call: "+p.call.ID+"\n\n\na\n")
}

func TestConflictsStopTheCheckAndTheCommit(t *testing.T) {
	testenv.Slow(t)
	const dirty, blocked = "uncommitted changes", "in the way"
	p := newProject(t, "a", "1\n", ".gitignore", "new\n")
	edits := slices.Concat(replace("a", "1", "2"), replace("dir/new", "", "1"))
	checking, args, original := p.checkArgs(edits), p.pass(edits), p.dir
	for name, c := range map[string]struct {
		why    string
		change func()
	}{
		"a new commit":   {"HEAD has moved", p.commitAll},
		"another branch": {"HEAD has moved", func() { p.git("switch", "-qc", "other") }},
		"a merge":        {"under way", func() { p.write(".git/MERGE_HEAD", args.Base.Commit) }},
		"an edit":        {dirty, func() { p.write("a", "3\n") }},
		"a staged edit":  {dirty, func() { p.write("a", "3\n"); p.git("add", "a"); p.write("a", "1\n") }},
		"a mode":         {dirty, func() { must.NoError(t, os.Chmod(p.path("a"), 0o755)) }},
		"a deletion":     {dirty, func() { must.NoError(t, os.Remove(p.path("a"))) }},
		"ignored":        {blocked, func() { p.write("dir/new", "mine") }},
		"a link":         {blocked, func() { p.write("dir@", t.TempDir()) }},
		"a repository":   {blocked, func() { p.git("init", "-q", "dir") }},
		"skip-worktree":  {"skip-worktree", func() { p.git("update-index", "--skip-worktree", "a") }},
	} {
		p.dir = filepath.Join(t.TempDir(), name)
		must.NoError(t, os.CopyFS(p.dir, os.DirFS(original)))
		checking.Repo, args.Repo = p.dir, p.dir
		c.change()
		p.untouched(func() {
			_, err := invoke[*verdict](p, "check", checking)
			mentions(t, err, c.why)
			p.refused(args, c.why)
		})
	}
}

func TestOnlyTheTrueDiffCommits(t *testing.T) {
	p := newProject(t, "a", "1\n")
	args, other := p.pass(replace("a", "1", "2")), p.pass(replace("a", "1", "3"))
	with := func(change func(*commitArgs)) commitArgs {
		changed := args
		change(&changed)
		return changed
	}
	p.untouched(func() {
		p.refused(with(func(a *commitArgs) { a.Diff = other.Diff }), "the diff is not that of the tree")
		p.refused(with(func(a *commitArgs) { a.Diff = "Only a comment changes.\n" + a.Diff }), "the diff is not that of the tree")
		p.refused(with(func(a *commitArgs) { a.Diff = "" }), "does not apply")
		p.refused(with(func(a *commitArgs) { a.Message = " \n" }), "blank")
	})
	p.write("link@", "/")
	p.commitAll()
	other.Tree, other.Diff = strings.TrimSpace(p.git("rev-parse", "HEAD^{tree}")), p.git("diff", "--full-index", "HEAD~", "HEAD")
	p.git("reset", "-q", "--hard", "HEAD~")
	p.refused(other, "than its text")
	p.commit(args)
}

func TestKindsOfRepository(t *testing.T) {
	testenv.Slow(t)
	for name, arrange := range map[string]func(p *project, beside string){
		"detached":    func(p *project, _ string) { p.git("switch", "-q", "--detach") },
		"packed":      func(p *project, _ string) { p.git("gc", "-q") },
		"split index": func(p *project, _ string) { p.git("config", "core.splitIndex", "true"); p.commitAll() },
		"sparse":      func(p *project, _ string) { p.git("sparse-checkout", "set", "--cone", "--sparse-index", "none") },
		"linked":      func(p *project, beside string) { p.git("worktree", "add", "-q", beside); p.dir = beside },
		"shallow": func(p *project, beside string) {
			p.commitAll()
			p.git("clone", "-q", "--no-local", "--depth=1", ".", beside)
			p.dir = beside
		},
		"sha256": func(p *project, _ string) {
			must.NoError(p.t, os.RemoveAll(p.path(".git")))
			p.git("init", "-q", "--object-format=sha256")
			p.commitAll()
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, "a", "1\n", "far/b", "2\n")
			first := p.dir
			arrange(p, filepath.Join(t.TempDir(), "beside"))
			p.git("config", "user.name", "Ada Example")
			args, before := p.checkArgs(replace("a", "1", "2"), "cmp a far/b"), snapshot(t, first, false)
			v, err := invoke[*verdict](p, "check", args)
			must.NoError(t, err)
			equal(t, snapshot(t, first, false), before)
			p.commit(commitArgs{p.dir, args.Base, v.Tree, v.Diff, "By the model"})
			p.wantStatus("")
			p.git("fsck", "--strict")
			equal(t, p.base().Ref+p.content("a")+p.git("log", "-1", "--format=%an"), args.Base.Ref+"2\nAda Example\n")
			equal(t, fmt.Sprint(exists(p.path("far"))), fmt.Sprint(name != "sparse"))
		})
	}
}

func TestOnlyTheTopOfAWorkingTreeIsARepo(t *testing.T) {
	p := newProject(t, "folder/a", "1\n", "broken/a", "1\n")
	must.NoError(t, os.Mkdir(p.path("broken/.git"), 0o755))
	p.git("init", "-q", "unborn")
	p.untouched(func() {
		for name, why := range map[string]string{"folder": "not the top", "missing": "not the top", ".git": "not the top", "broken": "git", "unborn": "first commit"} {
			_, err := invoke[*source](p, "read", readArgs{p.path(name), p.files})
			mentions(t, err, why)
		}
	})
	t.Setenv("TMPDIR", p.path("folder"))
	_, err := p.check(replace("folder/a", "1", "2"))
	mentions(t, err, "set TMPDIR")
}

func TestNoProgramOfTheRepositoryRuns(t *testing.T) {
	p := newProject(t, "a", "1\n", "filtered", "1\n", "piped", "1\n", ".gitattributes", "a diff=x merge=x\nfiltered filter=x=y\npiped filter=z\n")
	outside := t.TempDir()
	program, ran := filepath.Join(outside, "program"), filepath.Join(outside, "ran")
	script := "#!/bin/sh\necho \"$0 $*\" >>" + ran + "\n"
	must.NoError(t, os.WriteFile(program, []byte(script), 0o755))
	for _, hook := range strings.Fields("pre-commit commit-msg post-commit post-checkout post-index-change reference-transaction pre-auto-gc") {
		p.write(".git/hooks/"+hook+"*", script)
	}
	// Entries as new as the index make git compare contents, through their filters.
	info, err := os.Stat(p.path("filtered"))
	must.NoError(t, errors.Join(err, os.Chtimes(p.path(".git/index"), info.ModTime(), info.ModTime())))
	config := p.content(".git/config")
	p.write(".git/config", config+strings.ReplaceAll(`
[core]
	fsmonitor = P
	pager = P
	editor = P
	alternateRefsCommand = P
[filter "x=y"]
	clean = P
	smudge = P
	required = true
[filter "z"]
	process = P
[diff]
	external = P
[diff "x"]
	textconv = P
	command = P
[merge "x"]
	driver = P
[hook "named"]
	command = P
	event = reference-transaction
	event = post-index-change
[commit]
	gpgSign = true
[gpg]
	program = P
`, "= P", "= "+program))
	_, err = invoke[*source](p, "read", readArgs{p.dir, p.files})
	must.NoError(t, err)
	p.commit(p.pass(replace("a", "1", "2"), "grep -q 1 filtered"))
	if data, err := os.ReadFile(ran); err == nil {
		t.Errorf("these ran:\n%s", data)
	}
	p.write(".git/config", config)
	if p.commitAll(); !exists(ran) {
		t.Error("the hooks don't run for the user either")
	}
}

func TestAPartialCloneFetchesNothing(t *testing.T) {
	p, clone := newProject(t, "a", "1\n", "far/b", "far\n"), t.TempDir()
	p.git("config", "uploadpack.allowFilter", "true")
	p.git("clone", "-q", "--no-local", "--filter=blob:none", "--sparse", ".", clone)
	p.dir = clone
	ran := filepath.Join(t.TempDir(), "ran")
	p.git("config", "remote.origin.uploadpack", "touch "+ran+"; git-upload-pack")
	if _, err := p.check(replace("a", "1", "2")); err == nil || exists(ran) {
		t.Errorf("got %v, and the remote was asked: %v", err, exists(ran))
	}
}

func TestSampleTouchesNothingElse(t *testing.T) {
	p := newProject(t, "sample/a", "1\n")
	p.call.Dir = p.dir
	enclosing := snapshot(t, p.path(".git"), true)
	_, err := invoke[string](p, "sample", struct{}{})
	must.NoError(t, err)
	equal(t, snapshot(t, p.path(".git"), true), enclosing)
	equal(t, p.git("-C", sampleRepo, "show", "HEAD:a"), "1\n")
	p.wantStatus("?? sample-repo/\n")

	must.NoError(t, os.RemoveAll(p.path("sample-repo/.git")))
	p.untouched(func() {
		_, err = invoke[string](p, "sample", struct{}{})
		must.NoError(t, err)
	})
}
