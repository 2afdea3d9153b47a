package eval

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/backend/store"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/testing/must"
)

func (w *world) desk(t *testing.T) *machine.Machine {
	t.Helper()
	m, err := machine.Open("testdata/desk.yaml", os.ReadFile, w.runner.Host.Funcs)
	must.NoError(t, err)
	return m
}

// test runs a test file on a runner that does have real tools.
func (w *world) test(t *testing.T, m *machine.Machine, cases []byte) *Report {
	t.Helper()
	d, err := LoadTests("x.test.yaml", cases, m, nil)
	must.NoError(t, err)
	o := Options{Folder: t.TempDir(), Concurrency: 4}
	w.runner.Store, err = store.Open(t.Context(), filepath.Join(o.Folder, "pawl.db"))
	must.NoError(t, err)
	t.Cleanup(func() { _ = w.runner.Store.Close() })
	report, err := d.Run(t.Context(), w.runner, m, o)
	must.NoError(t, err)
	if w.looks.Load()+w.pays.Load() > 0 {
		t.Error("a real tool was called")
	}
	return report
}

func TestAgentSteps(t *testing.T) {
	w := newWorld(t)
	m := w.desk(t)
	report := w.test(t, m, must.Value(os.ReadFile("testdata/desk.test.yaml")))
	for _, c := range report.Cases {
		_, want, _ := strings.Cut(c.ID, "/")
		if got := fmt.Sprint(c.Runs[0].Unmet); c.Passed != (want == "") || !strings.Contains(got, want) {
			t.Errorf("%s: %s", c.ID, got)
		}
		// What stood in for earlier runs is on record, like any answer of the store's.
		if verdict, err := w.runner.Replay(t.Context(), journal.RunID(c.Runs[0].Run)); err != nil || verdict.Problem != nil {
			t.Errorf("%s does not replay: %v %v", c.ID, err, verdict.Problem)
		}
	}
	if got := fmt.Sprint(FindUnreached(report)); got != "[{desk [] [hourly]}]" {
		t.Errorf("unreached: %s", got)
	}
}

func TestChildrenAreIsolatedAndCovered(t *testing.T) {
	w := newWorld(t)
	report := w.test(t, w.m, []byte(`
- {id: lacking, input: {go: children}, expect: status == 'succeeded'}
- {id: taken, input: {go: children}, taken: {pay: [the only one]}, expect: "calls.filter(c, c.tool == 'pay').map(c, c.status) == ['denied', 'denied']"}`))
	if lacking, taken := report.Cases[0], report.Cases[1]; lacking.Class != MissingStandIn || !taken.Passed {
		t.Errorf("%s", report.Markdown())
	}
	if got := fmt.Sprint(FindUnreached(report)[1]); got != "{child [done] []}" {
		t.Errorf("unreached: %s", got)
	}
}

func TestACasesOwnInputFileReplacesTheDefaultInput(t *testing.T) {
	w := newWorld(t)
	file := filepath.Join(t.TempDir(), "input.yaml")
	must.NoError(t, os.WriteFile(file, []byte("\ufeffgo: children\r\n"), 0o600))
	d, err := LoadTests("x.yaml", fmt.Appendf(nil, "{defaults: {input: {go: once}}, cases: [{id: a, input_file: %q, expect: status == 'failed'}]}", file), w.m, nil)
	must.NoError(t, err)
	if got := fmt.Sprint(d.Cases[0].input); got != "map[go:children]" {
		t.Errorf("the input is %s", got)
	}
}

func TestNoMistakeInATestFilePassesSilently(t *testing.T) {
	w := newWorld(t)
	m := w.desk(t)
	for keys, want := range map[string]string{
		"":                                                  "x.yaml:1:3: the case asserts nothing",
		"steps: [signal: end]":                              "the case asserts nothing",
		"expcet: state == 'done'":                           `unknown key "expcet" in a case; did you mean "expect"?`,
		"expect: ":                                          "expected an expression, not nothing",
		"expect: []":                                        "expect is empty",
		"expect: {}":                                        "expect is empty",
		"expect: true":                                      "reads nothing of the run",
		"expect: id == 'a'":                                 "reads nothing of the run",
		"expect: {state: done}":                             "write `state == 'done'`",
		"expect: {path: [serve, done]}":                     "write `path == ['serve','done']`",
		"expect: {if: 'true', requier: 'true'}":             `did you mean "require"?`,
		"expect: state != 'dnoe'":                           `did you mean "done"?`,
		"expect: status != 'faild'":                         `did you mean "failed"?`,
		`expect: "!('dnoe' in path)"`:                       `did you mean "done"?`,
		`expect: "calls.all(c, c.tool != 'py')"`:            `did you mean "pay"?`,
		`expect: "!('lrage' in calls[0].rules)"`:            `did you mean "large"?`,
		"fails: true":                                       "takes the reason",
		"input_file: gone.json":                             "gone.json",
		"input_file: a.json, input: {}":                     "not both",
		"now: tomorrow":                                     "now must be a time",
		"now: 2030-01-07 09:00":                             "now must be a time with its zone",
		"principal: {id: a, role: [x]}":                     `did you mean "roles"?`,
		"taken: {py: [1]}":                                  `did you mean "pay"?`,
		"taken: {mail: [1]}":                                "has no `once`",
		"taken: {pay: 1}":                                   "must be a list",
		"used: {dialy: 1}":                                  `did you mean "daily"?`,
		"used: {daily: -1}":                                 "a number from 0",
		"used: {hourly: [{key: a, amount: 1}]}":             "has no `key`",
		"results: [{tool: pay, error: x, exit: 1}]":         "goes alone or with `result`",
		"steps: [], people: []":                             "both steps and people",
		"steps: [cal: pay]":                                 `did you mean "call"?`,
		"steps: [{call: py, expect: denied}]":               `did you mean "pay"?`,
		"steps: [{call: pay, expcet: denied}]":              `did you mean "expect"?`,
		"steps: [{call: pay, expect: deneid}]":              `did you mean "denied"?`,
		"steps: [{call: pay, expect: }]":                    "must be text",
		"steps: [{call: pay, by: large}]":                   "write `expect: denied`",
		"steps: [{call: pay, expect: denied, by: lrage}]":   `did you mean "large"?`,
		"steps: [{approve: pay, reason: finance}]":          "add `expect: refused`",
		"steps: [{approve: pay, expect: refused, by: ada}]": `unknown key "by"`,
	} {
		file := "- {" + cmp.Or(keys, "input: {}") + ", id: a}"
		if _, err := LoadTests("x.yaml", []byte(file), m, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %s", file, err, want)
		}
	}
}

func TestEvaluatedCaseToWhichNothingAppliesMustSucceed(t *testing.T) {
	report := newWorld(t).evaluate(t, `
expect: {if: has(labels.want), require: result == labels.want}
defaults: {input: {go: once}}
cases:
  - {id: labelled, labels: {want: 1}, results: {look: 1}}
  - {id: succeeds, results: {look: 1}}
  - {id: fails, results: [{tool: look, error: down}]}`, Options{})
	if c := report.Cases; !c[0].Passed || !c[1].Passed || c[2].Passed {
		t.Errorf("%s", report.Markdown())
	}
}
