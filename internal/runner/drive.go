package runner

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/runner/inforce"
)

const (
	// pollEvery is how soon a driver notices what people have recorded.
	pollEvery = 200 * time.Millisecond
	// quickEffect is less than any program takes to run. After a quicker effect, a driver
	// looks at the file system only as often as it polls.
	quickEffect = time.Millisecond
	// StopGrace is how long a stopping driver lets writes finish.
	StopGrace = 5 * time.Second
)

// driver performs the effects of a run whose lease it holds.
type driver struct {
	run      *Run
	runner   *Runner
	backends *runBackends
	// startCtx ends when no more effects may start. reads is the context of the effects that
	// may be dropped at any time, and writes is that of the rest.
	startCtx, reads, writes context.Context
	results                 chan outcome
	inFlight                int
	// idle hands an effect to a goroutine that has finished its last one.
	idle chan func()
	// writing counts the effects in flight that are not reads.
	writing atomic.Int64
	// lastTick is the time of the latest tick that the run was given.
	lastTick int64
	// cancelled is closed once the run is cancelled, for its children to see.
	cancelled chan struct{}
	observers []DriverObserver
	// programsChecked is when the run's programs were last found. Once one has gone,
	// hostChanged is set, and the driver only waits for what is in flight.
	programsChecked time.Time
	hostChanged     bool
	// asleep is the slot that it has freed, if it has.
	asleep *slot
	// submitted is when it last finished submitting an input.
	submitted time.Time
}

// outcome is what an effect leaves: an input, nothing, or a child's driver's error.
type outcome struct {
	in  *core.Input
	err error
}

func closed(c <-chan struct{}) bool {
	_, ok := ready(c)
	return ok
}

// driveOnce performs the effects of first, which has just been committed, and all that follow.
// With no first decision it resumes the run. For a child, parentCancelled is closed once its
// parent is cancelled.
// It returns with the lease given up and no effect in flight.
func driveOnce(ctx context.Context, run *Run, backends *runBackends, first *core.Decision, parentCancelled <-chan struct{}) (err error) {
	startCtx, stopStarting := context.WithCancel(ctx)
	writes, stopWrites := context.WithCancel(context.WithoutCancel(ctx))
	defer stopWrites()
	reads := startCtx
	if run.runner.Drain > 0 {
		reads = writes
	}
	reads, stopReads := context.WithCancel(reads)
	defer stopReads()
	d := &driver{run: run, runner: run.runner, backends: backends, startCtx: startCtx, reads: reads, writes: writes, results: make(chan outcome), cancelled: make(chan struct{})}
	run.patience = run.runner.newPatience(ctx, run.ID())
	defer func() { run.patience = nil }()
	d.idle, d.programsChecked, d.submitted = make(chan func()), time.Now(), time.Now()
	defer close(d.idle)
	done := d.observe()
	defer func() { done(err) }()

	if first != nil {
		d.perform(first.Effects)
	} else if err = run.catchUp(ctx, nil); err == nil && closed(parentCancelled) {
		err = d.submit(core.Input{Kind: core.InputCancel, By: &byParent})
	}
	if err == nil && first == nil {
		// Where leases do not expire, the last holder has died or has let go.
		_, leasesExpire := run.runner.Store.(journal.Shared)
		err = d.submit(core.Input{Kind: core.InputResume, DriverDead: !leasesExpire})
	}
	if err == nil {
		err = d.loop(ctx, parentCancelled)
	}
	if ctx.Err() != nil && errors.Is(err, ctx.Err()) {
		err = ErrStopped
	}
	stopStarting()
	if !errors.Is(err, ErrStopped) {
		stopReads()
	}
	if errors.Is(err, journal.ErrLeaseLost) { // The next holder assumes that they have stopped.
		stopWrites()
	}
	if stopping := run.runner.Stopping; stopping != nil && ctx.Err() != nil && d.writing.Load() > 0 {
		stopping()
	}
	defer time.AfterFunc(cmp.Or(run.runner.Drain, StopGrace), stopWrites).Stop()
	for ; d.inFlight > 0; d.inFlight-- {
		// A result is worth recording even after the store has failed once.
		if failure := d.recordOutcome(<-d.results); failure != nil && (err == nil || errors.Is(err, ErrStopped)) {
			err = failure
		}
	}
	err = cmp.Or(err, run.releaseLease(ctx))
	if errors.Is(err, ErrStopped) && run.Status() != core.Running {
		return nil
	}
	return err
}

// releaseLease gives up the run's lease, if it is held.
func (run *Run) releaseLease(ctx context.Context) error {
	lease := run.lease
	if lease == (journal.Lease{}) {
		return nil
	}
	run.lease = journal.Lease{}
	return run.runner.Store.Release(context.WithoutCancel(ctx), lease)
}

func (d *driver) loop(ctx context.Context, parentCancelled <-chan struct{}) (err error) {
	poll, alarm := time.NewTicker(pollEvery), time.NewTimer(time.Hour)
	defer poll.Stop()
	defer alarm.Stop()
	defer d.wake()
	c, incoming := d.run.conversation, (chan *openCall)(nil)
	if c != nil {
		incoming = c.incoming
	}
	for committed := d.run.lastCommitStart; err == nil && d.run.needsDriver(); {
		// If another process had appended a record, the latest commit would have failed.
		// So the next poll can wait.
		if c == nil && !committed.Equal(d.run.lastCommitStart) {
			committed = d.run.lastCommitStart
			poll.Reset(pollEvery)
		}
		d.signalCancelToChildren()
		if ctx.Err() != nil {
			return ErrStopped
		} else if closed(parentCancelled) {
			parentCancelled, err = nil, d.submit(core.Input{Kind: core.InputCancel, By: &byParent})
			continue
		} else if d.hostChanged {
			err = d.awaitInFlight(ctx)
			continue
		} else if d.run.NeedsTick() {
			err = d.submit(core.Input{Kind: core.InputTick})
			continue
		} else if c != nil {
			if err = c.serve(d); err != nil || d.run.NeedsTick() || !d.run.needsDriver() {
				continue
			}
		}
		alarm.Stop()
		if wake := d.run.Wake(d.lastTick); wake != 0 {
			if d.runner.Sleep != nil && d.inFlight == 0 {
				d.runner.Sleep(max(time.UnixMilli(wake).Sub(d.runner.now()), 0))
			}
			length := time.UnixMilli(wake).Sub(d.runner.now())
			if alarm.Reset(length); d.inFlight == 0 && length > shortSleep {
				d.sleep()
			}
		}
		// A select picks at random among what is ready. Results go first and then the
		// alarm, so that the same events always give the same history.
		if result, ok := ready(d.results); ok {
			err = d.receiveOutcome(result)
			continue
		} else if _, ok := ready(alarm.C); ok {
			err = d.tick()
			continue
		}
		select {
		case result := <-d.results:
			err = d.receiveOutcome(result)
		case a := <-incoming:
			c.open = append(c.open, a)
		case <-parentCancelled:
		case <-alarm.C:
			err = d.tick()
		case <-poll.C:
			err = d.pollPatiently(ctx)
		case <-ctx.Done():
		}
	}
	return err
}

// awaitInFlight records the next result, or fails with errHostChanged once there is no other.
func (d *driver) awaitInFlight(ctx context.Context) error {
	if d.inFlight == 0 {
		return errHostChanged
	}
	select {
	case result := <-d.results:
		return d.receiveOutcome(result)
	case <-ctx.Done():
		return nil
	}
}

func ready[T any](c <-chan T) (v T, ok bool) {
	select {
	case v = <-c:
		return v, true
	default:
		return v, false
	}
}

func (d *driver) receiveOutcome(result outcome) error {
	d.inFlight--
	return d.recordOutcome(result)
}

func (d *driver) tick() error { return d.submit(core.Input{Kind: core.InputTick}) }

// poll applies what others have recorded.
func (d *driver) poll(ctx context.Context) (err error) {
	known := d.run.Records()
	// A conversation may wait for days with no commit, whose failure would reveal an erasure.
	if d.run.conversation != nil {
		err = d.run.Refresh(ctx)
	} else {
		err = d.run.catchUp(ctx, nil)
	}
	if err == nil && d.run.Records() > known {
		err = d.run.fence().check(ctx)
	}
	if err != nil {
		return err
	} else if outdated, err := d.run.outdatedHold(ctx, inforce.MaxAge); !outdated {
		return err
	}
	return d.tick()
}

func (d *driver) signalCancelToChildren() {
	if d.run.Cancelling() && !closed(d.cancelled) {
		close(d.cancelled)
	}
}

func (d *driver) recordOutcome(result outcome) error {
	if errors.Is(result.err, errHostChanged) { // A child's driver has found that.
		d.hostChanged = true
		return nil
	} else if result.in == nil {
		return result.err
	}
	return d.recordResult(*result.in)
}

func (d *driver) submit(in core.Input) error {
	d.wake()
	now := time.Now()
	due := now.Sub(d.submitted) > quickEffect || now.Sub(d.programsChecked) > pollEvery
	if due && !d.hostChanged && !d.run.Cancelling() {
		d.hostChanged, d.programsChecked = d.backends.checkPrograms() != nil, now
	}
	var decision *core.Decision
	err := d.run.patience.retry(func() (err error) {
		in.Pause = d.startCtx.Err() != nil && in.By == nil || d.hostChanged && in.Kind != core.InputCancel
		decision, err = d.run.submit(d.writes, in)
		return err
	})
	d.submitted = time.Now()
	if errors.Is(err, core.ErrEnded) {
		return nil // The run was cancelled meanwhile.
	} else if err != nil {
		return err
	}
	// The clock may go back, and a timer that has been passed over must then fire again.
	if at := decision.Input.At; in.Kind == core.InputTick || at < d.lastTick {
		d.lastTick = at
	}
	d.perform(decision.Effects)
	if d.run.watch == nil { // A watcher may keep the entry.
		d.run.Reuse(decision)
	}
	return nil
}
