package core_test

import (
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/effect/tool"
)

// endless grows all that a run keeps: its path, calls, keys and a list.
const endless = `
pawl: 1
name: test
budget: {steps: 1000000000, tool_calls: 1000000000}
data: {log: {type: array, items: {type: object}, default: []}}
tools: {put: {exec: [put], once: args.n, args: {type: object, properties: {n: {type: integer}}}}}
rules: {counted: {tools: [put], require: args.n > size(calls) && size(data.log) >= 0}}
start: put
states:
  put: {call: put, args: {n: visits.put}, append: {log: last.result}, next: put, catch: done}
  done: {end: failure}
`

// stepper starts a run, and gives a function that times its next steps. A step is
// one result in, one call out, and the record's bytes.
func stepper(b *testing.B) func(steps int) time.Duration {
	m := load(b, endless)
	run, in := core.New(m), start(m, nil)
	result := &tool.Result{End: tool.Answered, Value: map[string]any{"ok": true}}
	return func(steps int) time.Duration {
		began := time.Now()
		for range steps {
			d, err := run.Step(in, core.Facts{})
			if err == nil {
				_, err = d.Payload()
			}
			if err != nil || len(d.Effects) != 1 {
				b.Fatalf("%v: %+v", err, run.View().Error)
			}
			in = core.Input{Kind: core.InputResult, At: epoch, ID: d.Effects[0].ID, Attempt: 1, Result: result}
		}
		return time.Since(began)
	}
}

// BenchmarkStepByLength compares a step of a run under 200 steps long with one of
// a run over 100,000. They take turns, so that both meet the same heap and load,
// and long/short stays near 1 on any hardware.
func BenchmarkStepByLength(b *testing.B) {
	const batch = 100
	longRun := stepper(b)
	longRun(100_000)
	var short, long time.Duration
	for b.Loop() {
		shortRun := stepper(b)
		shortRun(batch)
		short += shortRun(batch)
		long += longRun(batch)
	}
	steps := float64(b.N * batch)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(short)/steps, "short-ns/step")
	b.ReportMetric(float64(long)/steps, "long-ns/step")
	b.ReportMetric(float64(long)/float64(short), "long/short")
}

// BenchmarkEach compares the cost of one call in an `each` of 10,000 items with that in one of 100,
// with all that a driver asks of the run at each step. The latest call answers first.
func BenchmarkEach(b *testing.B) {
	for _, c := range []struct{ name, tool, concurrency string }{
		{"in order", "exec: [put], once: args.n", "1"},
		{"side by side", "exec: [put]", "16"},
		{"children", "machine: child.yaml", "16"},
	} {
		m := loadFamily(b, []txtar.File{{Name: "machine.yaml", Data: []byte(`
pawl: 1
name: test
budget: {steps: 100000, tool_calls: 10000, delegations: 10000}
tools: {put: {` + c.tool + `}}
rules: {counted: {tools: [put], require: args.n == size(calls)}}
start: put
states:
  put: {call: put, each: lists.range(input), args: {n: item}, concurrency: ` + c.concurrency + `, next: done}
  done: {end: success}
`)}, {Name: "child.yaml", Data: []byte("pawl: 1\nname: child\nstart: done\nstates: {done: {end: success}}")}})
		whole := func(items int64) time.Duration {
			began, run := time.Now(), core.New(m)
			for due := []core.Input{start(m, items)}; len(due) > 0; {
				d, err := run.Step(due[len(due)-1], core.Facts{})
				if due = due[:len(due)-1]; err != nil {
					b.Fatal(err)
				}
				for _, e := range d.Effects {
					in := core.Input{Kind: core.InputResult, At: epoch, ID: e.ID, Attempt: 1, Result: &tool.Result{End: tool.Answered}}
					if e.Allowance != nil {
						in.Child = &core.Report{Status: core.Succeeded}
					}
					due = append(due, in)
				}
				_, _, _ = run.View(), run.NeedsPerson(), run.Wake(0)
			}
			if view := run.View(); view.Status != core.Succeeded || view.Spent.ToolCalls != items {
				b.Fatalf("%+v", view)
			}
			return time.Since(began)
		}
		b.Run(c.name, func(b *testing.B) {
			var small, large time.Duration
			for b.Loop() {
				for range 100 {
					small += whole(100)
				}
				large += whole(10_000)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(large)/float64(b.N*10_000), "large-ns/call")
			b.ReportMetric(float64(large)/float64(small), "large/small")
		})
	}
}
