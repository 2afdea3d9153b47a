package tofu

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/backend/process"
	"github.com/pawl/pawl/internal/backend/tool/capture"
)

const (
	// stopGrace is how long an interrupted tofu has to save its state and unlock it.
	stopGrace = time.Minute
	// lockTimeout is how long tofu waits for another's lock on the state.
	lockTimeout = "-lock-timeout=30s"
	// maxShownBytes bounds a plan's JSON.
	maxShownBytes = 256 << 20
)

var stateFlag = regexp.MustCompile(`(^|[\s"'])--?state(-out)?[=\s"']`)

// module is a root module's folder, with the program to run there and its environment.
type module struct {
	dir     string // It is absolute.
	program string
	env     map[string]string
	plans   planFolder
}

func openModule(call pawl.Call, dir string) (*module, error) {
	if !filepath.IsLocal(dir) {
		return nil, fmt.Errorf("dir %q must be a relative path within the machine file's folder", dir)
	}
	abs, err := filepath.Abs(filepath.Join(call.Dir, dir))
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(abs); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("there is no folder %q beside the machine file", dir)
	}
	env := environment(call)
	for _, name := range []string{"TF_CLI_ARGS", "TF_CLI_ARGS_plan", "TF_CLI_ARGS_apply"} {
		if stateFlag.MatchString(env[name]) {
			return nil, fmt.Errorf(`%s has -state or -state-out, which would use a state that no summary names; give the path to a backend "local" instead`, name)
		}
	}
	for _, program := range []string{"tofu", "terraform"} {
		if _, err := process.LookPath(program, call.Env); err == nil {
			return &module{dir: abs, program: program, env: env, plans: planFolderOf(abs)}, nil
		}
	}
	return nil, errors.New("neither tofu nor terraform is in PATH; install OpenTofu from https://opentofu.org")
}

// environment gives the call's variables, and defaults for some that it does not set.
func environment(call pawl.Call) map[string]string {
	env := map[string]string{"TF_IN_AUTOMATION": "1", "CHECKPOINT_DISABLE": "1"}
	if runtime.GOOS == "windows" {
		env["TMP"] = os.TempDir()
	}
	for _, entry := range call.Env {
		name, v, _ := strings.Cut(entry, "=")
		env[name] = v
	}
	return env
}

// with gives the same module with one variable of its environment changed.
func (m *module) with(name, v string) *module {
	changed := *m
	changed.env = maps.Clone(m.env)
	changed.env[name] = v
	return &changed
}

func (m *module) command(stdin io.Reader, args ...string) process.Command {
	var env []string
	for name, v := range m.env {
		env = append(env, name+"="+v)
	}
	return process.Command{
		Argv: append([]string{m.program}, args...), Dir: m.dir, Env: env, Stdin: stdin,
		Signal: syscall.SIGINT, Grace: stopGrace,
	}
}

// run runs a subcommand, whose output replaces the file log. The error is a
// [*failure] if it exited with any status but 0.
//
// Output goes to a file because, when pawl dies, a pipe would end tofu with
// SIGPIPE before it had saved its state.
func (m *module) run(ctx context.Context, log string, stdin io.Reader, args ...string) error {
	file, err := os.OpenFile(log, os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return &process.StartError{Name: m.program, Err: err}
	}
	defer func() { _ = file.Close() }()
	command := m.command(stdin, args...)
	command.Stdout, command.Stderr = file, file
	exit, err := process.Run(ctx, command)
	if err != nil || exit == 0 {
		return err
	}
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return err
	}
	return readFailure(m.program+" "+args[0], exit, file)
}

// show gives what `show -json` says of a plan.
func (m *module) show(ctx context.Context, p *planCopy) (*shownPlan, error) {
	var shown boundedBuffer
	var stderr capture.Tail
	command := m.command(p.stdin, "show", "-json", "-no-color", p.path)
	command.Stdout, command.Stderr = &shown, &stderr
	exit, err := process.Run(ctx, command)
	switch {
	case err != nil:
		return nil, err
	case exit != 0:
		return nil, readFailure(m.program+" show", exit, strings.NewReader(stderr.String()))
	case shown.over:
		return nil, fmt.Errorf("the plan's JSON is larger than the limit of %d MiB; split the module", maxShownBytes>>20)
	}
	// Warnings about the CLI's own configuration come before the JSON.
	data := bytes.Join(shown.parts, nil)
	if start := bytes.Index(data, []byte("\n{")); start >= 0 && data[0] != '{' {
		data = data[start:]
	}
	return parsePlan(data)
}

// boundedBuffer keeps what is written to it, unless that passes maxShownBytes. One
// slice that grew to that size would leave several times as much garbage.
type boundedBuffer struct {
	parts [][]byte
	size  int
	over  bool
}

func (b *boundedBuffer) Write(p []byte) (int, error) {
	if b.over = b.over || b.size+len(p) > maxShownBytes; !b.over {
		b.parts, b.size = append(b.parts, bytes.Clone(p)), b.size+len(p)
	}
	return len(p), nil
}
