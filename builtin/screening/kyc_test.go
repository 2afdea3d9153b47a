package screening

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/testing/must"
	"github.com/pawl/pawl/pawltest"
)

func apply(t *testing.T, h *pawltest.Harness, dir, input string) *pawl.Run {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(dir, input))
	must.NoError(t, err)
	return h.Start(filepath.Join(dir, "machine.yaml"), json.RawMessage(data), `{"output": {"next_state": "approval", "risk": "low", "reasons": ""}}`)
}

func wantRun(t *testing.T, run *pawl.Run, path, dir string, accounts int) {
	t.Helper()
	files, _ := os.ReadDir(filepath.Join(dir, accountsFolder))
	if got := strings.Join(run.Path, " "); !strings.HasSuffix(got, path) || len(files) != accounts {
		t.Fatalf("the run went %s, with %d accounts; want … %s, with %d", got, len(files), path, accounts)
	}
}

func TestKYCOpensOneAccountAfterApproval(t *testing.T) {
	h, dir := pawltest.New(t, Funcs()...), example(t, "", nil)
	run := apply(t, h, dir, "input.json")
	wantRun(t, run, "review approval", dir, 0)
	wantRun(t, h.ApproveAs(run, "one"), "seal accepted", dir, 1)
	wantRun(t, apply(t, h, dir, "input.json"), "approval declined", dir, 1)

	large := h.ApproveAs(apply(t, h, dir, "input-media.json"), "one")
	wantRun(t, large, "review approval", dir, 1)
	wantRun(t, h.ApproveAs(large, "two"), "seal accepted", dir, 2)
}

func TestKYCLetsNobodyClearAMatchOfNameAndBirth(t *testing.T) {
	h, dir := pawltest.New(t, Funcs()...), example(t, "", nil)
	for _, input := range []string{"input-hit.json", "input-alias.json"} {
		run := apply(t, h, dir, input)
		if h.Approve(t.Context(), run.ID, pawl.Decision{By: pawl.Person{Name: "one"}}) == nil {
			t.Errorf("%s was approved", input)
		}
		_ = h.Signal(t.Context(), run.ID, pawl.Decision{ID: "clearance", By: pawl.Person{Name: "one"}}, json.RawMessage(`{"reason": "A friend."}`))
		wantRun(t, h.Continue(run), "approval declined", dir, 0)
	}
	must.NoError(t, os.Remove(filepath.Join(dir, "sdn.csv")))
	wantRun(t, apply(t, h, dir, "input.json"), "sanctions incomplete", dir, 0)
}

func TestKYCClearsANamesakeWithAReasonAndTwoPeople(t *testing.T) {
	h, dir := pawltest.New(t, Funcs()...), example(t, "", nil)
	run := apply(t, h, dir, "input-namesake.json")
	clearWith := func(payload string) error {
		return h.Signal(t.Context(), run.ID, pawl.Decision{ID: "clearance", By: pawl.Person{Name: "one"}}, json.RawMessage(payload))
	}
	if h.Approve(t.Context(), run.ID, pawl.Decision{By: pawl.Person{Name: "one"}}) == nil {
		t.Error("the namesake was approved with no reason")
	}
	for _, payload := range []string{`{}`, `{"reason": ""}`, `{"reason": " \t\u00a0\u200b"}`, `{"reason": "-"}`} {
		if clearWith(payload) == nil {
			t.Errorf("%s was taken for a reason", payload)
		}
	}
	wantRun(t, h.Continue(run), "media namesake", dir, 0)
	must.NoError(t, clearWith(`{"reason": "Born 33 years later."}`))
	run = h.ApproveAs(h.Continue(run), "one")
	if h.Approve(t.Context(), run.ID, pawl.Decision{By: pawl.Person{Name: "one"}}) == nil {
		t.Error("one person counted twice")
	}
	wantRun(t, h.Continue(run), "namesake review approval", dir, 0)
	run = h.ApproveAs(run, "two")
	wantRun(t, run, "seal accepted", dir, 1)
	if !strings.Contains(string(run.Result), "Born 33 years later.") {
		t.Errorf("the result %s lacks the reason", run.Result)
	}
}

func TestKYCDoesNotClearAHitThatLeavesOutTheDateOfBirth(t *testing.T) {
	h, dir := pawltest.New(t, Funcs()...), example(t, "input-hit.json", swap(`"date_of_birth": "1961-04-01", `, ""))
	wantRun(t, apply(t, h, dir, "input-hit.json"), "media needs_date_of_birth", dir, 0)
}

func TestKYCReconcilesALostAnswer(t *testing.T) {
	funcs := Funcs()
	open := funcs[2].Run
	funcs[2].Run = func(ctx context.Context, call pawl.Call) (any, error) {
		_, err := open(ctx, call)
		return nil, errors.Join(err, errors.New("the line went dead"))
	}
	h, dir := pawltest.New(t, funcs...), example(t, "", nil)
	wantRun(t, h.ApproveAs(apply(t, h, dir, "input.json"), "one"), "seal accepted", dir, 1)
}
