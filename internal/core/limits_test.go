package core_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/testing/testenv"
)

func TestLoopWithNoEffectsSpansRecordsAndCanBeCancelled(t *testing.T) {
	const source = `
pawl: 1
name: test
start: spin
states:
  spin: {next: [{if: visits.spin < 600, to: spin}, {to: done}]}
  done: {end: success}
`
	for last, want := range map[string]core.Status{"tick": core.Succeeded, "cancel": core.Cancelled} {
		w, _ := begun(t, source, nil)
		perform(w, "tick")
		if !w.run.NeedsTick() {
			t.Fatalf("after two records the run is %s, and wants no tick", w.run.Status())
		}
		if perform(w, last); w.run.Status() != want {
			t.Errorf("after a %s the run is %s, want %s", last, w.run.Status(), want)
		}
	}
}

func TestLimitsOnCalls(t *testing.T) {
	testenv.Slow(t)
	const source = `
pawl: 1
name: test
budget: {tool_calls: 20000}
tools: {get: {effect: read, exec: [get]}}
start: get
states:
  get: {call: get, each: lists.range(input.n), args: {v: [input.v]}, next: done}
  done: {end: success}
`
	nested := func(depth int) (v any) {
		for range depth {
			v = []any{v}
		}
		return v
	}
	for name, test := range map[string]struct {
		n    int64
		v    any
		want string // the run's cause and error, or nothing if the first call starts
	}{
		"the most items":        {n: 10_000},
		"too many items":        {n: 10_001, want: "invalid: each: 10001 items are more than the limit of 10000"},
		"too many bytes":        {n: 65, v: strings.Repeat("x", 1<<20), want: "invalid: args: together they are larger than the limit of 64 MiB"},
		"the deepest arguments": {n: 1, v: nested(value.MaxDepth - 3)},
		"arguments too deep":    {n: 1, v: nested(value.MaxDepth - 2), want: "denied: the call was not permitted"},
	} {
		t.Run(name, func(t *testing.T) {
			w, d := begun(t, source, map[string]any{"n": test.n, "v": test.v})
			view := w.run.View()
			if got := string(view.Cause) + ": " + view.Error; test.want != "" && got != test.want {
				t.Errorf("got %q, want %q", got, test.want)
			}
			if started := len(d.Effects) > 0; started != (test.want == "") {
				t.Errorf("%d calls started, and the error is %q", len(d.Effects), view.Error)
			}
		})
	}
}

const listening = `
pawl: 1
name: test
tools: {get: {external: true, effect: read}, pay: {external: true}}
rules: {ask: {tools: [pay], else: approve}}
start: serve
states: {serve: {listen: [get, pay]}}
`

// wantLast performs a line, and checks the last thing that is said of it.
func wantLast(t *testing.T, w *world, line, want string) {
	t.Helper()
	if said := perform(w, line); !strings.Contains(said[len(said)-1], want) {
		t.Fatalf("%s gave %q, want %q", line, said, want)
	}
}

func TestTheMostRequestsThatWait(t *testing.T) {
	w, _ := begun(t, listening, nil)
	for i := range 100 {
		wantLast(t, w, fmt.Sprintf(`propose k%d pay {"n":%d}`, i, i), "? approval")
	}
	wantLast(t, w, `propose past pay {"n":100}`, "100 calls wait for people already, which is the limit")
	first := w.run.Answer("k0").Request
	wantLast(t, w, `propose same pay {"n":0}`, "? approval "+first)
	if n := len(w.run.View().Waiting); n != 101 {
		t.Errorf("the run waits for %d things, want the agent and 100 requests", n)
	}
	perform(w, "approve "+first)
	wantLast(t, w, `propose again pay {"n":100}`, "? approval")
	wantLast(t, w, `propose k0 pay {"n":0}`, "? perform")
}

func TestTheLongestCallOfAnOutsideAgent(t *testing.T) {
	for wait, want := range map[string]string{"9m59.999s": "? perform", "10m": "timeout"} {
		w, _ := begun(t, listening, nil)
		perform(w, "propose k get {}")
		perform(w, "+"+wait+" tick")
		wantLast(t, w, "answer k", want)
	}
}

// A world would check the whole run at each of these steps.
func TestTheLongestConversation(t *testing.T) {
	m := load(t, listening)
	for name, c := range map[string]struct {
		calls int
		limit string
	}{"get": {1000, "tool_calls: 1000"}, "unlisted": {999, "steps: 1000"}} { // Entering the state is a step.
		run := core.New(m)
		step := func(in core.Input) {
			in.At = epoch
			if _, err := run.Step(in, core.Facts{}); err != nil {
				t.Fatal(err)
			}
		}
		step(start(m, nil))
		for i := range c.calls + 1 {
			key := fmt.Sprint(i)
			step(core.Input{Kind: core.InputPropose, Ticket: key, Name: name, Args: "{}"})
			if a := run.Answer(key); strings.Contains(a.Told, c.limit) != (i == c.calls) {
				t.Fatalf("call %d of %s gave %+v", i+1, name, a)
			} else if a.Stage == core.StagePerform {
				step(core.Input{Kind: core.InputReport, ID: a.Call, Result: &tool.Result{End: tool.Answered}})
			}
		}
	}
}

func TestTheMostChildrenAtOnce(t *testing.T) {
	w, d := begun(t, `
pawl: 1
name: test
tools: {self: {machine: machine.yaml}}
start: choose
states:
  choose: {next: [{if: input == null, to: fan}, {to: done}]}
  fan: {call: self, each: lists.range(17), concurrency: 17, next: done}
  done: {end: success}
`, nil)
	if len(d.Effects) != 16 {
		t.Fatalf("%d children started", len(d.Effects))
	}
	for i := range 17 {
		perform(w, fmt.Sprint("drive c-", i+1))
		perform(w, fmt.Sprint("report c-", i+1))
	}
	if view := w.run.View(); view.Status != core.Succeeded || view.Spent.Delegations != 17 {
		t.Errorf("the run is %+v", view)
	}
}
