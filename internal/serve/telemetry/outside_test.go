package telemetry

import (
	"slices"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/serve/service/servicetest"
	"github.com/pawl/pawl/internal/serve/telemetry/otlptest"
)

// converse leaves a request that nobody ever answers.
func converse(t *testing.T, f *servicetest.Fixture) {
	agent, done := servicetest.NewAgent(t, f.Runner), tool.Result{End: tool.Answered}
	agent.Call("made-up", "{}")
	agent.Call("pay", `{"cents": 500}`)
	agent.Call("pay", `{"cents": 500}`)
	agent.Call("look", "{}", done, done) // the second report changes nothing
	agent.Call("pay", `{"cents": 1}`, tool.Result{End: tool.Refused})
}

func TestOutsideCallsAreCounted(t *testing.T) {
	f := servicetest.New(t)
	m := measured(t, f)
	converse(t, f)
	shows(t, m,
		`pawl_gate_decisions_total{decision="denied",machine="pay",tool="(undeclared)"} 1`,
		`pawl_approvals_total{event="requested",machine="pay"} 1`,
		`pawl_tool_calls_total{machine="pay",outcome="ok",tool="look"} 1`,
		`pawl_tool_calls_total{machine="pay",outcome="refused",tool="pay"} 1`,
	)
}

func TestOutsideCallsHaveSpans(t *testing.T) {
	receiver, f := otlptest.New(t), servicetest.New(t)
	setOnly(t, "EXPORTER_OTLP_ENDPOINT="+receiver.URL)
	traced(t, f, func() { converse(t, f) })
	var got []string
	for _, path := range receiver.Paths() {
		got = append(got, path[strings.LastIndex(path, ">")+1:])
	}
	got = slices.DeleteFunc(got, func(name string) bool { return strings.Contains(name, "drive") })
	want := "approval requested external entrusted external entrusted external reported external reported gate denied"
	if strings.Join(strings.Fields(strings.Join(got, " ")), " ") != want {
		t.Errorf("the spans are %q", receiver.Paths())
	}
}
