package expr

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/lang/schema"
	"github.com/pawl/pawl/internal/lang/semantics"
	"github.com/pawl/pawl/internal/testing/must"
)

// growing compiles an expression with the lets paid and ibans. If plain, it reads its lists in a way that no shortcut knows.
func growing(t testing.TB, source string, plain bool) *Expr {
	text := func(s string) *document.Node {
		if plain {
			s = strings.NewReplacer("calls", "(calls + [])", "signals.user", "(signals.user + [])").Replace(s)
		}
		return &document.Node{Kind: document.Scalar, Scalar: s}
	}
	var report document.Report
	names := map[string]*schema.Shape{"calls": nil, "signals": nil, "args": nil, "tool": nil, "input": nil}
	scope := Settings{Semantics: semantics.Present, Secrets: &Secrets{Variables: []string{"KEY"}}}.NewScope(names, []document.Field{
		{Key: "writes", Value: text("['pay', input.also]")},
		{Key: "paid", Value: text("calls.filter(c, c.tool in writes && c.status == 'succeeded')")},
		{Key: "ibans", Value: text("calls.filter(c, c.tool == 'list').map(c, fields(c.result, 'iban'))")},
	}, &report)
	e := scope.Expr(text(source), "")
	must.NoError(t, report.Err())
	return e
}

func TestShortcutsAgreeWithPlainEvaluation(t *testing.T) {
	tests := []string{
		"c.tool == 'pay'", "c.tool != tool", "c.tool == tool", "c.status == 'succeeded'", "c.args.order == args.order", "args.order != c.args.order",
		"has(c.args.order)", "c.args.cents > 2", "c.args.cents <= args.cents", "c.args.?order.orValue(0) == args.?order.orValue(1)", "c.result == null",
		"c.args.cents == args.cents", "c.tool in writes", "[1, 2].exists(n, n == c.args.cents)", "size(calls) > 3", "c.args.order == c.args.cents",
	}
	forms := []string{
		"%s.exists(c, %s)", "%s.all(c, %s)", "%s.exists_one(c, %s)", "%s.filter(c, %s).map(c, c.args)", "size(%s.filter(c, %s))", "sum(%s.filter(c, %s).map(c, c.args.cents))",
		"%s.map(c, %s, c.args.order)", "%s.map(c, %s, args.cents)", "fields(%s.filter(c, %s), 'order')", "mentions(%s.filter(c, %s), args.order)",
		"mentionsId(ibans, args.order) && %s.exists(c, %s)", "['de 89', 'x', 7].map(id, mentionsId(ibans, id) || %s.exists(c, %s))",
		"[signals.user.filter(m, m == args.order), mentions(signals.user, args.order), %s.all(c, %s)]", "cel.bind(tool, 'list', %s.filter(c, %s).map(c, c.tool))",
	}
	errors, results := 0, 0
	for seed := range uint64(600) {
		dice := rand.New(rand.NewPCG(seed, 0))
		oneOf := func(all ...string) string { return all[dice.IntN(len(all))] }
		var condition func(depth int) string
		condition = func(depth int) string {
			if depth == 0 {
				return oneOf(tests...)
			}
			return oneOf("", "", "!") + "(" + condition(depth-1) + oneOf(" && ", " && ", " || ") + condition(dice.IntN(depth)) + ")"
		}
		source := fmt.Sprintf(oneOf(forms...), oneOf("calls", "calls", "paid"), condition(dice.IntN(3)))
		quick, plain := growing(t, source, false), growing(t, source, true)
		orders := []string{`"DE89"`, `"a b"`, `7`, `"7"`}
		if seed%3 == 0 {
			orders = append(orders, `null`, `7.5`, `[7]`, value.Text(string(value.Canonical(value.SecretMark("KEY")))))
		}
		someArgs := func() any {
			if seed%3 == 1 && dice.IntN(6) == 0 {
				return map[string]any{}
			}
			return must.Value(value.Parse(fmt.Appendf(nil, `{"order": %s, "cents": %s}`, oneOf(orders...), oneOf("1", "2", "3", "3", "2.5"))))
		}
		var calls, messages []any
		memory, fixed := &Memory{}, 0
		for range 12 {
			result := oneOf(`{"iban": "DE-89"}`, "- iban: x 7\n", "words")
			calls = append(calls, map[string]any{"tool": oneOf("pay", "pay", "list", "void"), "args": someArgs(), "result": result})
			messages = append(messages, oneOf("a b", "pay DE89.", "7"))
			for _, open := range calls[fixed:] {
				open.(map[string]any)["status"] = oneOf("succeeded", "succeeded", "failed", "running")
			}
			fixed += dice.IntN(len(calls) - fixed + 1)
			memory.Calls, memory.Signals = calls[:fixed], map[string]any{"user": messages}
			names := map[string]any{"calls": slices.Clip(calls), "signals": memory.Signals, "args": someArgs(), "tool": oneOf("pay", "list"), "input": map[string]any{"also": "void"}}
			vars := func(name string) any { return names[name] }
			want, wantErr := plain.Eval(vars)
			afresh, afreshErr := quick.Eval(vars)
			names[MemoryName] = memory
			got, err := quick.Eval(vars)
			if (err == nil) != (wantErr == nil) || !value.Equal(got, want) || !value.Equal(afresh, want) || fmt.Sprint(err) != fmt.Sprint(afreshErr) {
				t.Fatalf("seed %d: %s\non %v\ngives %v, %v\nafresh %v, %v\nplainly %v, %v", seed, source, names, got, err, afresh, afreshErr, want, wantErr)
			} else if err != nil {
				errors++
			} else {
				results++
			}
		}
	}
	if errors < 300 || results < 3000 {
		t.Errorf("%d evaluations failed and %d did not; both kinds must be common", errors, results)
	}
}

// The work is counted in allocations, which each step of CEL's makes.
func TestTheWorkOfTheUsualFormsDoesNotGrow(t *testing.T) {
	for _, source := range []string{
		"!calls.exists(c, c.tool == 'pay' && c.args.order == args.order)", "calls.all(c, c.tool != tool || c.args.order != args.order)",
		"size(paid) < 99999", "sum(paid.filter(c, c.args.to == args.to).map(c, c.args.cents)) < 99999", "!mentionsId(ibans, args.order)",
		"!mentions(fields(calls, 'order'), args.order)", "!signals.user.exists(m, m.matches('(?i)stop'))",
	} {
		e := growing(t, source, false)
		work := func(length int) float64 {
			memory := &Memory{}
			var messages []any
			for i := range length {
				args := map[string]any{"order": fmt.Sprint("o", i), "to": "ann", "cents": int64(1)}
				memory.Calls = append(memory.Calls, map[string]any{"tool": []string{"pay", "list"}[i%2], "status": "succeeded", "args": args, "result": `{"iban": "DE89"}`})
				messages = append(messages, "go on")
			}
			memory.Signals = map[string]any{"user": messages}
			names := map[string]any{
				MemoryName: memory, "calls": memory.Calls, "signals": memory.Signals, "tool": "pay",
				"args": map[string]any{"order": "new", "to": "ann"}, "input": map[string]any{"also": "void"},
			}
			return testing.AllocsPerRun(5, func() {
				if !must.Value(e.Test(func(name string) any { return names[name] })) {
					t.Errorf("%s does not hold", source)
				}
			})
		}
		if short, long := work(10), work(2000); long > short+10 {
			t.Errorf("%s makes %.0f allocations after 10 calls, and %.0f after 2,000", source, short, long)
		}
	}
}

func TestYAMLIsChargedByItsNodes(t *testing.T) {
	e := growing(t, "size(fields(args, 'iban'))", false)
	for text, want := range map[string]string{
		"[" + strings.Repeat("a,", 750_000) + "b]":          "costs more than the limit",
		"[" + strings.Repeat(`{"iban":1},`, 100_000) + "1]": "100000",
		strings.Repeat("- iban: DE89\n", 10_000):            "10000",
	} {
		if got := fmt.Sprint(e.Eval(func(string) any { return text })); !strings.Contains(got, want) {
			t.Errorf("%.20q gives %s", text, got)
		}
	}
}
