package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/journal"
)

// errHostChanged says that a driver has stopped, with nothing in flight, because a folder
// or a program that its run may need has gone.
var errHostChanged = errors.New("a folder or a program has gone")

// Resume drives a run until it ends or waits. It fails with [journal.ErrLeased],
// having done nothing, while another driver has it. A child is driven only by its
// parent, so to resume one is to resume the top of its tree.
func (r *Runner) Resume(ctx context.Context, id journal.RunID) (*Run, error) {
	run, err := r.Load(ctx, id, r.Past)
	if err != nil {
		return nil, err
	}
	return r.resumeTree(ctx, run)
}

// Resume is [Runner.Resume] on a run that is loaded.
func (run *Run) Resume(ctx context.Context) error {
	_, err := run.runner.resumeTree(ctx, run)
	return err
}

func (r *Runner) resumeTree(ctx context.Context, run *Run) (_ *Run, err error) {
	if parent := run.Origin().Parent; parent == "" {
		err = r.resume(ctx, run, nil)
	} else {
		_, err = r.Resume(ctx, journal.RunID(parent))
		err = cmp.Or(err, run.catchUp(context.WithoutCancel(ctx), nil))
	}
	return run, cmp.Or(err, run.loadChildren(ctx))
}

func (r *Runner) resume(ctx context.Context, run *Run, parentCancelled <-chan struct{}) error {
	if run.Ended() {
		return nil
	} else if run.Inheriting() {
		return r.unmadeFork(ctx, run.ID())
	} else if err := r.checkPinned(run.definition, run.Origin()); err != nil {
		return err
	}
	run.watch = r.Watch
	if err := r.bringUpToDate(ctx, run); err != nil || run.Ended() {
		return err
	} else if _, forGood := run.Blocked(); forGood && !closed(parentCancelled) {
		return nil
	}
	backends, err := r.Host.prepareFor(run)
	if err != nil {
		return errors.Join(err, r.block(ctx, run, err))
	}
	defer r.kept.takeUp(run, backends)()
	if err := run.noteReadyChildren(ctx); err != nil {
		return err
	}
	for resumedBefore := false; !run.Ended(); resumedBefore = true {
		if run.lease, err = r.Store.Acquire(ctx, run.ID()); resumedBefore && errors.Is(err, journal.ErrLeased) {
			return nil
		} else if err != nil {
			return err
		}
		if err = r.drive(ctx, run, backends, nil, parentCancelled); err != nil {
			return err
		}
		// A decision recorded as the lease was given up may have been left to this
		// driver by a resume that found the lease held.
		if err = run.catchUp(ctx, nil); err != nil || !run.NeedsTick() {
			return err
		}
	}
	return nil
}

// unmadeFork says why a fork that is still taking in its past can't be resumed.
func (r *Runner) unmadeFork(ctx context.Context, id journal.RunID) error {
	lease, err := r.Store.Acquire(ctx, id) // Its maker has the lease for as long as it lives.
	if err != nil {
		return err
	}
	return errors.Join(badInput("the fork %s was never fully made; cancel it, and fork again", id), r.Store.Release(context.WithoutCancel(ctx), lease))
}

// drive is [driveOnce], and then finds out what to do if something has gone from the host
// meanwhile. That is decided at the top of a tree, for the whole of it.
func (r *Runner) drive(ctx context.Context, run *Run, backends *runBackends, first *core.Decision, parentCancelled <-chan struct{}) error {
	err := driveOnce(ctx, run, backends, first, parentCancelled)
	if errors.Is(err, errHostChanged) && run.Origin().Parent == "" {
		return r.resume(ctx, run, nil)
	} else if err != nil || ctx.Err() != nil {
		return err
	}
	// A change that came while the run was being held may have found no note of that.
	if outdated, err := run.outdatedHold(ctx, 0); !outdated {
		return err
	}
	if err = r.resume(ctx, run, parentCancelled); errors.Is(err, journal.ErrLeased) {
		return nil
	}
	return err
}

// bringUpToDate records what has changed around a run since it was last driven: the
// semantics, and the folder of its machine.
func (r *Runner) bringUpToDate(ctx context.Context, run *Run) error {
	err := run.upgrade(ctx)
	if err == nil {
		err = r.joinFamily(ctx, run)
	}
	if err == nil && run.Origin().Parent == "" {
		err = run.moveIfGone(ctx, r.Host.folderOf(run.Machine().Name))
	}
	if errors.Is(err, core.ErrEnded) {
		return nil
	}
	return err
}

// upgrade moves a run that an earlier release left unfinished to the present semantics.
func (run *Run) upgrade(ctx context.Context) error {
	in := run.Upgrade()
	if in == nil {
		return nil
	}
	if id := journal.RunID(run.Origin().Parent); id != "" {
		parent, err := run.runner.load(ctx, id, nil)
		if err == nil {
			err = parent.upgrade(ctx)
		}
		if err != nil {
			return err
		}
		for _, open := range parent.Children() {
			if open.Run == string(run.ID()) {
				in.Resolvers = open.Resolvers
			}
		}
	}
	if _, err := run.submit(ctx, *in); run.Upgrade() != nil { // Otherwise this or another process has done it.
		return err
	}
	return nil
}

// moveIfGone has a run whose folder no longer exists go on in another, unless that is empty.
func (run *Run) moveIfGone(ctx context.Context, to string) error {
	from := run.Origin().Dir
	if to == "" || from == "" || to == from || !isGone(from) || isGone(to) {
		return nil
	}
	_, err := run.submit(ctx, core.Input{Kind: core.InputMove, Name: to})
	return err
}

func isGone(dir string) bool {
	_, err := os.Stat(dir)
	return errors.Is(err, fs.ErrNotExist)
}

// Block records why a run that has work to do is left alone, until it is next resumed.
func (r *Runner) Block(ctx context.Context, id journal.RunID, reason error) error {
	run, err := r.LoadForAgent(ctx, id)
	if err != nil {
		return err
	}
	return r.block(ctx, run, reason)
}

// block records why this host can't drive a run that has work to do, so that the run shows
// as waiting, with the reason. A host that is one of several leaves the run to the others.
func (r *Runner) block(ctx context.Context, run *Run, lack error) error {
	wake := run.Wake(0)
	hasWork := run.Status() == core.Running || wake != 0 && wake <= r.now().UnixMilli()
	if !hasWork || r.Host.OneOfSeveral || run.Origin().Parent != "" {
		return nil
	}
	lease, err := r.Store.Acquire(ctx, run.ID())
	if errors.Is(err, journal.ErrLeased) { // Its driver has what it needs.
		return nil
	} else if err != nil {
		return err
	}
	reason := r.Host.secretsFor(run.definition).Text(lack.Error())
	if _, err = run.submit(ctx, core.Input{Kind: core.InputBlock, Note: reason}); err != nil && !errors.Is(err, core.ErrEnded) {
		err = fmt.Errorf("recording that: %w", err)
	} else {
		err = nil
	}
	return errors.Join(err, r.Store.Release(context.WithoutCancel(ctx), lease))
}
