package sim

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/effect/model"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/testing/sim/check"
	"github.com/pawl/pawl/internal/testing/sim/plan"
)

var (
	errBroke   = errors.New("the tool broke")
	errRefused = &tool.Refusal{Err: errors.New("the tool refused")}
)

// Ask implements [model.Model], with a scripted model that is often wrong.
func (p *process) Ask(ctx context.Context, q model.Request) (reply model.Reply) {
	w := p.world
	e := w.startingEffect
	err := p.park(ctx, "ask "+string(e.run)+" "+q.State, onRequest, func(o *op) {
		w.logf(false, "%s asks a model for %s in %s, with see=%s and %d messages", p.name, e.run, q.State, q.See, len(q.Thread))
		step := w.check.Asked(string(e.run), &q, e.Timeout)
		if step == nil {
			return
		}
		delay := o.dice.ms(1, 60)
		if reply = w.reply(string(e.run), step, &q, o.dice); reply.Stop == model.TimedOut {
			delay = e.Timeout
		}
		w.deliver(o, delay, nil)
	})
	if err != nil {
		return model.Reply{Stop: model.Failed}
	}
	return reply
}

// deliver gives an effect's result to its process, unless that is to crash first.
func (w *world) deliver(o *op, delay time.Duration, err error) {
	if o.fault == CrashAfterEffect {
		w.afterIn(o.p, o.dice.ms(0, 60)%(delay+1), func() { w.crash(o.p) })
	} else {
		w.answer(o, delay, err)
	}
}

func (w *world) reply(run string, step *plan.Step, q *model.Request, d *dice) model.Reply {
	reply := model.Reply{Stop: model.Done, Text: "7", Usage: model.Usage{Input: int64(d.below(40)), Output: min(int64(d.below(40)), q.MaxTokens)}}
	if d.percent(15) {
		reply.Stop = oneOf(d, model.Failed, model.TimedOut, model.CutOff, model.Refused)
		return reply
	} else if step.Thread == "" {
		reply.Text = oneOf(d, "7", "7", "7", "seven")
		return reply
	}
	reply.Text = d.id()
	w.check.Replied(run, step.Thread, reply.Text)
	if d.percent(90 - 15*len(q.Thread)) {
		for range 1 + d.below(3) {
			name, args := w.inventCall(run, step, step.Thread, d)
			reply.Calls = append(reply.Calls, model.Call{Name: name, Args: args})
		}
	}
	return reply
}

// inventCall makes up a call. Some name a tool that is not offered, break its schema, or
// try to set what it binds.
func (w *world) inventCall(run string, step *plan.Step, by string, d *dice) (name, text string) {
	name, args := oneOf(d, step.Tools...), plan.Args{Key: oneOf(d, plan.Keys...), N: oneOf(d, 0, 3, 5, plan.MaxN), By: by}
	switch d.below(25) {
	case 0:
		name = oneOf(d, plan.Funcs...)
	case 1:
		args.N = plan.MaxN + 1
	case 2:
		args.Pin = "mine"
	case 3:
		return name, `{"key": `
	}
	w.check.Proposed(run, name, args)
	data, _ := json.Marshal(args)
	return name, string(data)
}

// call stands in for every tool function. The call can still take effect after its process has
// crashed.
func (p *process) call(ctx context.Context, name string, c tool.Call) (result any, err error) {
	w := p.world
	e := w.startingEffect
	err = p.park(ctx, fmt.Sprintf("call %s attempt %d", c.ID, e.Attempt.Attempt), onCall, func(o *op) {
		w.logf(false, "%s runs %s %s as %s", p.name, name, c.Args, o.name)
		w.check.Ran(c.Run, c.ID, e.Attempt.Attempt, name, c.Args)
		d := o.dice
		arrives, answers := d.ms(0, 40), d.ms(1, 40)
		if o.fault == LateResult {
			delay := oneOf(d, &arrives, &answers)
			*delay = e.Timeout + d.ms(0, 1200)
		}
		w.after(arrives, func() {
			value, err := w.perform(c, e.Attempt.Attempt, name, d)
			if o.crashed {
				return
			}
			result = value
			if w.deliver(o, answers, err); o.fault == DoubledResult {
				w.after(d.ms(0, oneOf(d, 40, 1500)), func() { w.repeatResult(e, resultOf(value, err), d) })
			}
		})
		if o.fault == CrashAfterEffect && d.percent(30) { // The call is still on its way.
			w.crash(p)
		}
	})
	return result, err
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
		result = map[string]any{"outcome": string(w.investigate(args.CallID))}
	case chance < 8:
		err = errBroke
	case chance < 22 || !w.check.TakeEffect(c.ID, attempt):
		err = errRefused
	case chance < 30:
		err = fmt.Errorf("%w, having taken effect", errBroke)
	default:
		result = map[string]any{"mark": check.ResultCanary(c.Run, args.By)}
	}
	if !errors.Is(err, errBroke) {
		w.check.OutcomeReported(c.ID, attempt)
	}
	w.logf(false, "-- %s attempt %d comes to %v, error %v", c.ID, attempt, result, err)
	return result, err
}

func resultOf(value any, err error) tool.Result {
	if errors.Is(err, errBroke) {
		return tool.Result{End: tool.Answered, IsError: true, Error: err.Error()}
	} else if err != nil {
		return tool.Result{End: tool.Refused, Error: err.Error()}
	}
	return tool.Result{End: tool.Answered, Value: value}
}

// repeatResult records a result a second time without a lease, as a late result is recorded.
func (w *world) repeatResult(e effect, result tool.Result, d *dice) {
	w.spawn(oneOf(d, w.processes...), "repeat the result of "+e.ID, func(ctx context.Context, r *runner.Runner) error {
		_, err := r.Decide(ctx, e.run, core.Input{Kind: core.InputResult, ID: e.ID, Attempt: e.Attempt.Attempt, Result: &result, Pause: true})
		return err
	}, func(error) {})
}
