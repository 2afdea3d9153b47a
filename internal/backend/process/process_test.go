//go:build unix

package process_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/pawl/pawl/internal/backend/process"
)

func shell(script string) process.Command {
	return process.Command{Argv: []string{"sh", "-c", script}, Env: []string{"PATH=" + os.Getenv("PATH")}}
}

func output(t *testing.T, c process.Command) string {
	t.Helper()
	var out bytes.Buffer
	c.Stdout = &out
	if exit, err := process.Run(t.Context(), c); exit != 0 || err != nil {
		t.Fatalf("exit %d, error %v", exit, err)
	}
	return out.String()
}

func folder(t *testing.T, programs map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range programs {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestStreamsAndStatus(t *testing.T) {
	var stdout, stderr bytes.Buffer
	input := strings.Repeat("0123456789", 100_000)
	c := shell("cat; echo oh >&2; exit 7")
	c.Stdin, c.Stdout, c.Stderr = strings.NewReader(input), &stdout, &stderr
	exit, err := process.Run(t.Context(), c)
	if exit != 7 || err != nil || stdout.String() != input || stderr.String() != "oh\n" {
		t.Errorf("exit %d, error %v, %d bytes out, stderr %q", exit, err, stdout.Len(), &stderr)
	}
}

func TestUnreadInputIsNoError(t *testing.T) {
	c := shell("echo done")
	c.Stdin = bytes.NewReader(make([]byte, 1<<20))
	if got := output(t, c); got != "done\n" {
		t.Errorf("got %q", got)
	}
}

func TestNothingIsInherited(t *testing.T) {
	env, err := exec.LookPath("env")
	if err != nil {
		t.Fatal(err)
	}
	if got := output(t, process.Command{Argv: []string{env}}); got != "" {
		t.Errorf("no Env gave %q", got)
	}
	if got := output(t, process.Command{Argv: []string{env}, Env: []string{"A=\xff b"}, Dir: t.TempDir()}); got != "A=\xff b\n" {
		t.Errorf("one variable gave %q", got)
	}
	if got := output(t, shell(`for fd in 3 4 5 6 7; do if (: >&$fd); then echo $fd; fi; done`)); got != "" {
		t.Errorf("open files: %q", got)
	}
}

func TestFindingTheProgram(t *testing.T) {
	t.Setenv("PATH", "")
	dir := folder(t, map[string]string{"hello": "#!/bin/sh\necho hello \"$1\"\n"})
	t.Chdir(filepath.Dir(dir))
	for _, c := range []process.Command{
		{Argv: []string{"./hello", "$x; *"}, Dir: dir},
		{Argv: []string{"./hello", "$x; *"}, Dir: filepath.Base(dir)},
		{Argv: []string{"hello", "$x; *"}, Env: []string{"PATH=" + t.TempDir() + ":" + dir}},
	} {
		if got := output(t, c); got != "hello $x; *\n" {
			t.Errorf("%v printed %q", c, got)
		}
	}
}

func TestNotStarted(t *testing.T) {
	dir := folder(t, map[string]string{"ok": "#!/bin/sh\n: >ran\n", "bare": ": >ran\n", "crlf": "#!/bin/sh\r\n: >ran\r\n", "text": ""})
	if err := os.Chmod(filepath.Join(dir, "text"), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Chdir(dir)
	refused := func(ctx context.Context, c process.Command, want string) {
		t.Helper()
		_, err := process.Run(ctx, c)
		if _, ok := errors.AsType[*process.StartError](err); !ok || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", c.Argv, err, want)
		}
	}
	for want, c := range map[string]process.Command{
		"empty":             {},
		"no such file":      {Argv: []string{"./missing"}},
		"not in PATH":       {Argv: []string{"ok"}, Env: []string{"PATH=:."}},
		"permission denied": {Argv: []string{"./text"}},
		"begin with a #!":   {Argv: []string{"./bare"}},
		"CRLF":              {Argv: []string{"./crlf"}},
		"NUL":               {Argv: []string{"./ok", "a\x00"}},
		"no folder":         {Argv: []string{"./ok"}, Dir: "missing"},
	} {
		refused(t.Context(), c, want)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	refused(ctx, process.Command{Argv: []string{"./ok"}}, "canceled")
	if _, err := os.Stat("ran"); err == nil {
		t.Error("a program ran")
	}
}

func TestSignalIsNotAnExit(t *testing.T) {
	_, err := process.Run(t.Context(), shell("kill -TERM 0"))
	if err == nil || !strings.Contains(err.Error(), "by a signal: terminated") {
		t.Errorf("got %v", err)
	}
}

func TestOwnProcessGroup(t *testing.T) {
	if got := output(t, shell("kill -0 -$$ && echo leader")); got != "leader\n" {
		t.Errorf("got %q", got)
	}
}

// onOutput calls a function at each write.
type onOutput func([]byte)

func (f onOutput) Write(p []byte) (int, error) { f(p); return len(p), nil }

func TestGrace(t *testing.T) {
	for _, c := range []struct {
		trap, want string
		grace      time.Duration
	}{
		{"sleep 0.1; echo saved; exit 0", "ready\nsaved\n", time.Hour},
		{"", "ready\n", 50 * time.Millisecond},
	} {
		ctx, cancel := context.WithCancel(t.Context())
		var out bytes.Buffer
		command := shell("trap '" + c.trap + "' INT; sleep 600 & echo ready; wait")
		command.Signal, command.Grace = syscall.SIGINT, c.grace
		command.Stdout = io.MultiWriter(&out, onOutput(func([]byte) { cancel() }))
		if _, err := process.Run(ctx, command); !errors.Is(err, context.Canceled) || out.String() != c.want {
			t.Errorf("trap %q: error %v, output %q", c.trap, err, &out)
		}
		cancel()
	}
}

func BenchmarkRun(b *testing.B) {
	b.Run("watched", func(b *testing.B) {
		for b.Loop() {
			if _, err := process.Run(b.Context(), shell(":")); err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("bare", func(b *testing.B) {
		for b.Loop() {
			if err := exec.CommandContext(b.Context(), "sh", "-c", ":").Run(); err != nil {
				b.Fatal(err)
			}
		}
	})
}
