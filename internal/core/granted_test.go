package core_test

import (
	"testing"

	"github.com/pawl/pawl/internal/core"
)

func TestAGrantIsListedWhileACallCouldUseIt(t *testing.T) {
	m := load(t, `pawl: 1
name: test
tools: {pay: {external: true}}
rules: {ask: {tools: [pay], else: approve, approval: {expires: 1m}}}
start: serve
states:
  serve: {listen: [pay], next: [{if: size(calls) > 5, to: done}]}
  done: {end: success}
`)
	w, ann := newWorld(t, m), &core.Person{ID: "ann", Via: core.Asserted}
	for _, c := range []struct {
		in   core.Input
		want int
	}{
		{start(m, map[string]any{}), 0},
		{core.Input{Kind: core.InputPropose, Ticket: "t", Name: "pay", Args: "{}"}, 0},
		{core.Input{Kind: core.InputApprove, ID: "c-1", By: ann}, 1},
		{core.Input{Kind: core.InputCancel, By: ann}, 0},
	} {
		if _, err := w.step(c.in); err != nil {
			t.Fatal(err)
		} else if got := w.run.Grants(epoch); len(got) != c.want {
			t.Errorf("after %s: got %v, want %d", c.in.Kind, got, c.want)
		} else if got := w.run.Grants(epoch + 61_000); got != nil {
			t.Errorf("after %s, and past its expiry: %v", c.in.Kind, got)
		}
	}
}
