package e2e

import (
	"testing"

	"github.com/pawl/pawl/internal/testing/must"
)

func TestEightProcessesResumeTogether(t *testing.T) {
	p := newProject(t)
	p.write("machine.yaml", `
pawl: 1
name: crowd
tools:
  pay: {exec: [stub, record, await=go]}
rules:
  ask-first: {tools: [pay], else: approve}
start: pay
states:
  pay: {call: pay, args: {cents: 500}, next: paid}
  paid: {end: success}
`)
	p.pawl(3, "run", "machine.yaml", "--id", "one")
	p.pawl(0, "approve", "one")

	var crowd []*process
	for range 8 {
		crowd = append(crowd, p.start("resume", "one"))
	}
	// The driver is held in its write until all the others have given up.
	must.Poll(func() bool {
		spoken := 0
		for _, c := range crowd {
			if c.stderr.String() != "" {
				spoken++
			}
		}
		return spoken >= len(crowd)-1
	})
	p.write("go", "")

	drivers := 0
	for _, c := range crowd {
		switch code := c.wait(); code {
		case 0:
			drivers++
		case 3:
			c.stderr.mentions(t, "another process is driving the run one")
		default:
			t.Errorf("one exited %d: %s", code, &c.stderr)
		}
	}
	if drivers != 1 {
		t.Errorf("%d processes drove the run", drivers)
	}
	p.wantLedger(`{"cents":500}`)
	p.pawl(0, "replay", "one", "--json").stdout.mentions(t, `"complete":true`, `"rederived":true`)
}

func TestEightProcessesStartOneRunInANewStore(t *testing.T) {
	p := newProject(t)
	p.machine("echo")
	var crowd []*process
	for range 8 {
		crowd = append(crowd, p.start("run", "machine.yaml", "--id", "one"))
	}
	for _, c := range crowd {
		if code := c.wait(); code != 0 && code != 3 {
			t.Errorf("one exited %d: %s", code, &c.stderr)
		}
	}
	p.wantLedger(`{"value":{}}`)
	p.pawl(0, "replay", "one", "--json").stdout.mentions(t, `"complete":true`)
}
