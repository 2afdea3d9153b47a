package service

import (
	"context"
	"sync"

	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/runner"
)

// turns lets one request at a time change a run. Two would race, and the loser would read the whole run again.
type turns struct {
	mu    sync.Mutex
	byRun map[journal.RunID]*turn
}

type turn struct {
	held  chan struct{}
	users int
}

func (t *turns) take(ctx context.Context, id journal.RunID, do func() error) error {
	t.mu.Lock()
	if t.byRun == nil {
		t.byRun = map[journal.RunID]*turn{}
	}
	own := t.byRun[id]
	if own == nil {
		own = &turn{held: make(chan struct{}, 1)}
		t.byRun[id] = own
	}
	own.users++
	t.mu.Unlock()
	defer func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		if own.users--; own.users == 0 {
			delete(t.byRun, id)
		}
	}()
	select {
	case own.held <- struct{}{}:
		defer func() { <-own.held }()
		return do()
	case <-ctx.Done():
		return ctx.Err()
	}
}

// withRun calls use with a run that is up to date. If use adds records, the scheduler is woken.
func (s *Service) withRun(ctx context.Context, id journal.RunID, use func(*runner.Run) error) error {
	return s.turns.take(ctx, id, func() error {
		wake := func() {}
		err := s.Runner.Borrow(ctx, id, func(run *runner.Run) error {
			records := run.Records()
			err := use(run)
			if run.Records() != records {
				wake = s.waker(ctx, run)
			}
			return err
		})
		wake()
		return err
	})
}
