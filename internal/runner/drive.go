package runner

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/machine"
	"github.com/pawl/pawl/internal/model"
	"github.com/pawl/pawl/internal/tool"
)

const (
	// pollEvery is how soon a driver notices what people have recorded.
	pollEvery = 200 * time.Millisecond
	// StopGrace is how long a stopping driver lets writes finish.
	StopGrace = 5 * time.Second
)

// driver performs the effects of a run whose lease it holds.
type driver struct {
	run *Run
	kit *kit
	// reads bounds effects that may be dropped at any time, and writes the rest.
	reads, writes context.Context
	results       chan *core.Input
	inFlight      int
	// writing counts the effects in flight that are bound by writes.
	writing atomic.Int64
	// ticked is when time was last put to the run.
	ticked int64
}

// drive goes on from a decision just committed or, with none, takes the run over.
// It returns with the lease given up and no effect in flight.
func drive(ctx context.Context, run *Run, kit *kit, first *core.Decision) error {
	reads, stopReads := context.WithCancel(ctx)
	writes, stopWrites := context.WithCancel(context.WithoutCancel(ctx))
	defer stopWrites()
	d := &driver{run: run, kit: kit, reads: reads, writes: writes, results: make(chan *core.Input)}

	var err error
	if first != nil {
		d.perform(first.Effects)
	} else if err = run.catchUp(ctx, nil); err == nil {
		err = d.submit(core.Input{Kind: core.Resumed})
	}
	if err == nil {
		err = d.loop(ctx)
	}
	if ctx.Err() != nil && errors.Is(err, ctx.Err()) {
		err = ErrStopped
	}
	stopReads()
	if stopping := run.runner.Stopping; stopping != nil && ctx.Err() != nil && d.writing.Load() > 0 {
		stopping()
	}
	defer time.AfterFunc(StopGrace, stopWrites).Stop()
	for ; d.inFlight > 0; d.inFlight-- {
		// A result is worth recording even after the store has failed once.
		if in := <-d.results; in != nil {
			if failure := d.submit(*in); failure != nil && (err == nil || errors.Is(err, ErrStopped)) {
				err = failure
			}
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

func (d *driver) loop(ctx context.Context) (err error) {
	poll, alarm := time.NewTicker(pollEvery), time.NewTimer(time.Hour)
	defer poll.Stop()
	defer alarm.Stop()
	for err == nil && d.run.Status() == core.Running {
		if ctx.Err() != nil {
			return ErrStopped
		} else if d.run.Restless() {
			err = d.submit(core.Input{Kind: core.Ticked})
			continue
		}
		alarm.Stop()
		if wake := d.run.Wake(d.ticked); wake != 0 {
			alarm.Reset(time.UnixMilli(wake).Sub(d.run.runner.now()))
		}
		select {
		case in := <-d.results:
			if d.inFlight--; in != nil {
				err = d.submit(*in)
			}
		case <-alarm.C:
			d.ticked = d.run.runner.now().UnixMilli()
			err = d.submit(core.Input{Kind: core.Ticked})
		case <-poll.C:
			err = d.run.catchUp(ctx, nil)
		case <-ctx.Done():
		}
	}
	return err
}

func (d *driver) submit(in core.Input) error {
	in.Pause = d.reads.Err() != nil
	decision, err := d.run.submit(d.writes, in)
	if errors.Is(err, core.ErrEnded) {
		return nil // it was cancelled meanwhile
	} else if err == nil {
		d.perform(decision.Effects)
	}
	return err
}

func (d *driver) perform(effects []core.Effect) {
	id, runner := d.run.ID(), d.run.runner
	for _, e := range effects {
		d.inFlight++
		go func() { d.results <- d.attempt(runner, id, e) }()
	}
}

// attempt performs one effect. It gives nil for one that was cut short by a stop
// and is safe to repeat: the next driver runs it again, as after a crash.
func (d *driver) attempt(runner *Runner, id journal.RunID, e core.Effect) *core.Input {
	parent := d.reads
	if e.Tool != nil && e.Tool.Effect != machine.Read {
		parent = d.writes
		d.writing.Add(1)
		defer d.writing.Add(-1)
	}
	ctx, cancel := context.WithTimeout(parent, e.Timeout)
	defer cancel()
	if e.Request != nil {
		reply := d.kit.ask(ctx, e)
		if reply.Stop == model.Failed && parent.Err() != nil {
			return nil
		}
		return &core.Input{Kind: core.Replied, Reply: &reply}
	}
	result := d.kit.call(ctx, id, e, func(late tool.Result) { runner.recordLate(id, e, late) })
	if result.End != tool.Answered && parent.Err() != nil && e.Tool.Effect != machine.Write {
		return nil
	}
	return &core.Input{Kind: core.Returned, ID: e.ID, Attempt: e.Attempt, Result: &result}
}
