package runner

import (
	"context"
	"errors"
	"slices"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/journal"
)

// shareWrites makes a run, the live forks that an earlier release made of it, and all their
// descendants share their writes with the fork that joins them. Those that are unfinished take
// the keys of their own writes, now and from now on. It gives the keys of the others' writes,
// which that fork must see taken before it goes on.
func (r *Runner) shareWrites(ctx context.Context, source *Run, joining journal.RunID) (keys []value.Digest, err error) {
	if !source.Ended() {
		// A live driver could be starting a child, which would be missed.
		lease, err := r.Store.Acquire(ctx, source.ID())
		if errors.Is(err, journal.ErrLeased) {
			return nil, badInput("the run %s is still being driven, so a live fork could repeat its writes; wait until it stops", source.ID())
		} else if err != nil {
			return nil, err
		}
		defer func() { _ = r.Store.Release(context.WithoutCancel(ctx), lease) }()
	}
	forks, err := r.loadAll(ctx, journal.Filter{Source: source.ID()})
	if err != nil {
		return nil, err
	}
	forks = slices.DeleteFunc(forks, func(fork *Run) bool {
		return fork.Origin().Dry || fork.Origin().Family != "" || fork.Inheriting() || fork.ID() == joining
	})
	family := string(source.ID())
	for runs := append([]*Run{source}, forks...); len(runs) > 0; runs = runs[1:] {
		run := runs[0]
		if _, err := run.submit(ctx, core.Input{Kind: core.InputShare, Name: family}); err != nil && !errors.Is(err, core.ErrEnded) {
			return nil, err
		}
		// A run that has ended takes no more keys, and nor does one that panicked on that input.
		//plant:sim panicked-source-not-shared false 2/2
		if run.Ended() || run.Family() == "" {
			for _, key := range run.WriteKeys(family) {
				//plant:sim finished-source-not-shared skip
				keys = append(keys, run.digest(key))
			}
		}
		children, err := r.loadAll(ctx, journal.Filter{Parent: run.ID()})
		if err != nil {
			return nil, err
		}
		for _, open := range run.Children() {
			// A driver that has lost its lease may only be paused, and would start the child outside the family.
			//plant:sim starting-child-not-shared false
			if !slices.ContainsFunc(children, func(child *Run) bool { return string(child.ID()) == open.Run }) {
				return nil, badInput("the run %s was starting a child, whose writes a live fork could repeat; resume it first", run.ID())
			}
		}
		runs = append(runs, children...)
	}
	return keys, nil
}

func (r *Runner) loadAll(ctx context.Context, filter journal.Filter) ([]*Run, error) {
	listed, err := r.Store.Runs(ctx, filter)
	if err != nil {
		return nil, err
	}
	runs := make([]*Run, len(listed))
	for i, info := range listed {
		if runs[i], err = r.load(ctx, info.ID, nil); err != nil {
			return nil, err
		}
	}
	return runs, nil
}

// joinFamily is for a live fork that an earlier release made.
func (r *Runner) joinFamily(ctx context.Context, fork *Run) error {
	family := fork.Origin().Fork.Run
	source, err := r.load(ctx, journal.RunID(family), nil)
	if err != nil {
		return err
	}
	keys, err := r.shareWrites(ctx, source, fork.ID())
	if err == nil {
		_, err = fork.submitTaking(ctx, core.Input{Kind: core.InputShare, Name: family}, keys)
	}
	return err
}
