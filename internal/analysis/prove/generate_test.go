package prove_test

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/rogpeppe/go-internal/txtar"
)

// dice makes a test's choices, from a seed.
type dice struct{ *rand.Rand }

func newDice(seed int) dice { return dice{rand.New(rand.NewPCG(uint64(seed), 0))} }

func pick[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

// rarely gives one of the choices once in n times, and otherwise nothing.
func (d dice) rarely(n int, choices ...string) string {
	if d.IntN(n) > 0 {
		return ""
	}
	return pick(d, choices...)
}

// A generated machine's input is {k, v: {id, name}, w}, as are the arguments of its
// calls, so the same expressions serve in a child. secrets are the root's fields that
// claims hide, each with the marker that it holds.
var secrets = map[string]string{"input.v.id": "MARK-ID", "input.w": "MARK-W"}

func markedInput() map[string]any {
	return map[string]any{"k": int64(1), "w": secrets["input.w"], "v": map[string]any{"id": secrets["input.v.id"], "name": "ann"}}
}

// author writes one machine. Its states are s0 and so on, or c0 in a child.
type author struct {
	dice
	strings.Builder
	prefix   string
	size     int
	children []string
	states   []string
	// warm are expressions that read what the latest states wrote.
	warm []string
	// caught pairs each state with where its catch leads, if it has one.
	caught [][2]string
	// listens says that some states may listen, external that only those call b, and
	// deaf that the machine has no signal.
	listens, external, deaf bool
}

// someFamily draws a machine with claims, and perhaps a child, which may call it back.
func someFamily(d dice) []txtar.File {
	root, child := &author{dice: d, prefix: "s"}, &author{dice: d, prefix: "c"}
	root.listens = d.IntN(3) == 0
	if root.listens {
		root.external, root.deaf = d.IntN(2) == 0, d.IntN(2) == 0
	}
	files := []txtar.File{{Name: "s.yaml"}}
	if d.IntN(3) == 0 {
		root.children = []string{"c.yaml"}
		if d.IntN(6) == 0 && !root.listens {
			child.children = []string{"s.yaml", "c.yaml"}
		}
		files = append(files, txtar.File{Name: "c.yaml", Data: child.machine()})
	}
	if source := string(root.machine()); !strings.Contains(source, "call: a") && !strings.Contains(source, "handoff: a") && !strings.Contains(source, "listen: [a") {
		child.states = nil // it may be no descendant
	}
	root.claims(append(root.states, child.states...))
	files[0].Data = []byte(root.String())
	return files
}

func (a *author) printf(format string, args ...any) { fmt.Fprintf(a, format+"\n", args...) }

func (a *author) machine() []byte {
	a.printf("pawl: 1\nname: %s\nbudget: {steps: %d, model_calls: %d, tool_calls: %d, tokens: %d, depth: 2}", a.prefix,
		pick(a.dice, 20, 20, 20, 8, 3), pick(a.dice, 20, 20, 20, 2), pick(a.dice, 30, 30, 30, 3, 1), pick(a.dice, 9000, 9000, 9000, 150))
	if a.prefix == "c" {
		a.printf("%s", a.rarely(3, "input: {properties: {k: {}, v: {}, w: {pattern: '^p'}}}"))
	}
	if !a.deaf {
		a.printf("signals: {go: {}}")
	}
	a.printf(`let: {person: input.v, both: "[input.w, data.y]"}
data: {x: {default: &v {id: 1, name: n, y: 2}}, y: {default: plain}, out: {default: *v}, log: {default: []}, doc: {default: *v}, tight: {default: p, pattern: '^p'}}`)
	a.tools()
	a.size = 2 + a.IntN(5)
	a.printf("start: %s0\nstates:", a.prefix)
	for i := range a.size {
		a.states = append(a.states, a.name(i))
		a.state(i)
	}
	last, end := a.name(a.size), a.prefix+"end"
	a.states = append(a.states, last, end)
	a.printf("  %s: {%snext: %s}", last, pick(a.dice, "", "ask: Sum up., thread: chat, ", "ask: Sum up., see: "+a.harmless()+", ", "ask: Sum up., thread: chat, see: "+a.harmless()+", "), end)
	a.printf("  %s: {end: success, result: %s}", end, a.value())
	return []byte(a.String())
}

func (a *author) name(i int) string { return fmt.Sprint(a.prefix, i) }

func (a *author) tools() {
	bind := func() string {
		return a.rarely(4, ", bind: {w: "+a.value()+"}", ", bind: {v: calls}", ", bind: {w: args.v}", ", bind: {w: input.w}")
	}
	a.printf("tools:\n  check: {effect: read, exec: [t]%s}", bind())
	for _, name := range []string{"a", "b"} {
		if name == "a" && a.children != nil {
			a.printf("  a: {machine: %s%s%s}", pick(a.dice, a.children...), bind(), a.rarely(2, ", args: {type: object}"))
			continue
		}
		backend := "exec: [t]"
		if name == "b" && a.external {
			backend = "external: true"
		}
		a.printf("  %s: {%s, %s%s%s}", name, backend, pick(a.dice,
			"effect: write", "effect: write", "effect: read", "effect: idempotent", "reconcile: check", "effect: idempotent, reconcile: check"), bind(),
			a.rarely(2, ", once: args.k", ", failed_if: exit == 3", ", failed_if: int(input.w) == 3", ", result: {type: string}",
				", args: {properties: {k: {type: integer, maximum: 2}, v: {}, w: {}}}", ", args: {properties: {k: {type: integer}, v: {}, w: {pattern: '^p'}}}"))
	}
	open := "size(signals.go) != 2"
	if a.deaf {
		open = "now.getSeconds() % 8 != 2"
	}
	a.printf("rules:\n  open: {tools: '*', require: %s}", open)
	for i := range a.IntN(3) {
		a.printf("  r%d: {tools: %s, %s}", i, pick(a.dice, "[a]", "[a, b]", "[b]"), pick(a.dice,
			"else: approve", "else: approve", "else: approve, approval: {expires: 1m}",
			"require: args.k <= 1, else: approve", "require: args.k < 3", "require: 'false'",
			"require: size(calls) < 2", "require: size(calls) < 1, else: approve",
			`require: "size(calls.filter(c, c.tool == tool)) <= 1"`, `require: "!calls.exists(c, c.tool == 'b')"`,
			`require: "size(calls.filter(c, c.tool == 'b' && c.status == 'succeeded')) < 1"`,
			`require: "calls.exists(c, c.tool == 'a' && c.status == 'succeeded')"`, `require: "calls.exists(c, c.tool == 'a')"`))
	}
}

// value is an expression, which may read a secret or a place that one has reached.
func (a *author) value() string {
	if a.IntN(3) == 0 {
		return pick(a.dice, "input.w", "input.v", "person.id", "person", "both", "{id: input.v.id, name: person.name}", "[input.w]", "int(input.w)")
	}
	return a.harmless()
}

// harmless reads no secret directly.
func (a *author) harmless() string {
	if len(a.warm) > 0 && a.IntN(4) > 0 {
		return pick(a.dice, a.warm[max(0, len(a.warm)-4):]...)
	}
	return pick(a.dice, "input.k", "person.name", "data.x", "data.x.id", "data.x.name", "data.y", "data.out", "data.out.y", "data.log",
		"data.doc", "data.doc.name", "last.result", "last.error", "last.error", "last", "calls", "data")
}

func (a *author) args() string {
	return "{k: " + pick(a.dice, "1", "2", "3") + a.rarely(2, ", v: "+a.value()) + a.rarely(2, ", w: "+a.value()) + "}"
}

func (a *author) state(i int) {
	if a.listens && a.IntN(2) == 0 {
		a.listen(i)
		return
	}
	tool, retry := a.own("a", "b"), a.rarely(4, "retry: {attempts: 2, backoff: 0s}, ", "retry: {attempts: 3, backoff: 1s}, ")
	tries, see := a.rarely(2, "save: out, ")+retry, a.harmless()
	if a.prefix == "c" && a.IntN(2) == 0 {
		see = a.value()
	}
	var work string
	defer func() {
		if !strings.HasPrefix(work, "ask") {
			a.warm = append(a.warm, pick(a.dice, "last", "last.result", "last.error", "calls"))
		}
		if strings.Contains(work, "save: out") {
			a.warm = append(a.warm, "data.out")
		}
		if strings.HasPrefix(work, "parallel") {
			a.warm = append(a.warm, "last.result.y", "last.result.y")
		}
	}()
	switch a.IntN(13) {
	case 0, 1, 2:
		work = fmt.Sprintf("call: %s, args: %s, %s", tool, a.args(), tries)
	case 3:
		work = fmt.Sprintf("call: %s, args: {k: 2, w: item}, each: %s, concurrency: %d, %s", tool, pick(a.dice, "[]", "[1, 2]", "[input.w, 1]", "data.log"), 1+a.IntN(2), tries)
	case 4:
		work = fmt.Sprintf("parallel: {x: {call: %s, args: %s}, y: {call: %s, args: {k: 1}}}, %s", tool, a.args(), a.own("a", "b"), tries)
	case 5:
		work = fmt.Sprintf("approve: %s, args: %s, ", tool, pick(a.dice, "{k: 1}", a.args()))
	case 6, 7, 8:
		work = fmt.Sprintf("ask: Speak., see: %s, max_output_tokens: 50, %s%s", see, a.rarely(5, "require: int(input.w) > 0, ", "thread: chat, "), tries)
	case 9:
		act := a.name(i) + "act"
		a.states = append(a.states, act)
		a.printf("  %s: {ask: Act., thread: chat, see: %s, tools: %s, max_calls: %d, max_output_tokens: 50, %snext: %s}",
			a.name(i), see, a.own("[a]", "[a, b]", "[b]"), 1+a.IntN(2), a.catch(), act)
		a.printf("  %s: {act: chat, concurrency: %d, %s%s}", act, 1+a.IntN(2), tries, a.flow(i))
		return
	case 10:
		if a.children != nil {
			a.printf("  %s: {handoff: a, args: %s, catch: {denied: %s, failed: %s}}", a.name(i), a.args(), a.name(i+1), a.anywhere())
			return
		}
		work = "wait: go, timeout: 1m, "
		if a.deaf {
			work = "wait: 1m, "
		}
	}
	a.printf("  %s: {%s%s}", a.name(i), work, a.flow(i))
}

// own picks among tools for pawl to call. The first choice has no b.
func (a *author) own(choices ...string) string {
	if a.external {
		return choices[0]
	}
	return pick(a.dice, choices...)
}

func (a *author) anywhere() string { return a.name(a.IntN(a.size + 1)) }

func (a *author) catch() string {
	to := pick(a.dice, a.anywhere(), a.name(a.size))
	a.caught = append(a.caught, [2]string{a.states[len(a.states)-1], to})
	return pick(a.dice, "", "catch: "+to+", ", "catch: {"+pick(a.dice, "budget", "budget", "denied", "failed", "invalid", "timeout")+": "+to+"}, ")
}

// flow routes state i. Each may go on to the next, so all reach the end.
func (a *author) flow(i int) string { return a.flowTo(i, "{to: "+a.name(i+1)+"}") }

func (a *author) flowTo(i int, onward string) string {
	visits := fmt.Sprintf("visits.%s %s %d", pick(a.dice, a.name(i), a.name(i), a.anywhere()), pick(a.dice, "<", "<", "<=", "==", ">="), 1+a.IntN(2))
	branch := fmt.Sprintf("{if: %s, to: %s}, ", pick(a.dice, visits, visits, "now.getSeconds() % 2 == 0", "'false'", "int(data.y) > 0"), a.anywhere())
	update := a.rarely(2, "set: {x: "+a.value()+"}, ", "set: {x: data.y, y: "+a.value()+"}, ", "set: {tight: "+a.value()+"}, ",
		"append: {log: "+a.value()+"}, ", "merge: {doc: {id: "+a.value()+"}}, ", "merge: {doc: person}, ", "merge: {doc: [person]}, ")
	update = strings.ReplaceAll(update, "last.result.y", "last.result") // here its type is known
	if words := strings.Fields(update); len(words) > 0 {
		variable := "data." + strings.Trim(words[1], "{:")
		a.warm = append(a.warm, variable, pick(a.dice, "last.error", "data.y", variable+".id", variable+".name"))
	}
	return update + a.rarely(4, "max_visits: 1, ", "max_visits: 2, ") + a.catch() + "next: [" + a.rarely(2, branch) + onward + "]"
}

func (a *author) claims(states []string) {
	name := func() string { return pick(a.dice, pick(a.dice, states...), pick(a.dice, "a", "b", "a", "b", "check")) }
	a.printf("claims:\n  hide-id: {hide: input.v.id}\n  hide-w: {hide: input.w}")
	a.printf("  needs-a: {reach: a, needs: approval}\n  needs-b: {reach: b, needs: approval}")
	// Chance alone would seldom ask whether a catch can be taken without its state, or its call.
	for i, pair := range a.caught {
		a.printf("  skipped%d: {reach: %s, only_after: %s}", i, pair[1], pair[0])
		a.printf("  started%d: {reach: %s, never_after: %s}", i, pair[1], pick(a.dice, "a", "b"))
	}
	for i := range 5 {
		a.printf("  only%d: {reach: %s, only_after: %s}", i, name(), name())
		a.printf("  never%d: {reach: %s, never_after: %s}", i, name(), name())
		a.printf("  most%d: {reach: %s, at_most: %d}", i, name(), a.IntN(4))
	}
}
