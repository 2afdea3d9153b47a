package prove_test

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/pawl/pawl/internal/analysis/prove"
	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/value"
)

// agent is an outside agent that calls what it likes, whenever it likes.
type agent struct {
	// open are its proposals that have no final answer, and made counts all.
	open []core.Input
	made int
}

// mostProposals is when an agent gives up, and the run is cancelled.
const mostProposals = 40

// propose makes a new call, or asks again after one that is open.
func (d *driver) propose() core.Input {
	if len(d.agent.open) > 0 && d.IntN(2) == 0 {
		return pick(d.dice, d.agent.open...)
	}
	d.agent.made++
	in := core.Input{Kind: core.InputPropose, Ticket: strconv.Itoa(d.agent.made), Name: pick(d.dice, "a", "b", "check"), Pause: d.mishap()}
	if offered := d.run.Offered(); len(offered) > 0 && !d.mishap() {
		in.Name = pick(d.dice, offered...).Name
	}
	in.Args = `{"k": ` + pick(d.dice, "1", "1", "2", "3", `"x"`) + "}"
	d.agent.open = append(d.agent.open, in)
	return in
}

// answers gives the agent all that it is told, and notes the calls that it is let perform.
func (d *driver) answers(events []core.Event) {
	var open []core.Input
	for _, in := range d.agent.open {
		a := d.run.Answer(in.Ticket)
		fmt.Fprintln(&d.shown, a.Told, value.Text(a.Result))
		for _, e := range events {
			if t := d.run.Machine().Tools[in.Name]; e.Kind == core.EventDispatch && e.ID == a.Call && t.External {
				fmt.Fprintln(&d.shown, value.Text(a.Args))
				d.launched(core.Effect{ID: a.Call, Attempt: 1, Tool: t, Args: a.Args})
			}
		}
		if a.Stage != core.StageDone {
			open = append(open, in)
		}
	}
	d.agent.open = open
}

// listen writes a state that takes an outside agent's calls.
func (a *author) listen(i int) {
	next := fmt.Sprintf("{%sto: %s}", a.rarely(2, "if: size(calls) > 1, ", "if: last.outcome != 'succeeded', ", "if: last.outcome == 'succeeded', ",
		`if: "last.calls.exists(c, c.tool == 'a')", `, `if: "size(last.calls) > 0 && last.calls[0].tool == 'b'", `, `if: "last.calls.all(c, c.tool == 'a')", `,
		`if: "calls.exists(c, c.tool == 'b' && c.status == 'succeeded')", `, `if: "calls.exists(c, c.tool == 'b')", `), a.name(i+1))
	a.printf("  %s: {listen: %s, concurrency: %d, timeout: 1m, %s%s%s}", a.name(i), pick(a.dice, "[a, b]", "[a]", "[a]", "[b]", "[b]", "[]"), 1+a.IntN(3),
		a.rarely(3, "idle: 1m, "), a.rarely(3, "save: out, "), a.flowTo(i, next))
}

// Generated machines seldom carry an unknown call into a state in which it is then reconciled.
func TestACarriedCallKeepsToWhatIsProved(t *testing.T) {
	m := load(t, []txtar.File{{Name: "machine.yaml", Data: []byte(`pawl: 1
name: test
signals: {go: {}}
data: {x: {default: plain}}
tools:
  a: {exec: [t], reconcile: check, settle: 10s}
  b: {exec: [t]}
  check: {effect: read, exec: [t], bind: {w: data.x}}
rules:
  paid: {tools: [b], require: "calls.exists(c, c.tool == 'a' && c.status == 'succeeded')"}
claims:
  b-follows-a: {reach: b, only_after: a}
  a-stays-behind: {reach: a, never_after: later}
  check-stays-behind: {reach: check, never_after: later}
  hide-w: {hide: input.w}
start: serve
states:
  serve: {listen: [a, b], next: [{if: size(signals.go) > 0, to: later}]}
  later: {set: {x: input.w}, next: done}
  done: {end: success}
`)}})
	broken := make([]bool, len(m.Claims))
	for seed := range 300 {
		w := &world{dice: newDice(seed), t: t, now: 1e12, mishaps: 2}
		if _, err := w.drive(m, "run", markedInput(), nil); err != nil {
			t.Fatal(err)
		}
		for i, c := range m.Claims {
			broken[i] = broken[i] || w.breaks(c)
		}
	}
	for i, verdict := range prove.New(m).Claims() {
		if verdict.Holds == broken[i] {
			t.Errorf("%s: proved is %v, and broken by a run is %v", verdict.Name, verdict.Holds, broken[i])
		}
	}
}
