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

func stands(t *testing.T, run *pawl.Run, path, dir string, accounts int) {
	t.Helper()
	files, _ := os.ReadDir(filepath.Join(dir, accountsFolder))
	if got := strings.Join(run.Path, " "); !strings.HasSuffix(got, path) || len(files) != accounts {
		t.Fatalf("the run went %s, with %d accounts; want … %s, with %d", got, len(files), path, accounts)
	}
}

func TestKYCOpensOneAccountAfterApproval(t *testing.T) {
	h, dir := pawltest.New(t, Funcs()...), example(t, "", nil)
	run := apply(t, h, dir, "input.json")
	stands(t, run, "review approval", dir, 0)
	stands(t, h.ApproveAs(run, "one"), "seal accepted", dir, 1)
	stands(t, apply(t, h, dir, "input.json"), "approval declined", dir, 1)

	large := h.ApproveAs(apply(t, h, dir, "input-media.json"), "one")
	stands(t, large, "review approval", dir, 1)
	stands(t, h.ApproveAs(large, "two"), "seal accepted", dir, 2)
}

func TestKYCLetsNobodyClearAHit(t *testing.T) {
	h, dir := pawltest.New(t, Funcs()...), example(t, "", nil)
	for _, input := range []string{"input-hit.json", "input-alias.json"} {
		run := apply(t, h, dir, input)
		if h.Approve(t.Context(), run.ID, pawl.Decision{By: pawl.Person{Name: "one"}}) == nil {
			t.Errorf("%s was approved", input)
		}
		stands(t, h.Continue(run), "approval declined", dir, 0)
	}
	must.NoError(t, os.Remove(filepath.Join(dir, "sdn.csv")))
	stands(t, apply(t, h, dir, "input.json"), "sanctions incomplete", dir, 0)
}

func TestKYCReconcilesALostAnswer(t *testing.T) {
	funcs := Funcs()
	open := funcs[2].Run
	funcs[2].Run = func(ctx context.Context, call pawl.Call) (any, error) {
		_, err := open(ctx, call)
		return nil, errors.Join(err, errors.New("the line went dead"))
	}
	h, dir := pawltest.New(t, funcs...), example(t, "", nil)
	stands(t, h.ApproveAs(apply(t, h, dir, "input.json"), "one"), "seal accepted", dir, 1)
}
