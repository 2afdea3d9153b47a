package core_test

import (
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/value"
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
	for last, want := range map[string]core.Status{"tick": core.Succeeded, "cancel": core.Abandoned} {
		w, _ := begun(t, source, nil)
		perform(w, "tick")
		if !w.run.Restless() {
			t.Fatalf("after two records the run is %s, and wants no tick", w.run.Status())
		}
		if perform(w, last); w.run.Status() != want {
			t.Errorf("after a %s the run is %s, want %s", last, w.run.Status(), want)
		}
	}
}

func TestLimitsOnCalls(t *testing.T) {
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
