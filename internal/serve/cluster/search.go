package cluster

import (
	"context"
	"time"

	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/serve/service"
)

const (
	searchEvery = time.Second
	// A worker with no room searches only this often, and then also for stranded children.
	sweepEvery = 30 * time.Second
	// Temporal is told of a run again after a pause that doubles between these.
	firstReminder, lastReminder = 10 * time.Second, 5 * time.Minute
	// leastSignalled is how many runs one search may signal, even if a worker drives fewer
	// at once.
	leastSignalled = 16
	// orderTolerance is how far out of order Temporal is assumed to hand out runs.
	orderTolerance = 5 * time.Second
)

// pendingRun is a run that an earlier search found with work to do, and that has not
// changed since.
type pendingRun struct {
	since time.Time
	due   time.Time
	pause time.Duration
}

// search tells Temporal of the runs that it may not know of: those recorded by the
// command line, or while it was away, and those that it has lost. To tell it of one
// that it knows costs only a signal.
func (w *Worker) search(ctx context.Context) {
	seen := map[journal.RunID]pendingRun{}
	for swept, failing := (time.Time{}), false; sleep(ctx, searchEvery); {
		// What a sweep finds must be seen by the next search too.
		sweep := time.Since(swept) > sweepEvery
		if !sweep && w.active.Load() >= int64(w.Concurrency) {
			continue
		}
		if sweep {
			service.RecheckWaiting(ctx, w.Runner, w.log)
		}
		runs, err := service.FindWork(ctx, w.Runner.Store, w.Machines, sweep || time.Since(swept) < 2*searchEvery)
		if err == nil {
			seen, err = w.remind(ctx, runs, seen, sweep)
		}
		if err != nil && !failing && ctx.Err() == nil {
			w.log.Warn("the search for unscheduled runs has failed, and will go on", "error", err)
		}
		failing = err != nil
		if sweep && !failing {
			swept = time.Now()
		}
	}
}

func (w *Worker) remind(ctx context.Context, runs []service.Work, before map[journal.RunID]pendingRun, sweep bool) (seen map[journal.RunID]pendingRun, err error) {
	seen = make(map[journal.RunID]pendingRun, len(runs))
	room := max(w.Concurrency, leastSignalled)
	// While Temporal works through a backlog, a run counts as missed only once a later run
	// has begun. A sweep assumes nothing, and considers every run.
	horizon := time.Now()
	if handed := w.latestBegun.Swap(0); handed != 0 && !sweep {
		horizon = time.UnixMilli(handed).Add(-orderTolerance)
	}
	for _, run := range runs {
		s, known := before[run.ID]
		switch {
		case !known || !s.since.Equal(run.Since): // Most likely, Temporal has just been told of it.
			s = pendingRun{since: run.Since}
		case err == nil && room > 0 && run.Since.Before(horizon) && time.Now().After(s.due):
			room, err = room-1, w.signal(ctx, run.ID)
			if err == nil {
				s.pause = min(max(2*s.pause, firstReminder), lastReminder)
				s.due = time.Now().Add(s.pause)
			}
		}
		seen[run.ID] = s
	}
	return seen, err
}
