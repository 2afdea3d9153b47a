package runner

import (
	"context"
	"errors"
	"slices"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/lang/semantics"
)

// shareWrites makes a run, the live forks that an earlier release made of it, and all their
// descendants share their writes with the run that joins them. Those that are unfinished take
// the keys of their own writes, now and from now on. It gives the keys of the others' writes,
// which the one that joins must see taken before it goes on.
func (r *Runner) shareWrites(ctx context.Context, source *Run, joining journal.RunID) (keys []value.Digest, err error) {
	if !source.Ended() && source.ID() != joining {
		// A live driver could be starting a child, which would be missed.
		lease, err := r.Store.Acquire(ctx, source.ID())
		if errors.Is(err, journal.ErrLeased) {
			return nil, badInput("the run %s is still being driven, so a live fork could repeat its writes; wait until it stops", source.ID())
		} else if err != nil {
			return nil, err
		}
		defer func() { _ = r.Store.Release(context.WithoutCancel(ctx), lease) }()
	}
	forks, err := r.earlierLiveForks(ctx, source)
	if err != nil {
		return nil, err
	}
	family := string(source.ID())
	for runs := append([]*Run{source}, forks...); len(runs) > 0; runs = runs[1:] {
		run := runs[0]
		if run.ID() != joining {
			untaken, err := run.share(ctx, family)
			if err != nil {
				return nil, err
			}
			keys = append(keys, untaken...)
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

// share makes a run take the keys of its writes, and gives those that it can't take: it has
// ended, or has panicked on that input.
func (run *Run) share(ctx context.Context, family string) (untaken []value.Digest, err error) {
	if _, err := run.submit(ctx, core.Input{Kind: core.InputShare, Name: family}); err != nil && !errors.Is(err, core.ErrEnded) {
		return nil, err
	}
	//plant:sim panicked-source-not-shared false 2/2
	if run.Ended() || run.Family() == "" {
		for _, key := range run.WriteKeys(family, run.MayHaveWritten) {
			//plant:sim finished-source-not-shared skip
			untaken = append(untaken, run.writeDigest(key))
		}
	}
	if run.Origin().Semantics != semantics.First {
		return untaken, nil
	}
	// A fork would make the same writes with today's arithmetic, and so with other arguments.
	twins, err := run.presentTwins(ctx)
	own := run.WriteKeys(family, run.MayHaveWritten)
	for _, t := range twins {
		for _, key := range t.WriteKeys(family, run.MayHaveWritten) {
			if !slices.Contains(own, key) {
				untaken = append(untaken, run.writeDigest(key))
			}
		}
	}
	return untaken, err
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

// earlierLiveForks gives the live forks that an earlier release made of a run. They have taken
// no keys for their writes.
func (r *Runner) earlierLiveForks(ctx context.Context, source *Run) ([]*Run, error) {
	if source.Origin().Semantics != semantics.First {
		return nil, nil
	}
	forks, err := r.loadAll(ctx, journal.Filter{Source: source.ID()})
	return slices.DeleteFunc(forks, func(fork *Run) bool {
		return fork.Origin().Dry || fork.Origin().Family != "" || fork.Inheriting()
	}), err
}

// joinFamily makes a run share its writes, if an earlier release made it as a live fork or
// made a live fork of it.
func (r *Runner) joinFamily(ctx context.Context, run *Run) (err error) {
	source := run
	if o := run.Origin(); o.Dry || o.Parent != "" || run.Family() != "" {
		return nil
	} else if o.Fork != nil {
		source, err = r.load(ctx, journal.RunID(o.Fork.Run), nil)
	} else if forks, err := r.earlierLiveForks(ctx, run); err != nil || len(forks) == 0 {
		return err
	}
	if err != nil {
		return err
	}
	keys, err := r.shareWrites(ctx, source, run.ID())
	if err == nil {
		_, err = run.submitTaking(ctx, core.Input{Kind: core.InputShare, Name: string(source.ID())}, keys)
	}
	return err
}
