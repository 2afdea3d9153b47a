package cluster

import (
	"cmp"
	"context"
	"time"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/service"
)

const (
	searchEvery = time.Second
	// A worker with no room searches only this often, and then also for stranded children.
	sweepEvery = 30 * time.Second
	// Temporal is told of a run again after a pause that doubles between these.
	firstReminder, lastReminder = 10 * time.Second, 5 * time.Minute
	// leastTold is how many runs one search may tell of, if a worker drives fewer at once.
	leastTold = 16
)

// sighting is a run that has had work to do, unchanged, since an earlier search.
type sighting struct {
	updated time.Time
	due     time.Time
	pause   time.Duration
}

// search tells Temporal of the runs that it may not know of: those recorded by the
// command line, or while it was away, and those that it has lost. To tell it of one
// that it knows costs only a signal.
func (w *Worker) search(ctx context.Context) {
	seen := map[journal.RunID]sighting{}
	for swept, failing := (time.Time{}), false; sleep(ctx, searchEvery); {
		sweep := time.Since(swept) > sweepEvery
		if !sweep && w.active.Load() >= int64(w.Concurrency) {
			continue
		}
		runs, err := service.Work(ctx, w.Runner.Store, w.Machines, sweep)
		if err == nil {
			seen, err = w.remind(ctx, runs, seen)
		}
		if err != nil && !failing && ctx.Err() == nil {
			w.log.Warn("the search for unscheduled runs has failed, and will go on", "error", err)
		}
		if failing = err != nil; sweep && !failing {
			swept = time.Now()
		}
	}
}

func (w *Worker) remind(ctx context.Context, runs []journal.Run, before map[journal.RunID]sighting) (seen map[journal.RunID]sighting, err error) {
	seen = make(map[journal.RunID]sighting, len(runs))
	room := max(w.Concurrency, leastTold)
	for _, run := range runs {
		s, known := before[run.ID]
		switch {
		case run.Status == string(core.Waiting) && run.Wake.IsZero(): // only a sweep finds it
			err = cmp.Or(err, w.tell(ctx, run.ID))
		case !known || !s.updated.Equal(run.Updated): // most likely, it has just been told
			s = sighting{updated: run.Updated}
		case err == nil && room > 0 && time.Now().After(s.due):
			if room, err = room-1, w.tell(ctx, run.ID); err == nil {
				s.pause = min(max(2*s.pause, firstReminder), lastReminder)
				s.due = time.Now().Add(s.pause)
			}
		}
		seen[run.ID] = s
	}
	return seen, err
}
