// Package health measures how erratically a machine's runs behave. It only reads
// the journal, so no run, and no model, can learn a figure.
package health

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/lang/machine"
)

const (
	pageRuns = 256
	readers  = 4
	// Drift compares the runs since a time with up to earlierRuns before it. With
	// no time given, it compares the newest half, up to recentRuns, with the rest.
	earlierRuns = 1000
	recentRuns  = 100
	maxPeriods  = 1000
)

// What can't be measured. Test for them with [errors.Is].
var (
	ErrNoRuns  = errors.New("it has no runs")
	ErrErased  = errors.New("it has been erased, so there is nothing to measure")
	ErrPeriods = fmt.Errorf("the runs fall in more than the limit of %d periods; make those longer, or start later", maxPeriods)
)

// Options pick a machine's runs.
type Options struct {
	// Since, unless zero, leaves out runs that started before it.
	Since time.Time
	// Every, unless zero, is the length of the report's Periods.
	Every time.Duration
}

// OfMachine measures the runs of a machine, by the thresholds of its newest. It
// leaves out trials, forks and erased runs. Its memory does not grow with their number.
func OfMachine(ctx context.Context, store journal.Store, name string, o Options) (*Report, error) {
	s, err := surveyRuns(ctx, store, name, o)
	if err != nil {
		return nil, err
	} else if s.newest == nil {
		return nil, fmt.Errorf("the machine %s: %w", name, ErrNoRuns)
	}
	return s.report(ctx, s.newest.Definition, s.all)
}

// OfRun measures one run beside its machine's, by its own thresholds.
func OfRun(ctx context.Context, store journal.Store, id journal.RunID, o Options) (*Report, error) {
	run, err := store.Run(ctx, id)
	if err != nil {
		return nil, err
	}
	t, err := readTrace(ctx, store, id)
	if err != nil {
		return nil, err
	} else if t == nil {
		return nil, fmt.Errorf("run %s: %w", id, ErrErased)
	}
	s, err := surveyRuns(ctx, store, run.Machine, o)
	if err != nil {
		return nil, err
	}
	own := newTally()
	t.cost = machine.DecodeCost(run.Cost)
	own.add(t)
	s.Run = id
	return s.report(ctx, run.Definition, own)
}

// survey is one pass over a machine's runs, newest first.
type survey struct {
	Report
	store  journal.Store
	every  time.Duration
	newest *journal.Run

	all, earlier *tally
	periods      map[int64]*tally // The key is a period's start, in milliseconds since 1970.
	// latest has the transitions of each of the newest runs.
	latest []pairs
}

func surveyRuns(ctx context.Context, store journal.Store, name string, o Options) (*survey, error) {
	s := &survey{
		Report: Report{Machine: name, Since: o.Since.UTC()}, store: store, every: o.Every,
		all: newTally(), earlier: newTally(), periods: map[int64]*tally{},
	}
	// An empty name would match every machine.
	for filter := (journal.Filter{Machine: name, Limit: pageRuns}); name != "" && s.earlier.runs < earlierRuns; {
		runs, err := store.Runs(ctx, filter)
		if err != nil || len(runs) == 0 {
			return s, err
		}
		filter.Before = runs[len(runs)-1].ID
		if err := s.read(ctx, slices.DeleteFunc(runs, func(run journal.Run) bool { return run.Trial || run.Source != "" })); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (s *survey) read(ctx context.Context, runs []journal.Run) error {
	traces := make([]*trace, len(runs))
	group, ctx := errgroup.WithContext(ctx)
	for first := range readers {
		group.Go(func() (err error) {
			for i := first; i < len(runs) && err == nil; i += readers {
				traces[i], err = readTrace(ctx, s.store, runs[i].ID)
				if traces[i] != nil {
					traces[i].cost, err = costOf(ctx, s.store, runs[i])
				}
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for i := range runs {
		s.add(&runs[i], traces[i])
	}
	if len(s.periods) > maxPeriods {
		return ErrPeriods
	}
	return nil
}

func (s *survey) add(run *journal.Run, t *trace) {
	if s.newest == nil {
		s.newest = run
	}
	if run.Started.Before(s.Since) {
		if t != nil && s.earlier.runs < earlierRuns {
			s.earlier.add(t)
		}
		return
	} else if t == nil {
		s.Erased++
		return
	}
	s.all.add(t)
	if run.Scripted {
		s.Scripted++
	}
	if len(s.latest) < recentRuns {
		s.latest = append(s.latest, t.moves)
	}
	if s.every > 0 {
		start := run.Started.Truncate(s.every).UnixMilli()
		if s.periods[start] == nil {
			s.periods[start] = newTally()
		}
		s.periods[start].add(t)
	}
}

// recentAndEarlier gives the transitions that drift compares.
func (s *survey) recentAndEarlier() (recent, earlier pairs) {
	if !s.Since.IsZero() {
		return s.all.moves, s.earlier.moves
	}
	recent, earlier = pairs{}, pairs{}
	for _, moves := range s.latest[:min(recentRuns, s.all.runs/2)] {
		recent.add(moves)
	}
	for k, n := range s.all.moves {
		if n > recent[k] {
			earlier[k] = n - recent[k]
		}
	}
	return recent, earlier
}

func (s *survey) report(ctx context.Context, hash value.Digest, of *tally) (*Report, error) {
	definition, err := s.store.Definition(ctx, hash)
	if err != nil {
		return nil, err
	}
	m, err := machine.Stored(definition)
	if err != nil {
		return nil, err
	}
	r := s.Report
	r.Figures = of.figures(s.all)
	recent, earlier := s.recentAndEarlier()
	r.describeStates(m, s.all.moves, recent, earlier)
	r.raiseAlerts(m.Health)
	if s.every > 0 {
		r.Periods = []Period{}
	}
	for _, start := range slices.Sorted(maps.Keys(s.periods)) {
		r.Periods = append(r.Periods, Period{time.UnixMilli(start).UTC(), s.periods[start].figures(s.periods[start])})
	}
	return &r, nil
}
