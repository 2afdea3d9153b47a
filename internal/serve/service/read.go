package service

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/evidence"
	"github.com/pawl/pawl/internal/inspect/report"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/runner"
)

// How many runs a page has.
const (
	DefaultPage = 50
	MaxPage     = 500
)

// Info gives what a list shows of one run.
func (s *Service) Info(ctx context.Context, who core.Person, id journal.RunID) (journal.Run, error) {
	return s.authorize(ctx, who, Browse, id)
}

// Load is [runner.Runner.Load]. The run is for reading.
func (s *Service) Load(ctx context.Context, who core.Person, id journal.RunID, each func(*runner.Run, *core.Entry)) (*runner.Run, error) {
	if _, err := s.authorize(ctx, who, Browse, id); err != nil {
		return nil, err
	}
	return s.Runner.Load(ctx, id, each)
}

// Run says how a run stands, even one that has been erased.
func (s *Service) Run(ctx context.Context, who core.Person, id journal.RunID) (report.Run, error) {
	run, err := s.Load(ctx, who, id, nil)
	if err == nil {
		return report.OfRun(run), nil
	} else if !errors.Is(err, journal.ErrErased) {
		return report.Run{}, err
	}
	info, err := s.Runner.Store.Run(ctx, id)
	if err != nil {
		return report.Run{}, err
	}
	seals, err := s.Runner.Store.Seals(ctx, id)
	return report.OfErased(info, seals.Erasure), err
}

// Export writes a run's evidence file.
func (s *Service) Export(ctx context.Context, who core.Person, id journal.RunID, w io.Writer) error {
	if _, err := s.authorize(ctx, who, Browse, id); err != nil {
		return err
	}
	return evidence.Export(ctx, w, s.Runner.Store, id)
}

// Replay derives a run's decisions again. A broken run is a verdict, and no error.
func (s *Service) Replay(ctx context.Context, who core.Person, id journal.RunID) (report.Verdict, error) {
	if _, err := s.authorize(ctx, who, Browse, id); err != nil {
		return report.Verdict{}, err
	}
	v, err := s.Runner.Replay(ctx, id)
	if err == nil && v.Problem != nil {
		return report.OfVerdict(v, v.Problem), nil
	}
	return report.OfVerdict(v, nil), err
}

// Runs gives a page of runs, newest first: for a starter, of their own. next,
// unless empty, is the filter's Before for the page after.
func (s *Service) Runs(ctx context.Context, who core.Person, f journal.Filter) (_ []report.Listed, next journal.RunID, err error) {
	if err := Allow(who, Browse); err != nil {
		return nil, "", err
	}
	f.Starter = strings.ToLower(f.Starter)
	if !May(who, ReadAll) {
		own := strings.ToLower(who.ID)
		if f.Starter != "" && f.Starter != own {
			return nil, "", Allow(who, ReadAll)
		}
		f.Starter = own
	}
	runs, next, err := s.page(ctx, who, f)
	if err != nil {
		return nil, "", err
	}
	list, err := report.ListWithHolds(ctx, s.Runner.Store, runs)
	return list, next, err
}

// page leaves out the runs of which the reader is the agent.
func (s *Service) page(ctx context.Context, who core.Person, f journal.Filter) (runs []journal.Run, next journal.RunID, err error) {
	size := DefaultPage
	if f.Limit > 0 {
		size = min(f.Limit, MaxPage)
	}
	f.Limit = size + 1
	runs, err = s.Runner.Store.Runs(ctx, f)
	if errors.Is(err, journal.ErrNotFound) {
		return nil, "", &core.BadInput{Err: fmt.Errorf("the list can't go on from %q, as there is no such run", f.Before)}
	} else if len(runs) > size {
		runs, next = runs[:size], runs[size-1].ID
	}
	return slices.DeleteFunc(runs, func(run journal.Run) bool { return isAgentOf(who, run.Starter) }), next, err
}

// Pending is a call that needs a person. Its Run is the one that made the call.
type Pending struct {
	report.Waiter
	Machine   string        `json:"machine"`
	State     string        `json:"state"`
	Parent    journal.RunID `json:"parent,omitzero"`
	StartedBy string        `json:"started_by"`
	Scripted  bool          `json:"scripted"`
	// Since is when the run last stopped, or was decided on.
	Since time.Time `json:"since"`
	// Barred, unless empty, says why the reader can't approve it, or settle it if it is unknown.
	Barred string `json:"barred,omitzero"`
	// SetAside repeats [core.Waiter.SetAside] for the dashboard.
	SetAside bool `json:"-"`
}

// Inbox gives the calls that wait for approval or are unknown, for a page of runs
// that the filter picks. It leaves out trials, so a page may be short, or empty,
// and still have a next.
func (s *Service) Inbox(ctx context.Context, who core.Person, f journal.Filter) (pending []Pending, next journal.RunID, err error) {
	if err := Allow(who, ReadAll); err != nil {
		return nil, "", err
	}
	f.NeedsPerson = true
	runs, next, err := s.page(ctx, who, f)
	if err != nil {
		return nil, "", err
	}
	for _, info := range runs {
		if info.Trial {
			continue
		}
		run, err := s.Runner.Load(ctx, info.ID, nil)
		if _, broken := errors.AsType[*journal.BrokenError](err); broken || errors.Is(err, journal.ErrErased) {
			// One such run must not close the inbox to all the others.
			s.Log.WarnContext(ctx, "a run is left out of the inbox", "run", info.ID, "error", err)
			continue
		} else if err != nil {
			return nil, "", err
		}
		for _, p := range PendingIn(who, run, info) {
			if p.Run == string(info.ID) { // A child is listed in its own right.
				pending = append(pending, p)
			}
		}
	}
	return pending, next, nil
}

// PendingIn lists the calls of a run and its descendants that need a person.
func PendingIn(who core.Person, run *runner.Run, info journal.Run) (pending []Pending) {
	view := run.ViewForPeople()
	for _, w := range view.Waiting {
		if !w.IsForPerson() {
			continue
		} else if w.Run == "" {
			w.Run = string(run.ID())
		}
		pending = append(pending, Pending{
			Waiter: report.OfWaiter(w), Machine: info.Machine, State: view.State, Parent: info.Parent, Scripted: info.Scripted,
			StartedBy: run.Origin().Principal.ID, Since: info.Updated.UTC(), Barred: barred(who, run, w), SetAside: w.SetAside,
		})
	}
	return pending
}

// Unsigned is the Barred of a person who could approve, if they had a signature.
const Unsigned = "it needs a signature, from a key that the machine pins"

func barred(who core.Person, run *runner.Run, w core.Waiter) string {
	switch {
	case !May(who, Judge):
		return "you do not have the role approver"
	case w.Needing(core.ForUnknown) && len(w.Needs) == 0:
	case ownRun(who, run.Origin()) != nil:
		return "you started this run"
	case w.Signed:
		return Unsigned
	case w.Kind == core.ForUnknown:
		if !core.Admitted(w.Needs, &who) {
			return "you could not have approved it"
		}
	case !run.Counts(w.ID, &who):
		return "it needs " + w.Reason
	}
	return ""
}
