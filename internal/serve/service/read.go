package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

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

// Counting stops at these, so that a list costs no more in a large store than in a small one.
const mostRunsCounted, mostWaitingCounted = 1000, 10_000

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
func (s *Service) Run(ctx context.Context, who core.Person, id journal.RunID) (out report.Run, err error) {
	if _, err := s.authorize(ctx, who, Browse, id); err != nil {
		return out, err
	}
	err = s.Runner.BorrowWhole(ctx, id, func(run *runner.Run) error {
		out = report.OfRun(run)
		return nil
	})
	if !errors.Is(err, journal.ErrErased) {
		return out, err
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

// Page says where a list goes on, and how long it is.
type Page struct {
	Next  journal.RunID `json:"next,omitzero" doc:"The cursor of the next page, if there is one."`
	Total int           `json:"total" doc:"How many runs match, on all pages."`
	More  bool          `json:"total_is_capped,omitzero" doc:"Set if more match than were counted."`
}

// Runs gives a page of runs, newest first: for a starter, of their own.
func (s *Service) Runs(ctx context.Context, who core.Person, f runner.Search) ([]report.Listed, Page, error) {
	if err := Allow(who, Browse); err != nil {
		return nil, Page{}, err
	}
	f.Starter = strings.ToLower(f.Starter)
	if !May(who, ReadAll) {
		own := strings.ToLower(who.ID)
		if f.Starter != "" && f.Starter != own {
			return nil, Page{}, Allow(who, ReadAll)
		}
		f.Starter = own
	}
	runs, page, err := s.page(ctx, who, f, mostRunsCounted)
	if err != nil {
		return nil, page, err
	}
	list, err := report.ListAsNow(ctx, s.Runner.Store, runs)
	return list, page, err
}

// page leaves out the runs of which the reader is the agent.
func (s *Service) page(ctx context.Context, who core.Person, search runner.Search, mostCounted int) (runs []journal.Run, page Page, err error) {
	f, err := s.Runner.Narrow(ctx, search)
	if err != nil {
		return nil, page, err
	}
	size := min(cmp.Or(max(f.Limit, 0), DefaultPage), MaxPage)
	f.Limit = size + 1
	runs, err = s.Runner.Store.Runs(ctx, f)
	page.Total = len(runs)
	if errors.Is(err, journal.ErrNotFound) {
		return nil, page, &core.BadInput{Err: fmt.Errorf("the list can't go on from %q, as there is no such run", f.Before)}
	} else if err == nil && (len(runs) > size || f.Before != "" || f.Skip > 0) {
		f.Before, f.Skip, f.Limit = "", 0, mostCounted+1
		page.Total, err = s.Runner.Store.Count(ctx, f)
		page.Total, page.More = min(page.Total, mostCounted), page.Total > mostCounted
	}
	if len(runs) > size {
		runs, page.Next = runs[:size], runs[size-1].ID
	}
	return slices.DeleteFunc(runs, func(run journal.Run) bool { return isAgentOf(who, run.Starter) }), page, err
}

// MachineNames names those that are served and, for one who may read every run, those that have runs.
func (s *Service) MachineNames(ctx context.Context, who core.Person) (names []string, err error) {
	if err = Allow(who, Browse); err != nil {
		return nil, err
	} else if May(who, ReadAll) {
		names, err = s.Runner.Store.Machines(ctx)
	}
	return slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(names, maps.Keys(s.served))))), err
}
