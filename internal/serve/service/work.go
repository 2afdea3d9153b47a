package service

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/runner"
)

// Work is a run that a driver should take up.
type Work struct {
	ID      journal.RunID
	Machine string
	// Since is when it came to have something to do.
	Since time.Time
}

// ReadySince is the [Work.Since] of a run that is running, or is due.
func ReadySince(run journal.Run) time.Time {
	if run.Status == string(core.Waiting) && run.Wake.After(run.Updated) {
		return run.Wake
	}
	return run.Updated
}

// FindWork lists the work of some machines, oldest first. With children, it also
// finds a run whose child was decided on by a process that died before it could
// pass that up. It fails on a store that drives nothing, as [journal.Store.Check] does.
func FindWork(ctx context.Context, store journal.Store, machines []string, children bool) (found []Work, err error) {
	if err := store.Check(ctx); err != nil {
		return nil, err
	}
	defer func() { slices.SortFunc(found, func(a, b Work) int { return a.Since.Compare(b.Since) }) }()
	add := func(run journal.Run) error {
		if !run.Trial {
			found = append(found, Work{run.ID, run.Machine, ReadySince(run)})
		}
		return nil
	}
	for _, name := range machines {
		err = scan(ctx, store, journal.Filter{Machine: name, Top: true, Status: string(core.Running)}, add)
		if err == nil {
			err = scan(ctx, store, journal.Filter{Machine: name, Top: true, Due: time.Now()}, add)
		}
		if err != nil {
			return found, err
		}
	}
	if !children {
		return found, nil
	}
	above := func(parent journal.RunID, since time.Time) (open bool, err error) {
		top, err := Top(ctx, store, parent)
		if errors.Is(err, journal.ErrPruned) {
			return false, nil
		}
		waits := top.Status == string(core.Waiting)
		if err == nil && waits && !top.Trial && slices.Contains(machines, top.Machine) {
			found = append(found, Work{top.ID, top.Machine, cmp.Or(since, top.Updated)})
		}
		return waits || top.Status == string(core.Running), err
	}
	err = scan(ctx, store, journal.Filter{Status: string(core.Running)}, func(run journal.Run) (err error) {
		if run.Parent != "" {
			_, err = above(run.Parent, run.Updated)
		}
		return err
	})
	if err != nil {
		return found, err
	}
	ended, err := store.Notes(ctx, runner.EndedChildrenTopic, "", 0)
	for _, note := range ended {
		if open, err := above(journal.RunID(note.Value), time.Time{}); err != nil {
			return found, err
		} else if !open {
			runner.ForgetEndedChild(ctx, store, journal.RunID(note.Key))
		}
	}
	return found, err
}

// RecheckWaiting is for a scheduler's sweep. One run that can't be read must not stop its search,
// so a failure is only logged.
func RecheckWaiting(ctx context.Context, r *runner.Runner, log *slog.Logger) {
	if r.Store.Check(ctx) != nil { // The search reports that.
		return
	}
	if err := r.RecheckWaiting(ctx); err != nil && ctx.Err() == nil {
		log.Warn("not every waiting run could look at its keys and limits again", "error", err)
	}
}

func scan(ctx context.Context, store journal.Store, f journal.Filter, each func(journal.Run) error) error {
	for runs, err := range journal.Pages(ctx, store, f) {
		for i := 0; err == nil && i < len(runs); i++ {
			err = each(runs[i])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Drive resumes a run that has work to do, until it ends or waits. It leaves one
// that has none alone, since each resume spends a call on an unknown's `reconcile`.
func Drive(ctx context.Context, r *runner.Runner, id journal.RunID) error {
	info, err := r.Store.Run(ctx, id)
	if errors.Is(err, journal.ErrPruned) {
		return nil
	} else if err != nil || info.Trial {
		return err
	}
	hasWork := info.Status == string(core.Running) || !info.Wake.IsZero() && !info.Wake.After(time.Now())
	if !hasWork && info.Status != string(core.Waiting) {
		return nil
	}
	ctx, leave := r.DriversRoom.Enter(ctx)
	defer leave()
	err = r.BorrowWhole(ctx, id, func(run *runner.Run) error {
		if hasWork || run.View().Status == core.Running { // A waiting run's child may have work to do.
			return run.Resume(ctx)
		}
		return nil
	})
	if errors.Is(err, journal.ErrErased) {
		return nil
	}
	return err
}
