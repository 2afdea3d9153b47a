package webhook

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/runner/notice"
)

const (
	// senders is how many requests are made at once.
	senders     = 16
	pageLetters = 256
	searchEvery = 200 * time.Millisecond
	// holdFor is how long a letter is left to a sender that may have died.
	holdFor = 2 * answerWithin
	// The pause after a failure doubles between these, so maxAttempts take about three days.
	firstPause, longestPause = time.Second, time.Hour
	maxAttempts              = 80
	// upFor is how long a receiver counts as up after it has taken a notice.
	upFor = 10 * time.Second
	// A server with a webhook says so every renewEvery. One with none leaves a
	// subscription alone until it has gone unrenewed for lapseAfter.
	renewEvery, lapseAfter = 15 * time.Second, time.Minute
)

// What becomes of an attempt.
const (
	Delivered = "delivered"
	Retried   = "retried"
	Dropped   = "dropped"
)

// Sender empties the outboxes of some machines. Any number may share a store.
type Sender struct {
	// Target is nil for a server that has no webhook.
	Target   *Target
	Store    journal.Store
	Machines []string
	Log      *slog.Logger
	// Sent is told what became of each attempt.
	Sent func(outcome string)

	// sending has the ids of the letters in hand.
	sending sync.Map
	// delivered is when the receiver last took a notice, in milliseconds.
	delivered atomic.Int64
}

// Subscribe has the machines' notices written from now on. With no target it ends
// that, unless another server still asks for them.
func (s *Sender) Subscribe(ctx context.Context) error {
	for _, name := range s.Machines {
		if s.Target != nil {
			if err := notice.Subscribe(ctx, s.Store, name, time.Now()); err != nil {
				return err
			}
		} else if stopped, err := notice.Unsubscribe(ctx, s.Store, name, time.Now().Add(-lapseAfter)); err != nil {
			return err
		} else if stopped {
			s.Log.Warn("the machine is now served without a webhook, so its runs leave no more notices", "machine", name)
		}
	}
	return nil
}

// Run sends notices until ctx ends. What is unsent then stays in the store.
func (s *Sender) Run(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	if s.Target != nil {
		defer s.Target.client.CloseIdleConnections()
		running.Go(func() { s.sendAll(ctx) })
	}
	for sleep(ctx, renewEvery) {
		if err := s.Subscribe(ctx); err != nil && ctx.Err() == nil {
			s.Log.Error("the webhook's subscription can't be kept up", "error", err)
		}
	}
}

func (s *Sender) sendAll(ctx context.Context) {
	var group errgroup.Group
	group.SetLimit(senders)
	for failing := false; ctx.Err() == nil; {
		started, err := s.sendDue(ctx, &group)
		if err != nil && !failing && ctx.Err() == nil {
			s.Log.Error("the webhook's outbox can't be read", "error", err)
		}
		failing = err != nil
		if started == 0 {
			sleep(ctx, searchEvery)
		}
	}
	_ = group.Wait()
}

func (s *Sender) sendDue(ctx context.Context, group *errgroup.Group) (started int, failed error) {
	for _, name := range s.Machines {
		letters, err := notice.Due(ctx, s.Store, name, time.Now(), pageLetters)
		failed = errors.Join(failed, err)
		for _, l := range letters {
			if _, busy := s.sending.LoadOrStore(l.ID, nil); busy || ctx.Err() != nil {
				continue
			}
			started++
			group.Go(func() error {
				defer s.sending.Delete(l.ID)
				if err := s.send(ctx, l); err != nil && ctx.Err() == nil {
					s.Log.Error("the webhook's outbox can't be written", "notice", l.ID, "error", err)
					sleep(ctx, holdFor)
				}
				return nil
			})
		}
	}
	return started, failed
}

// send makes one attempt, and fails only if the store does.
func (s *Sender) send(ctx context.Context, l notice.Letter) error {
	if held, err := l.Hold(ctx, s.Store, time.Now().Add(holdFor)); !held {
		return err
	}
	asked, failure := s.Target.post(ctx, l.ID, value.Canonical(l.Notice))
	lasting := context.WithoutCancel(ctx)
	log := s.Log.With("notice", l.ID, "run", l.Notice.Data.Run, "host", s.Target.url.Host, "attempt", l.Failures+1)
	if failure == nil {
		s.delivered.Store(time.Now().UnixMilli())
		s.Sent(Delivered)
		log.Debug("webhook delivered")
		return l.Remove(lasting, s.Store)
	} else if ctx.Err() != nil {
		return l.Postpone(lasting, s.Store, time.Now())
	}
	// However many letters wait for a receiver that is down, they keep the store no busier than this.
	// One that is up and turns some down must get the others at once.
	if !errors.Is(failure, errRejected) && time.Since(time.UnixMilli(s.delivered.Load())) > upFor {
		defer sleep(ctx, firstPause)
	}
	l.Failures++
	if l.Failures >= maxAttempts || errors.Is(failure, errGone) {
		s.Sent(Dropped)
		log.Error("webhook failed for the last time, and its notice is dropped", "error", failure)
		return l.Remove(lasting, s.Store)
	}
	pause := pauseAfter(l.Failures, asked)
	err := l.Postpone(lasting, s.Store, time.Now().Add(pause))
	s.Sent(Retried)
	log.Warn("webhook failed, and will be tried again", "error", failure, "in", pause.Round(time.Second).String())
	return err
}

// pauseAfter adds up to a tenth at random, so that letters which failed together part.
func pauseAfter(failures int, asked time.Duration) time.Duration {
	pause := min(max(firstPause<<min(failures-1, 20), asked), longestPause)
	return pause + rand.N(pause/10)
}

// sleep waits for a time, and reports false if ctx ends first.
func sleep(ctx context.Context, length time.Duration) bool {
	select {
	case <-time.After(length):
		return true
	case <-ctx.Done():
		return false
	}
}
