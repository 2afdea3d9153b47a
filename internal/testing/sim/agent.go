package sim

import (
	"context"
	"time"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/runner"
)

// agentTries is how often the outside agent sends one thing before it gives up.
const agentTries = 6

// proposeCalls has the outside agent make a call or two at once.
func (w *world) proposeCalls(r *run, d *dice, then func()) {
	step := w.Family[0].Step(r.State().Name)
	for range oneOf(d, 1, 1, 2) {
		r.proposals++
		d := w.roll("proposal to " + string(r.id))
		p := runner.Proposal{Key: d.id()}
		p.Tool, p.Args = w.inventCall(string(r.id), step, "agent", d)
		if habit := w.roll("habit of " + string(r.id)); r.lastProposal.Tool != "" && habit.percent(45) { // Agents often try again.
			p.Tool, p.Args = r.lastProposal.Tool, r.lastProposal.Args
		} else if habit.percent(15) {
			w.after(habit.ms(0, 200), func() { w.withdraw(r, p.Key, habit) })
		}
		r.lastProposal = p
		w.proposeUntilDone(r, p, d, agentTries)
	}
	w.after(d.ms(1, 300), then)
}

// withdraw has the agent give up a call, unless it has begun to perform it.
func (w *world) withdraw(r *run, key string, d *dice) {
	if r.decided[key] {
		return
	}
	r.decided[key] = true
	w.agentRequest(r, "withdraw "+key, d, func(ctx context.Context, run *runner.Run) error {
		_, err := run.Withdraw(ctx, key, nil)
		return err
	}, func(error) {})
}

// agentRequest sends one of the agent's requests to a random process.
func (w *world) agentRequest(r *run, what string, d *dice, work func(context.Context, *runner.Run) error, done func(error)) {
	w.spawn(oneOf(d, w.processes...), "agent: "+what, func(ctx context.Context, runner *runner.Runner) error {
		run, err := runner.LoadForAgent(ctx, r.id)
		if err != nil {
			return err
		}
		return work(ctx, run)
	}, done)
}

// proposeUntilDone repeats a proposal until the call is settled, or the agent is told to
// perform it.
func (w *world) proposeUntilDone(r *run, p runner.Proposal, d *dice, tries int) {
	var answer core.Answer
	w.agentRequest(r, "propose "+p.Tool+" "+p.Args, d, func(ctx context.Context, run *runner.Run) (err error) {
		answer, err = run.Propose(ctx, p)
		return err
	}, func(err error) {
		if err == nil && answer.Stage == core.StagePerform && !r.decided[p.Key] {
			r.decided[p.Key] = true
			w.performOutside(r, p.Tool, answer, d)
		} else if tries > 1 && answer.Call != "" && answer.Outcome == machine.Denied { // It does not take no for an answer.
			p.Key += " again"
			w.proposeUntilDone(r, p, d, 1)
		} else if tries > 1 && (err != nil || answer.Stage == core.StageQueued || answer.Stage == core.StageApproval) {
			w.after(d.ms(10, 500), func() { w.proposeUntilDone(r, p, d, tries-1) })
		}
	})
}

func (w *world) performOutside(r *run, name string, answer core.Answer, d *dice) {
	call := tool.Call{ID: answer.Call, Run: string(r.id), Args: value.Canonical(answer.Args)}
	w.logf(false, "-- the agent runs %s %s as %s", name, call.Args, call.ID)
	if w.check.Ran(call.Run, call.ID, 1, name, call.Args); w.check.Violation != nil {
		return
	}
	output, err := w.perform(call, 1, name, d)
	result := w.resultOf(call.ID, output, err)
	if w.roll("error of " + call.ID).percent(35) { // Whatever the tool did, the agent sees only an exception.
		result = tool.Result{End: tool.Broken, Error: "an exception"}
	}
	report := func(delay time.Duration) { w.after(delay, func() { w.report(r, call.ID, result, d, agentTries) }) }
	switch w.pickFault(d, nil, onReport) {
	case LostReport:
		if w.roll("impatience at " + call.ID).percent(50) {
			w.settleAtOnce(r, call.ID, d)
		}
	case LateResult:
		report(time.Until(time.UnixMilli(answer.Until)).Abs() + d.ms(0, 500))
	case DoubledResult:
		report(d.ms(0, 1000))
		fallthrough
	default:
		report(d.ms(0, 50))
	}
}

// settleAtOnce has a person settle a call whose agent has died, without waiting for its timeout.
func (w *world) settleAtOnce(r *run, call string, d *dice) {
	in := core.Input{Kind: core.InputResolve, ID: call, Attempt: 1, By: oneOf(d, w.people...), Outcome: outcomeOf(w.check.Investigate(call))}
	w.decide(r, in, d, func() {})
}

func (w *world) report(r *run, call string, result tool.Result, d *dice, tries int) {
	w.agentRequest(r, "report "+call, d, func(ctx context.Context, run *runner.Run) error { return run.RecordReport(ctx, call, result, nil) }, func(err error) {
		if err != nil && tries > 1 && !r.ended() {
			w.after(d.ms(10, 200), func() { w.report(r, call, result, d, tries-1) })
		}
	})
}
