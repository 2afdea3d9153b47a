package e2e

import (
	"fmt"
	"slices"
	"strings"
)

var limits = slices.Concat(machineLimits, runLimits, fileLimits, toolLimits, amplifiers)

var machineLimits = []limit{
	{name: "a machine file", at: 4 * mib, inside: valid, past: "4 MiB", costly: true,
		try: checked(func(n int) string { return fill(trivial+"data: {d: {default: [0…]}}", ",0", n) }), memory: 2048 * mib, time: 3 * capTime},
	{name: "nesting in a machine", at: 100, inside: valid, past: "100 levels",
		try: checked(func(n int) string { return trivial + "data: {d: {default: " + rep("[", n-3) + rep("]", n-3) + "}}" })},
	{name: "values from aliases", at: 100_000, inside: valid, past: "aliases expand", costly: true,
		try: checked(func(n int) string { return trivial + "data: {d: {default: [&a 0" + rep(", *a", n) + "]}}" })},
	{name: "bytes from aliases", at: 4 * mib, inside: valid, past: "aliases expand", costly: true,
		try: checked(func(n int) string {
			return trivial + "data: {d: {default: [&a " + rep("x", mib) + ", &b x" + rep(", *a", 4) + rep(", *b", n-4*mib) + "]}}"
		})},
	{name: "schemas from one $ref", at: 10_000, inside: valid, past: "10000 schemas", costly: true,
		try: checked(func(n int) string {
			return trivial + "input: {$ref: '#/$defs/a', $defs: {a: {allOf: [" + rep("{},", n-1) + "]}}}"
		})},
	{name: "schemas within one", at: 20_000, inside: valid, past: "20000 schemas", costly: true, time: 2 * capTime,
		try: checked(func(n int) string { return trivial + "input: {allOf: [" + rep("{},", n-1) + "]}" })},
	{name: "a number", at: 1000, inside: valid, past: "1000 digits",
		try: checked(func(n int) string { return trivial + "data: {d: {default: " + rep("7", n) + "}}" })},
	{name: "a name", at: 100, inside: valid, past: "100", try: with(trivial+"signals: {<x>: {}}", "check m.yaml")},
	{name: "an expression's length", at: 20_000, inside: valid, past: "20000",
		try: checked(func(n int) string { return trivial + "let: {a: \"" + fill("[0…]", ",0", n) + "\"}" })},
	{name: "concurrency", at: 1000, inside: valid, past: "1000", try: checkWithKeys("call: t, each: [1], concurrency: <n>", "")},
	{name: "attempts", at: 1000, inside: valid, past: "1000", try: checkWithKeys("call: t, retry: {attempts: <n>}", "")},
	{name: "max_output_bytes", at: 16 * mib, inside: valid, past: "16777216", try: checkWithKeys("call: t", "max_output_bytes: <n>")},
	{name: "max_calls", at: 10_000, inside: valid, past: "10000", try: with(strings.Replace(looping, "<keys>", "max_calls: <n>", 1), "check m.yaml")},
	{name: "any other count", at: 1e12, inside: valid, past: "1000000000000", try: checkWithKeys("call: t, max_visits: <n>", "")},
	{name: "a length of time", at: 3650, inside: valid, past: "3650", try: checkWithKeys("wait: {timer: <n>d}", "")},
	{name: "depth", at: 100, inside: valid, past: "100", try: with(trivial+"budget: {depth: <n>}", "check m.yaml")},
	{name: "an approval's count", at: 100, inside: valid, past: "100",
		try: with(guard+"rules: {r: {tools: [t], else: approve, approval: {count: <n>}}}", "check m.yaml")},
	{name: "problems", at: 199, inside: "k198", code: 2, past: "stopped after 200 problems",
		try: checked(func(n int) string { return trivial + each(n, "k<i>: 1\n") })},
	{name: "files of a family", at: 100, inside: valid, past: "100",
		try: func(p *project, n int) string {
			for i := range n {
				p.write(fmt.Sprintf("%d.yaml", i), fmt.Sprintf(head+"tools: {t: {machine: %d.yaml}}\nstates: {s: {call: t, next: e}, e: {end: success}}", (i+1)%n))
			}
			return "check 0.yaml"
		}},
}

var runLimits = []limit{
	{name: "an input", at: 16 * mib, inside: success, past: "16 MiB", costly: true,
		try: with(trivial, runM+" --input in.json", filled("in.json", `"…"`, "x"))},
	{name: "an input of small values", at: 16 * mib, inside: success, costly: true, memory: 1024 * mib, time: 2 * capTime,
		try: with(trivial, runM+" --input in.json", filled("in.json", `[{}…]`, ",{}"))},
	{name: "an input in YAML", at: 4 * mib, inside: success, past: "4 MiB", costly: true,
		try: with(trivial, runM+" --input in.yaml", filled("in.yaml", `"…"`, "x"))},
	{name: "nesting in an input", at: 100, inside: success, past: "100 levels",
		try: with(trivial, runM+" --input in.json", file("in.json", func(n int) string { return rep("[", n) + rep("]", n) }))},
	{name: "a run's id", at: 128, inside: success, past: "128", try: with(trivial, "run m.yaml --id <x>")},
	{name: "lists.range", at: 100_000, inside: success, past: "100000", recorded: true, try: runExpression("size(lists.range(<n>))")},
	{name: "an expression's cost", at: 199_999, inside: success, past: "5000000", recorded: true,
		try: with(head+"states: {s: {end: success, result: \"input.matches('^y{997}')\"}}", runM+" --input in.json", textInput)},
	{name: "steps to check a value", at: 2_000_000, inside: success, past: "2000000 steps", costly: true, time: 2 * capTime,
		try: with(trivial+"input: {items: {maxLength: 1}}", runM+" --input in.json", file("in.json", func(n int) string { return "[null" + rep(",null", n-2) + "]" }))},
	{name: "what an expression gives", at: 16*mib - 4, inside: success, past: "16 MiB", recorded: true, costly: true,
		try: with(head+"states: {s: {end: success, result: '[input]'}}", runM+" --input in.json", textInput)},
	{name: "items of each", at: 10_000, inside: success, past: "limit of 10000", recorded: true, costly: true, time: 2 * capTime,
		try: with(fanning, runM, folder("d"))},
	{name: "the arguments of one state's calls", at: 64, inside: "budget", code: 1, past: "64 MiB", recorded: true, costly: true,
		try: with(head+"budget: {tool_calls: 1}\ntools: {t: {exec: [stub]}}\nstates: {s: {call: t, each: lists.range(<n>), args: {a: input}, next: e}, e: {end: success}}",
			runM+" --input in.json", lazily("in.json", func() string { return fill(`"…"`, "x", mib-8) }))},
	{name: "a tool's output", at: 4 * mib, inside: success, past: "invalid", recorded: true, costly: true,
		try: with(head+"tools: {t: {effect: read, exec: [stub, cat=out]}}\nstates: {s: {call: t, next: e}, e: {end: success}}", runM, filled("out", `"…"`, "x"))},
	{name: "a request's input", at: 4_000_000, inside: success, past: "budget", recorded: true, costly: true,
		try: with(head+"states: {s: {ask: G, see: input, next: e}, e: {end: success}}", runM+" --input in.json --model script:s.jsonl",
			fixed("s.jsonl", `{"text":"a"}`), file("in.json", func(n int) string { return fill(`"…"`, "x", n-1) }))},
	{name: "calls in a reply", at: 10_000, inside: success, past: "invalid", recorded: true,
		try: with(strings.Replace(looping, "<keys>", "max_calls: 10000", 1), runM+" --model script:s.jsonl",
			file("s.jsonl", func(n int) string {
				return `{"calls":[` + rep(`{"tool":"t","args":{}},`, n-1) + `{"tool":"t","args":{}}]}`
			}))},
	{name: "a call's arguments", at: 4 * mib, inside: success, past: "invalid", recorded: true, costly: true,
		try: with(strings.Replace(looping, "<keys>", "max_calls: 1", 1), runM+" --model script:s.jsonl",
			file("s.jsonl", func(n int) string { return `{"calls":[{"tool":"t","args":` + fill(`{"a":"…"}`, "x", n) + `}]}` }))},
	{name: "calls in a reply, by default", at: 100, inside: success, past: "max_calls is 100", recorded: true,
		try: with(strings.Replace(looping, "<keys>, ", "", 1), runM+" --model script:s.jsonl",
			file("s.jsonl", func(n int) string {
				return `{"calls":[` + rep(`{"tool":"t","args":{}},`, n-1) + `{"tool":"t","args":{}}]}`
			}))},
	{name: "delegations", at: 100, inside: success, past: "delegations: 100", recorded: true,
		try: with(head+"tools: {t: {machine: c.yaml}}\nstates: {s: {call: t, each: lists.range(<n>), next: e}, e: {end: success}}", runM,
			fixed("c.yaml", strings.Replace(trivial, "name: m", "name: c", 1)))},
	{name: "handoffs", at: 10, inside: success, past: "(handoffs)", recorded: true, try: runRecursive("handoff: t", "{depth: 20}")},
	{name: "generations", at: 8, inside: success, past: "(depth)", recorded: true, try: runRecursive("call: t, next: e", "{}")},
	{name: "the most generations", at: 100, inside: success, past: "(depth)", recorded: true, costly: true,
		try: runRecursive("call: t, next: e", "{depth: 100, delegations: 200}")},
	{name: "runs at once", at: 1000, inside: success, past: "1000", try: with(trivial, "run m.yaml --inputs in.jsonl --concurrency <n>", fixed("in.jsonl", "{}"))},
	{name: "repeats of a case", at: 1000, inside: "passed", past: "1000", costly: true, try: with(trivial, "eval m.yaml c.jsonl --repeat <n>", fixed("c.jsonl", `{"id":"a"}`))},
}

var fileLimits = []limit{
	// The last line is bad, so that none runs.
	{name: "inputs in a file", at: 5_000_000, inside: "in.jsonl:5000000:1: not valid JSON", code: 2, past: "5000000 inputs", costly: true, memory: 1024 * mib, time: 2 * capTime,
		try: with(trivial, "run m.yaml --inputs in.jsonl", file("in.jsonl", func(n int) string { return rep("0\n", n-1) + "x" }))},
	{name: "a file of inputs", at: 256 * mib, inside: success, past: "256 MiB", costly: true, memory: 1024 * mib, time: 4 * capTime,
		try: with(trivial, "run m.yaml --inputs in.jsonl", filled("in.jsonl", "{}…", "\n"))},
	{name: "a line of inputs", at: 16 * mib, inside: success, past: "16 MiB", costly: true,
		try: with(trivial, "run m.yaml --inputs in.jsonl", filled("in.jsonl", `"…"`, "x"))},
	{name: "a script", at: 256 * mib, inside: success, past: "256 MiB", costly: true, memory: 1024 * mib,
		try: with(asking, runM+" --model script:s.jsonl", filled("s.jsonl", "…", fill(`{"text":"…"}`+"\n", "x", 4096)))},
	{name: "replies in a script", at: 1_000_000, inside: success, past: "1000000 replies", costly: true, memory: 1024 * mib, time: 2 * capTime,
		try: with(asking, runM+" --model script:s.jsonl", file("s.jsonl", func(n int) string { return rep(`{"text":"a"}`+"\n", n) }))},
	{name: "a line of a script", at: 16 * mib, inside: success, past: "16 MiB", costly: true,
		try: with(asking, runM+" --model script:s.jsonl", filled("s.jsonl", `{"text":"…"}`, "x"))},
	{name: "a transcript", at: 64 * mib, inside: "1 transcript", past: "64 MiB", costly: true, memory: 1024 * mib,
		try: with(guard, "audit m.yaml t.jsonl", filled("t.jsonl", `[{"role":"user","content":"…"}]`, "x"))},
	{name: "items in a transcript", at: 1_000_000, inside: "1 transcript", past: "1000000 items", costly: true, memory: 1024 * mib, time: 2 * capTime,
		try: with(guard, "audit m.yaml t.jsonl", file("t.jsonl", func(n int) string { return "[" + rep(`{"role":"user"},`, n-1) + `{"role":"user"}]` }))},
	{name: "a transcript of many calls", at: 48 * mib, inside: "1 transcript", costly: true, memory: 2048 * mib, time: 4 * capTime,
		try: with(guard, "audit m.yaml t.jsonl", filled("t.jsonl", `[{"role":"assistant","tool_calls":[…{"function":{"name":"t"}}]}]`, `{"id":"1","function":{"name":"t","arguments":"{}"}},`))},
	{name: "a dataset", at: 4 * mib, inside: "passed", past: "4 MiB", costly: true,
		try: with(trivial, "eval m.yaml c.yaml", filled("c.yaml", `cases: [{id: a, input: "…"}]`, "x"))},
	{name: "a dataset in lines", at: 64 * mib, inside: "passed", past: "64 MiB", costly: true,
		try: with(trivial, "eval m.yaml c.jsonl", filled("c.jsonl", `{"id":"a"}…`, "\n"))},
	{name: "an input in a dataset", at: 16 * mib, inside: "passed", past: "16 MiB", costly: true,
		try: with(trivial, "eval m.yaml c.jsonl", file("c.jsonl", func(n int) string { return `{"id":"a","input":` + fill(`"…"`, "x", n) + "}" }))},
	{name: "an evaluation report", at: 256 * mib, past: "256 MiB", costly: true, memory: 1024 * mib,
		try: with(trivial, "eval --report r.json", filled("r.json", "{…}", " "))},
	{name: "a line of evidence", at: 256 * mib, inside: "unknown field", code: 1, past: "256 MiB", costly: true, memory: 2048 * mib, time: 2 * capTime,
		try: with(trivial, "verify e.jsonl", file("e.jsonl", func(n int) string { return fill(`{"a":"…"}`, "x", n) + "\r\n" }))},
	{name: "a document to index", at: 16 * mib, inside: "1 document", past: "16 MiB", costly: true,
		try: with(trivial, "index d.txt", filled("d.txt", "…", "Words go here. "))},
}

var toolLimits = []limit{
	{name: "a file to read", at: 16 * mib, inside: success, past: "16 MiB", recorded: true, costly: true,
		try: runFunction("file.read", `{dir: "'d'", path: "'f'"}`, folder("d"), filled("d/f", "…", "x"))},
	{name: "text to find", at: 200, inside: success, past: "200", recorded: true,
		try: runFunction("file.search", `{dir: "'d'", text: input}`, folder("d"), textInput)},
	{name: "a path", at: 1024, inside: "no such", code: 1, past: "1024", recorded: true,
		try: runFunction("file.read", `{dir: "'d'", path: input}`, folder("d"), file("in.json", func(n int) string { return `"` + rep("a/", 500) + rep("x", n-1000) + `"` }))},
	{name: "a query to research", at: 10_000, inside: success, past: "10", recorded: true,
		try: runFunction("research.decompose", `{query: input}`, textInput)},
	{name: "a draft", at: 20_000, inside: success, past: "20000", recorded: true,
		try: runFunction("research.reflect", `{draft: input, evidence: []}`, textInput)},
	{name: "a draft's evidence", at: mib, inside: success, past: "1 MiB", recorded: true, costly: true,
		try: runFunction("research.reflect", `{draft: "'A.'", evidence: [{doc: 1, text: input}]}`, textInput)},
	{name: "a draft's quotes", at: 100, inside: success, past: "100 quotes", recorded: true,
		try: runFunction("research.reflect", `{draft: "'A.'", evidence: [], provenance: "lists.range(<n>).map(i, {'doc': 'd', 'quote': 'q'})"}`)},
	{name: "max_rows", at: 10_000, inside: success, past: "10000", recorded: true, try: runQuery(`{query: "'SELECT 1'", max_rows: <n>}`)},
	{name: "a query's seconds", at: 300, inside: success, past: "300", recorded: true, try: runQuery(`{query: "'SELECT 1'", seconds: <n>}`)},
	{name: "columns", at: 200, inside: success, past: "200", recorded: true,
		try: runQuery(`{query: "'SELECT ' + lists.range(<n>).map(i, string(i)).join(',')"}`)},
	{name: "a query", at: 100_000, inside: success, past: "at most 100000", recorded: true, costly: true,
		try: runQuery(`{query: "'SELECT 1 --' + lists.range(<n> - 11).map(i, 'x').join()"}`)},
	{name: "a query's params", at: 1000, inside: success, past: "at most 1000", recorded: true, costly: true,
		try: runQuery(`{query: "'SELECT $<n> AS a'", params: lists.range(<n>)}`)},
	{name: "rows, by default", at: 100, inside: success, past: `[100,true]`, recorded: true, costly: true,
		try: runUnlessCutShort(database, `{query: "'WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT <n>) SELECT i FROM n'"}`,
			"last.result.truncated", "[size(last.result.rows), last.result.truncated]")},
	// A row counts as its JSON: {"a":"…"}
	{name: "a first row", at: mib, inside: success, past: "limit of 1 MiB", recorded: true, costly: true,
		try: runQuery(`{query: "'SELECT printf($1, <n> - 8 - 100, 0) || hex(zeroblob(50)) AS a'", params: ["'%0*d'"]}`)},
	{name: "all rows", at: mib, inside: success, past: `[1,true]`, recorded: true, costly: true,
		try: runUnlessCutShort(database, `{query: "'SELECT 0 AS a UNION ALL SELECT printf($1, <n> - 7 - 8, 0)'", params: ["'%0*d'"]}`,
			"last.result.truncated", "[size(last.result.rows), last.result.truncated]")},
	{name: "a value in SQLite", at: mib, inside: success, past: "limit of 1 MiB", recorded: true, costly: true,
		try: runQuery(`{query: "'SELECT length(zeroblob(<n>)) AS a'"}`)},
	{name: "a program's output", at: 64 << 10, inside: success, past: `[65536,"output"]`, recorded: true, costly: true,
		try: runUnlessCutShort(`code.run, bind: {command: ["'sh'"]}`, `{code: "'printf %0<n>d 0'"}`, "last.result.stopped != ''", "[size(last.result.stdout), last.result.stopped]")},
	{name: "a program", at: 1_000_000, inside: success, past: "at most 1000000", recorded: true, costly: true,
		try: runFunction(`code.run, bind: {command: ["'true'"]}`, `{code: input}`, textInput)},
	{name: "a program's input", at: 1_000_000, inside: success, past: "at most 1000000", recorded: true, costly: true,
		try: runFunction(`code.run, bind: {command: ["'true'"]}`, `{code: "''", stdin: input}`, textInput)},
	{name: "a program's seconds", at: 300, inside: success, past: "300", recorded: true, costly: true,
		try: runFunction(`code.run, bind: {command: ["'true'"]}`, `{code: "''", seconds: <n>}`)},
}
