package servicetest

import (
	"crypto/rand"
	"testing"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/testing/must"
)

// It has the name of a machine that is served, so that the service's notices cover it.
const listener = `pawl: 1
name: pay
signals: {user: {}}
tools: {look: {external: true, effect: read}, pay: {external: true}}
rules: {large: {tools: [pay], require: args.cents <= 100, else: approve}}
start: serve
states:
  serve: {listen: [look, pay]}
`

// Agent is an outside agent, with a run of its own that offers the external tools look and pay.
type Agent struct {
	*runner.Run
	t testing.TB
}

// NewAgent starts that run.
func NewAgent(t testing.TB, r *runner.Runner) *Agent {
	m, err := machine.Load("listener.yaml", []byte(listener), nil)
	must.NoError(t, err)
	run, err := r.Start(t.Context(), m, runner.Options{Principal: App})
	must.NoError(t, err)
	return &Agent{run, t}
}

// Call proposes a call, and gives the report on it, if there is one.
func (a *Agent) Call(name, args string, report ...tool.Result) core.Answer {
	answer, err := a.Propose(a.t.Context(), runner.Proposal{Key: rand.Text(), Tool: name, Args: args})
	must.NoError(a.t, err)
	for _, result := range report {
		must.NoError(a.t, a.RecordReport(a.t.Context(), answer.Call, result, nil))
	}
	return answer
}
