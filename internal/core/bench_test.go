package core_test

import (
	"testing"
	"time"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/tool"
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
			d, err := run.Step(in, func(core.Claim) bool { return false })
			if err == nil {
				_, err = d.Payload()
			}
			if err != nil || len(d.Effects) != 1 {
				b.Fatalf("%v: %+v", err, run.View().Error)
			}
			in = core.Input{Kind: core.Returned, At: epoch, ID: d.Effects[0].ID, Attempt: 1, Result: result}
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
