package service_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/runner/token"
	"github.com/pawl/pawl/internal/serve/service"
	"github.com/pawl/pawl/internal/serve/service/servicetest"
	"github.com/pawl/pawl/internal/testing/must"
)

func TestNobodyApprovesTheirOwnRunOrItsChild(t *testing.T) {
	t.Parallel()
	f := servicetest.New(t)
	f.Drive()
	id := f.Begin("boss", `{"cents": 500}`)
	child := journal.RunID(f.Await(id, core.Waiting).Waiting[0].Run)
	self := servicetest.Person("APP", token.Admin)
	for _, run := range []journal.RunID{id, child} {
		if _, err := f.Decide(t.Context(), self, run, core.Input{Kind: core.InputApprove}); !errors.Is(err, service.ErrForbidden) {
			t.Errorf("approving %s: %v", run, err)
		}
	}
	pending, _, err := f.Inbox(t.Context(), self, runner.Search{})
	must.NoError(t, err)
	if len(pending) != 1 || pending[0].Run != string(child) || pending[0].Barred != "you started this run" {
		t.Errorf("the inbox has %+v", pending)
	}
	_, err = f.Decide(t.Context(), ann, child, core.Input{Kind: core.InputApprove})
	must.NoError(t, err)
	f.Await(id, core.Succeeded)
}

func TestARefusalListsTheRolesThatWouldDo(t *testing.T) {
	t.Parallel()
	for action, want := range map[service.Action]string{
		service.Erase: "role admin", service.Judge: "role approver or admin", service.ReadAll: "role viewer, approver or admin",
	} {
		if err := service.Allow(core.Person{}, action); !strings.HasSuffix(err.Error(), want) {
			t.Errorf("got %q, want %q", err, want)
		}
	}
}

func TestATokensRolesServeRules(t *testing.T) {
	t.Parallel()
	f := servicetest.New(t)
	f.Drive()
	id := f.Begin("pay", `{"cents": 50000}`)
	f.Await(id, core.Waiting)
	for _, step := range []struct {
		who    core.Person
		counts bool
	}{
		{servicetest.Person("bob", "finance"), false},
		{servicetest.Person("bob", "finance", token.Approver), true},
		{servicetest.Person("Bob", "finance", token.Approver), false},
		{servicetest.Admin, false},
		{servicetest.Person("cy", "finance", token.Approver), true},
	} {
		if f.Ledger.Paid(id) != 0 {
			t.Fatalf("it paid before %s approved", step.who.ID)
		} else if _, err := f.Decide(t.Context(), step.who, id, core.Input{Kind: core.InputApprove}); (err == nil) != step.counts {
			t.Errorf("%+v: %v", step.who, err)
		}
	}
	f.Await(id, core.Succeeded)
}

func TestAStarterReachesOnlyItsOwnRuns(t *testing.T) {
	t.Parallel()
	f := servicetest.New(t)
	id, other := f.Begin("idle", `{}`), servicetest.Person("other", token.Starter)
	_, read := f.Run(t.Context(), other, id)
	_, cancel := f.Decide(t.Context(), other, id, core.Input{Kind: core.InputCancel})
	_, _, list := f.Runs(t.Context(), other, runner.Search{Filter: journal.Filter{Starter: "app"}})
	_, forge := f.Decide(t.Context(), servicetest.Admin, id, core.Input{Kind: core.InputTick})
	for i, err := range []error{read, cancel, list, forge} {
		if !errors.Is(err, service.ErrForbidden) {
			t.Errorf("try %d: %v", i, err)
		}
	}
	_, _, err := f.Start(t.Context(), other, service.Starting{Machine: "idle", ID: id, Input: map[string]any{}})
	if taken, ok := errors.AsType[*runner.TakenError](err); !ok || !strings.Contains(taken.How, "someone else") {
		t.Errorf("starting it again: %v", err)
	}
	for who, want := range map[*core.Person]int{&other: 0, &servicetest.App: 1, &ann: 1} {
		if runs, _, err := f.Runs(t.Context(), *who, runner.Search{}); err != nil || len(runs) != want {
			t.Errorf("%s lists %v, %v", who.ID, runs, err)
		}
	}
}

func TestPagesCoverEveryRunOnce(t *testing.T) {
	t.Parallel()
	f := servicetest.New(t)
	left := map[journal.RunID]bool{}
	for range 6 {
		left[f.Begin("idle", `{}`)] = true
	}
	for filter := (runner.Search{Filter: journal.Filter{Limit: 3}}); len(left) > 0; {
		runs, next, err := f.Runs(t.Context(), ann, filter)
		must.NoError(t, err)
		for _, run := range runs {
			delete(left, run.Run)
		}
		filter.Before = next.Next
		if len(runs) != 3 || (next.Next == "") != (len(left) == 0) {
			t.Fatalf("a page of %d, then %q, with %d left", len(runs), next.Next, len(left))
		}
	}
}

func TestAStuckFollowerHoldsNobodyUpAndMissesNothing(t *testing.T) {
	t.Parallel()
	f := servicetest.New(t)
	id := f.Begin("pay", `{"cents": 500}`)
	stuck, free, done := make(chan struct{}), make(chan struct{}), make(chan error)
	var seen int64
	go func() {
		done <- f.Follow(t.Context(), ann, id, -1, func(service.Event) error {
			seen++
			if seen == 1 {
				close(stuck)
				<-free
			}
			return nil
		}, func() error { return nil })
	}()
	<-stuck
	f.Drive()
	f.Await(id, core.Waiting)
	_, err := f.Decide(t.Context(), ann, id, core.Input{Kind: core.InputApprove})
	must.NoError(t, err)
	f.Await(id, core.Succeeded)
	close(free)
	must.NoError(t, <-done)
	if v, _ := f.Replay(t.Context(), ann, id); seen != v.Records {
		t.Errorf("it saw %d records of %d", seen, v.Records)
	}
}

func TestErasingEndsAFollower(t *testing.T) {
	t.Parallel()
	f := servicetest.New(t)
	f.EraseDocuments = func(_ context.Context, subjects []string) (int, error) { return len(subjects), nil }
	_, _, err := f.Start(t.Context(), servicetest.App, service.Starting{Machine: "idle", ID: "r", Input: map[string]any{}, Subject: "s"})
	must.NoError(t, err)
	err = f.Follow(t.Context(), ann, "r", -1, func(service.Event) error { return nil }, func() error {
		done, err := f.Erase(t.Context(), servicetest.Admin, "s")
		if len(done.Unfinished) != 1 || done.Documents != 1 {
			t.Errorf("erased %+v", done)
		}
		return err
	})
	if run, _ := f.Run(t.Context(), ann, "r"); !errors.Is(err, journal.ErrErased) || run.Erased == nil || run.Erased.By != "root" {
		t.Errorf("the follower ended with %v, and the run is %+v", err, run)
	}
}
