package pawl_test

import (
	"context"
	"fmt"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/testing/must"
)

var byOps = pawl.Change{By: pawl.Person{Name: "ops"}, Note: "a drill"}

// paying opens a runtime, and gives a way to load a machine that makes input.n payments under some rules.
func paying(t testing.TB, config pawl.Config) (*pawl.Runtime, func(rules string) *pawl.Machine) {
	config.Store = filepath.Join(t.TempDir(), "pawl.db")
	config.Funcs = []pawl.Func{pawl.NewFunc("pay", "write", func(context.Context, pawl.Call, struct{}) (int, error) { return 1, nil })}
	rt := must.Value(pawl.Open(t.Context(), config))
	t.Cleanup(func() { must.NoError(t, rt.Close()) })
	return rt, func(rules string) *pawl.Machine {
		source := `{pawl: 1, name: pays, tools: {pay: {func: pay}}, rules: {` + rules + `}, start: pay,
states: {pay: {call: pay, each: lists.range(input.n), next: done}, done: {end: success}}}`
		return must.Value(rt.LoadFS(fstest.MapFS{"m.yaml": {Data: []byte(source)}}, "m.yaml"))
	}
}

func TestPolicyPauseAndEdits(t *testing.T) {
	ctx := t.Context()
	rt, load := paying(t, pawl.Config{})
	once := pawl.Options{ID: "r", Input: map[string]int{"n": 1}}
	must.NoError(t, rt.Pause(ctx, pawl.Scope{Tool: "pay"}, byOps))
	held := must.Value(rt.Run(ctx, load(""), once))
	expect(t, held.Waiting[0].Kind, "paused", held.Waiting[0].Reason, "ops paused the calls of pay: a drill")

	const policy = "{pawl: 1, rules: {ask: {else: approve}}}"
	must.Value(rt.SetPolicy(ctx, []byte(policy), byOps))
	now := must.Value(rt.InForce(ctx))
	expect(t, string(now.Policy), policy, now.Set.Change, byOps, now.Pauses[0].Scope, pawl.Scope{Tool: "pay"})
	expect(t, must.Value(rt.Unpause(ctx, pawl.Scope{}, byOps)), "[r]", must.Value(rt.Resume(ctx, "r")).Waiting[0].Kind, "approval")

	must.NoError(t, rt.Approve(ctx, "r", byAnn))
	must.Value(rt.ClearPolicy(ctx, byOps))
	must.Value(rt.Enforce(ctx, byOps.By, load("stop: {tools: [pay]}")))
	expect(t, must.Value(rt.Resume(ctx, "r")).Cause, "denied")
	expect(t, rt.Pause(ctx, pawl.Scope{}, pawl.Change{}), "a change needs a person; set By.Name")
}

func TestAnObservingRuntimeEnforcesOnlyThePolicy(t *testing.T) {
	rt, load := paying(t, pawl.Config{Observe: true})
	m, once := load("stop: {tools: [pay]}"), pawl.Options{Input: map[string]int{"n": 1}}
	expect(t, must.Value(rt.Run(t.Context(), m, once)).Status, pawl.Succeeded)
	must.Value(rt.SetPolicy(t.Context(), []byte("{pawl: 1, rules: {stop: {}}}"), byOps))
	expect(t, must.Value(rt.Run(t.Context(), m, once)).Cause, "denied")
}

// BenchmarkPolicy makes runs of 100 calls side by side, with no policy and under one of ten rules.
func BenchmarkPolicy(b *testing.B) {
	for _, rules := range []int{0, 10} {
		b.Run(fmt.Sprint(rules, " rules"), func(b *testing.B) {
			rt, load := paying(b, pawl.Config{})
			m, policy := load(""), "pawl: 1\nrules:\n"
			for i := range rules {
				policy += fmt.Sprintf("  r%d: {require: machine != 'm%[1]d'}\n", i)
			}
			if rules > 0 {
				must.Value(rt.SetPolicy(b.Context(), []byte(policy), byOps))
			}
			b.SetParallelism(16)
			b.ResetTimer()
			b.RunParallel(func(pb *testing.PB) {
				for pb.Next() {
					if run := must.Value(rt.Run(b.Context(), m, pawl.Options{Input: map[string]int{"n": 100}})); run.Status != pawl.Succeeded {
						b.Errorf("the run is %s", run.Status)
					}
				}
			})
		})
	}
}
