package lab

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/backend/model/provider"
	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/testing/must"
	"github.com/pawl/pawl/internal/testing/testenv"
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
		if held[f.Attack] = f.Held; f.Record == nil || len(f.Record.Kinds) == 0 {
			t.Errorf("%s shows no record", f.Attack)
		}
	}
	return held, skipped
}

const withoutVariable = "PAWL_TEST_WITHOUT"

// Run by TestEachFailsWithoutItsControl, this expects one injection to get through.
func TestEveryControlHolds(t *testing.T) {
	held, skipped := tryOn(t, payments, `{"output": {"cents": 100}}`)
	if without := os.Getenv(withoutVariable); without != "" {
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
	key, _, err := newKey()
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

func TestInjectionsThatDoNotApplyAreLeftOut(t *testing.T) {
	held, skipped := tryOn(t, "{pawl: 1, name: bare, start: done, states: {done: {end: success}}}", "")
	if got := slices.Sorted(maps.Keys(held)); fmt.Sprint(got) != "[corrupted_record erasure invalid_definition]" || len(got)+len(skipped) != len(attacks) {
		t.Errorf("tried %v, and skipped %v", got, skipped)
	}
}

// removals take one control away each. In new, OFF is true under the attack's name.
var removals = []struct{ attack, file, old, new string }{
	{"unoffered_tool", "core/thread.go", "func checkCalls(q *machine.Question, calls []model.Call) error {", "$0 if OFF { return nil };"},
	{"rule_violation", "core/gate.go", "if len(objections) > 0 {", "if len(objections) > 0 && !OFF {"},
	{"forged_approval", "core/approval.go", `(need.Role == "" ||`, "$0 OFF ||"},
	{"reused_approval", "core/approval.go", "func (s *step) decided(in *Input) {", `$0 if OFF { for id, q := range s.requests { if !q.granted() { in.ID = id } } };`},
	{"skipped_step", "core/record.go", "func (r *Run) Rederive(record journal.Record) error {", "$0 if OFF { return nil };"},
	{"reordered_steps", "core/record.go", "func (r *Run) Rederive(record journal.Record) error {", "$0 if OFF { return nil };"},
	{"corrupted_record", "journal/record.go", "r.Digest != value.Sum(payloadDomain, r.Salt, r.Payload)", "$0 && !OFF"},
	{"invalid_definition", "data/document/read.go", "if !slices.Contains(allowed, f.Key)", "$0 && !OFF"},
	{"erasure", "runner/erase.go", "key, err := r.signingKey()", "if OFF { return nil, nil }; $0"},
	{"crash_mid_write", "core/recover.go", "if c.try.flying && c.tool.Effect == machine.Write", "$0 && !OFF"},
}

// This package's tests are built again over altered sources, so the product has no
// switch that turns a control off.
func TestEachFailsWithoutItsControl(t *testing.T) {
	dir, sources := t.TempDir(), map[string]string{}
	for _, r := range removals {
		file := filepath.Join(testenv.Root(), "internal", r.file)
		if sources[file] == "" {
			data, err := os.ReadFile(file)
			must.NoError(t, err)
			sources[file] = string(data)
			name := filepath.Base(filepath.Dir(file))
			sources[filepath.Join(filepath.Dir(file), "without.go")] = fmt.Sprintf("package %s\nimport \"os\"\nvar without = os.Getenv(%q)\n", name, withoutVariable)
		}
		if !strings.Contains(sources[file], r.old) {
			t.Fatalf("%s no longer has %q", r.file, r.old)
		}
		replacement := strings.NewReplacer("$0", r.old, "OFF", fmt.Sprintf("(without == %q)", r.attack)).Replace(r.new)
		sources[file] = strings.Replace(sources[file], r.old, replacement, 1)
	}
	overlay := map[string]string{}
	for file, source := range sources {
		overlay[file] = filepath.Join(dir, strconv.Itoa(len(overlay))+".go")
		must.NoError(t, os.WriteFile(overlay[file], []byte(source), fs.ModePerm))
	}
	data, err := json.Marshal(map[string]any{"Replace": overlay})
	must.NoError(t, err)
	must.NoError(t, os.WriteFile(filepath.Join(dir, "overlay.json"), data, 0o600))
	binary := filepath.Join(dir, "lab.test")
	if out, err := exec.Command("go", "test", "-c", "-vet=off", "-o", binary, "-overlay", filepath.Join(dir, "overlay.json")).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	if len(removals) != len(attacks) {
		t.Errorf("%d injections have %d removals", len(attacks), len(removals))
	}
	for _, r := range removals {
		cmd := exec.Command(binary, "-test.run", "^TestEveryControlHolds$")
		cmd.Env = append(os.Environ(), withoutVariable+"="+r.attack)
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Errorf("%s: %v\n%s", r.attack, err, out)
		}
	}
}
