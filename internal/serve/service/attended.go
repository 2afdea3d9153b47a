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
	// maxAttended bounds the runs that are kept, beside those in use.
	maxAttended = 256
	// attendFor is how long one is kept unused, and so how long its text can outlast
	// an erasure by another process. No such text is ever given out.
	attendFor = time.Minute
)

// attended keeps the runs of outside agents loaded, so that a call reads only the
// records that are new.
type attended struct {
	mu    sync.Mutex
	byRun map[journal.RunID]*seat
}

// seat is the place of one run.
type seat struct {
	// turn is held by whoever uses run, which is nil until it is loaded.
	turn chan struct{}
	run  *runner.Run

	users  int
	left   time.Time
	expiry *time.Timer
}

func (a *attended) take(id journal.RunID) *seat {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.byRun == nil {
		a.byRun = map[journal.RunID]*seat{}
	}
	if a.byRun[id] == nil {
		a.byRun[id] = &seat{turn: make(chan struct{}, 1), expiry: time.AfterFunc(attendFor, func() { a.forget(id) })}
	}
	a.byRun[id].users++
	return a.byRun[id]
}

// leave makes room by forgetting the run that has been unused for longest.
func (a *attended) leave(id journal.RunID, s *seat) {
	a.mu.Lock()
	defer a.mu.Unlock()
	s.users, s.left = s.users-1, time.Now()
	if a.byRun[id] != s {
		return
	}
	s.expiry.Reset(attendFor)
	if len(a.byRun) <= maxAttended {
		return
	}
	for other, o := range a.byRun {
		if o.users == 0 && o.left.Before(s.left) {
			id, s = other, o
		}
	}
	a.remove(id)
}

// forget leaves a run to those who are using it now.
func (a *attended) forget(id journal.RunID) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.remove(id)
}

func (a *attended) remove(id journal.RunID) {
	if s := a.byRun[id]; s != nil {
		s.expiry.Stop()
		delete(a.byRun, id)
	}
}

// attend lends a run to one goroutine at a time, who is to refresh it. If that leaves
// the run with work to do, it is driven.
func (s *Service) attend(ctx context.Context, id journal.RunID, use func(*runner.Run) error) (err error) {
	seat := s.attended.take(id)
	defer s.attended.leave(id, seat)
	select {
	case seat.turn <- struct{}{}:
		defer func() { <-seat.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	// It is put back only if it is sure to match its journal.
	run := seat.run
	seat.run = nil
	if run == nil {
		run, err = s.Runner.LoadForAgent(ctx, id)
		if err != nil {
			return err
		}
	}
	records := run.Records()
	if err = use(run); err == nil || is[*core.BadInput](err) || is[*runner.Refused](err) {
		seat.run = run
	}
	if run.Records() != records {
		s.wake(ctx, run)
	}
	return err
}
