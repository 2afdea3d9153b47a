package runner

import (
	"context"
	"fmt"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/pawl/pawl/internal/backend/scratch"
	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/runner/notice"
)

// Erase drops the text of every run about these subjects, and records who did so
// in a signed statement. It gives the runs as they stood before; those that had not
// ended are now cancelled. With [journal.ErrRemnants], it must be called again.
func (r *Runner) Erase(ctx context.Context, by string, subjects ...string) ([]journal.Run, error) {
	if len(subjects) == 0 || slices.Contains(subjects, "") {
		return nil, badInput("a subject can't be empty; name whose runs are to be erased")
	} else if by == "" || !utf8.ValidString(by) {
		return nil, badInput("the name of who erases is empty, or is not UTF-8")
	}
	//plant:lab erasure return
	key, err := r.signingKey()
	if err != nil {
		return nil, err
	}
	// What a start that never committed has left belongs to no subject, and goes only in a sweep.
	if err := r.SweepFiles(ctx); err != nil {
		return nil, err
	}
	runs, err := r.Store.Erase(ctx, journal.EraseRequest{Subjects: subjects, At: r.now(), By: by, Key: key, Status: string(core.Cancelled)})
	r.cache.take(maxCachedRuns, func(run *Run) bool { return slices.Contains(subjects, run.Origin().Subject) })
	scratch.Sweep() // Nothing says whose text is in the folder of a call that was killed.
	// Erasing stands even if nobody can be told of it, and to repeat it would find no run.
	_ = notice.Erased(context.WithoutCancel(ctx), r.Store, runs, r.now())
	return runs, err
}

// refuseErased fails with [journal.ErrErased] if the run has been.
func (r *Runner) refuseErased(ctx context.Context, id journal.RunID) error {
	seals, err := r.Store.Seals(ctx, id)
	if e := seals.Erasure; e != nil {
		return fmt.Errorf("run %q: %w (by %s, at %s)", id, journal.ErrErased, e.By, time.UnixMilli(e.At).UTC().Format(time.RFC3339))
	}
	return err
}
