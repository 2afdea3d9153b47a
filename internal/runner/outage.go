package runner

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/journal"
)

const (
	// outagePatience is how long a driver keeps a result while its store is unavailable.
	outagePatience = time.Hour
	// It tries again after a pause that doubles between these.
	firstOutagePause, longestOutagePause = 50 * time.Millisecond, 2 * time.Second
)

// patience carries a driver through an outage of its store. To give up would throw away the
// results that it holds, and leave finished writes unknown. A nil patience tries only once.
type patience struct {
	runner *Runner
	run    journal.RunID
	// stop ends when the driver is asked to stop, and stoppedAt gives when that was first seen.
	stop      context.Context
	stoppedAt func() time.Time
}

func (r *Runner) newPatience(stop context.Context, run journal.RunID) *patience {
	return &patience{runner: r, run: run, stop: stop, stoppedAt: sync.OnceValue(time.Now)}
}

// retry calls try again for as long as the store is unavailable, up to outagePatience.
// A driver that is stopping goes on only for as long as it would wait for a write.
func (p *patience) retry(try func() error) error {
	err := try()
	if p == nil || !errors.Is(err, journal.ErrUnavailable) || p.stopped() {
		return err
	}
	if tell := p.runner.StoreUnavailable; tell != nil {
		tell(p.run, err)
	}
	deadline := time.Now().Add(outagePatience)
	for pause := firstOutagePause; errors.Is(err, journal.ErrUnavailable); pause = min(2*pause, longestOutagePause) {
		if p.stopped() || time.Now().After(deadline) {
			return outlasted{err}
		}
		time.Sleep(pause)
		err = try()
	}
	return err
}

func (p *patience) stopped() bool {
	return p.stop.Err() != nil && time.Since(p.stoppedAt()) > cmp.Or(p.runner.Drain, StopGrace)
}

// outlasted has the words of a fault, but no longer matches [journal.ErrUnavailable], so
// that an outer retry does not begin the wait again.
type outlasted struct{ error }

// append stores a commit. A try that failed may have stored it all the same, and deciding
// again would then lose its effects. So the same commit is sent again, and if that is
// refused, the record in its place shows whether an earlier try went through.
func (run *Run) append(ctx context.Context, c journal.Commit) error {
	store, uncertain := run.runner.Store, false
	return run.patience.retry(func() error {
		err := store.Append(ctx, c)
		if errors.Is(err, journal.ErrUnavailable) {
			//plant:sim uncertain-commit-decided-again skip
			uncertain = true
		}
		if !uncertain || !journal.Refused(err) {
			return err
		}
		return unlessStored(ctx, store, c.Record, err)
	})
}

// unlessStored gives a commit's refusal, or nil if its record is there all the same.
func unlessStored(ctx context.Context, store journal.Store, record journal.Record, refusal error) error {
	for stored, unread := range store.Records(ctx, record.Run, record.Seq) {
		if unread != nil || stored.Hash == record.Hash {
			return unread
		}
		break
	}
	return refusal
}

// pollPatiently is poll, through an outage. After one it uses the lease, which a shared store
// may have stopped renewing, so that a write that is still going is not taken over.
func (d *driver) pollPatiently(ctx context.Context) error {
	tries := 0
	return d.run.patience.retry(func() error {
		tries++
		if err := d.poll(ctx); err != nil || tries == 1 {
			return err
		}
		return d.run.fence().check(ctx)
	})
}

// recordResult submits what an effect gave. If the lease has passed on, a tool's answer is
// still worth having, since it settles a call that the next driver can only call unknown.
// A model's reply is not: it names no request, and the next driver asks again.
func (d *driver) recordResult(in core.Input) error {
	err := d.submit(in)
	leaseGone := errors.Is(err, journal.ErrLeaseLost) || errors.Is(err, journal.ErrRestored)
	if leaseGone && in.Kind == core.InputResult && in.Child == nil && (in.Result.End == tool.Answered || in.Result.End == tool.Refused) {
		d.run.patience.recordLate(in)
	}
	return err
}

// recordLate records a result with no lease, and so starts nothing. If that fails, the
// call stays as it is.
func (p *patience) recordLate(in core.Input) {
	ctx := context.Background()
	in.Pause = true
	var run *Run
	err := p.retry(func() (err error) {
		if run, err = p.runner.load(ctx, p.run, nil); err != nil {
			return err
		}
		run.patience = p
		_, err = run.submit(ctx, in)
		return err
	})
	if err == nil {
		_ = p.retry(func() error { return run.wakeAncestors(ctx) })
	}
}
