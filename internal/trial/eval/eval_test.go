package eval

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pawl/pawl/internal/backend/model/provider"
	"github.com/pawl/pawl/internal/backend/store"
	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/testing/must"
)

// world has the machine of testdata. Its real `look` fails on every other call.
type world struct {
	m           *machine.Machine
	runner      *runner.Runner
	looks, pays atomic.Int64
}

func newWorld(t *testing.T) *world {
	t.Helper()
	w := &world{}
	funcs := map[string]tool.Func{
		"look": {Run: func(context.Context, tool.Call) (any, error) {
			if w.looks.Add(1)%2 == 0 {
				return nil, errors.New("not now")
			}
			return 7, nil
		}},
		"pay": {Run: func(context.Context, tool.Call) (any, error) { return w.pays.Add(1), nil }},
	}
	var err error
	w.m, err = machine.Open("machine.yaml", func(name string) ([]byte, error) { return fs.ReadFile(os.DirFS("testdata"), name) }, funcs)
	must.NoError(t, err)
	w.runner = &runner.Runner{Host: &runner.Host{Funcs: funcs, LookupEnv: os.LookupEnv, OpenModel: provider.Open}}
	return w
}

func (w *world) evaluate(t *testing.T, dataset string, o Options) *Report {
	t.Helper()
	d, err := Load("cases.yaml", []byte(dataset), w.m)
	must.NoError(t, err)
	o.Folder = t.TempDir()
	o.Run = runner.Options{Model: "script:" + filepath.Join(o.Folder, "empty"), Principal: core.Person{ID: "test", Via: core.Asserted}}
	must.NoError(t, os.WriteFile(filepath.Join(o.Folder, "empty"), nil, 0o600))
	w.runner.Store, err = store.Open(t.Context(), filepath.Join(o.Folder, "pawl.db"))
	must.NoError(t, err)
	defer w.runner.Store.Close()
	// The machine's pauses are far longer than this.
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	report, err := d.Run(ctx, w.runner, w.m, o)
	must.NoError(t, err)
	return report
}

// Each case's id ends in the class that it must have, after a slash.
func TestCases(t *testing.T) {
	dataset, err := os.ReadFile("testdata/cases.yaml")
	must.NoError(t, err)
	w := newWorld(t)
	for _, c := range w.evaluate(t, string(dataset), Options{Concurrency: 4}).Cases {
		if _, class, _ := strings.Cut(c.ID, "/"); c.Class != class || c.Passed != (class == "") {
			t.Errorf("%s has the class %q: %s: %v", c.ID, c.Class, c.Runs[0].Ending(), c.Runs[0].Unmet)
		}
	}
	if w.pays.Load() != 0 || w.looks.Load() != 1 {
		t.Errorf("there were %d real writes and %d real reads; want 0 and 1", w.pays.Load(), w.looks.Load())
	}
}

func TestLiveTreeSharesItsOnceKeys(t *testing.T) {
	w := newWorld(t)
	report := w.evaluate(t, `[{id: a, input: {go: children}, expect: "calls.filter(c, c.tool == 'pay').map(c, c.status) == ['succeeded', 'denied']"}]`, Options{Live: true, Repeat: 2})
	if !report.OK() || w.pays.Load() != 2 {
		t.Errorf("%d payments; %s", w.pays.Load(), report.Markdown())
	}
}

func TestRealBackoffIsKept(t *testing.T) {
	w := newWorld(t)
	w.looks.Store(1)
	if run := w.evaluate(t, `[{id: a, input: {go: brisk}}]`, Options{}).Cases[0].Runs[0]; !run.Passed || run.Retries != 1 || run.LatencyMS < 190 {
		t.Errorf("a real tool was not left alone for 200ms: %+v", run)
	}
}

func TestFiguresAndFlakiness(t *testing.T) {
	report := newWorld(t).evaluate(t, `
measures: {value: result, fine: status == 'succeeded', never: {value: '1', if: 'false'}}
cases:
  - {id: real, category: shaky, input: {go: once}}
  - {id: recorded, input: {go: once}, results: {look: 1}}`, Options{Repeat: 4})
	s := report.Summary
	got := fmt.Sprint(s.Passed, s.Failed, s.Flaky, s.Runs, s.Completion, report.Means()[3], report.WeakAreas, report.Cases[0].Verdict())
	if want := "1 1 1 8 0.75 [all 3 (2 errors) 0.75 none] [shaky: 1 of 1 failed, as unclassified; unmet: status == 'succeeded']flaky: 2 of 4 runs passed"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestProblems(t *testing.T) {
	m := newWorld(t).m
	for dataset, want := range map[string]string{
		"":                                                             "x.yaml: it has no cases",
		"cases: []":                                                    "x.yaml:1:8: cases is empty",
		"case: []":                                                     `unknown key "case" in a dataset; did you mean "cases"?`,
		"- id: a\n- id: a":                                             `x.yaml:2:7: the id "a" is repeated (first on line 1)`,
		"- input: {}":                                                  `the case lacks "id"`,
		"- {id: a, input: {go: 1}}":                                    "x.yaml:1:23: the input does not fit",
		"- {id: a, expect: state}":                                     "must be of type boolean",
		"- {id: a, expect: size(unmet) > 0}":                           `unknown name "unmet"`,
		"- {id: a, expect: 'calls[0].tol'}":                            `has no field "tol"`,
		"- {id: a, expect: labels.kind}":                               `labels has no field "kind"`,
		"- {id: a, expect: {a: {if: 'true'}}}":                         `lacks "require"`,
		"- {id: a, script: [{outptu: 1}]}":                             `x.yaml:1:20: unknown key "outptu"`,
		"- {id: a, script: absent.jsonl}":                              "can't read the script",
		"- {id: a, results: {lok: 1}}":                                 `no tool "lok"; did you mean "look"?`,
		"- {id: a, results: {child: 1}}":                               "child is a machine",
		"- {id: a, results: [{tool: look}]}":                           "needs exactly one of result",
		"- {id: a, people: [aprove]}":                                  `did you mean "approve"?`,
		"- {id: a, people: [{signal: x}]}":                             `no signal "x"`,
		"- {id: a, people: [{wait: soon}]}":                            "a length of time",
		"{measures: {m: path}, cases: [id: a]}":                        "a number or a boolean",
		"{classes: [class: a, class: b], cases: [id: a]}":              "no run can have this class",
		"{classes: [{class: a, if: measures.m > 1}], cases: [id: a]}":  `measures has no field "m"`,
		"{measures: {m: {value: '1', tolerance: -1}}, cases: [id: a]}": "tolerance must be",
	} {
		if _, err := Load("x.yaml", []byte(dataset), m); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %s", dataset, err, want)
		}
	}
	if _, err := Load("x.jsonl", []byte("{\"id\": 1}\r\r\n{\"id\": }\r\n"), m); err == nil || !strings.HasPrefix(err.Error(), "x.jsonl:3:") {
		t.Errorf("a bad third line gave %v", err)
	}
}
