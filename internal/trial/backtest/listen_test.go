package backtest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pawl/pawl/internal/backend/store"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/testing/must"
)

// The agent waits a minute, and then takes a minute over a call.
func TestAnOutsideAgentsTimes(t *testing.T) {
	load := func(keys string) *machine.Machine {
		m, err := machine.Load("m.yaml", []byte("{pawl: 1, name: m, tools: {pay: {external: true}}, start: s, states: {s: {listen: [pay], "+keys+"}}}"), nil)
		must.NoError(t, err)
		return m
	}
	opened, err := store.Open(t.Context(), filepath.Join(t.TempDir(), "pawl.db"))
	must.NoError(t, err)
	defer opened.Close()
	now := time.Now()
	r := &runner.Runner{Store: opened, Host: &runner.Host{LookupEnv: os.LookupEnv}, Now: func() time.Time { return now }}
	run, err := r.Start(t.Context(), load("timeout: 5m"), runner.Options{})
	must.NoError(t, err)
	now = now.Add(time.Minute)
	answer, err := run.Propose(t.Context(), runner.Proposal{Key: "a", Tool: "pay"})
	must.NoError(t, err)
	now = now.Add(time.Minute)
	must.NoError(t, run.RecordReport(t.Context(), answer.Call, tool.Result{End: tool.Answered}, nil))

	for keys, want := range map[string]string{
		"timeout: 2m": "", "idle: 2m": "", "timeout: 30s": "give up after 30s", "idle: 30s": "the outcome timeout",
	} {
		got := ""
		_, err := Run(t.Context(), opened, load(keys), Options{Differs: func(d *Difference) { got = d.New.Text }})
		must.NoError(t, err)
		if !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("with %s it would %q, want %q", keys, got, want)
		}
	}
}
