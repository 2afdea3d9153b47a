package sim

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/testing/sim/plan"
)

var (
	errBroke   = errors.New("the tool broke")
	errRefused = &tool.Refusal{Err: errors.New("the tool refused")}
)

// These are the forms in which the two errors reach pawl. A tool that breaks may have done its
// work, or may still do it. One that refuses has done nothing.
var (
	breakages = []tool.Result{
		{End: tool.Answered, IsError: true},
		{End: tool.Answered, IsError: true, Value: map[string]any{"code": int64(-32602), "message": "invalid params"}}, // of an MCP server
		{End: tool.Broken},
		{End: tool.Answered, Status: 303},
		{End: tool.Answered, Status: 406},
		{End: tool.Answered, Status: 409},
		{End: tool.Answered, Status: 499},
		{End: tool.Answered, Status: 500},
		{End: tool.Answered, Status: 503},
	}
	refusals = []tool.Result{{End: tool.Refused}, {End: tool.Refused}, {End: tool.Answered, Status: 400}, {End: tool.Answered, Status: 429}}
)

// longestLanding is the most time that a write with a `settle` can take to land.
const longestLanding = (plan.MaxTimeoutMS + plan.MaxSettleMS) * time.Millisecond

// effect is a model request or a tool call that a process performs.
type effect struct {
	run journal.RunID
	runner.Attempt
	// A tool with a `settle` keeps its word: a write lands by landsBy, or never. That is
	// zero for any other tool.
	settle  time.Duration
	landsBy time.Time
	// failure is the form of the error that the tool's function was given, if any.
	failure *tool.Result
}

func (w *world) newEffect(run journal.RunID, a runner.Attempt) *effect {
	e := &effect{run: run, Attempt: a}
	if a.Tool != nil && a.Tool.Reconcile != nil {
		e.settle = time.Duration(w.Family[w.byID[run].depth].Tool(a.Tool.Name).SettleMS) * time.Millisecond
		e.landsBy = time.Now().Add(a.Timeout + e.settle)
	}
	return e
}

// stoppedRunning starts the time that a write has to settle, unless its time-out has done that.
func (e *effect) stoppedRunning() {
	if by := time.Now().Add(e.settle); by.Before(e.landsBy) {
		e.landsBy = by
	}
}

func (e *effect) tooLate() bool { return !e.landsBy.IsZero() && !time.Now().Before(e.landsBy) }

// finish is given an effect's input on its way to the driver. A function has no way to give an
// HTTP status, so its error gets its form here.
func (e *effect) finish(in *core.Input) {
	e.stoppedRunning()
	if e.failure != nil && in != nil && (in.Result.IsError || in.Result.End == tool.Refused) {
		*in.Result = *e.failure
	}
}

// deliver gives an effect's result to its process, unless that is to crash first.
func (w *world) deliver(o *op, delay time.Duration, err error) {
	if o.fault == CrashAfterEffect {
		w.afterIn(o.p, o.dice.ms(0, 60)%(delay+1), func() { w.crash(o.p) })
	} else {
		w.answer(o, delay, err)
	}
}

// call stands in for every tool function. The call can still take effect after its process has
// crashed.
func (p *process) call(ctx context.Context, name string, c tool.Call) (result any, err error) {
	w := p.world
	e := w.startingEffect
	attempt := e.Attempt.Attempt
	err = p.park(ctx, fmt.Sprintf("call %s attempt %d", c.ID, attempt), onCall, func(o *op) {
		w.logf(false, "%s runs %s %s as %s", p.name, name, c.Args, o.name)
		w.check.Ran(c.Run, c.ID, attempt, name, c.Args)
		if o.fault == LateWrite {
			w.landLate(o, e)
			return
		}
		d := o.dice
		arrives, answers := d.ms(0, 40), d.ms(1, 40)
		if o.fault == LateResult {
			delay := oneOf(d, &arrives, &answers)
			*delay = e.Timeout + d.ms(0, 1200)
		}
		w.after(arrives, func() {
			value, err := any(nil), errBroke
			if !e.tooLate() {
				value, err = w.perform(c, attempt, name, d)
			}
			if o.crashed {
				return
			}
			result = value
			seen := w.resultOf(c.ID, value, err)
			if err != nil {
				e.failure = &seen
			}
			w.deliver(o, answers, err)
			if o.fault == DoubledResult {
				w.after(d.ms(0, oneOf(d, 40, 1500)), func() { w.repeatResult(e, seen, d) })
			}
		})
		if o.fault == CrashAfterEffect && d.percent(30) { // The call is still on its way.
			w.crash(p)
		}
	})
	return result, err
}

// landLate has a call take effect after it is over for its caller, which gets an error at once,
// or times out, and may meanwhile crash or be paused.
func (w *world) landLate(o *op, e *effect) {
	d := o.dice
	over := d.ms(1, 40) + oneOf(d, 0, e.Timeout)
	w.after(over+d.ms(0, max(int(e.settle.Milliseconds()), 100)), func() {
		if !e.tooLate() && w.check.TakeEffect(e.ID, e.Attempt.Attempt) {
			w.logf(false, "-- %s attempt %d lands late", e.ID, e.Attempt.Attempt)
		}
	})
	switch oneOf(d, CrashAfterEffect, Pause, "", "") {
	case CrashAfterEffect:
		w.crash(o.p)
		return
	case Pause:
		w.pause(o.p, over+leaseTerm)
	default:
	}
	e.failure = new(w.resultOf(e.ID, nil, errBroke))
	w.answer(o, over, errBroke)
}

// perform is what the outside system does when a call reaches it.
func (w *world) perform(c tool.Call, attempt int, name string, d *dice) (result any, err error) {
	var args struct {
		By     string `json:"by"`
		CallID string `json:"call_id"`
	}
	w.must(json.Unmarshal(c.Args, &args))
	switch chance := d.below(100); {
	case name == plan.Probe && chance < 25:
		err = errBroke
	case name == plan.Probe:
		result = map[string]any{"outcome": string(w.probe(args.CallID))}
	case chance < 8:
		err = errBroke
	case chance < 22 || !w.check.TakeEffect(c.ID, attempt):
		err = errRefused
	case chance < 34:
		err = fmt.Errorf("%w, having taken effect", errBroke)
	default:
		result = map[string]any{"mark": w.check.ResultCanary(c.Run, args.By)}
	}
	if !errors.Is(err, errBroke) {
		w.check.OutcomeReported(c.ID, attempt)
	}
	w.logf(false, "-- %s attempt %d comes to %v, error %v", c.ID, attempt, result, err)
	return result, err
}

// probe is the `reconcile` of every tool. It says what the books show now, and a write may
// land afterwards. pawl measures `settle` by its hosts' clocks, so none does if one has been wrong.
func (w *world) probe(call string) machine.Outcome {
	if time.Since(w.began) < w.clocksWrongUntil+longestLanding {
		w.check.Block(call)
	}
	return outcomeOf(w.check.LookUp(call))
}

func outcomeOf(tookEffect bool) machine.Outcome {
	if tookEffect {
		return machine.Succeeded
	}
	return machine.Failed
}

// resultOf gives what pawl sees of a tool's answer to a call.
func (w *world) resultOf(call string, value any, err error) tool.Result {
	if err == nil {
		return tool.Result{End: tool.Answered, Value: value}
	}
	forms := refusals
	if errors.Is(err, errBroke) {
		forms = breakages
	}
	result := oneOf(w.roll("error of "+call), forms...)
	result.Error = err.Error()
	if result.Status != 0 {
		w.logf(false, "-- %s gets the status %d", call, result.Status)
	}
	return result
}

// repeatResult records a result a second time without a lease, as a late result is recorded.
func (w *world) repeatResult(e *effect, result tool.Result, d *dice) {
	w.spawn(oneOf(d, w.processes...), "repeat the result of "+e.ID, func(ctx context.Context, r *runner.Runner) error {
		_, err := r.Decide(ctx, e.run, core.Input{Kind: core.InputResult, ID: e.ID, Attempt: e.Attempt.Attempt, Result: &result, Pause: true})
		return err
	}, func(error) {})
}
