package service_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/lang/approver"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/serve/service"
	"github.com/pawl/pawl/internal/serve/service/servicetest"
	"github.com/pawl/pawl/internal/testing/must"
	"github.com/pawl/pawl/internal/trial/harness"
)

func TestAStartersSignatureDoesNotCountWhoeverBringsIt(t *testing.T) {
	t.Parallel()
	f, ctx := servicetest.New(t), t.Context()
	public, private := map[string]string{}, map[string][]byte{}
	for _, name := range []string{"starter", "other"} {
		var err error
		public[name], private[name], err = harness.NewKey()
		must.NoError(t, err)
	}
	source := fmt.Sprintf(`{pawl: 1, name: signed, approvers: {Starter: %q, other: %q},
tools: {pay: {exec: ["false"], reconcile: find}, find: {exec: [echo, "{}"], effect: read}},
rules: {always: {tools: [pay], else: approve}}, start: pay, states: {pay: {call: pay, next: paid}, paid: {end: success}}}`, public["starter"], public["other"])
	m := must.Value(machine.Load("m.yaml", []byte(source), f.Runner.Host.Funcs))
	run := must.Value(f.Runner.Start(ctx, m, runner.Options{Input: map[string]any{}, Dir: t.TempDir(), Principal: servicetest.Person("starter")}))
	decide := func(signer string, in core.Input) error {
		in.Signature = must.Value(approver.Sign(run.DigestToSign(run.View().Waiting[0], &in), private[signer]))
		_, err := f.Decide(ctx, ann, run.ID(), in)
		return err
	}

	approval := core.Input{Kind: core.InputApprove}
	if err := decide("starter", approval); !errors.Is(err, service.ErrForbidden) {
		t.Fatalf("approving gave %v", err)
	}
	must.NoError(t, decide("other", approval))

	run = must.Value(f.Runner.Resume(ctx, run.ID()))
	if reason := run.View().Waiting[0].Reason; !strings.Contains(reason, `reconcile did not answer {"outcome": "succeeded"}`) {
		t.Errorf("the call is unknown because %s", reason)
	}
	resolution := core.Input{Kind: core.InputResolve, Outcome: machine.Succeeded}
	if err := decide("starter", resolution); err == nil || !strings.Contains(err.Error(), "Starter started this run") {
		t.Fatalf("settling gave %v", err)
	}
	must.NoError(t, decide("other", resolution))
}
