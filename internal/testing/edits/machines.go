// Package edits generates machines with small edits, and runs both versions on the real
// core with the same replies, results and people. The tests of diff and backtest compare
// what those say with what the runs did.
package edits

import (
	"fmt"
	"hash/fnv"
	"io/fs"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"unicode"

	"github.com/pawl/pawl/internal/lang/machine"
)

// Version is one version of a machine and its child.
type Version struct {
	*machine.Machine
	Source string
}

// Edit is a machine before and after one or two of its author's choices were changed.
type Edit struct {
	Was, Is Version
	// Changed names those choices.
	Changed []string
}

// New gives the edit of a seed, or false if either version does not load or they are the same.
func New(seed int) (e Edit, ok bool) {
	a := &author{seed: seed, shifts: map[string]int{}, choices: map[string][]string{}}
	if e.Was = a.version(); e.Was.Machine == nil {
		return e, false
	}
	random := rand.New(rand.NewPCG(uint64(seed), 1))
	for range 1 + random.IntN(5)/4 {
		// Each kind of choice is as likely as any other, however many of it there are, but
		// for those that bear on the first rule, which every machine has.
		kinds := slices.Sorted(maps.Keys(a.choices))
		kinds = append(kinds, slices.Repeat([]string{".pay.cents.type", ".input.cents.type", ".approvers", ".cap", ".r.else"}, 4)...)
		names := a.choices[kinds[random.IntN(len(kinds))]]
		name := names[random.IntN(len(names))]
		a.shifts[name], e.Changed = 1+random.IntN(1000), append(e.Changed, name)
	}
	e.Is = a.version()
	return e, e.Is.Machine != nil && e.Is.Source != e.Was.Source
}

// draw gives a number below n that depends only on the parts.
func draw(n int, parts ...any) int {
	h := fnv.New64a()
	fmt.Fprintln(h, parts...)
	return rand.New(rand.NewPCG(h.Sum64(), 0)).IntN(n)
}

// author writes a machine by named choices. Each depends only on the seed and its name, so
// shifting one leaves the rest as they were.
type author struct {
	seed   int
	shifts map[string]int
	// choices has the names of those made so far, by their kind.
	choices map[string][]string
	// machine is the name of the one being written.
	machine string
	strings.Builder
}

// choose picks an option. Listing one several times makes it likelier.
func (a *author) choose(name string, options ...string) string {
	name = a.machine + "." + name
	kind := strings.Map(withoutDigits, strings.TrimPrefix(name, a.machine))
	a.choices[kind] = append(a.choices[kind], name)
	chosen := options[draw(len(options), a.seed, name)]
	if shift := a.shifts[name]; shift != 0 {
		others := slices.DeleteFunc(slices.Clone(options), func(o string) bool { return o == chosen })
		return others[shift%len(others)]
	}
	return chosen
}

func withoutDigits(r rune) rune {
	if unicode.IsDigit(r) {
		return -1
	}
	return r
}

// seldom gives one of the options, or more often nothing. Some authors write much plainer machines than others.
func (a *author) seldom(name string, options ...string) string {
	odds := []int{2, 5, 15}[draw(3, a.seed, "plainness")]
	return a.choose(name, append(make([]string, odds*len(options)), options...)...)
}

func (a *author) line(format string, args ...any) { fmt.Fprintf(a, format+"\n", args...) }

func (a *author) version() (v Version) {
	files := map[string]string{}
	hasChild := draw(4, a.seed, "child") == 0
	files["top.yaml"] = a.write("top", hasChild)
	if hasChild {
		files["sub.yaml"] = a.write("sub", false)
	}
	v.Source = files["top.yaml"] + "\n" + files["sub.yaml"]
	m, err := machine.Open("top.yaml", func(name string) ([]byte, error) {
		if files[name] == "" {
			return nil, fs.ErrNotExist
		}
		return []byte(files[name]), nil
	}, nil)
	if err == nil {
		v.Machine = m
	}
	return v
}

func (a *author) number(name string) string {
	kind := a.choose(name+".type", "type: number, ", "type: number, ", "type: integer, ", "type: integer, ", "")
	return "{" + kind + a.seldom(name+".bound", "maximum: 100", "maximum: 99", "minimum: 0") + "}"
}

func (a *author) write(name string, hasChild bool) string {
	a.Reset()
	a.machine = name
	a.line("pawl: 1\nname: %s", name)
	a.line("budget: {steps: %s, tool_calls: %s, model_calls: %s}", a.choose("steps", "30", "30", "12", "4"),
		a.choose("tool_calls", "20", "20", "4", "2"), a.choose("model_calls", "9", "9", "2"))
	a.line("input: {type: object, required: [%s], properties: {order: {}, cents: %s, paid: %[2]s}}",
		a.choose("required", "order, cents, paid", "order"), a.number("input.cents"))
	a.line("let: {cap: %s}", a.choose("cap", "50", "100", "10", "100.5"))
	a.line("data: {x: {default: %s%s}, y: {default: 7}}", a.choose("x", "40", "99"), a.seldom("x.schema", ", type: integer", ", type: number", ", maximum: 100"))
	a.line("%s", a.seldom("signals", "signals: {go: {}}", "signals: {go: {type: string}}"))
	a.line("%s", a.seldom("approvers", approvers("finance, legal"), approvers("finance, legal", "finance, legal"), approvers("finance, legal", "sales")))
	a.tools(hasChild)
	a.rules()
	a.limits()
	size := 1 + draw(3, a.seed, name, "size")
	a.line("start: s0\nstates:")
	for i := range size {
		a.state(i, size, hasChild)
	}
	a.line(`  s%d: {next: [{if: "input.order == 'C'", to: stop}, {to: done}]}`, size)
	a.line("  done: {end: %s, result: {cents: %s}}", a.choose("end", "success", "success", "success", "failure"), a.choose("result", "data.x", "10"))
	a.line("  stop: {end: failure}")
	return a.String()
}

func approvers(roles ...string) string {
	var all []string
	for i, role := range roles {
		all = append(all, fmt.Sprintf("%s: {key: %s, roles: [%s]}", signers[i].name, signers[i].public, role))
	}
	return "approvers: {" + strings.Join(all, ", ") + "}"
}

func (a *author) tools(hasChild bool) {
	a.line("tools:\n  check: {exec: [t], effect: read}")
	a.line("  look: {exec: [t], effect: read%s}", a.seldom("look.result", ", result: {properties: {cents: "+a.number("look.cents")+"}}"))
	for _, name := range []string{"pay", "note"} {
		a.line("  %s: {exec: [t], args: {type: object, required: [%s], properties: {order: {}, n: {}, cents: %s, paid: %[3]s}}%s%s%s%s}", name,
			a.choose(name+".required", "cents", "cents, paid", ""), a.number(name+".cents"),
			a.seldom(name+".once", ", once: args.order", ", once: [args.order, args.cents]", ", once: input.order"),
			a.seldom(name+".effect", ", effect: idempotent", ", reconcile: check", ", reconcile: check, settle: 1s", ", failed_if: exit == 3", ", succeeded_if: exit != 1"),
			a.seldom(name+".bind", ", bind: {paid: input.paid}", ", bind: {order: input.order}"),
			a.seldom(name+".result", ", result: {properties: {cents: {type: integer}}}", ", result: {type: object}"))
	}
	if hasChild {
		a.line("  sub: {machine: sub.yaml}")
	}
}

var conditions = []string{
	"args.cents <= cap", "args.cents <= cap", "args.cents < 100", "args.cents <= 60", "args.cents > 0 && args.cents <= cap", "args.cents >= 0",
	"args.cents / args.paid <= 0", "args.cents / 50 <= 1", "args.cents / 100 == 0", "input.cents / 50 <= 1", "data.x / 50 <= 1",
	"args.cents <= data.x", "args.order != 'B'", "args.order in ['A', 'B']", "!has(args.paid) || args.cents <= args.paid",
	"size(calls) < 2", "size(calls) >= 1", "!calls.exists(c, c.tool == tool)", "calls.exists(c, c.tool == 'look' && c.status == 'succeeded')",
	"!calls.exists(c, c.status == 'succeeded' && c.tool == 'note')", "true",
}

func (a *author) rules() {
	var rules []string
	for i := range 3 {
		r := fmt.Sprint("r", i)
		if a.seldom(r, "present") == "" && i > 0 {
			continue
		}
		rule := "tools: " + a.choose(r+".tools", "[pay]", "[pay]", "[pay, note]", "[note]", "[look]")
		if a.choose(r+".always", "", "", "", "", "always") == "" {
			rule += `, require: "` + a.choose(r+".require", conditions...) + `"`
		}
		if a.choose(r+".else", "deny", "approve", "approve") == "approve" {
			rule += ", else: approve, approval: {count: " + a.choose(r+".count", "1", "1", "1", "2") + a.choose(r+".role", "", ", role: finance", ", role: legal") +
				a.seldom(r+".expires", ", expires: 1m", ", expires: 1h") + a.seldom(r+".see", ", see: input.order", ", see: args.paid") + "}"
		}
		rules = append(rules, fmt.Sprintf("%s: {%s%s%s}", r, rule, a.choose(r+".observe", "", "", "", "", "", "", ", observe: true"), a.seldom(r+".tell", ", tell: No.")))
	}
	a.line("rules: {%s}", a.inAnyOrder("rules.order", rules...))
}

func (a *author) limits() {
	if a.seldom("limit", "present") == "" {
		return
	}
	a.line("limits: {most: {tools: %s, %s%smax: %s%s%s%s}}", a.choose("limit.tools", "[pay]", "[pay, note]"), a.seldom("limit.key", "key: args.order, "),
		a.choose("limit.sum", "sum: args.cents, ", "sum: args.cents, ", "sum: '60', "), a.choose("limit.max", "100", "160"), a.choose("limit.per", "", ", per: 1h", ", per: 25d"),
		a.seldom("limit.else", ", else: approve", ", else: approve, approval: {role: finance}"), a.seldom("limit.observe", ", observe: true"))
}

func (a *author) inAnyOrder(name string, fields ...string) string {
	if a.choose(name, "", "reversed") != "" {
		slices.Reverse(fields)
	}
	return strings.Join(fields, ", ")
}

func (a *author) args(name string) string {
	return "{order: input.order, paid: input.paid, cents: " +
		a.choose(name, "input.cents", "input.cents", "data.x", "data.x", "data.y", "input.cents / 4", "data.x / 3", "size(calls)", "'size(string([last.error][0]))'") + "}"
}

func (a *author) state(i, size int, hasChild bool) {
	s := fmt.Sprint("s", i)
	tool := func(name string) string {
		if hasChild {
			return a.choose(s+name, "pay", "note", "look", "sub", "sub")
		}
		return a.choose(s+name, "pay", "pay", "pay", "pay", "note", "look")
	}
	tries := func() string {
		return a.seldom(s+".retry", "retry: {attempts: 2}, ", "retry: {attempts: 3}, ", "retry: {attempts: 3, backoff: 1m}, ") + a.seldom(s+".timeout", "timeout: 30s, ", "timeout: 2h, ")
	}
	together := func() string {
		return a.seldom(s+".concurrency", "concurrency: 1, ", "concurrency: 2, ", "concurrency: 3, ")
	}
	offered := func() string { return a.choose(s+".offered", "[pay, note, look]", "[pay, note]", "[pay]") }
	var work string
	switch a.choose(s+".work", "call", "call", "call", "each", "parallel", "parallel", "approve", "ask", "loop", "listen", "wait") {
	case "call":
		work = fmt.Sprintf("call: %s, args: %s, %s", tool(".tool"), a.args(s+".args"), tries())
	case "each":
		work = fmt.Sprintf("call: %s, each: %s, args: {order: input.order, paid: input.paid, cents: item}, %s%s", tool(".tool"),
			a.choose(s+".each", "[99, 10]", "[input.cents, 10, 70]"), together(), tries())
	case "parallel":
		work = fmt.Sprintf("parallel: {%s}, %s%s", a.inAnyOrder(s+".order",
			fmt.Sprintf("p: {call: %s, args: %s}", tool(".tool"), a.args(s+".args")),
			fmt.Sprintf("q: {call: %s, args: {order: input.order, paid: 100, cents: 20}}", tool(".other"))), together(), tries())
	case "approve":
		work = fmt.Sprintf("approve: pay, args: %s, %s", a.args(s+".args"), a.seldom(s+".timeout", "timeout: 30s, ", "timeout: 2h, "))
	case "ask":
		work = fmt.Sprintf("ask: Judge., output: {type: object, required: [cents], properties: {cents: %s}}, %s%s", a.number(s+".output"),
			a.seldom(s+".require", "require: last.result.cents <= 60, ", "require: last.result.cents <= 100, ")+
				a.seldom(s+".attach", `attach: "input.cents > 60 ? input.order : null", `, "attach: [], "), tries())
	case "loop":
		a.line("  %s: {ask: Work., thread: %[1]s, tools: %s, max_calls: %s, next: %[1]sact}", s, offered(), a.choose(s+".max_calls", "3", "3", "2"))
		s += "act"
		work = fmt.Sprintf("act: %s, %s%s", strings.TrimSuffix(s, "act"), together(), tries())
	case "listen":
		if a.machine == "top" {
			work = fmt.Sprintf("listen: %s, idle: %s, %s", offered(), a.choose(s+".idle", "1m", "3h"), together())
		}
	case "wait":
		work = a.choose(s+".wait", "wait: 1m, ", "wait: 1h, ")
	}
	a.line("  %s: {%s%s}", s, work, a.flow(s, i, size))
}

func (a *author) flow(s string, i, size int) string {
	next := fmt.Sprint("s", i+1)
	anywhere := func(name string) string { return a.choose(s+name, next, "stop", "stop", fmt.Sprint("s", size), "s0") }
	flow := a.seldom(s+".update", "set: {x: dyn(last).result.cents}, ", "set: {x: input.cents}, ", "set: {"+a.inAnyOrder(s+".set.order", "x: data.y", "y: data.x")+"}, ")
	flow += a.seldom(s+".max_visits", "max_visits: 1, ", "max_visits: 2, ")
	if caught := a.seldom(s+".catch", "all", "denied", "failed", "invalid", "timeout"); caught == "all" {
		flow += "catch: " + anywhere(".catch.to") + ", "
	} else if caught != "" {
		flow += "catch: {" + caught + ": " + anywhere(".catch.to") + "}, "
	}
	branch := a.seldom(s+".if", "input.cents > 60", "input.cents > 20", "input.cents / 100 == 0", "data.x / 50 > 1", "size(calls) < 2", "last.outcome != 'succeeded'")
	if branch != "" {
		branch = fmt.Sprintf(`{if: "%s", to: %s}, `, branch, anywhere(".if.to"))
	}
	return flow + "next: [" + branch + "{to: " + next + "}]"
}
