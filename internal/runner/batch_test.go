package runner_test

import (
	"context"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/testing/must"
	"github.com/pawl/pawl/internal/testing/sim/memstore"
)

func batchOf(payees string) runner.Batch {
	return runner.Batch{ID: "march", Len: len(payees), Options: func(number int) (runner.Options, error) {
		payee := strings.ToLower(payees[number-1 : number])
		return runner.Options{Input: map[string]any{"to": payee}, Subject: payee}, nil
	}}
}

func TestABatchIsRefusedIfAnInputHasMoved(t *testing.T) {
	// Each letter is an input. In before, a capital was run and then erased, and _ was never started.
	for _, c := range []struct{ name, before, now, refusal string }{
		{"new", "", "abc", ""},
		{"unchanged", "abc", "abc", ""},
		{"appended", "abc", "abcd", ""},
		{"cut short", "abc", "ab", ""},
		{"a gap filled", "a_c", "abc", ""},
		{"cut short at a gap", "a_c", "ab", ""},
		{"erased", "aBc", "abcd", ""},
		{"erased and blanked", "aB", "ax", ""},
		{"inserted before an erased input", "aB", "axb", "the erased run march-2 is not known to be its own"},
		{"inserted", "abc", "xabc", "input 1 does not match its run march-1, which was started with another input"},
		{"inserted late", strings.Repeat("a", 40) + "b", strings.Repeat("a", 41) + "b", "input 41 does not match"},
		{"removed", "abc", "ac", "input 2 does not match"},
		{"reordered", "ab", "ba", "input 1 does not match"},
		{"reordered into a gap", "a_c", "acb", "input 3 does not match"},
		{"removed from a gap", "a_c", "ac", "input 2 has moved: it was started as the run march-3"},
		{"removed from the first gap", "_b", "b", "input 1 has moved"},
		{"removed before an erased input", "a_C", "ac", "may have moved from the run march-3"},
		{"an erased input removed", "aBcd", "acd", "input 3 does not match"},
	} {
		t.Run(c.name, func(t *testing.T) {
			r, m := withPay(t, memstore.New(0).Connect(), "call: pay", func(context.Context, tool.Call) (any, error) { return nil, nil })
			before := batchOf(c.before)
			for i, payee := range c.before {
				if payee == '_' {
					continue
				}
				o, _ := before.Options(i + 1)
				o.ID, o.InBatch = before.RunID(i+1), true
				_, err := r.Start(t.Context(), m, o)
				if err == nil && string(payee) != o.Subject {
					_, err = r.Erase(t.Context(), "clerk", o.Subject)
				}
				must.NoError(t, err)
			}
			err := r.CheckBatch(t.Context(), m, batchOf(c.now))
			if (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
				t.Errorf("got %v, want %q", err, c.refusal)
			}
		})
	}
}
