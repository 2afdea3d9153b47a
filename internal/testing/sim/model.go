package sim

import (
	"context"
	"encoding/json"

	"github.com/pawl/pawl/internal/effect/model"
	"github.com/pawl/pawl/internal/testing/sim/plan"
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

func (w *world) reply(run string, step *plan.Step, q *model.Request, d *dice) model.Reply {
	reply := model.Reply{Stop: model.Done, Text: "7", Usage: model.Usage{Input: int64(d.below(40)), Output: min(int64(d.below(40)), q.MaxTokens)}}
	reply.Usage.CacheRead, reply.Usage.CacheWritten = reply.Usage.Input/3, reply.Usage.Input/5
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
