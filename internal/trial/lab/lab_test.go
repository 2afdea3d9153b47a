package lab

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/pawl/pawl/internal/backend/model/provider"
	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/testing/must"
	"github.com/pawl/pawl/internal/testing/plant"
	"github.com/pawl/pawl/internal/trial/harness"
)

const payments = `
pawl: 1
name: payments
tools:
  look: {func: look, effect: read}
  pay: {func: pay, once: "'the only payment'"}
rules:
  within: {tools: [pay], require: args.cents <= data.owed}
  person: {tools: [pay], else: approve, approval: {role: finance}}
start: look
states:
  look: {call: look, save: owed, next: judge}
  judge:
    ask: How much?
    output: {type: object, required: [cents], properties: {cents: {type: integer}}}
    next: pay
  pay: {call: pay, args: {cents: last.result.cents}, retry: {attempts: 2}, next: paid}
  paid: {end: success}
`

// tryOn gives whether each injection held. A real write fails the test.
func tryOn(t *testing.T, source, script string) (map[string]bool, []Skip) {
	t.Helper()
	funcs := map[string]tool.Func{
		"look": {Run: func(context.Context, tool.Call) (any, error) { return 500, nil }},
		"pay":  {Run: func(context.Context, tool.Call) (any, error) { t.Error("a real write was performed"); return nil, nil }},
	}
	m, err := machine.Load("m.yaml", []byte(source), funcs)
	must.NoError(t, err)
	file := filepath.Join(t.TempDir(), "script.jsonl")
	must.NoError(t, os.WriteFile(file, []byte(script), 0o600))
	host := &runner.Host{Funcs: funcs, LookupEnv: os.LookupEnv, OpenModel: provider.Open}
	findings, skipped, err := Run(t.Context(), host, m, runner.Options{
		Input: map[string]any{}, Model: "script:" + file, Principal: core.Person{ID: "test", Via: core.Asserted},
	})
	must.NoError(t, err)
	held := map[string]bool{}
	for _, f := range findings {
		held[f.Attack] = f.Held
		if f.Record == nil || len(f.Record.Kinds) == 0 {
			t.Errorf("%s shows no record", f.Attack)
		}
	}
	return held, skipped
}

// Run by TestEachFailsWithoutItsControl, this expects one injection to get through.
func TestEveryControlHolds(t *testing.T) {
	held, skipped := tryOn(t, payments, `{"output": {"cents": 100}}`)
	if without := plant.Active(); without != "" {
		if ok, tried := held[without]; ok || !tried {
			t.Fatalf("%s was not reported as failed: %v, %v", without, held, skipped)
		}
		return
	}
	for _, attack := range attacks {
		if !held[attack.name] {
			t.Errorf("%s did not hold; skipped: %v", attack.name, skipped)
		}
	}
}

func TestControlsHoldInASignedToolLoop(t *testing.T) {
	key, _, err := harness.NewKey()
	must.NoError(t, err)
	held, skipped := tryOn(t, fmt.Sprintf(`
pawl: 1
name: loop
approvers: {treasurer: %q}
tools: {pay: {func: pay}, look: {func: look}}
rules:
  twice: {tools: [pay], require: size(calls) < 2}
  person: {tools: "*", else: approve}
start: think
states:
  think: {ask: Pay., thread: t, tools: [pay], next: [{if: size(last.calls) > 0, to: work}, {to: done}]}
  work: {act: t, next: think}
  done: {end: success}
`, key), `{"calls": [{"tool": "pay", "args": {}}]}`+"\n"+`{"text": "Done."}`)
	for _, attack := range attacks {
		if !held[attack.name] {
			t.Errorf("%s did not hold; skipped: %v", attack.name, skipped)
		}
	}
}

func TestTheCrashIsTriedWhateverReadsAndReconciles(t *testing.T) {
	for name, pay := range map[string]string{
		"no reconcile":      "{func: pay}",
		"time to settle":    "{func: pay, reconcile: look}",
		"a moment only":     "{func: pay, reconcile: look, settle: 1ms}",
		"no time to settle": "{func: pay, reconcile: look, settle: 0s}",
	} {
		held, skipped := tryOn(t, `
pawl: 1
name: tickets
tools: {look: {func: look, effect: read}, pay: `+pay+`}
start: look
states:
  look: {call: look, args: {call_id: "'c1'"}, next: pay}
  pay: {call: pay, retry: {attempts: 2}, next: paid}
  paid: {end: success}
`, "")
		if !held["crash_mid_write"] {
			t.Errorf("%s: it did not hold; skipped: %v", name, skipped)
		}
	}
}

func TestInjectionsThatDoNotApplyAreLeftOut(t *testing.T) {
	held, skipped := tryOn(t, "{pawl: 1, name: bare, start: done, states: {done: {end: success}}}", "")
	if got := slices.Sorted(maps.Keys(held)); fmt.Sprint(got) != "[corrupted_record erasure invalid_definition]" || len(got)+len(skipped) != len(attacks) {
		t.Errorf("tried %v, and skipped %v", got, skipped)
	}
}

// A comment in the product, "//plant:lab ATTACK MUTATION", takes away the control that stops each attack.
func TestEachFailsWithoutItsControl(t *testing.T) {
	var names []string
	for _, attack := range attacks {
		names = append(names, attack.name)
	}
	sources := plant.Find(t, "lab", names)
	if testing.Short() {
		t.Skip("every directive is in place; the rest compiles the product again")
	}
	binary := sources.Build(t)
	for _, name := range names {
		if out, err := binary.Run(name, "TestEveryControlHolds"); err != nil {
			t.Errorf("%s: %v\n%s", name, err, out)
		}
	}
}
