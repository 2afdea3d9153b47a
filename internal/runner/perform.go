package runner

import (
	"context"
	"time"

	"github.com/pawl/pawl/internal/backend/tool/adapter"
	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/effect/model"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/lang/machine"
)

// perform starts effects. Each sends the driver one outcome.
func (d *driver) perform(effects []core.Effect) {
	d.signalCancelToChildren()
	origin, fence := d.run.Origin(), d.run.fence()
	for i := range effects {
		e := &effects[i]
		var child *core.Origin
		if e.Allowance != nil {
			child = new(d.run.childOrigin(*e))
		}
		d.inFlight++
		d.spawn(func() {
			startBy, err := fence.startDeadline(d.writes)
			if err != nil {
				d.results <- outcome{err: err}
				return
			} else if child == nil {
				a := Attempt{Effect: *e, startBy: startBy, Secrets: d.backends.secrets}
				d.attemptObserved(origin, a, func(in *core.Input) { d.results <- outcome{in: in} })
				return
			}
			in, err := d.driveChild(*child, *e)
			d.results <- outcome{in, err}
		})
	}
}

// spawn is `go job()`, on an idle goroutine if there is one: growing a new goroutine's
// stack would take a twelfth of a quick step's time.
func (d *driver) spawn(job func()) {
	select {
	case d.idle <- job:
	default:
		go func() {
			for ; job != nil; job = <-d.idle {
				job()
			}
		}()
	}
}

// attempt performs one effect, and calls done once. It gives nil for one that was cut short
// by a stop and is safe to repeat: the next driver runs it again, as after a crash.
func (d *driver) attempt(origin *core.Origin, e core.Effect, startBy time.Time, done func(*core.Input)) {
	parent, changes := d.reads, e.Tool != nil && e.Tool.Effect != machine.Read
	if changes {
		parent = d.writes
		d.writing.Add(1)
	}
	ctx, cancel := context.WithTimeout(parent, e.Timeout)
	finish := func(in *core.Input, repeatable bool) {
		cancel()
		if changes {
			d.writing.Add(-1)
		}
		if repeatable && parent.Err() != nil {
			in = nil
		}
		done(in)
	}
	if e.Request != nil {
		e.Request = withStore(ctx, *e.Request, d.runner.Store)
		reply := d.backends.ask(ctx, e)
		finish(&core.Input{Kind: core.InputReply, Reply: &reply}, reply.Stop == model.Failed)
		return
	}
	d.call(ctx, origin, e, startBy, func(result tool.Result) {
		finish(&core.Input{Kind: core.InputResult, ID: e.ID, Attempt: e.Attempt, Result: &result},
			result.End != tool.Answered && e.Tool.Effect != machine.Write)
	})
}

// call is the only way to a tool, so no dry run gets round it.
func (d *driver) call(ctx context.Context, origin *core.Origin, e core.Effect, startBy time.Time, done func(tool.Result)) {
	if standIn := d.runner.StandIn; standIn != nil && origin.Trial {
		if result, ok := standIn(origin, e); ok {
			result.StandIn = true
			done(withFiles(e, result, d.backends.secrets))
			return
		}
	}
	if origin.Dry && e.Tool.Effect != machine.Read {
		done(tool.Result{End: tool.Refused, Error: core.NotLive})
		return
	}
	call := adapter.Call{ID: e.ID, Run: origin.Run, Tool: e.Tool, Args: e.Args, Pinned: origin.Catalog[e.Tool.Name], StartBy: startBy}
	if c := d.run.conversation; c != nil {
		call.Caller = c.callerOf(e.Ticket)
	}
	call.Throttled = func(wait time.Duration) { d.throttle(origin, e.Tool, wait) }
	answered := func(result tool.Result) {
		call.Throttled(result.Throttle())
		done(result)
	}
	d.backends.call(ctx, e, call, answered, func(late tool.Result) { d.runner.recordLate(journal.RunID(origin.Run), e, late) })
}
