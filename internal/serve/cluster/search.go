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
	// leastTold is how many runs one search may tell of, if a worker drives fewer at once.
	leastTold = 16
	// disorder is how far out of turn Temporal is taken to hand runs out.
	disorder = 5 * time.Second
)

// sighting is a run that has had work to do, unchanged, since an earlier search.
type sighting struct {
	since time.Time
	due   time.Time
	pause time.Duration
}

// search tells Temporal of the runs that it may not know of: those recorded by the
// command line, or while it was away, and those that it has lost. To tell it of one
// that it knows costs only a signal.
func (w *Worker) search(ctx context.Context) {
	seen := map[journal.RunID]sighting{}
	for swept, failing := (time.Time{}), false; sleep(ctx, searchEvery); {
		// What a sweep finds must be seen by the next search too.
		sweep := time.Since(swept) > sweepEvery
		if !sweep && w.active.Load() >= int64(w.Concurrency) {
			continue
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

func (w *Worker) remind(ctx context.Context, runs []service.Work, before map[journal.RunID]sighting, sweep bool) (seen map[journal.RunID]sighting, err error) {
	seen = make(map[journal.RunID]sighting, len(runs))
	room := max(w.Concurrency, leastTold)
	// While Temporal works through a backlog, a run is missing only once it has been overtaken.
	// A sweep takes nothing for granted.
	horizon := time.Now()
	if handed := w.handed.Swap(0); handed != 0 && !sweep {
		horizon = time.UnixMilli(handed).Add(-disorder)
	}
	for _, run := range runs {
		s, known := before[run.ID]
		switch {
		case !known || !s.since.Equal(run.Since): // Most likely, Temporal has just been told of it.
			s = sighting{since: run.Since}
		case err == nil && room > 0 && run.Since.Before(horizon) && time.Now().After(s.due):
			room, err = room-1, w.tell(ctx, run.ID)
			if err == nil {
				s.pause = min(max(2*s.pause, firstReminder), lastReminder)
				s.due = time.Now().Add(s.pause)
			}
		}
		seen[run.ID] = s
	}
	return seen, err
}
