//go:build unix

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/pawl/pawl/internal/testing/must"
)

func (c *process) awaitStopping() {
	c.t.Helper()
	if !must.Poll(func() bool { return strings.Contains(c.stderr.String(), "stopping") }) {
		c.t.Fatal("pawl never said that it was stopping")
	}
}

// ignoring makes pawl start with a signal ignored, as nohup and systemd do.
func (c *process) ignoring(signal string) *process {
	c.Args = append([]string{"sh", "-c", `trap "" ` + signal + `; exec "$@"`, "sh"}, c.Args...)
	c.Path = "/bin/sh"
	return c
}

// closedPipe is the writing end of a pipe that nobody reads.
func closedPipe(t *testing.T) *os.File {
	reader, writer, err := os.Pipe()
	must.NoError(t, err)
	must.NoError(t, reader.Close())
	t.Cleanup(func() { _ = writer.Close() })
	return writer
}

func TestAHangUpLetsAWriteFinish(t *testing.T) {
	p := newProject(t)
	p.machine("held")
	c := p.start("run", "machine.yaml", "--id", "one")
	p.awaitLines("ledger.jsonl", 1)
	must.NoError(t, c.Process.Signal(syscall.SIGHUP))
	c.awaitStopping()
	must.NoError(t, c.Process.Signal(syscall.SIGHUP))
	p.write("go", "")
	c.exits(130)
	p.pawl(0, "resume", "one")
	p.wantLedger(`{"n":1}`, `{"n":2}`)
}

func TestAnIgnoredHangUpStopsNothing(t *testing.T) {
	p := newProject(t)
	p.machine("held")
	c := p.command("run", "machine.yaml").ignoring("HUP")
	must.NoError(t, c.Start())
	p.awaitLines("ledger.jsonl", 1)
	must.NoError(t, c.Process.Signal(syscall.SIGHUP))
	p.write("go", "")
	c.exits(0)
	p.wantLedger(`{"n":1}`, `{"n":2}`)
}

func TestAClosedPipeLetsAWriteFinish(t *testing.T) {
	p := newProject(t)
	p.write("machine.yaml", `
pawl: 1
name: steps
tools:
  work: {exec: [stub, record, {args: steps}]}
start: work
states:
  work: {call: work, args: {steps: input}, next: done}
  done: {end: success}
`)
	// The first run ends, and is printed, while the second is in mid-write.
	p.write("inputs.jsonl", `["await=begun"]`+"\n"+`["mark=begun", "await=go"]`)
	batch := []string{"run", "machine.yaml", "--inputs", "inputs.jsonl", "--concurrency", "2", "--id", "job"}
	c := p.command(batch...)
	c.Stdout = closedPipe(t)
	must.NoError(t, c.Start())
	c.awaitStopping()
	p.write("go", "")
	c.exits(130)
	p.pawl(0, batch...).stderr.mentions(t, "2 succeeded")
	if calls := countLines(filepath.Join(p.dir, "ledger.jsonl")); calls != 2 {
		t.Errorf("the two runs made %d calls", calls)
	}

	listing := p.command("runs")
	listing.Stdout = closedPipe(t)
	must.NoError(t, listing.Start())
	if said := listing.exits(130).stderr.String(); said != "" {
		t.Errorf("a command that only reads said %q", said)
	}
}

func TestToolsDoNotIgnoreSIGPIPE(t *testing.T) {
	p := newProject(t)
	p.write("machine.yaml", `
pawl: 1
name: piped
tools:
  die: {exec: [sh, -c, "kill -s PIPE $$"], effect: read}
start: die
states:
  die: {call: die, next: done}
  done: {end: success}
`)
	for _, c := range []*process{p.command("run", "machine.yaml"), p.command("run", "machine.yaml").ignoring("PIPE")} {
		must.NoError(t, c.Start())
		c.exits(1).stdout.mentions(t, "ended by a signal: broken pipe")
	}
}
