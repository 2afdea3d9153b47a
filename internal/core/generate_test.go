package core_test

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/rogpeppe/go-internal/txtar"
	"pgregory.net/rapid"
)

func oneOf[T any](t *rapid.T, label string, choices ...T) T {
	return rapid.SampledFrom(choices).Draw(t, label)
}

// someFamily draws a machine that is alone, has a thread, or has children too.
// Those may call it back.
func someFamily(t *rapid.T) []txtar.File {
	file := func(name string, agent bool, children ...string) txtar.File {
		return txtar.File{Name: name, Data: []byte(someMachine(t, agent, children))}
	}
	switch oneOf(t, "family", "alone", "tree", "alone", "agent", "tree", "guard", "guard") {
	case "guard":
		return []txtar.File{{Name: "machine.yaml", Data: []byte(someGuard(t))}}
	case "agent":
		return []txtar.File{file("machine.yaml", true)}
	case "tree":
		return []txtar.File{file("machine.yaml", true, "child.yaml", "child.yaml", "machine.yaml"), file("child.yaml", true)}
	}
	return []txtar.File{file("machine.yaml", false)}
}

// secretReason is every rule's, and no model may receive it.
const secretReason = "for-people-only"

// someMachine draws a machine's source. Its few tools and arguments make calls
// collide, and its budgets are small enough to be reached.
func someMachine(t *rapid.T, agent bool, children []string) string {
	var b strings.Builder
	fmt.Fprintf(&b, "pawl: 1\nname: test\nbudget: {steps: %d, model_calls: %d, tool_calls: %d, tokens: %d, time: %s%s}\n",
		oneOf(t, "steps", 40, 40, 5), oneOf(t, "model_calls", 20, 2), oneOf(t, "tool_calls", 40, 40, 5, 3),
		oneOf(t, "tokens", 9000, 150), oneOf(t, "time", "9h", "9h", "5s"),
		oneOf(t, "children", "", "", ", children: 1", ", depth: 1", ", delegations: 2, handoffs: 1"))
	b.WriteString(`signals: {go: {}}
data: {n: {type: integer, default: 0}, log: {type: array, default: []}, doc: {type: object, default: {}}}
tools:
  check: {effect: read, exec: [check]}
`)
	for _, name := range []string{"a", "b"} {
		effect := oneOf(t, "effect", "write", "write", "idempotent", "read")
		if name == "a" && children != nil {
			fmt.Fprintf(&b, "  a: {effect: %s, machine: %s%s}\n", effect, oneOf(t, "child", children...), oneOf(t, "tool",
				"", "", ", once: args.k", ", result: {type: object}", ", bind: {n: data.n}"))
			continue
		}
		fmt.Fprintf(&b, "  %s: {effect: %s, exec: [tool]%s", name, effect, oneOf(t, "tool",
			"", "", ", once: args.k", ", once: args.k", ", failed_if: exit == 3", ", result: {type: object}", ", bind: {n: data.n}"))
		if effect != "read" {
			b.WriteString(oneOf(t, "reconcile", "", ", reconcile: check"))
		}
		b.WriteString("}\n")
	}
	b.WriteString("rules:\n  open: {tools: '*', require: size(signals.go) != 3}\n")
	for i := range rapid.IntRange(0, 3).Draw(t, "rules") {
		fmt.Fprintf(&b, "  r%d: {reason: %s, tools: %s, %s}\n", i, secretReason, oneOf(t, "tools", "[a]", "[a, b]", "[b]"), oneOf(t, "rule",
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
		switch {
		case children != nil && oneOf(t, "handoff", false, false, false, true):
			fmt.Fprintf(&b, "  s%d: {handoff: a, args: {k: 1}, catch: s%d}\n", i, i+1)
		case agent && oneOf(t, "agent", true, false):
			someLoop(t, &b, i, n)
		default:
			fmt.Fprintf(&b, "  s%d: {%s%s}\n", i, someWork(t), someFlow(t, i, n))
		}
	}
	fmt.Fprintf(&b, "  s%d: {end: success, result: [data, calls, last]}\n", n)
	return b.String()
}

// someLoop writes state i as a request on a thread, and a state that acts on it.
func someLoop(t *rapid.T, b *strings.Builder, i, n int) {
	thread := oneOf(t, "thread", "chat", "chat", "aside")
	fmt.Fprintf(b, "  s%d: {ask: Act., thread: %s, see: data.n, max_calls: 3, tools: %s, max_output_tokens: 100, %s", i, thread,
		oneOf(t, "offer", "[a, b]", "[a, b]", "[a]"), oneOf(t, "retry", "", "retry: {attempts: 2, backoff: 0s}, "))
	fmt.Fprintf(b, "catch: s%d, next: [{if: visits.s%d == %d, to: s%[2]d}, {to: act%[2]d}]}\n", i+1, i, oneOf(t, "skip", 0, 0, 1, 2))
	fmt.Fprintf(b, "  act%d: {act: %s, concurrency: %d, timeout: 3s, %s%s}\n", i, thread, oneOf(t, "concurrency", 1, 3),
		oneOf(t, "retry", "", "retry: {attempts: 2, backoff: 1s}, "),
		oneOf(t, "flow", fmt.Sprintf("next: [{if: visits.s%d < 4, to: s%[1]d}, {to: s%d}]", i, i+1), someFlow(t, i, n)))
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

// someGuard draws a machine whose first state listens. Those after it may call the
// tools that are not external.
func someGuard(t *rapid.T) string {
	source := someMachine(t, false, nil)
	head, _, _ := strings.Cut(source, "start: ")
	if external := oneOf(t, "external", "", "a", "b", "both"); external != "" {
		head = regexp.MustCompile(`(?m)^(  (?:`+strings.Replace(external, "both", "a|b", 1)+`): .*)exec: \[tool\]`).ReplaceAllString(head, "${1}external: true")
		source = head + "start: s0\nstates:\n  s0: {wait: go, timeout: 30s, catch: s1, next: s1}\n  s1: {end: success, result: [data, calls, last]}\n"
	}
	source = regexp.MustCompile(`start: (\w+)\nstates:\n`).ReplaceAllString(source, fmt.Sprintf(
		"start: door\nstates:\n  door: {listen: %s, concurrency: %d, timeout: 3s, %s%s%snext: [{if: size(calls) %% 3 == 2, to: door}, {if: '%s', to: $1}]}\n",
		oneOf(t, "offer", "[a, b]", "[a, b]", "[a]"), oneOf(t, "concurrency", 1, 3), oneOf(t, "idle", "", "idle: 1m, "),
		oneOf(t, "update", "", "set: {n: data.n + 1}, ", "merge: {doc: last.result}, "), oneOf(t, "catch", "", "catch: door, ", "catch: {denied: door}, "),
		oneOf(t, "leave", "size(signals.go) > 1", "size(signals.go) > 1 || size(calls) > 5")))
	return source
}
