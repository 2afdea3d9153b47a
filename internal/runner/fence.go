package runner

import (
	"context"
	"time"

	"github.com/pawl/pawl/internal/journal"
)

// fence keeps an effect from starting after its lease may have passed on. A commit
// shows only that the lease was held then: the process may since have been paused.
type fence struct {
	// store is nil where a lease lasts as long as its process.
	store journal.Shared
	lease journal.Lease
	// used is when the latest call that used the lease began.
	used     time.Time
	patience *patience
}

func (run *Run) fence() fence {
	store, _ := run.runner.Store.(journal.Shared)
	return fence{store, run.lease, run.lastCommitStart, run.patience}
}

// startDeadline renews the lease if need be, and gives the time by which an effect must
// start. That is zero if there is no limit.
func (f fence) startDeadline(ctx context.Context) (startBy time.Time, err error) {
	//plant:sim stale-lease-honoured true
	if f.store == nil {
		return time.Time{}, nil
	}
	// The monotonic clock stands still while a host is suspended, and the wall clock may be set back.
	for max(time.Since(f.used), time.Since(f.used.Round(0))) > f.store.Term()/4 {
		f.used = time.Now()
		if err := f.patience.retry(func() error { return f.store.Renew(context.WithoutCancel(ctx), f.lease) }); err != nil {
			return time.Time{}, err
		} else if time.Since(f.used) > f.store.Term()/4 && ctx.Err() != nil {
			return time.Time{}, ctx.Err()
		}
	}
	return f.used.Add(f.store.Term()), nil
}

// check fails if the lease has passed on.
func (f fence) check(ctx context.Context) error {
	if f.store == nil || f.lease == (journal.Lease{}) {
		return nil
	}
	return f.store.Renew(ctx, f.lease)
}
