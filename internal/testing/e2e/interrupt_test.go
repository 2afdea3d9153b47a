//go:build unix

package e2e

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/pawl/pawl/internal/testing/must"
)

const readsMachine = `
pawl: 1
name: reads
tools:
  look: {exec: [stub, record, await=go], effect: read}
start: look
states:
  look: {call: look, next: done}
  done: {end: success}
`

// interruptWrite starts the held machine, and returns once pawl has begun to stop.
func interruptWrite(p *project) *process {
	p.t.Helper()
	p.machine("held")
	c := p.start("run", "machine.yaml", "--id", "one", "--json")
	p.awaitLines("ledger.jsonl", 1)
	must.NoError(p.t, c.Process.Signal(os.Interrupt))
	c.awaitStopping()
	return c
}

func TestInterruptDropsARead(t *testing.T) {
	t.Parallel()
	for _, signal := range []os.Signal{os.Interrupt, syscall.SIGTERM} {
		t.Run(signal.String(), func(t *testing.T) {
			p := newProject(t)
			p.write("machine.yaml", readsMachine)
			c := p.start("run", "machine.yaml", "--id", "one", "--store", "my runs.db")
			p.awaitLines("ledger.jsonl", 1)
			must.NoError(t, c.Process.Signal(signal))
			c.exits(130).stderr.mentions(t, "stopped, with nothing lost; go on with `pawl resume one --store 'my runs.db'`")

			p.write("go", "")
			p.pawl(0, "resume", "one", "--store", "my runs.db")
			p.wantLedger("{}", "{}")
		})
	}
}

func TestInterruptLetsAWriteFinish(t *testing.T) {
	p := newProject(t)
	c := interruptWrite(p)
	p.write("go", "")
	c.exits(130).stderr.mentions(t, "`pawl resume one`")
	if s := c.status(); s.Status != "running" || len(s.Waiting) > 0 {
		t.Errorf("the run is left as %+v", s)
	}
	p.wantLedger(`{"n":1}`)

	p.pawl(0, "resume", "one")
	p.wantLedger(`{"n":1}`, `{"n":2}`)
	p.pawl(0, "replay", "one")
}

func TestARepeatedTermLetsAWriteFinish(t *testing.T) {
	p := newProject(t)
	c := interruptWrite(p)
	must.NoError(t, c.Process.Signal(syscall.SIGTERM))
	p.write("go", "")
	c.exits(130)
	p.pawl(0, "resume", "one")
	p.wantLedger(`{"n":1}`, `{"n":2}`)
}

func TestAWriteThatOutlastsAnInterruptIsUnknown(t *testing.T) {
	p := newProject(t)
	interruptWrite(p).exits(3).stdout.mentions(t, `"kind":"unknown"`)
	p.wantLedger(`{"n":1}`)
}

func TestSecondInterruptEndsAtOnce(t *testing.T) {
	p := newProject(t)
	c := interruptWrite(p)
	must.NoError(t, c.Process.Signal(os.Interrupt))
	c.exits(-1)
	p.pawl(3, "resume", "one").stdout.mentions(t, "Outcome unknown for slow")
	p.wantLedger(`{"n":1}`)
}

func TestInterruptWhileReadingInput(t *testing.T) {
	p := newProject(t)
	p.machine("echo")
	c := p.command("run", "machine.yaml", "--input", "-")
	stdin, err := c.StdinPipe()
	must.NoError(t, err)
	must.NoError(t, c.Start())
	// This is more than a pipe holds, so pawl is reading by the time it is written.
	_, err = stdin.Write([]byte(strings.Repeat(" ", 2<<20)))
	must.NoError(t, err)
	must.NoError(t, c.Process.Signal(os.Interrupt))
	c.wait()
	if by := c.ProcessState.Sys().(syscall.WaitStatus).Signal(); by != os.Interrupt {
		t.Errorf("pawl ended with %v", c.ProcessState)
	}
}

func TestInterruptedBatchGoesOn(t *testing.T) {
	p := newProject(t)
	p.write("machine.yaml", readsMachine)
	p.write("inputs.jsonl", "1\n2\n3\n4\n5\n")
	batch := []string{"run", "machine.yaml", "--inputs", "inputs.jsonl", "--concurrency", "2", "--id", "job"}
	c := p.start(batch...)
	p.awaitLines("ledger.jsonl", 2)
	must.NoError(t, c.Process.Signal(os.Interrupt))
	c.exits(130).stderr.mentions(t, "0 failed, 0 waiting, 2 stopped", "The last 3 were not started. The same command again")

	p.write("go", "")
	p.pawl(0, batch...).stderr.mentions(t, "5 succeeded")
}
