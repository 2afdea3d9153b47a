// Package room has large pieces of work take turns, in a process whose memory is limited.
// A few megabytes of JSON can take a hundred times that once they are read.
package room

import (
	"bytes"
	"context"
	"math"
	"runtime/debug"
	"sync"

	"golang.org/x/sync/semaphore"
)

// Work that weighs no more than step waits for nothing, and other work takes room in such steps.
const step = 1 << 20

// Room is the memory that work may fill. A nil Room has no limit.
type Room struct {
	size int64
	free *semaphore.Weighted
}

// New gives a room of a size in bytes.
func New(size int64) *Room { return &Room{size, semaphore.NewWeighted(size)} }

// OfProcess gives two rooms within GOMEMLIMIT, which it first sets from the system's limit, or else nil.
// They are apart so that no request waits for a run whose tool is slow.
func OfProcess() (requests, drivers *Room) {
	limit := debug.SetMemoryLimit(-1)
	if system := systemLimit(); limit == math.MaxInt64 && system > 0 {
		limit = system / 5 * 3 // The rest is for stacks, the store and what is not yet collected.
		debug.SetMemoryLimit(limit)
	}
	if limit == math.MaxInt64 {
		return nil, nil
	}
	return New(limit / 3), New(limit / 3)
}

// Size is how many bytes it has, or else most.
func (r *Room) Size(most int64) int64 {
	if r == nil {
		return most
	}
	return min(r.size, most)
}

// Weight is about how much memory some JSON takes once it is read.
func Weight(data []byte) int64 {
	count := func(mark byte) int { return bytes.Count(data, []byte{mark}) }
	return int64(4*len(data) + 400*count('{') + 32*(count(',')+count('[')))
}

type stayKey struct{}

// stay is one piece of work in a room.
type stay struct {
	room         *Room
	mu           sync.Mutex
	weight, held int64
	// over is set once the work has left. What it had abandoned may still ask for room, and could never give it back.
	over bool
}

// Enter begins a piece of work, unless ctx is in one already. leave gives back the room that was taken meanwhile.
func (r *Room) Enter(ctx context.Context) (_ context.Context, leave func()) {
	if r == nil {
		return ctx, func() {}
	}
	s, nested := ctx.Value(stayKey{}).(*stay)
	if !nested {
		s = &stay{room: r}
		ctx = context.WithValue(ctx, stayKey{}, s)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	before := s.weight
	return ctx, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		keep := min(s.held, before)
		s.room.free.Release(s.held - keep)
		s.weight, s.held, s.over = before, keep, s.over || !nested
	}
}

// Take waits until the work that ctx is in has room for more weight. It holds none
// while it waits, so no two wait for each other.
func Take(ctx context.Context, weight int64) error {
	s, _ := ctx.Value(stayKey{}).(*stay)
	if s == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.weight += weight
	want := min(s.weight/step*step, s.room.size)
	if want <= s.held || s.over {
		return nil
	} else if s.room.free.TryAcquire(want - s.held) {
		s.held = want
		return nil
	}
	s.room.free.Release(s.held)
	s.held = 0
	err := s.room.free.Acquire(ctx, want)
	if err == nil {
		s.held = want
	}
	return err
}

// TakeForResult waits for room to parse a tool's result, which must not be lost to a timeout meanwhile.
func TakeForResult(ctx context.Context, data []byte) {
	_ = Take(context.WithoutCancel(ctx), Weight(data)) // It fails only once its context has ended.
}
