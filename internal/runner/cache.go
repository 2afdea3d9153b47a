package runner

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/pawl/pawl/internal/backend/room"
	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/journal"
)

const (
	// The cache has at most so many runs, which weigh at most so much together, or half of the room.
	maxCachedRuns, maxCachedWeight = 256, 1 << 30
	// cacheFor is how long one is kept unused, and so how long its text can outlast
	// an erasure by another process. No such text is ever given out.
	cacheFor = time.Minute
	// A run with fewer records than this is read again, unless it is an outside agent's.
	leastCachedRecords = 32
)

// cache keeps runs loaded between uses, least recently used first. It may have several copies of
// one, as its driver and its agent each need their own.
type cache struct {
	mu     sync.Mutex
	idle   []cached
	weight int64
}

type cached struct {
	run    *Run
	expiry *time.Timer
}

// remove takes out the runs that match, the latest first, up to a number. It gives the last of them.
func (c *cache) remove(most int, match func(*Run) bool) (run *Run) {
	for i := len(c.idle) - 1; i >= 0 && most > 0; i-- {
		if entry := c.idle[i]; match(entry.run) {
			entry.expiry.Stop()
			run, c.idle, c.weight, most = entry.run, slices.Delete(c.idle, i, i+1), c.weight-entry.run.weight, most-1
		}
	}
	return run
}

func (c *cache) take(most int, match func(*Run) bool) *Run {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.remove(most, match)
}

func (c *cache) put(run *Run, mostWeight int64) {
	if run.weight > mostWeight {
		return
	}
	is := func(one *Run) func(*Run) bool { return func(other *Run) bool { return other == one } }
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(c.idle) >= maxCachedRuns || c.weight+run.weight > mostWeight {
		c.remove(1, is(c.idle[0].run))
	}
	c.idle, c.weight = append(c.idle, cached{run, time.AfterFunc(cacheFor, func() { c.take(1, is(run)) })}), c.weight+run.weight
}

// Borrow calls use with a run that is up to date, without its descendants. A process that lasts
// thus reads only the records that are new. The runner's Watch is told of what use records, and use
// must not keep the run.
func (r *Runner) Borrow(ctx context.Context, id journal.RunID, use func(*Run) error) (err error) {
	ctx, leave := r.Room.Enter(ctx)
	defer leave()
	run := r.cache.take(1, func(run *Run) bool { return run.ID() == id })
	if run == nil || !run.isInStore(ctx) {
		run, err = r.LoadForAgent(ctx, id)
	} else if err = room.Take(ctx, run.weight); err == nil {
		err = run.Tell(ctx, r.Past)
	}
	if err != nil {
		return err
	}
	run.justRead = true
	err = use(run)
	run.justRead = false
	// It is kept only if it is sure to match its journal.
	_, bad := errors.AsType[*core.BadInput](err)
	_, refused := errors.AsType[*Refused](err)
	if (err == nil || bad || refused) && run.erased == nil && !run.Ended() && (run.Records() >= leastCachedRecords || run.Machine().Listens()) {
		run.openChildren = nil
		r.cache.put(run, r.Room.Size(2*maxCachedWeight)/2)
	}
	return err
}

// Weight is about how much memory the run takes.
func (run *Run) Weight() int64 { return run.weight }

// isInStore reports whether the store is known to have the run's last record. One that was put back
// from a copy may lack it, or have another in its place.
func (run *Run) isInStore(ctx context.Context) bool {
	for record, err := range run.runner.Store.Records(ctx, run.ID(), run.chain.Len-1) {
		return err == nil && record.Hash == run.chain.Head
	}
	return false
}

// BorrowWhole is [Runner.Borrow] with the run's open descendants.
func (r *Runner) BorrowWhole(ctx context.Context, id journal.RunID, use func(*Run) error) error {
	return r.Borrow(ctx, id, func(run *Run) error {
		if err := run.loadChildren(ctx); err != nil {
			return err
		}
		return use(run)
	})
}
