package cluster

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/serve/service"
)

// relayWorkers is how many calls to Temporal a relay makes at once.
const relayWorkers = 8

// Relay is the [service.Scheduler] of a server that drives nothing itself.
type Relay struct {
	*Client
	backlog int
	queued  chan journal.RunID
	failing atomic.Bool
}

// NewRelay refuses new runs while Temporal has yet to hear of backlog others.
func NewRelay(c *Client, backlog int) *Relay {
	return &Relay{Client: c, backlog: backlog, queued: make(chan journal.RunID, backlog)}
}

// Wake implements [service.Scheduler].
func (r *Relay) Wake(_ string, id journal.RunID) {
	select {
	case r.queued <- id:
	default: // A worker's search will find it.
	}
}

// Admit implements [service.Scheduler].
func (r *Relay) Admit(string) error {
	if len(r.queued) >= r.backlog {
		return fmt.Errorf("%w: its limit of %d runs wait for Temporal; try again later", service.ErrBusy, r.backlog)
	}
	return nil
}

// Load implements [service.Scheduler].
func (r *Relay) Load() (active, queued int) { return 0, len(r.queued) }

// Run implements [service.Scheduler].
func (r *Relay) Run(ctx context.Context) {
	var telling sync.WaitGroup
	for range relayWorkers {
		telling.Go(func() {
			for {
				select {
				case id := <-r.queued:
					r.signalUntilDone(ctx, id)
				case <-ctx.Done():
					return
				}
			}
		})
	}
	telling.Wait()
}

func (r *Relay) signalUntilDone(ctx context.Context, id journal.RunID) {
	for {
		err := r.signal(ctx, id)
		wasFailing := r.failing.Swap(err != nil)
		if err == nil {
			return
		} else if !wasFailing && ctx.Err() == nil {
			r.log.Warn("Temporal can't be told of runs; they are stored, and will go on when it can", "error", err)
		}
		if !sleep(ctx, connectEvery) {
			return
		}
	}
}
