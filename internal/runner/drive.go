package runner

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/journal"
)

const (
	// pollEvery is how soon a driver notices what people have recorded.
	pollEvery = 200 * time.Millisecond
	// StopGrace is how long a stopping driver lets writes finish.
	StopGrace = 5 * time.Second
)

// driver performs the effects of a run whose lease it holds.
type driver struct {
	run    *Run
	runner *Runner
	kit    *kit
	// going ends when nothing more may start. reads bounds effects that may be
	// dropped at any time, and writes the rest.
	going, reads, writes context.Context
	results              chan outcome
	inFlight             int
	// idle hands an effect to a goroutine that has done with another.
	idle chan func()
	// writing counts the effects in flight that are bound by writes.
	writing atomic.Int64
	// ticked is the time that was last put to the run.
	ticked int64
	// doomed is closed once the run is cancelled, for its children to see.
	doomed    chan struct{}
	stretches []Stretch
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

// drive goes on from a decision just committed or, with none, takes the run over.
// It returns with the lease given up and no effect in flight.
func drive(ctx context.Context, run *Run, kit *kit, first *core.Decision, doomed <-chan struct{}) (err error) {
	going, stopGoing := context.WithCancel(ctx)
	writes, stopWrites := context.WithCancel(context.WithoutCancel(ctx))
	defer stopWrites()
	reads := going
	if run.runner.Drain > 0 {
		reads = writes
	}
	reads, stopReads := context.WithCancel(reads)
	defer stopReads()
	d := &driver{run: run, runner: run.runner, kit: kit, going: going, reads: reads, writes: writes, results: make(chan outcome), doomed: make(chan struct{})}
	d.idle = make(chan func())
	defer close(d.idle)
	done := d.observe()
	defer func() { done(err) }()

	if first != nil {
		d.perform(first.Effects)
	} else if err = run.catchUp(ctx, nil); err == nil && closed(doomed) {
		err = d.submit(core.Input{Kind: core.InputCancel, By: &byParent})
	}
	if err == nil && first == nil {
		err = d.submit(core.Input{Kind: core.InputResume})
	}
	if err == nil {
		err = d.loop(ctx, doomed)
	}
	if ctx.Err() != nil && errors.Is(err, ctx.Err()) {
		err = ErrStopped
	}
	if stopGoing(); !errors.Is(err, ErrStopped) {
		stopReads()
	}
	if errors.Is(err, journal.ErrLeaseLost) { // its successor takes them to have stopped
		stopWrites()
	}
	if stopping := run.runner.Stopping; stopping != nil && ctx.Err() != nil && d.writing.Load() > 0 {
		stopping()
	}
	defer time.AfterFunc(cmp.Or(run.runner.Drain, StopGrace), stopWrites).Stop()
	for ; d.inFlight > 0; d.inFlight-- {
		// A result is worth recording even after the store has failed once.
		if failure := d.take(<-d.results); failure != nil && (err == nil || errors.Is(err, ErrStopped)) {
			err = failure
		}
	}
	if run.lease != (journal.Lease{}) {
		released := run.runner.Store.Release(context.WithoutCancel(ctx), run.lease)
		if run.lease = (journal.Lease{}); err == nil {
			err = released
		}
	}
	if errors.Is(err, ErrStopped) && run.Status() != core.Running {
		return nil
	}
	return err
}

func (d *driver) loop(ctx context.Context, doomed <-chan struct{}) (err error) {
	poll, alarm := time.NewTicker(pollEvery), time.NewTimer(time.Hour)
	defer poll.Stop()
	defer alarm.Stop()
	c, asks := d.run.conversation, (chan *ask)(nil)
	if c != nil {
		asks = c.asks
	}
	for committed := d.run.committing; err == nil && d.run.driven(); {
		if c == nil && !committed.Equal(d.run.committing) { // it would have been refused, were there news
			committed = d.run.committing
			poll.Reset(pollEvery)
		}
		if d.passOnCancel(); ctx.Err() != nil {
			return ErrStopped
		} else if closed(doomed) {
			doomed, err = nil, d.submit(core.Input{Kind: core.InputCancel, By: &byParent})
			continue
		} else if d.run.NeedsTick() {
			err = d.submit(core.Input{Kind: core.InputTick})
			continue
		} else if c != nil {
			if err = c.serve(d); err != nil || d.run.NeedsTick() || !d.run.driven() {
				continue
			}
		}
		alarm.Stop()
		if wake := d.run.Wake(d.ticked); wake != 0 {
			if d.runner.Sleep != nil && d.inFlight == 0 {
				d.runner.Sleep(max(time.UnixMilli(wake).Sub(d.runner.now()), 0))
			}
			alarm.Reset(time.UnixMilli(wake).Sub(d.runner.now()))
		}
		// A select picks at random among what is ready. Results go first and then the
		// alarm, so that the same events always give the same history.
		if result, ok := ready(d.results); ok {
			err = d.landed(result)
			continue
		} else if _, ok := ready(alarm.C); ok {
			err = d.tick()
			continue
		}
		select {
		case result := <-d.results:
			err = d.landed(result)
		case a := <-asks:
			c.open = append(c.open, a)
		case <-doomed:
		case <-alarm.C:
			err = d.tick()
		case <-poll.C:
			err = d.poll(ctx)
		case <-ctx.Done():
		}
	}
	return err
}

func ready[T any](c <-chan T) (v T, ok bool) {
	select {
	case v = <-c:
		return v, true
	default:
		return v, false
	}
}

func (d *driver) landed(result outcome) error {
	d.inFlight--
	return d.take(result)
}

func (d *driver) tick() error { return d.submit(core.Input{Kind: core.InputTick}) }

// poll applies what others have recorded.
func (d *driver) poll(ctx context.Context) (err error) {
	known := d.run.Records()
	if d.run.conversation != nil { // it may wait for days, with no commit to be refused
		err = d.run.Refresh(ctx)
	} else {
		err = d.run.catchUp(ctx, nil)
	}
	if err == nil && d.run.Records() > known {
		err = d.run.fence().check(ctx)
	}
	return err
}

func (d *driver) passOnCancel() {
	if d.run.Cancelling() && !closed(d.doomed) {
		close(d.doomed)
	}
}

func (d *driver) take(result outcome) error {
	if result.in == nil {
		return result.err
	}
	return d.submit(*result.in)
}

func (d *driver) submit(in core.Input) error {
	in.Pause = d.going.Err() != nil && in.By == nil
	decision, err := d.run.submit(d.writes, in)
	if errors.Is(err, core.ErrEnded) {
		return nil // it was cancelled meanwhile
	} else if err != nil {
		return err
	}
	// The clock may go back, and a timer that has been passed over must then fire again.
	if at := decision.Input.At; in.Kind == core.InputTick || at < d.ticked {
		d.ticked = at
	}
	d.perform(decision.Effects)
	return nil
}
