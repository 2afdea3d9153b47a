package service_test

import (
	"context"
	"errors"
	"testing"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/serve/service"
	"github.com/pawl/pawl/internal/serve/service/servicetest"
	"github.com/pawl/pawl/internal/testing/must"
)

var errDied = errors.New("the process died")

// diesBefore takes no record of one run.
type diesBefore struct {
	journal.Store
	run journal.RunID
}

func (s diesBefore) Append(ctx context.Context, c journal.Commit) error {
	if c.Record.Run == s.run {
		return errDied
	}
	return s.Store.Append(ctx, c)
}

func TestAParentThatWasNotToldOfItsChildsEndIsFound(t *testing.T) {
	t.Parallel()
	f, ctx := servicetest.New(t), t.Context()
	store, m := f.Runner.Store, f.Machines[1].Machine
	parent, err := f.Runner.Start(ctx, m, runner.Options{Input: map[string]any{"cents": int64(500)}})
	must.NoError(t, err)
	dying := &runner.Runner{Store: diesBefore{store, parent.ID()}, Host: f.Runner.Host}
	child := journal.RunID(parent.View().Waiting[0].Run)
	if run, err := dying.Decide(ctx, child, core.Input{Kind: core.InputCancel, By: &core.Person{ID: "cli"}}); !errors.Is(err, errDied) || !run.Ended() {
		t.Fatalf("cancelling the child gave %v", err)
	}
	work, err := service.FindWork(ctx, store, []string{m.Name}, true)
	must.NoError(t, err)
	if len(work) != 1 || work[0].ID != parent.ID() {
		t.Fatalf("the work is %v", work)
	}
	must.NoError(t, service.Drive(ctx, f.Runner, parent.ID()))
	f.Await(parent.ID(), core.Failed)
	work, err = service.FindWork(ctx, store, []string{m.Name}, true)
	notes, unread := store.Notes(ctx, runner.EndedChildrenTopic, "", 0)
	must.NoError(t, errors.Join(err, unread))
	if len(work)+len(notes) > 0 {
		t.Errorf("the work %v and the notes %v are left", work, notes)
	}
}
