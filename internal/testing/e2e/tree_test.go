//go:build unix

package e2e

import (
	"database/sql"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/pawl/pawl/internal/backend/tool/mcptool/mcptest"
	"github.com/pawl/pawl/internal/testing/must"
)

// wantRuns checks how many runs the store has, that each has the status, and that
// each replays.
func (p *project) wantRuns(n int, status string) {
	p.t.Helper()
	db, err := sql.Open("sqlite", p.path(".pawl/pawl.db"))
	must.NoError(p.t, err)
	defer db.Close()
	var ids string
	must.NoError(p.t, db.QueryRowContext(p.t.Context(), "SELECT group_concat(id, ' ') FROM runs").Scan(&ids))
	if got := len(strings.Fields(ids)); n > 0 && got != n {
		p.t.Errorf("there are %d runs, want %d", got, n)
	}
	for id := range strings.FieldsSeq(ids) {
		if got := p.pawl(0, "show", id, "--json").status().Status; got != status {
			p.t.Errorf("the run %s is %s, want %s", id, got, status)
		}
		p.pawl(0, "replay", id, "--json").stdout.mentions(p.t, `"rederived":true`)
	}
}

// fanOut has two children at once, which each have a child in leaf.yaml.
func (p *project) fanOut(budget, leaf string) {
	parent := func(budget, child, work string) string {
		return "{pawl: 1, name: parent, budget: {" + budget + "}, tools: {t: {machine: " + child + "}}, start: s, states: {s: {call: t, " +
			work + ", next: done}, done: {end: success}}}"
	}
	p.write("machine.yaml", parent(budget, "middle.yaml", "each: [1, 2], args: {n: item}, concurrency: 2"))
	p.write("middle.yaml", parent("", "leaf.yaml", "args: input"))
	p.write("leaf.yaml", leaf)
}

func TestATreeThatProposesForeverKeepsToItsRootsBudget(t *testing.T) {
	p := newProject(t)
	p.fanOut("model_calls: 5", agent("tools: {again: {machine: leaf.yaml}}", "again"))
	killed := make(chan bool)
	model := p.provide(func(n int, _ chatRequest) []string {
		if n == 3 {
			select {
			case <-killed:
			case <-t.Context().Done():
			}
		}
		return []string{"again", "{}", "again", "{}"}
	})
	c := p.start("run", "machine.yaml", "--id", "one")
	if !must.Poll(func() bool { return len(model.received()) >= 3 }) {
		t.Fatal("the third request never came")
	}
	must.NoError(t, c.Process.Kill())
	c.wait()
	close(killed)
	p.pawl(1, "resume", "one", "--json").stdout.mentions(t, `"cause":"budget"`, `"model_calls":5`)
	// The kill may fall between a request's record and its sending.
	if n := len(model.received()); n < 4 || n > 5 {
		t.Errorf("the tree made %d requests", n)
	}
	p.wantRuns(0, "failed")
}

func heldLeaf(effect string) string {
	return `{pawl: 1, name: leaf, start: first,
tools: {held: {exec: [stub, record, await=go], effect: ` + effect + `}, after: {exec: [stub, mark=after]}},
states: {first: {call: held, args: input, next: second}, second: {call: after, next: done}, done: {end: success}}}`
}

// startHeld returns once both grandchildren are in mid-call.
func (p *project) startHeld(effect string) *process {
	p.fanOut("", heldLeaf(effect))
	c := p.start("run", "machine.yaml", "--id", "one", "--json")
	p.awaitLines("ledger.jsonl", 2)
	return c
}

func (p *project) wantLines(file string, want int) {
	p.t.Helper()
	if n := countLines(p.path(file)); n != want {
		p.t.Errorf("%s has %d lines, want %d", file, n, want)
	}
}

func TestCancelDropsTheReadsOfLiveDescendants(t *testing.T) {
	p := newProject(t)
	c := p.startHeld("read")
	p.pawl(0, "cancel", "one")
	c.exits(1)
	p.wantRuns(5, "cancelled")
	p.wantLines("after", 0)
}

func TestCancelWaitsForTheWritesOfLiveDescendants(t *testing.T) {
	p := newProject(t)
	c := p.startHeld("write")
	p.pawl(0, "cancel", "one")
	p.pawl(0, "show", "one", "--json").stdout.mentions(t, `"status":"running"`)
	p.write("go", "")
	c.exits(1)
	p.wantRuns(5, "cancelled")
	p.wantLines("after", 0)
}

func TestInterruptLetsTheWritesOfATreeFinish(t *testing.T) {
	p := newProject(t)
	c := p.startHeld("write")
	must.NoError(t, c.Process.Signal(os.Interrupt))
	if !must.Poll(func() bool { return strings.Contains(c.stderr.String(), "stopping") }) {
		t.Fatal("pawl never said that it was stopping")
	}
	p.write("go", "")
	if said := c.exits(130).stderr.String(); strings.Count(said, "stopping") != 1 {
		t.Errorf("pawl said:\n%s", said)
	}
	p.wantLines("after", 0)
	p.pawl(0, "resume", "one")
	p.wantRuns(5, "succeeded")
	p.wantLines("ledger.jsonl", 2)
	p.wantLines("after", 2)
}

func TestAKilledTreeIsCancelledOnceItsWritesAreSettled(t *testing.T) {
	p := newProject(t)
	c := p.startHeld("write")
	must.NoError(t, c.Process.Kill())
	c.wait()
	p.pawl(0, "cancel", "one")
	for _, w := range p.pawl(3, "resume", "one", "--json").status().Waiting {
		p.pawl(0, "resolve", "one", w.ID, "--outcome", "succeeded")
	}
	p.pawl(1, "resume", "one")
	p.wantRuns(5, "cancelled")
	p.wantLines("ledger.jsonl", 2)
	p.wantLines("after", 0)
}

func TestNoDescendantOfAServerIsLeft(t *testing.T) {
	for _, end := range []string{"end", "timeout", "cancel", "kill"} {
		t.Run(end, func(t *testing.T) {
			p := newProject(t)
			then, timeout := "hang", "1m"
			switch end {
			case "end":
				then = "answer"
			case "timeout":
				timeout = "100ms"
			}
			p.write("machine.yaml", `{pawl: 1, name: client, start: spawn,
tools: {
  spawn: {mcp: {command: [sh, -c, "mcpserver; true"]}},
  write: {mcp: {command: [sh, -c, "mcpserver; true"]}, effect: read}},
states: {spawn: {call: spawn, next: call}, call: {call: write, args: {then: "'`+then+`'"}, timeout: `+timeout+`, next: done}, done: {end: success}}}`)
			c := p.start("run", "machine.yaml", "--id", "one")
			switch end {
			case "cancel":
				p.awaitLines("calls", 2)
				p.pawl(0, "cancel", "one")
			case "kill":
				p.awaitLines("calls", 2)
				must.NoError(t, c.Process.Kill())
			}
			c.exits(map[string]int{"end": 0, "timeout": 1, "cancel": 1, "kill": -1}[end])
			pids := mcptest.Server{Dir: p.dir}.Pids()
			gone := func() bool {
				return !slices.ContainsFunc(pids, func(pid int) bool { return syscall.Kill(pid, 0) == nil })
			}
			if len(pids) != 2 || !must.Poll(gone) {
				t.Errorf("want the server and its child gone: %v", pids)
			}
		})
	}
}
