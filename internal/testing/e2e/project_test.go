package e2e

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pawl/pawl/internal/testing/must"
)

// project is a folder in which a Go test runs pawl.
type project struct {
	t   testing.TB
	dir string
	// env is added to pawl's environment.
	env []string
	// inherited are files that pawl is given.
	inherited []*os.File
	// timeLimit, unless zero, is how long pawl may run.
	timeLimit time.Duration
}

// newProject also marks the test as parallel.
func newProject(t *testing.T) *project {
	t.Helper()
	t.Parallel()
	must.NoError(t, build())
	return &project{t: t, dir: t.TempDir()}
}

func (p *project) path(name string) string { return filepath.Join(p.dir, name) }

func (p *project) write(name, text string) {
	p.t.Helper()
	must.NoError(p.t, os.WriteFile(p.path(name), []byte(text), 0o644))
}

// machine writes a shared machine to machine.yaml.
func (p *project) machine(name string) {
	p.t.Helper()
	data, err := sharedMachine(name)
	must.NoError(p.t, err)
	p.write("machine.yaml", string(data))
}

func (p *project) awaitLines(name string, n int) {
	p.t.Helper()
	if !must.Poll(func() bool { return countLines(p.path(name)) >= n }) {
		p.t.Fatalf("%s never had %d lines", name, n)
	}
}

// entry is a call that `stub record` has made.
type entry struct {
	Call string
	Args json.RawMessage
}

func (p *project) ledger() (entries []entry) {
	p.t.Helper()
	data, err := os.ReadFile(p.path("ledger.jsonl"))
	if !errors.Is(err, fs.ErrNotExist) {
		must.NoError(p.t, err)
	}
	for line := range bytes.Lines(data) {
		var e entry
		must.NoError(p.t, json.Unmarshal(line, &e))
		entries = append(entries, e)
	}
	return entries
}

// wantLedger checks the arguments of all the calls made, in order.
func (p *project) wantLedger(want ...string) {
	p.t.Helper()
	var got []string
	for _, e := range p.ledger() {
		got = append(got, string(e.Args))
	}
	if strings.Join(got, "\n") != strings.Join(want, "\n") {
		p.t.Fatalf("the calls made are %s, want %s", got, want)
	}
}

// process is one invocation of pawl. It is killed if it outlasts its test.
type process struct {
	*exec.Cmd
	t              testing.TB
	stdout, stderr output
}

// command prepares pawl, and leaves it to be started.
func (p *project) command(args ...string) *process {
	ctx, cancel := context.WithTimeout(p.t.Context(), cmp.Or(p.timeLimit, waitLimit))
	c := &process{Cmd: exec.CommandContext(ctx, program("pawl"), args...), t: p.t}
	c.Dir, c.Env, c.Stdout, c.Stderr = p.dir, append(environment(), p.env...), &c.stdout, &c.stderr
	c.ExtraFiles = p.inherited
	p.t.Cleanup(func() {
		cancel()
		_ = c.Wait() // It fails if the test has waited already.
	})
	return c
}

func (p *project) start(args ...string) *process {
	p.t.Helper()
	c := p.command(args...)
	must.NoError(p.t, c.Start())
	return c
}

// pawl runs a command, which must end with that code.
func (p *project) pawl(code int, args ...string) *process {
	p.t.Helper()
	return p.start(args...).exits(code)
}

func (c *process) wait() int {
	c.t.Helper()
	code, err := exitCode(c.Wait())
	must.NoError(c.t, err)
	return code
}

func (c *process) exits(want int) *process {
	c.t.Helper()
	if code := c.wait(); code != want {
		c.t.Fatalf("pawl %s exited %d, want %d:\n%s%s", c.Args[1:], code, want, &c.stdout, &c.stderr)
	}
	return c
}

// status is what run, resume and show print with --json.
type status struct {
	Run, Status string
	Result      json.RawMessage
	Waiting     []struct{ ID, Kind string }
}

func (c *process) status() (s status) {
	c.t.Helper()
	if err := json.Unmarshal([]byte(c.stdout.String()), &s); err != nil {
		c.t.Fatalf("%v:\n%s%s", err, &c.stdout, &c.stderr)
	}
	return s
}

// output can be read while it is written.
type output struct {
	mu   sync.Mutex
	text []byte
}

func (o *output) Write(data []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.text = append(o.text, data...)
	return len(data), nil
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return string(o.text)
}

// mentions checks that an output has each text.
func (o *output) mentions(t testing.TB, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(o.String(), text) {
			t.Errorf("the output lacks %q:\n%s", text, o)
		}
	}
}
