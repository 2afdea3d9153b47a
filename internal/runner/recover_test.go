package runner_test

import (
	"context"
	"errors"
	"iter"
	"testing"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/runner/notice"
	"github.com/pawl/pawl/internal/testing/sim/memstore"
)

// withPay gives a runner, and a machine whose one state does some work with the tool pay.
func withPay(t *testing.T, store journal.Store, work string, pay func(context.Context, tool.Call) (any, error)) (*runner.Runner, *machine.Machine) {
	funcs := map[string]tool.Func{"pay": {Name: "pay", Run: pay}}
	source := "{pawl: 1, name: m, tools: {pay: {func: pay}}, start: s, states: {s: {" + work + ", next: done}, done: {end: success}}}"
	m, err := machine.Load("m.yaml", []byte(source), funcs)
	if err != nil {
		t.Fatal(err)
	}
	return &runner.Runner{Store: store, Host: &runner.Host{Funcs: funcs, LookupEnv: func(string) (string, bool) { return "", false }}}, m
}

func TestAResolveSettlesOnlyTheAttemptThatItNames(t *testing.T) {
	ctx, paid := t.Context(), 0
	r, m := withPay(t, memstore.New(0).Connect(), "call: pay, retry: {attempts: 3, backoff: 1ms}", func(context.Context, tool.Call) (any, error) {
		paid++
		return nil, errors.New("the line dropped")
	})
	var noticed []notice.Need
	r.Watch = func(run *runner.Run, entry *core.Entry) { noticed = append(noticed, notice.Needs(run.Run, entry)...) }
	if _, err := r.Start(ctx, m, runner.Options{ID: "a"}); err != nil || len(noticed) != 1 {
		t.Fatal(err, noticed)
	}
	resolve := func(need notice.Need, outcome machine.Outcome) (*runner.Run, error) {
		_, refusal := r.Decide(ctx, "a", core.Input{Kind: core.InputResolve, ID: need.ID, Attempt: need.Attempt, Outcome: outcome, By: &core.Person{ID: "clerk"}})
		run, err := r.Resume(ctx, "a")
		return run, errors.Join(refusal, err)
	}
	first := noticed[0]
	if _, err := resolve(first, machine.Failed); err != nil || len(noticed) != 2 || noticed[1].ID != first.ID || noticed[1].Attempt != 2 {
		t.Fatal(err, noticed)
	}
	_, err := resolve(first, machine.Failed)
	if _, refused := errors.AsType[*runner.Refused](err); !refused || paid != 2 {
		t.Fatalf("the same resolve again gave %v, and the write has run %d times", err, paid)
	}
	if run, err := resolve(noticed[1], machine.Succeeded); err != nil || run.Status() != core.Succeeded {
		t.Fatal(err, run.View())
	}
	if v, err := r.Replay(ctx, "a"); err != nil || !v.Rederived {
		t.Fatal(err, v.Problem)
	}
}

var errOutage = errors.New("the store is down")

// outage fails the first Append, and the read that follows it.
type outage struct {
	journal.Store
	appends, reads int
}

func (o *outage) Append(ctx context.Context, c journal.Commit) error {
	if o.appends++; o.appends == 1 {
		return errOutage
	}
	return o.Store.Append(ctx, c)
}

func (o *outage) Records(ctx context.Context, id journal.RunID, from int64) iter.Seq2[journal.Record, error] {
	if o.reads++; o.reads == 1 {
		return func(yield func(journal.Record, error) bool) { yield(journal.Record{}, errOutage) }
	}
	return o.Store.Records(ctx, id, from)
}

func TestARunOutlivesAFailedCommitAndAFailedRead(t *testing.T) {
	r, m := withPay(t, &outage{Store: memstore.New(0).Connect()}, "call: pay, each: [1, 2], concurrency: 2", func(context.Context, tool.Call) (any, error) {
		return "paid", nil
	})
	run, err := r.Start(t.Context(), m, runner.Options{ID: "a"})
	if !errors.Is(err, errOutage) || run.Origin() == nil {
		t.Fatalf("got %v, and the origin %v", err, run.Origin())
	}
	// The second result came once the store was back, so only the first is lost.
	if run, err = r.Resume(t.Context(), "a"); err != nil || len(run.View().Waiting) != 1 {
		t.Fatal(err, run.View())
	}
}
