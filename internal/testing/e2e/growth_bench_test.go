package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/pawl/pawl/internal/testing/must"
)

// BenchmarkSignal sets a signal to a conversation of 1,000 calls against one to a conversation of 100.
func BenchmarkSignal(b *testing.B) {
	must.NoError(b, build())
	p := &project{t: b, dir: b.TempDir()}
	p.write("m.yaml", `{pawl: 1, name: m, budget: {tool_calls: 2000}, signals: {user: {}}, tools: {look: {effect: read, external: true}}, start: s, states: {s: {listen: [look]}}}`)
	root := p.token("root", "admin")
	s := p.serve("m.yaml", "--rate", "0")
	lengths := []int{100, 1000}
	for _, length := range lengths {
		s.call(201, root, "POST /runs", fmt.Sprintf(`{"machine": "m", "id": "r%d"}`, length))
		for n := range length {
			s.call(200, root, fmt.Sprintf("POST /runs/r%d/propose", length), fmt.Sprintf(`{"key": "%d", "tool": "look", "wait": 5}`, n))
			s.call(200, root, fmt.Sprintf("POST /runs/r%d/report", length), fmt.Sprintf(`{"key": "%d", "outcome": "succeeded", "result": "%s"}`, n, strings.Repeat("word ", 1000)))
		}
	}
	var took [2]time.Duration
	for b.Loop() {
		for i, length := range lengths {
			began := time.Now()
			s.call(200, root, fmt.Sprintf("POST /runs/r%d/signal", length), `{"name": "user", "payload": "hi"}`)
			s.call(200, root, fmt.Sprintf("GET /runs/r%d/tools?wait=5", length), "") // It answers once the signal has been taken in.
			took[i] += time.Since(began)
		}
	}
	b.ReportMetric(float64(took[1])/float64(took[0]), "call1000/call100")
	b.ReportMetric(took[1].Seconds()*1000/float64(b.N), "ms/signal")
}

// BenchmarkResume sets the resuming of a run of 20,000 steps against that of a run of 200.
func BenchmarkResume(b *testing.B) {
	must.NoError(b, build())
	p := &project{t: b, dir: b.TempDir()}
	p.write("m.yaml", `
pawl: 1
name: m
budget: {steps: 30000, model_calls: 30000}
data: {replies: {type: array, default: []}}
signals: {go: {}}
start: step
states:
  step: {ask: Write the next line., append: {replies: last.result}, next: [{if: visits.step < input, to: step}, {to: hold}]}
  hold: {wait: go, next: [{if: size(signals.go) > 999, to: done}, {to: hold}]}
  done: {end: success}
`)
	p.write("script.jsonl", strings.Repeat(`{"text": "`+strings.Repeat("word ", 40)+`"}`+"\n", 20_000))
	lengths := []string{"200", "20000"}
	for _, length := range lengths {
		p.write("input.json", length)
		p.pawl(3, "run", "m.yaml", "--id", "r"+length, "--input", "input.json", "--model", "script:script.jsonl")
	}
	var took [2]time.Duration
	for b.Loop() {
		for i, length := range lengths {
			p.pawl(0, "signal", "r"+length, "go")
			began := time.Now()
			p.pawl(3, "resume", "r"+length)
			took[i] += time.Since(began)
		}
	}
	b.ReportMetric(float64(took[1])/float64(took[0]), "steps20000/steps200")
	b.ReportMetric(took[1].Seconds()*1000/float64(b.N), "ms/resume")
}
