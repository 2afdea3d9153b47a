package core_test

import (
	"fmt"
	"strings"

	"pgregory.net/rapid"
)

func oneOf[T any](t *rapid.T, label string, choices ...T) T {
	return rapid.SampledFrom(choices).Draw(t, label)
}

// someMachine draws a machine's source. Its few tools and arguments make calls
// collide, and its budgets are small enough to be reached.
func someMachine(t *rapid.T) string {
	var b strings.Builder
	fmt.Fprintf(&b, "pawl: 1\nname: test\nbudget: {steps: %d, model_calls: %d, tool_calls: %d, tokens: %d, time: %s}\n",
		oneOf(t, "steps", 40, 40, 5), oneOf(t, "model_calls", 20, 2), oneOf(t, "tool_calls", 40, 40, 5, 3),
		oneOf(t, "tokens", 9000, 150), oneOf(t, "time", "9h", "9h", "5s"))
	b.WriteString(`signals: {go: {}}
data: {n: {type: integer, default: 0}, log: {type: array, default: []}, doc: {type: object, default: {}}}
tools:
  check: {effect: read, exec: [check]}
`)
	for _, name := range []string{"a", "b"} {
		effect := oneOf(t, "effect", "write", "write", "idempotent", "read")
		fmt.Fprintf(&b, "  %s: {effect: %s, exec: [tool]%s", name, effect, oneOf(t, "tool",
			"", "", ", once: args.k", ", once: args.k", ", failed_if: exit == 3", ", result: {type: object}", ", bind: {n: data.n}"))
		if effect != "read" {
			b.WriteString(oneOf(t, "reconcile", "", ", reconcile: check"))
		}
		b.WriteString("}\n")
	}
	b.WriteString("rules:\n  open: {tools: '*', require: size(signals.go) != 3}\n")
	for i := range rapid.IntRange(0, 3).Draw(t, "rules") {
		fmt.Fprintf(&b, "  r%d: {tools: %s, %s}\n", i, oneOf(t, "tools", "[a]", "[a, b]", "[b]"), oneOf(t, "rule",
			"else: approve",
			"else: approve, approval: {expires: 1m}",
			"else: approve, approval: {count: 2, role: boss}",
			"require: size(signals.go) % 2 == 0, else: approve",
			"require: args.k == 1, else: approve",
			"require: 2 / (3 - args.k) > 0, else: approve",
			"require: size(calls) < 6"))
	}
	// Chance alone would seldom follow an approve state with the same call, twice.
	b.WriteString(oneOf(t, "start", "start: s0\nstates:\n", "start: s0\nstates:\n", `start: ahead
states:
  ahead: {approve: a, args: {k: 1}, next: twice, catch: s0}
  twice: {call: a, args: {k: 1}, max_visits: 2, next: twice, catch: s0}
`))
	n := rapid.IntRange(1, 4).Draw(t, "states")
	for i := range n {
		fmt.Fprintf(&b, "  s%d: {%s%s}\n", i, someWork(t), someFlow(t, i, n))
	}
	fmt.Fprintf(&b, "  s%d: {end: success, result: [data, calls, last]}\n", n)
	return b.String()
}

func someWork(t *rapid.T) string {
	tool, args := oneOf(t, "tool", "a", "a", "b"), oneOf(t, "args", "{k: 1}", "{k: 2}", "{k: data.n}")
	tries := "save: out, timeout: 3s, " + oneOf(t, "retry", "retry: {attempts: 3, backoff: 0s}, ", "retry: {attempts: 2, backoff: 1s}, ", "")
	atOnce := oneOf(t, "concurrency", "concurrency: 1, ", "concurrency: 2, ")
	return oneOf(t, "work",
		"call: "+tool+", args: "+args+", "+tries,
		"approve: "+tool+", args: "+args+", "+oneOf(t, "patience", "", "timeout: 30s, "),
		"call: "+tool+", args: {k: item}, each: "+oneOf(t, "each", "[1, 2]", "[1, 2, 4]", "[1, 1]", "[]")+", "+atOnce+tries,
		"parallel: {x: {call: a, args: "+args+"}, y: {call: b, args: {k: 2}}}, "+atOnce+tries,
		"ask: Speak., see: data.log, output: {type: object}, max_output_tokens: 100, "+tries,
		"wait: "+oneOf(t, "wait", "go, ", "go, timeout: 30s, ", "30s, "),
		"")
}

// someFlow routes state i of n. Each may go on to the next, so all reach the end.
func someFlow(t *rapid.T, i, n int) string {
	anywhere := func() string { return fmt.Sprint("s", rapid.IntRange(0, n).Draw(t, "to")) }
	return oneOf(t, "update", "", "set: {n: data.n + 1}, ", "append: {log: last.result}, ", "merge: {doc: last.result}, ") +
		oneOf(t, "max_visits", "", "", "max_visits: 2, ") +
		oneOf(t, "catch", "catch: "+anywhere()+", ", "catch: "+anywhere()+", ", "catch: {budget: "+anywhere()+"}, ") +
		fmt.Sprintf("next: [{if: visits.s%d < %d, to: %s}, {to: s%d}]", i, oneOf(t, "rounds", 1, 2, 4), anywhere(), i+1)
}
