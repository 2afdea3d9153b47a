package service

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/inspect/report"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/runner"
)

// Pending is a call that needs a person. Its Run is the one that made the call.
type Pending struct {
	report.Waiter
	Machine   string        `json:"machine"`
	State     string        `json:"state"`
	Parent    journal.RunID `json:"parent,omitzero"`
	StartedBy string        `json:"started_by"`
	Scripted  bool          `json:"scripted"`
	// Since is when the run last stopped, or was decided on.
	Since  time.Time         `json:"since"`
	Labels map[string]string `json:"labels,omitempty" doc:"Those of the run."`
	// Barred, unless empty, says why the reader can't approve it, or settle it if it is unknown.
	Barred string `json:"barred,omitzero"`
	// SetAside repeats [core.Waiter.SetAside] for the dashboard.
	SetAside bool `json:"-"`
	// Of is about the run through which it was found.
	Of  *Background  `json:"-"`
	Key core.OnceKey `json:"-"`
}

// An approver is shown so many of the user's messages and of the calls before the one that waits.
const messagesShown, callsShown = 3, 5

// Background is what has led up to a run's waiting calls. It stays as it is while the run goes on.
type Background struct {
	Run     journal.RunID
	Trial   bool
	Machine *machine.Machine
	// Messages are the user's latest. Calls are the latest of `calls`, if a model or an agent may have chosen them.
	Messages, Calls []any
	EarlierCalls    int
}

// BackgroundOf copies a run's.
func BackgroundOf(run *runner.Run) *Background {
	b := &Background{Run: run.ID(), Trial: run.Origin().Trial, Machine: run.Machine()}
	if b.Machine.Listens() {
		messages := run.Received("user")
		b.Messages = slices.Clone(messages[max(len(messages)-messagesShown, 0):])
	}
	if b.Machine.Listens() || len(b.Machine.Models(run.Origin().Casting)) > 0 {
		var calls []any
		calls, b.EarlierCalls = run.LatestCalls(callsShown + 1)
		for _, entry := range calls {
			call, _ := entry.(map[string]any)
			b.Calls = append(b.Calls, maps.Clone(call))
		}
	}
	return b
}

// Inbox gives the calls that wait for approval or are unknown, for a page of runs
// that the search picks. It leaves out trials, so a page may be short, or empty,
// and still have a next.
func (s *Service) Inbox(ctx context.Context, who core.Person, f runner.Search) (pending []Pending, page Page, err error) {
	if err := Allow(who, ReadAll); err != nil {
		return nil, page, err
	}
	f.NeedsPerson = true
	mostCounted := mostWaitingCounted
	if f.Text != "" { // Each run that is counted then costs a lookup.
		mostCounted = mostRunsCounted
	}
	runs, page, err := s.page(ctx, who, f, mostCounted)
	if err != nil {
		return nil, page, err
	}
	pending, err = s.pendingOf(ctx, who, runs)
	return pending, page, err
}

// StillPending gives the calls that need a person in those of some runs that do.
func (s *Service) StillPending(ctx context.Context, who core.Person, ids []journal.RunID) ([]Pending, error) {
	var runs []journal.Run
	for _, id := range ids {
		if info, err := s.authorize(ctx, who, ReadAll, id); ofStore(err) {
			return nil, err
		} else if err == nil && info.NeedsPerson && !info.Trial {
			runs = append(runs, info)
		}
	}
	return s.pendingOf(ctx, who, runs)
}

func (s *Service) pendingOf(ctx context.Context, who core.Person, runs []journal.Run) (pending []Pending, err error) {
	for _, info := range runs {
		var found []Pending
		err := s.Runner.BorrowWhole(ctx, info.ID, func(run *runner.Run) error {
			found = PendingIn(who, run, info)
			return nil
		})
		if _, broken := errors.AsType[*journal.BrokenError](err); broken || errors.Is(err, journal.ErrErased) {
			// One such run must not close the inbox to all the others.
			s.Log.WarnContext(ctx, "a run is left out of the inbox", "run", info.ID, "error", err)
			continue
		} else if err != nil {
			return nil, err
		}
		for _, p := range found {
			if p.Run == string(info.ID) { // A child is listed in its own right.
				pending = append(pending, p)
			}
		}
	}
	return pending, nil
}

// PendingIn lists the calls of a run and its descendants that need a person.
func PendingIn(who core.Person, run *runner.Run, info journal.Run) (pending []Pending) {
	view, background := run.ViewForPeople(), BackgroundOf(run)
	for _, w := range view.Waiting {
		if !w.IsForPerson() {
			continue
		} else if w.Run == "" {
			w.Run = string(run.ID())
		}
		pending = append(pending, Pending{
			Waiter: report.OfWaiter(w), Machine: info.Machine, State: view.State, Parent: info.Parent, Scripted: info.Scripted,
			StartedBy: run.Origin().Principal.ID, Since: info.Updated.UTC(), Barred: barred(who, run, w), SetAside: w.SetAside,
			Labels: run.Labels(), Of: background, Key: w.Key,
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

// CallsWithKey is [runner.Runner.CallsWithKey].
func (s *Service) CallsWithKey(ctx context.Context, who core.Person, scope string, key core.OnceKey) ([]runner.SameKey, error) {
	if err := Allow(who, ReadAll); err != nil {
		return nil, err
	}
	return s.Runner.CallsWithKey(ctx, scope, key)
}
