package service

import (
	"context"
	"sync"
	"time"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/runner"
)

const (
	// maxCachedRuns bounds the runs that are kept, beside those in use.
	maxCachedRuns = 256
	// cacheFor is how long one is kept unused, and so how long its text can outlast
	// an erasure by another process. No such text is ever given out.
	cacheFor = time.Minute
)

// runCache keeps the runs of outside agents loaded, so that a call reads only the records
// that are new.
type runCache struct {
	mu    sync.Mutex
	byRun map[journal.RunID]*cachedRun
}

// cachedRun is the cache's entry for one run.
type cachedRun struct {
	// lock is held by whoever uses run, which is nil until it is loaded.
	lock chan struct{}
	run  *runner.Run

	users    int
	lastUsed time.Time
	expiry   *time.Timer
}

func (a *runCache) acquire(id journal.RunID) *cachedRun {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.byRun == nil {
		a.byRun = map[journal.RunID]*cachedRun{}
	}
	if a.byRun[id] == nil {
		a.byRun[id] = &cachedRun{lock: make(chan struct{}, 1), expiry: time.AfterFunc(cacheFor, func() { a.forget(id) })}
	}
	a.byRun[id].users++
	return a.byRun[id]
}

// release ends one use of a run. If the cache is over its limit, it drops the run that has
// been unused for longest.
func (a *runCache) release(id journal.RunID, s *cachedRun) {
	a.mu.Lock()
	defer a.mu.Unlock()
	s.users, s.lastUsed = s.users-1, time.Now()
	if a.byRun[id] != s {
		return
	}
	s.expiry.Reset(cacheFor)
	if len(a.byRun) <= maxCachedRuns {
		return
	}
	for other, o := range a.byRun {
		if o.users == 0 && o.lastUsed.Before(s.lastUsed) {
			id, s = other, o
		}
	}
	a.remove(id)
}

// forget drops a run from the cache. Those who are using it now may finish.
func (a *runCache) forget(id journal.RunID) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.remove(id)
}

func (a *runCache) remove(id journal.RunID) {
	if s := a.byRun[id]; s != nil {
		s.expiry.Stop()
		delete(a.byRun, id)
	}
}

// withRun calls use with a cached run, for one goroutine at a time. use must refresh the
// run. If use adds records, the scheduler is woken.
func (s *Service) withRun(ctx context.Context, id journal.RunID, use func(*runner.Run) error) (err error) {
	cached := s.agentRuns.acquire(id)
	defer s.agentRuns.release(id, cached)
	select {
	case cached.lock <- struct{}{}:
		defer func() { <-cached.lock }()
	case <-ctx.Done():
		return ctx.Err()
	}
	// The run goes back into the cache only if it is sure to match its journal.
	run := cached.run
	cached.run = nil
	if run == nil {
		run, err = s.Runner.LoadForAgent(ctx, id)
		if err != nil {
			return err
		}
	}
	records := run.Records()
	if err = use(run); err == nil || is[*core.BadInput](err) || is[*runner.Refused](err) {
		cached.run = run
	}
	if run.Records() != records {
		s.wake(ctx, run)
	}
	return err
}
