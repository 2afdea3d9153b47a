package service

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/journal"
)

const (
	// MaxFollowers bounds how many runs are followed at once, and MaxFollowersEach how many by one person.
	MaxFollowers     = 2000
	MaxFollowersEach = 500
	// followEvery is how soon a follower sees what another process has recorded.
	followEvery = time.Second
)

// followers are told that a run has changed, and read the change from the store
// at their own pace. So one that is slow holds up nobody, and misses nothing.
type followers struct {
	mu    sync.Mutex
	byRun map[journal.RunID]map[chan struct{}]bool
	feeds map[journal.RunID]*feed
	count map[string]int
	total int
	// kept is the weight of the runs that feeds keep.
	kept atomic.Int64
}

func (f *followers) join(who string, id journal.RunID) (changed chan struct{}, leave func(), err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.total >= MaxFollowers || f.count[who] >= MaxFollowersEach {
		return nil, nil, fmt.Errorf("%w: it follows at most %d runs at once, and %d for one person", ErrBusy, MaxFollowers, MaxFollowersEach)
	} else if f.byRun == nil {
		f.byRun, f.feeds, f.count = map[journal.RunID]map[chan struct{}]bool{}, map[journal.RunID]*feed{}, map[string]int{}
	}
	if f.byRun[id] == nil {
		f.byRun[id], f.feeds[id] = map[chan struct{}]bool{}, &feed{kept: &f.kept}
	}
	changed = make(chan struct{}, 1)
	f.byRun[id][changed], f.count[who], f.total = true, f.count[who]+1, f.total+1
	return changed, func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.count[who], f.total = f.count[who]-1, f.total-1
		delete(f.byRun[id], changed)
		if len(f.byRun[id]) == 0 {
			delete(f.byRun, id)
			f.feeds[id].drop()
			delete(f.feeds, id)
		}
	}, nil
}

// feedOf is for one who has joined.
func (f *followers) feedOf(id journal.RunID) *feed {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.feeds[id]
}

func (f *followers) notify(id journal.RunID) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for changed := range f.byRun[id] {
		select {
		case changed <- struct{}{}:
		default:
		}
	}
}

// Listen passes on to followers what other hosts record, until ctx ends.
func (s *Service) Listen(ctx context.Context) {
	if shared, ok := s.Runner.Store.(journal.Shared); ok {
		shared.Listen(ctx, s.followers.notify)
	}
}

// Follow calls each with the event of every record after one, as it is recorded. It calls
// idle whenever it has caught up, at least every second; idle may flush, or check that the
// person still has access. Follow returns when the run has ended, when the service closes,
// or with the first error of either function.
func (s *Service) Follow(ctx context.Context, who core.Person, id journal.RunID, after int64, each func(Event) error, idle func() error) error {
	if _, err := s.authorize(ctx, who, Browse, id); err != nil {
		return err
	}
	changed, leave, err := s.followers.join(who.ID, id)
	if err != nil {
		return err
	}
	defer leave()
	poll := time.NewTicker(followEvery)
	defer poll.Stop()
	for feed := s.followers.feedOf(id); ; {
		events, ended, err := feed.after(ctx, s.Runner, id, after)
		for i := 0; err == nil && i < len(events); i++ {
			after, err = events[i].Seq, each(events[i])
		}
		if err != nil || ended {
			return err
		} else if err := idle(); err != nil {
			return err
		}
		select {
		case <-changed:
		case <-poll.C:
		case <-ctx.Done():
			return ctx.Err()
		case <-s.closing:
			return nil
		}
	}
}
