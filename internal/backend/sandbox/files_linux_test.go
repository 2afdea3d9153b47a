//go:build amd64 || arm64

package sandbox_test

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/pawl/pawl/internal/backend/process"
	"github.com/pawl/pawl/internal/backend/sandbox"
	"github.com/pawl/pawl/internal/testing/must"
	"github.com/pawl/pawl/internal/testing/testenv"
)

// tree makes a folder of names and their texts. A text of "->TARGET" makes a link.
func tree(t *testing.T, files ...string) string {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must.NoError(t, err)
	for file := range slices.Chunk(files, 2) {
		path := filepath.Join(dir, file[0])
		must.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		if target, link := strings.CutPrefix(file[1], "->"); link {
			must.NoError(t, os.Symlink(target, path))
		} else {
			must.NoError(t, os.WriteFile(path, []byte(file[1]), 0o700))
		}
	}
	return dir
}

func shell(dir string, policy sandbox.Policy, script string) process.Command {
	env := []string{"PATH=/usr/bin:/bin", "LC_ALL=C"}
	policy.Read = append(sandbox.ForPrograms(env, dir), policy.Read...)
	return process.Command{Argv: []string{"sh", "-c", script}, Dir: dir, Env: env, Sandbox: &policy}
}

// wantScripts checks what each script prints, on either stream.
func wantScripts(t *testing.T, dir string, policy sandbox.Policy, scripts map[string]string) {
	t.Helper()
	for script, want := range scripts {
		var out strings.Builder
		c := shell(dir, policy, "exec 2>&1; "+script)
		c.Stdout = &out
		if _, err := process.Run(t.Context(), c); err != nil || !strings.HasSuffix(strings.TrimSpace(out.String()), want) {
			t.Errorf("%s: got %q, %v; want %q", script, &out, err, want)
		}
	}
}

const denied = "Permission denied"

func TestFiles(t *testing.T) {
	testenv.Sandbox(t)
	dir := tree(t, "in/a", "alpha", "out/b", "beta", "other/c", "gamma", "in/link", "->../other/c", "out/link", "->../other")
	policy := sandbox.Policy{Read: []string{dir + "/in", dir + "/absent", dir + "/out/link"}, Write: []string{dir + "/out", dir + "/out/link"}}
	wantScripts(t, dir, policy, map[string]string{
		"cat in/a out/b": "alphabeta",
		"mkdir out/d && echo new >out/d/f && ln out/d/f out/g && rm -r out/d && cat out/g": "new",
		"cp /bin/echo out/echo && out/echo ran":                                            "ran",
		"echo gone >/dev/null && echo kept >/dev/stdout":                                   "kept",

		"cat other/c": denied, "ls other": denied, "cat in/link": denied, "cat out/link/c": denied,
		"echo x >in/a": denied, "echo x >in/new": denied, "echo x >new": denied, "echo x >out/link/c": denied,
		"rm in/a": denied, "mv other/c out/c": denied, "mkfifo in/pipe": denied,
		"ln in/a out/hard": "Invalid cross-device link", "mknod out/null c 1 3 || echo refused": "refused",

		"grep NoNewPrivs /proc/self/status":                    "1",
		"grep -c 'CapPrm:.0*[02]$' /proc/self/status":          "1",
		"chmod 600 other/c && stat -c '%a %s' other/c":         "600 5", // Landlock leaves metadata open
		fmt.Sprintf("wc -l /proc/%d/cmdline", os.Getpid()):     "cmdline",
		fmt.Sprintf("wc -c </proc/%d/environ", os.Getpid()):    denied,
		fmt.Sprintf("cat /proc/%d/root$PWD/in/a", os.Getpid()): denied,
	})
	must.NoError(t, os.WriteFile(dir+"/other/ours", nil, 0o600)) // This process is as free as before.
}

func TestAStoreInAReadableFolder(t *testing.T) {
	testenv.Sandbox(t)
	dir := tree(t, "app/tool", "tool", "app/data/notes", "notes", "app/data/runs.db", "secret", "app/data/runs.db-wal", "secret",
		"app/data/runs.db.key", "secret", "app/keys/real", "secret", "key", "->app/keys/real", "app/link", "->data/runs.db",
		"app/folder", "->data", "alias", "->app", "out/x", "")
	must.NoError(t, os.Link(dir+"/app/data/runs.db", dir+"/app/hard"))
	// A file without close-on-exec, as if pawl had inherited it.
	opened, err := unix.Open(dir+"/app/data/runs.db", unix.O_RDONLY, 0)
	must.NoError(t, err)
	inherited, err := unix.FcntlInt(uintptr(opened), unix.F_DUPFD, 100)
	must.NoError(t, errors.Join(err, unix.Close(opened)))
	defer os.NewFile(uintptr(inherited), "store").Close()

	policy := sandbox.Policy{
		Read: []string{dir + "/alias", dir + "/app/data/runs.db"}, Write: []string{dir + "/out"},
		Hide: sandbox.Private(dir+"/alias/folder/runs.db", dir+"/key"),
	}
	wantScripts(t, dir+"/app", policy, map[string]string{
		"cat tool data/notes folder/notes": "toolnotesnotes", "ls data": "runs.db.key",
		"cat data/runs.db": denied, "cat data/runs.db-wal": denied, "cat data/runs.db.key": denied, "cat keys/real": denied,
		"cat link": denied, "cat folder/runs.db": denied, "cat hard": denied, "cat /proc/self/cwd/data/runs.db": denied,
		"ln data/runs.db ../out/db":                               "Invalid cross-device link",
		fmt.Sprintf("cat /proc/%d/fd/%d", os.Getpid(), inherited): denied,
		fmt.Sprintf("cat /proc/self/fd/%d", inherited):            "No such file or directory",
	})

	// A side file that is made while the program runs.
	stdin, resume, err := os.Pipe()
	must.NoError(t, err)
	output, stdout, err := os.Pipe()
	must.NoError(t, err)
	c := shell(dir+"/app", policy, "echo; read go; cat data/runs.db-shm")
	c.Stdin, c.Stdout, c.Stderr = stdin, stdout, stdout
	go func() {
		_, _ = process.Run(t.Context(), c)
		_, _ = stdin.Close(), stdout.Close()
	}()
	_, err = output.Read(make([]byte, 1))
	must.NoError(t, errors.Join(err, os.WriteFile(dir+"/app/data/runs.db-shm", []byte("secret"), 0o600), resume.Close()))
	if got, _ := io.ReadAll(output); !strings.Contains(string(got), denied) {
		t.Errorf("got %q", got)
	}
}

func wantNotStarted(t *testing.T, c process.Command, says string) {
	t.Helper()
	_, err := process.Run(t.Context(), c)
	if _, ok := errors.AsType[*process.StartError](err); !ok || !strings.Contains(err.Error(), says) {
		t.Errorf("got %v, want %q", err, says)
	}
	if _, err := os.Stat(filepath.Join(c.Dir, "ran")); err == nil {
		t.Error("it ran")
	}
}

func TestWhatCantBeEnforcedDoesNotStart(t *testing.T) {
	testenv.Sandbox(t)
	dir := tree(t, "tool", "#!/bin/sh\ntouch ran\n", "link", "->.")
	hide := sandbox.Private(dir+"/later/runs.db", dir+"/later/key")
	for path, says := range map[string]string{
		dir: "where pawl's store or key lies", dir + "/link": "where pawl's store or key lies",
		dir + "/absent": "no such file or directory; make it first", ".": "is not absolute",
	} {
		wantNotStarted(t, shell(dir, sandbox.Policy{Write: []string{path}, Hide: hide}, "touch ran"), says)
	}
	c := shell(dir, sandbox.Policy{}, "")
	c.Argv = []string{"./tool"}
	wantNotStarted(t, c, "its sandbox must let it and its interpreter be read")

	sandbox.Without(t, errors.New("the kernel lacks it"))
	wantNotStarted(t, shell(dir, sandbox.Policy{Write: []string{dir}}, "touch ran"), "the kernel lacks it; to run without one, with all your own rights, set PAWL_NO_SANDBOX=1")
}

func TestNoDescendantOutlivesIt(t *testing.T) {
	testenv.Sandbox(t)
	var out strings.Builder
	c := shell(t.TempDir(), sandbox.Policy{}, "setsid sleep 600 & echo $!")
	c.Stdout = &out
	_, err := process.Run(t.Context(), c)
	must.NoError(t, err)
	if _, err := os.Stat("/proc/" + strings.TrimSpace(out.String())); err == nil {
		t.Errorf("process %q is still there", &out)
	}
}

func TestForProgramsLeavesOutTheRestOfHome(t *testing.T) {
	home := tree(t, ".ssh/id", "", ".cargo/bin/cargo", "", ".cargo/credentials.toml", "", "bin/mine", "", "lib/notes", "",
		".pyenv/shims/python", "", ".pyenv/versions/3/bin/python", "", "go/pkg/mod/x", "", "go/src/mine", "",
		".local/bin/mypy", "->../share/pipx/mypy/bin/mypy", ".local/bin/odd", "->../../.ssh", ".local/lib/site", "",
		".local/share/pipx/mypy/bin/mypy", "", ".local/share/pipx/mypy/pyvenv.cfg", "", ".local/share/keyrings/login", "",
		"work/.python-version", "", "work/app/.tool-versions", "->../../.ssh/id")
	t.Setenv("HOME", home)
	for _, name := range []string{"GOPATH", "GOMODCACHE", "RUSTUP_HOME"} {
		t.Setenv(name, "")
	}
	path := strings.ReplaceAll("PATH=~/.cargo/bin:~/bin:~/.pyenv/shims:~/.local/bin:~:/:.:", "~", home)
	var got []string
	for _, path := range sandbox.ForPrograms([]string{path}, home+"/work/app") {
		if rest, ok := strings.CutPrefix(path, home); ok || path == "/" || path == "/etc" {
			got = append(got, rest)
		}
	}
	want := strings.Fields(`/.cargo/bin /.local/bin /.local/lib /.local/share/pipx/mypy /.local/share/pipx/mypy/bin
		/.pyenv /.pyenv/shims /bin /go/pkg/mod /work/.python-version`)
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestRemove(t *testing.T) {
	dir := tree(t, "home/locked/deep/file", "", "home/locked/link", "->../../kept", "kept/file", "")
	must.NoError(t, errors.Join(os.Chmod(dir+"/home/locked/deep", 0o500), os.Chmod(dir+"/home/locked", 0), sandbox.Remove(dir+"/home")))
	if left, _ := filepath.Glob(dir + "/*/*"); !slices.Equal(left, []string{dir + "/kept/file"}) {
		t.Errorf("left %q", left)
	}
}
