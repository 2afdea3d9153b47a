package patch

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pawl/pawl/internal/testing/must"
	"github.com/pawl/pawl/internal/testing/testenv"
)

func TestChecksRunInOrderOnTheTreeThatIsCommitted(t *testing.T) {
	p := newProject(t, "a", "1\n", "test", "assert\n")
	edits := replace("a", "1", "2")
	equal(t, p.fail("exited 3", edits, "echo first", `echo "$PWD/a"; printf '\377' >&2; exit 3`, "exit 4").Output, "a\n\ufffd")
	p.fail("signal", edits, "kill -9 $$")
	p.fail(`changed "a"`, edits, "cp -p a kept; echo 3 >a; touch -r kept a", "true")
	p.fail(`changed "test"`, edits, "rm test")
	args := p.checkArgs(edits)
	args.Checks = [][]string{{"no-such-program"}}
	_, err := invoke[*verdict](p, "check", args)
	mentions(t, err, "not in PATH")

	p.commit(p.pass(edits, "mkdir -p built/deep; cp a built/deep; chmod 500 built/deep built", "grep -q 2 built/deep/a"))
	equal(t, p.git("ls-tree", "-r", "--name-only", "HEAD"), "a\ntest\n")
}

func TestChecksAreConfined(t *testing.T) {
	testenv.Sandbox(t)
	testenv.Program(t, "bash")
	p, outside := newProject(t, "a", "1\n"), t.TempDir()
	edits, store := replace("a", "1", "2"), filepath.Join(outside, "store")
	must.NoError(t, os.WriteFile(store, nil, 0o600))
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must.NoError(t, err)
	defer listener.Close()
	connect := fmt.Sprintf("bash -c ': >/dev/tcp/127.0.0.1/%d'", listener.Addr().(*net.TCPAddr).Port)
	write := ": >" + outside + "/planted"
	p.call.Hide = []string{store}
	for _, script := range []string{connect, write, fmt.Sprintf(": >'%s'", p.path(".git/config")), ": >../index"} {
		p.fail("exited", edits, script)
	}
	args := p.checkArgs(edits, "ls "+outside, "cat "+store)
	args.Read = []string{outside}
	v, err := invoke[*verdict](p, "check", args)
	must.NoError(t, err)
	mentions(t, v.Problem, "cat "+store)
	for _, path := range []string{p.path("new"), p.call.Dir} {
		args.Write = []string{path}
		_, err = invoke[*verdict](p, "check", args)
		mentions(t, err, "would let a check change the repository")
	}

	p.call.NoSandbox = true
	p.pass(edits, connect, write, "cat "+store)
}

func TestOnlyTheBaseCommitWarmsTheCache(t *testing.T) {
	testenv.Slow(t)
	p := newProject(t, "a", "1\n")
	// The first check fails on the base. The second prints which versions of the code have run with this cache.
	checks := []string{`! grep -q 1 a`, `mkdir -p "$GOCACHE"; cat a >>"$GOCACHE/ran"; cat "$GOCACHE/ran"; ! grep -q bad a`}
	seen := func(old string) string { return p.fail("exited 1", replace("a", old, "bad"), checks...).Output }
	equal(t, seen("1"), "1\nbad\n")
	p.pass(replace("a", "1", "2"), checks...)
	equal(t, seen("1"), "1\nbad\n")
	p.commit(p.pass(replace("a", "1", "3"), checks...))
	equal(t, seen("3"), "1\n3\nbad\n")
	p.git("reset", "-q", "--hard", "HEAD~")
	equal(t, seen("1"), "1\nbad\n")

	args := p.checkArgs(replace("a", "1", "2"), "true")
	args.Write = []string{p.call.Cache}
	_, err := invoke[*verdict](p, "check", args)
	mentions(t, err, "change the build caches")
}

func TestAttemptsRunWhereTheBaseDidWithoutItsTestResults(t *testing.T) {
	p := newProject(t, "a", "1\n")
	const script = `mkdir -p "$GOCACHE"; pwd >>"$GOCACHE/ran"; wc -l <"$GOCACHE/ran"; uniq "$GOCACHE/ran" | wc -l; ls "$GOCACHE"; false`
	for range 2 {
		equal(t, strings.Join(strings.Fields(p.fail("exited 1", replace("a", "1", "2"), script).Output), " "), "2 1 ran testexpire.txt")
	}
}

func TestWarmingThatRunsOutOfTimeGoesOnWhileItAddsFiles(t *testing.T) {
	testenv.Slow(t)
	p := newProject(t, "a", "1\n")
	r, err := openRepository(t.Context(), p.call, p.dir)
	must.NoError(t, err)
	const hangs = `echo ran >>"$XDG_CACHE_HOME/log"; sleep 600`
	cache := buildCache(t.TempDir())
	for range 3 {
		s, err := r.newStage(t.Context(), p.base())
		must.NoError(t, err)
		a := &attempt{stage: s, call: p.call, args: p.checkArgs(nil, hangs)}
		must.NoError(t, cache.warm(t.Context(), a, time.Now().Add(3*time.Second)))
		s.Remove()
	}
	log, err := os.ReadFile(cache.path("files/log"))
	must.NoError(t, err)
	equal(t, string(log), "ran\nran\n")
}

func TestCopiesAreRemoved(t *testing.T) {
	p := newProject(t, "a", "1\n")
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	go func() {
		defer cancel()
		must.Poll(func() bool {
			found, _ := filepath.Glob(filepath.Join(os.TempDir(), "*", "tree", "started"))
			return found != nil || ctx.Err() != nil
		})
	}()
	_, err := check(ctx, p.call, p.checkArgs(replace("a", "1", "2"), ": >started; sleep 600"))
	mentions(t, err, "canceled")
}

// BenchmarkLargeRepository times read, check and commit beside a plain checkout.
func BenchmarkLargeRepository(b *testing.B) {
	var files []string
	for i := range 20_000 {
		files = append(files, fmt.Sprintf("d%d/d%d/f%d.txt", i/1000, i/20, i), strings.Repeat(fmt.Sprintf("a line of file %d\n", i), 50))
	}
	p := newProject(b, files...)
	p.git("gc", "-q")
	p.files = []string{"d0/d0"}
	var plain, ours time.Duration
	for i := 0; b.Loop(); i++ {
		empty, index := b.TempDir(), filepath.Join(b.TempDir(), "index")
		b.Setenv("GIT_INDEX_FILE", index)
		start := time.Now()
		p.git("--work-tree="+empty, "checkout", "-q", "HEAD", "--", ".")
		plain += time.Since(start)
		must.NoError(b, os.Unsetenv("GIT_INDEX_FILE"))

		p.call.ID = fmt.Sprint("call-", i)
		start = time.Now()
		s, err := invoke[*source](p, "read", readArgs{p.dir, p.files})
		must.NoError(b, err)
		edits := replace(s.Files[0].Path, s.Files[0].Text, s.Files[0].Text+"more\n")
		v, err := invoke[*verdict](p, "check", checkArgs{Repo: p.dir, Base: s.Base, Files: p.files, Edits: edits, Checks: [][]string{{"true"}}})
		must.NoError(b, err)
		_, err = invoke[*committed](p, "commit", commitArgs{p.dir, s.Base, v.Tree, v.Diff, "By the model"})
		must.NoError(b, err)
		ours += time.Since(start)
	}
	b.ReportMetric(plain.Seconds()/float64(b.N), "checkout-s")
	b.ReportMetric(ours.Seconds()/float64(b.N), "patch-s")
	b.ReportMetric(ours.Seconds()/plain.Seconds(), "x-checkout")
}
