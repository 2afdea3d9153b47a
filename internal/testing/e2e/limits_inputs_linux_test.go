package e2e

import (
	"bytes"
	"compress/gzip"
	"os"
	"strconv"
	"strings"

	"github.com/pawl/pawl/internal/testing/must"
)

type attempt = func(p *project, n int) string

const (
	head    = "pawl: 1\nname: m\nstart: s\n"
	trivial = head + "states: {s: {end: success}}\n"
	asking  = head + "states: {s: {ask: Go., next: e}, e: {end: success}}\n"
	guard   = head + "tools: {t: {external: true}}\nstates: {s: {listen: [t]}}\n"
	runM    = "run m.yaml --id r"
	valid   = "is valid"
	success = "succeeded"
)

var rep = strings.Repeat

// each joins what a format gives for 0 up to n, with the number and the next as its operands.
func each(n int, format string) string {
	var b strings.Builder
	for i := range n {
		b.WriteString(strings.NewReplacer("<i>", strconv.Itoa(i), "<j>", strconv.Itoa(i+1)).Replace(format))
	}
	return b.String()
}

// fill makes a text n bytes long, by repeating unit in place of its "…".
func fill(text, unit string, n int) string {
	room := n - len(text) + len("…")
	return strings.Replace(text, "…", rep(unit, room/len(unit))+rep(" ", room%len(unit)), 1)
}

// with writes the machine, with the size in place of "<n>", and then goes on as more does.
func with(source, args string, more ...func(p *project, n int)) attempt {
	return func(p *project, n int) string {
		size := strings.NewReplacer("<n>", strconv.Itoa(n), "<x>", rep("x", min(n, 1000)))
		p.write("m.yaml", size.Replace(source))
		for _, write := range more {
			write(p, n)
		}
		return size.Replace(args)
	}
}

func file(name string, text func(n int) string) func(*project, int) {
	return func(p *project, n int) { p.write(name, text(n)) }
}

func filled(name, text, unit string) func(*project, int) {
	return file(name, func(n int) string { return fill(text, unit, n) })
}

func fixed(name, text string) func(*project, int) {
	return func(p *project, _ int) { p.write(name, text) }
}

func lazily(name string, text func() string) func(*project, int) {
	return func(p *project, _ int) { p.write(name, text()) }
}

func checked(source func(n int) string) attempt {
	return with("", "check m.yaml", file("m.yaml", source))
}

// checkWithKeys checks a machine whose state s, and its tool, have more keys.
func checkWithKeys(state, tool string) attempt {
	return with(head+"tools: {t: {exec: [stub], "+tool+"}}\nstates: {s: {next: e, "+state+"}, e: {end: success}}", "check m.yaml")
}

// runExpression runs a machine whose result is an expression's.
func runExpression(source string, more ...func(*project, int)) attempt {
	return with(head+"states: {s: {end: success, result: \""+source+"\"}}", runM, more...)
}

// zipped gives a compressed file that repeats a mebibyte of text many times.
func zipped(name, unit string, mebibytes int) func(*project, int) {
	return func(p *project, _ int) {
		var b bytes.Buffer
		w := gzip.NewWriter(&b)
		_, _ = w.Write([]byte(rep(unit, mib/len(unit)))) // A buffer takes all.
		must.NoError(p.t, w.Close())
		p.write(name, rep(b.String(), mebibytes))
	}
}

func folder(name string) func(*project, int) {
	return func(p *project, _ int) { must.NoError(p.t, os.Mkdir(p.path(name), 0o755)) }
}

// runFunction runs a machine that calls one function.
func runFunction(function, args string, more ...func(*project, int)) attempt {
	return with(head+"tools: {t: {func: "+function+"}}\nstates: {s: {call: t, args: "+args+", next: e}, e: {end: success}}", runM+" --input in.json",
		append([]func(*project, int){fixed("in.json", "{}")}, more...)...)
}

const database = "sql.query, env: [{name: DB, value: d.db}]"

// runQuery runs a query on an empty database.
func runQuery(args string) attempt {
	return runFunction(database, args, fixed("d.db", ""))
}

// runUnlessCutShort calls a function, and fails with a summary of its result if that was cut short.
func runUnlessCutShort(function, args, wasCut, summary string) attempt {
	return with(head+"tools: {t: {func: "+function+"}}\nstates: {s: {call: t, args: "+args+", next: [{if: \""+wasCut+"\", to: f}, {to: e}]}, "+
		"e: {end: success}, f: {end: failure, result: '"+summary+"'}}", runM+" --json", fixed("d.db", ""))
}

// runRecursive runs a machine that starts itself, for as many generations as the size.
func runRecursive(work, budget string) attempt {
	return with(head+"budget: "+budget+"\ntools: {t: {machine: m.yaml}}\n"+
		"states: {s: {next: [{if: input.n == <n>, to: e}, {to: w}]}, w: {"+work+", args: {n: input.n + 1}}, e: {end: success}}",
		runM+" --input in.json", fixed("in.json", `{"n":0}`))
}

// runDoubling runs a machine whose let a60 is a list that holds another twice, sixty times over.
func runDoubling(result string) attempt {
	return with(head+"let:\n  a0: dyn([1])\n"+each(60, "  a<j>: dyn([a<i>, a<i>])\n")+"states: {s: {end: success, result: \""+result+"\"}}", runM)
}

var textInput = file("in.json", func(n int) string { return `"` + rep("x", n) + `"` })

const (
	looping = head + "tools: {t: {exec: [stub]}}\nstates: {s: {ask: Go., thread: a, tools: [t], <keys>, next: [{if: size(last.calls) == 0, to: u}, {to: e}]}, u: {act: a, next: e}, e: {end: success}}"
	fanning = head + "budget: {tool_calls: 20000}\ntools: {t: {func: file.list}}\nstates: {s: {call: t, each: lists.range(<n>), args: {dir: \"'d'\"}, next: e}, e: {end: success}}"
)
