package runner

import (
	"context"
	"sync"
	"time"
)

// shortSleep is one for which a driver keeps its slot.
const shortSleep = 100 * time.Millisecond

type slotKey struct{}

// slot is a run's place among those that a process drives at once. Its children share it.
type slot struct {
	free   func() (retake func())
	mu     sync.Mutex
	retake func()
}

// WithSlot has the run that is driven under the context call free when it only sleeps, as between two
// attempts. Before it goes on, it calls what free has given.
func WithSlot(ctx context.Context, free func() (retake func())) context.Context {
	return context.WithValue(ctx, slotKey{}, &slot{free: free})
}

// sleep frees the slot of a driver that has nothing to do for a while. The slot is shared, so
// it is taken again as soon as any of the tree's drivers wakes.
func (d *driver) sleep() {
	s, _ := d.startCtx.Value(slotKey{}).(*slot)
	if s == nil || d.asleep != nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if d.asleep = s; s.retake == nil {
		s.retake = s.free()
	}
}

func (d *driver) wake() {
	s := d.asleep
	if s == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if d.asleep = nil; s.retake != nil {
		s.retake()
		s.retake = nil
	}
}
