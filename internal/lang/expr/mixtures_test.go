package expr_test

import (
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/lang/expr"
	"github.com/pawl/pawl/internal/lang/schema"
	"github.com/pawl/pawl/internal/lang/semantics"
	"github.com/pawl/pawl/internal/testing/must"
)

func conditionOnCalls(t *testing.T, source string) *expr.Expr {
	t.Helper()
	report := &document.Report{}
	lets := document.YAML([]byte(`{paid: "calls.filter(c, c.status == 'succeeded' && c.tool == 'pay')"}`), report).Fields
	settings := expr.Settings{Semantics: semantics.Present, Secrets: &expr.Secrets{Variables: []string{"KEY"}}}
	condition := settings.NewScope(map[string]*schema.Shape{"calls": nil}, lets, report).Expr(&document.Node{Scalar: source}, schema.Boolean)
	must.NoError(t, report.Err())
	return condition
}

func entry(tool, status string, n int) map[string]any {
	return map[string]any{"tool": tool, "status": status, "args": map[string]any{"n": int64(n)}, "result": nil}
}

func varsOf(calls []any) expr.Vars { return func(string) any { return calls } }

// holdsInEach tries every mixture, one by one.
func holdsInEach(condition *expr.Expr, calls []any, open []int) bool {
	for mixture := range 1 << len(open) {
		settled := slices.Clone(calls)
		for bit, index := range open {
			call := maps.Clone(calls[index].(map[string]any))
			call["status"], settled[index] = []string{"failed", "succeeded"}[mixture>>bit&1], call
		}
		if holds, _ := condition.Test(varsOf(settled)); !holds {
			return false
		}
	}
	return true
}

func TestMixturesAgreeWithTryingEach(t *testing.T) {
	for _, source := range []string{
		`size(paid) != 1`, `size(paid) < 3`, `sum(paid.map(c, c.args.n)) != 3`, `6 / (2 - size(paid)) != 0`,
		`calls.exists(c, c.status == 'succeeded' && c.tool == 'look')`, `calls.all(c, c.tool != 'pay' || c.status != 'failed')`,
		`calls.exists_one(c, c.status == 'failed')`, `calls[0].status != 'failed'`, `calls[0]['sta' + 'tus'] != 'failed'`,
		`!('failed' in calls.map(c, c.status))`, `size(calls.map(c, c.status).distinct()) > 1`, `calls.last().value().status != 'failed'`,
		`calls[0].status == 'failed' ? size(paid) < 2 : size(paid) < 3`, `calls.sortBy(c, c.status)[0].tool == 'pay'`,
		`!calls.exists(c, c.?status == optional.of('succeeded') && c.args.n == 1)`, `calls[0].?status.orValue('') != 'failed'`,
		`!calls.exists(c, [c.status] == ['failed'] && c.args.n == 1)`, `{'s': calls[0].status} != {'s': 'failed'}`,
		`!calls.exists(c, c.status in ['failed'] && c.args.n == 2)`, `'%s'.format([calls[0].status]) != 'failed'`,
	} {
		condition, dice, seen := conditionOnCalls(t, source), rand.New(rand.NewPCG(1, 2)), map[bool]int{}
		for range 150 {
			var calls []any
			var open []int
			for i := range 1 + dice.IntN(5) {
				status := []string{"unknown", "succeeded", "failed"}[dice.IntN(3)]
				calls = append(calls, entry([]string{"pay", "look"}[dice.IntN(2)], status, dice.IntN(3)))
				if status == "unknown" {
					open = append(open, i)
				}
			}
			got, err := condition.TestMixtures(varsOf(calls), open)
			if want := holdsInEach(condition, calls, open); got != want {
				t.Fatalf("%s gave %v, %v on %v", source, got, err, calls)
			}
			seen[got]++
		}
		if len(seen) < 2 {
			t.Errorf("%s always gave the same: %v", source, seen)
		}
	}
}

// Each of these holds as `calls` stands, and would not if the call had succeeded with some result.
func TestMixturesGuessNoResult(t *testing.T) {
	const known = `{'tool': 'pay', 'status': 'succeeded', 'args': {'n': 0}, 'result': 'alarm'}`
	for _, source := range []string{
		`calls[0].result != 'alarm'`, `calls[0].?result != optional.of('alarm')`, `!mentions(calls, 'alarm')`,
		`calls[0] != ` + known, known + ` != calls[0]`, `!(` + known + ` in calls)`, `calls != [` + known + `]`,
		`size((calls + [` + known + `]).distinct()) == 2`, `!calls[0].exists(k, calls[0][k] == 'alarm')`,
		`!'%s'.format([calls[0]]).contains('alarm')`, `size(fields(calls, 'id')) == 0`,
	} {
		condition, vars := conditionOnCalls(t, source), varsOf([]any{entry("pay", "unknown", 0)})
		if holds, err := condition.Test(vars); !holds {
			t.Errorf("%s does not hold to begin with: %v", source, err)
		} else if holds, err := condition.TestMixtures(vars, []int{0}); holds || !errors.Is(err, expr.ErrUnknownResult) {
			t.Errorf("%s gave %v, %v", source, holds, err)
		}
	}
}

func TestMixturesCostOnlyWhatMatters(t *testing.T) {
	test := func(payments, others int) (bool, error) {
		var calls []any
		var open []int
		for i := range others + payments {
			calls, open = append(calls, entry(map[bool]string{true: "edit", false: "pay"}[i < others], "unknown", i)), append(open, i)
		}
		return conditionOnCalls(t, `size(paid) < 100`).TestMixtures(varsOf(calls), open)
	}
	if holds, err := test(8, 100); !holds {
		t.Errorf("8 calls that matter, among 100 that don't: %v", err)
	}
	if holds, err := test(9, 0); holds || !errors.Is(err, expr.ErrTooManyOpen) {
		t.Errorf("9 calls that matter gave %v, %v", holds, err)
	}
}
