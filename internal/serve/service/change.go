package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/inspect/report"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/trial/eval"
)

// Starting describes a run to start.
type Starting struct {
	Machine string
	// ID, if empty, is made up.
	ID      journal.RunID
	Input   any
	Subject string
}

// Start stores a run, and has it driven. found says that the same run was there
// already; an id that names another fails with a [*runner.TakenError].
func (s *Service) Start(ctx context.Context, who core.Person, st Starting) (_ report.Run, found bool, err error) {
	if err := Allow(who, Start); err != nil {
		return report.Run{}, false, err
	}
	m, err := s.findMachine(who, st.Machine)
	if err != nil {
		return report.Run{}, false, err
	}
	if busy := cmp.Or(s.Scheduler.Admit(m.Name), s.checkWritable(ctx)); busy != nil {
		// A repeat adds no work, and its caller needs to know that the run exists.
		if _, err := s.Runner.Store.Run(ctx, st.ID); err != nil {
			return report.Run{}, false, busy
		}
	}
	run, found, err := s.Runner.Create(ctx, m.Machine, runner.Options{ID: st.ID, Input: st.Input, Subject: st.Subject, Model: m.Cast, Dir: m.Dir, Principal: who})
	if err != nil {
		return report.Run{}, false, err
	}
	if !found {
		s.Log.InfoContext(ctx, "run started", "run", run.ID(), "machine", m.Name, "by", who.ID)
	}
	s.waker(ctx, run)()
	if !May(who, Browse) {
		return report.OfRunForAgent(run), found, nil
	}
	return report.OfRun(run), found, nil
}

var actionFor = map[core.InputKind]Action{
	core.InputApprove: Judge, core.InputReject: Reject, core.InputResolve: Judge, core.InputSignal: Steer, core.InputCancel: Steer,
}

// Decide records a person's decision as [runner.Runner.Decide] does, and has the
// run driven on.
func (s *Service) Decide(ctx context.Context, who core.Person, id journal.RunID, in core.Input) (report.Run, error) {
	action, known := actionFor[in.Kind]
	if !known {
		return report.Run{}, fmt.Errorf("%w: no person gives a run the input %q", ErrForbidden, in.Kind)
	} else if _, err := s.authorize(ctx, who, action, id); err != nil {
		return report.Run{}, err
	}
	if in.Kind == core.InputResolve && in.Outcome == machine.Failed && in.Value != nil {
		return report.Run{}, &core.BadInput{Err: errors.New("a call that failed has no result; leave that out")}
	}
	in.By = &who
	var out report.Run
	var wake func()
	err := s.turns.take(ctx, id, func() error {
		return s.Runner.BorrowWhole(ctx, id, func(run *runner.Run) error {
			if err := refuseStarter(run, &in); err != nil {
				return err
			} else if err := run.Decide(ctx, in); err != nil {
				return err
			}
			out, wake = report.OfRun(run), s.waker(ctx, run)
			return nil
		})
	})
	if err != nil {
		return out, err
	}
	s.Log.InfoContext(ctx, "decision recorded", "run", id, "decision", in.Kind, "by", who.ID)
	wake()
	return out, nil
}

// refuseStarter refuses an approval by whoever started the run. A signed one is its signer's, whoever brings it.
func refuseStarter(run *runner.Run, in *core.Input) error {
	if in.Kind != core.InputApprove {
		return nil
	} else if err := ownRun(*in.By, run.Origin()); err != nil || !run.SignedByStarter(in.Signature) {
		return err
	}
	return ownRun(run.Origin().Principal, run.Origin())
}

// waker gives what tells the scheduler of the top of a run's tree. It is called once the run has been
// given back, so that a driver finds it loaded. What fails here, the scheduler finds by itself.
func (s *Service) waker(ctx context.Context, run *runner.Run) (wake func()) {
	id, name, isChild := run.ID(), run.Machine().Name, run.Origin().Parent != ""
	hasWork := run.View().Status != core.Waiting
	return func() {
		if isChild {
			top, err := Top(ctx, s.Runner.Store, id)
			id, name, hasWork = top.ID, top.Machine, err == nil
		}
		if hasWork && s.Serves(name) {
			s.Scheduler.Wake(name, id)
		}
	}
}

// Drives reports whether this server takes a run further, once it has work to do.
func (s *Service) Drives(ctx context.Context, id journal.RunID) (bool, error) {
	top, err := Top(ctx, s.Runner.Store, id)
	return s.Serves(top.Machine), err
}

// Top gives the ancestor of a run that has no parent, or the run itself.
func Top(ctx context.Context, store journal.Store, id journal.RunID) (journal.Run, error) {
	runs, err := journal.Lineage(ctx, store, id)
	if err != nil {
		return journal.Run{}, err
	}
	return runs[0], nil
}

// Erase drops the text of every run and document about some subjects. It does all
// that it can: a failure in the store does not spare the index.
func (s *Service) Erase(ctx context.Context, who core.Person, subjects ...string) (report.Erasing, error) {
	if err := Allow(who, Erase); err != nil {
		return report.Erasing{}, err
	}
	// A caller who hangs up must not leave it half done.
	ctx = context.WithoutCancel(ctx)
	runs, err := s.Runner.Erase(ctx, who.ID, subjects...)
	if _, bad := errors.AsType[*core.BadInput](err); bad {
		return report.Erasing{}, err
	}
	if s.Reports != "" {
		err = errors.Join(err, eval.Forget(s.Reports, journal.IDs(runs)))
	}
	documents := 0
	if s.EraseDocuments != nil {
		var more error
		documents, more = s.EraseDocuments(ctx, subjects)
		err = errors.Join(err, more)
	}
	for _, run := range runs {
		s.followers.notify(run.ID)
	}
	s.Log.InfoContext(ctx, "erased", "runs", len(runs), "documents", documents, "by", who.ID)
	_, shared := s.Runner.Store.(journal.Shared)
	return report.OfErasing(runs, documents, err == nil && !shared), err
}
