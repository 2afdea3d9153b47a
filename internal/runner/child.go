package runner

import (
	"cmp"
	"context"
	"errors"
	"path"
	"path/filepath"
	"slices"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/lang/machine"
)

// byParent is recorded as the person who cancels a child whose parent was cancelled.
var byParent = core.Person{ID: "its parent", Via: "pawl"}

// errNotOwnChild says that a client has given a run of its own the id that a child needs.
var errNotOwnChild = errors.New("another run has the id that its run would have")

// loadChild loads the child of a call. Its id is not enough to know it by, since a client can
// choose any id, but only a driver can give a run a parent.
func (r *Runner) loadChild(ctx context.Context, parent, id journal.RunID, each func(*Run, *core.Entry)) (*Run, error) {
	if info, err := r.Store.Run(ctx, id); err != nil {
		return nil, err
		//plant:sim child-known-by-its-id-alone false
	} else if info.Parent != parent {
		return nil, errNotOwnChild
	}
	return r.load(ctx, id, each)
}

// notStarted reports whether an error of loadChild says that the child has no run.
func notStarted(err error) bool {
	return errors.Is(err, journal.ErrNotFound) || errors.Is(err, errNotOwnChild)
}

// childOrigin gives the origin of the child that an effect starts.
func (run *Run) childOrigin(e core.Effect) core.Origin {
	parent := run.Origin()
	origin := core.Origin{
		Run: core.ChildID(e.ID, e.Attempt), Input: e.Args, Files: run.FilesIn(e.Args), Parent: parent.Run, Allowance: e.Allowance,
		Approvers: run.Approvers(), Resolvers: e.Resolvers, Trust: e.Trust, HiddenFiles: run.HiddenFiles(), Family: run.Family(),
		Subject: parent.Subject, Principal: parent.Principal, Dry: parent.Dry, Trial: parent.Trial, Space: parent.Space, Observe: parent.Observe,
	}
	origin.Casting, origin.Dir = childModelsAndDir(run.Machine(), parent.Casting, parent.Dir, e.Tool)
	return origin
}

// driveChild starts or resumes a call's child, and gives its report. It gives none
// if it was stopped, and the next driver then resumes the child.
func (d *driver) driveChild(origin core.Origin, e core.Effect) (*core.Input, error) {
	r := d.runner
	load := func() (*Run, error) {
		return r.loadChild(d.startCtx, journal.RunID(origin.Parent), journal.RunID(origin.Run), r.Past)
	}
	run, err := load()
	if errors.Is(err, journal.ErrNotFound) {
		if run, err = r.createAndDrive(d.startCtx, e.Tool.Machine, origin, nil, d.cancelled, nil); errors.Is(err, journal.ErrExists) {
			_, whose := load()
			err = cmp.Or(whose, err)
		}
	} else if err == nil {
		if err = run.moveIfGone(d.startCtx, origin.Dir); err == nil || errors.Is(err, core.ErrEnded) {
			err = r.resume(d.startCtx, run, d.cancelled)
		}
	}
	if run == nil && (isBadInput(err) || errors.Is(err, errNotOwnChild)) && d.startCtx.Err() == nil {
		refusal := tool.Result{End: tool.Refused, Error: d.backends.secrets.Text(err.Error())}
		return &core.Input{Kind: core.InputResult, ID: e.ID, Attempt: e.Attempt, Result: &refusal, Child: &core.Report{Status: core.Failed}}, nil
	}
	switch {
	case err != nil && d.startCtx.Err() != nil && (errors.Is(err, ErrStopped) || errors.Is(err, context.Canceled) || run == nil):
		return nil, nil
	case err != nil:
		return nil, err
	}
	return run.report(e.ID, e.Attempt), nil
}

// childModelsAndDir gives the models and the folder of a tool's child.
func childModelsAndDir(parent *machine.Machine, c machine.Casting, dir string, t *machine.Tool) (machine.Casting, string) {
	c = parent.ForChild(c, func(name string) string { return absoluteScript(name, dir) })
	return c, filepath.Join(dir, filepath.FromSlash(path.Dir(t.File)))
}

func (run *Run) report(call string, attempt int) *core.Input {
	report, result := run.Report(run.chain.Head)
	return &core.Input{Kind: core.InputResult, ID: call, Attempt: attempt, Child: report, Result: &tool.Result{End: tool.Answered, Value: result, Files: run.FilesIn(result)}}
}

// loadChildren reads the run's open descendants.
func (run *Run) loadChildren(ctx context.Context) error {
	run.openChildren = nil
	if err := run.findRivals(context.WithoutCancel(ctx)); err != nil {
		return err
	}
	for _, open := range run.Children() {
		child, err := run.runner.loadChild(context.WithoutCancel(ctx), run.ID(), journal.RunID(open.Run), nil)
		if notStarted(err) {
			continue // Its parent's driver has yet to start it.
		} else if err == nil {
			err = child.loadChildren(ctx)
		}
		if err != nil {
			return err
		}
		run.openChildren = append(run.openChildren, openChild{open, child})
	}
	return nil
}

type openChild struct {
	core.Child
	run *Run
}

// View describes the run with its open descendants: what they wait for, it waits for.
func (run *Run) View() core.View {
	if run.erased != nil {
		return core.View{Status: core.Cancelled}
	}
	v := run.Run.View()
	own := v.Waiting
	v.Waiting = nil
	for _, w := range own {
		if w.Kind != core.ForChild {
			w.Rivals = run.rivals[w.Key]
			v.Waiting = append(v.Waiting, w)
		}
	}
	for _, child := range run.openChildren {
		childView := child.run.View()
		if childView.Status != core.Waiting && v.Status == core.Waiting {
			v.Status = core.Running
		}
		for _, w := range childView.Waiting {
			w.Run = cmp.Or(w.Run, child.Run)
			v.Waiting = append(v.Waiting, w)
		}
	}
	return v
}

// ViewForPeople is [Run.View], and says where the guarded values of each request came from.
func (run *Run) ViewForPeople() core.View {
	v := run.View()
	for i, w := range v.Waiting {
		if owner := run.find(func(run *Run) bool { return w.Run == "" || w.Run == string(run.ID()) }); w.Kind == core.ForApproval && owner != nil {
			v.Waiting[i].Provenance = owner.Provenance(w.ID)
		}
	}
	return v
}

// find gives the run, or the open descendant, that match accepts.
func (run *Run) find(match func(*Run) bool) *Run {
	if match(run) {
		return run
	}
	for _, child := range run.openChildren {
		if found := child.run.find(match); found != nil {
			return found
		}
	}
	return nil
}

// Counts reports whether a person's approval would count towards a request of the
// run or of a descendant.
func (run *Run) Counts(request string, p *core.Person) bool {
	return run.find(func(run *Run) bool { return run.Run.Counts(request, p) }) != nil
}

// noteReadyChildren tells the run of each waiting child that has work for a new driver:
// a call to reconcile, a hold that may be over, or a decision whose process died before it could tell the parent.
func (run *Run) noteReadyChildren(ctx context.Context) error {
	if err := run.loadChildren(ctx); err != nil {
		return err
	}
	hasWork := func(run *Run) bool {
		outdated, err := run.outdatedHold(ctx, 0)
		return outdated || err != nil || run.canReconcile()
	}
	for _, child := range run.openChildren {
		//plant:sim child-news-lost-in-crash false
		if child.Waiting && (child.run.View().Status != core.Waiting || child.run.find(hasWork) != nil) {
			if _, err := run.submit(ctx, core.Input{Kind: core.InputChildReady, ID: child.Call}); err != nil && !errors.Is(err, core.ErrEnded) {
				return err
			}
		}
	}
	return nil
}

func (run *Run) canReconcile() bool {
	return slices.ContainsFunc(run.Run.View().Waiting, func(w core.Waiter) bool {
		return w.Kind == core.ForUnknown && run.Machine().Tools[w.Tool].Reconcile != nil
	})
}

// wakeAncestors records in each run above this one that its child is ready, so that
// whoever drives the topmost run drives this one too.
func (run *Run) wakeAncestors(ctx context.Context) error {
	first := run
	for run.Origin().Parent != "" {
		parent, err := run.runner.load(ctx, journal.RunID(run.Origin().Parent), nil)
		if err != nil {
			return err
		}
		for _, open := range parent.Children() {
			if open.Run == string(run.ID()) {
				_, err = parent.submit(ctx, core.Input{Kind: core.InputChildReady, ID: open.Call})
			}
		}
		if err != nil && !errors.Is(err, core.ErrEnded) {
			return err
		}
		run = parent
	}
	if first != run && first.Ended() {
		ForgetEndedChild(ctx, run.runner.Store, first.ID())
	}
	return nil
}

// cancelChildren cancels the run's open children, and records the reports of those that end at once.
func (run *Run) cancelChildren(ctx context.Context) error {
	r := run.runner
	for _, open := range run.Children() {
		child, err := r.loadChild(ctx, run.ID(), journal.RunID(open.Run), r.Past)
		if notStarted(err) {
			continue // The driver that starts it will cancel it.
		} else if err != nil {
			return err
		}
		child.watch = r.Watch
		if _, err = child.submit(ctx, core.Input{Kind: core.InputCancel, By: &byParent}); err == nil {
			err = child.cancelChildren(ctx)
		}
		if (err == nil || errors.Is(err, core.ErrEnded)) && child.Ended() {
			report := child.report(open.Call, open.Attempt)
			report.Pause = true
			if _, err = run.submit(ctx, *report); err == nil {
				ForgetEndedChild(ctx, r.Store, child.ID())
			}
		}
		if err != nil && !errors.Is(err, core.ErrEnded) {
			return err
		}
	}
	return nil
}

// isCancelledInRestore reports whether a cancel comes in a restored store that has yet to be accepted.
// One that came so to the run's parent may reach the run only afterwards.
func (run *Run) isCancelledInRestore(ctx context.Context) (bool, error) {
	switch err := run.runner.Store.Check(ctx); {
	case errors.Is(err, journal.ErrRestored):
		return true, nil
	case err != nil && !journal.Halted(err):
		return false, err
	case run.Origin().Parent == "":
		return false, nil
	}
	parent, err := run.runner.load(ctx, journal.RunID(run.Origin().Parent), func(*Run, *core.Entry) {})
	return err == nil && parent.CancelledInRestore(), err
}
