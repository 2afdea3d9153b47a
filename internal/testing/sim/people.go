package sim

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/testing/sim/plan"
)

var people = []*core.Person{
	{ID: "a", Roles: []string{"ops", "finance"}, Via: core.Asserted},
	{ID: "b", Roles: []string{"ops", "finance"}, Via: core.Asserted},
	{ID: "c", Roles: []string{"ops"}, Via: core.Asserted},
	{ID: "d", Via: core.Asserted},
}

// assignWaits arranges an answer to each new thing that a run waits for.
func (w *world) assignWaits(r *run) {
	for _, waiter := range r.View().Waiting {
		name := fmt.Sprint(r.id, " ", waiter.Kind, " ", waiter.ID)
		if waiter.Kind == core.ForTimer || waiter.Kind == core.ForChild || waiter.Kind == core.ForAgent && waiter.Tool != "" || r.assigned[name] {
			continue
		}
		r.assigned[name] = true
		w.answerWait(r, name, waiter)
	}
}

// answerWait answers a wait after a delay, and tries again until the wait is over.
func (w *world) answerWait(r *run, name string, was core.Waiter) {
	d := w.roll(name)
	w.after(d.ms(1, oneOf(d, 20, 100, 600)), func() {
		waiting := r.View().Waiting
		i := slices.IndexFunc(waiting, func(now core.Waiter) bool { return now.Kind == was.Kind && now.ID == was.ID })
		if i < 0 {
			delete(r.assigned, name)
			return
		}
		again := func() { w.answerWait(r, name, was) }
		if in, ok := w.chooseDecision(r, waiting[i], d); ok {
			w.decide(r, in, d, again)
		} else {
			w.proposeCalls(r, d, again)
		}
	})
}

// chooseDecision gives a person's decision on a wait. It reports false if the outside agent is
// to act instead.
func (w *world) chooseDecision(r *run, waiter core.Waiter, d *dice) (in core.Input, ok bool) {
	in = core.Input{ID: waiter.ID, By: oneOf(d, people...)}
	switch waiter.Kind {
	case core.ForApproval:
		if in.Kind = core.InputReject; d.percent(92) {
			in.Kind = core.InputApprove
			w.check.ChoseToApprove(string(r.id), waiter.ID, waiter.Tool, waiter.Args, in.By)
		}
	case core.ForUnknown:
		in.Kind, in.Attempt, in.Outcome = core.InputResolve, waiter.Attempt, w.investigate(waiter.ID)
	case core.ForAgent:
		if d.percent(90 - 15*r.proposals) {
			return in, false
		}
		fallthrough
	default:
		in.Kind, in.ID, in.Name, in.Value = core.InputSignal, "", plan.Go, plan.Canary+"signal"
	}
	return in, true
}

// investigate gives the true outcome of a call, as an honest person or reconcile tool would.
func (w *world) investigate(call string) machine.Outcome {
	if w.check.Investigate(call) {
		return machine.Succeeded
	}
	return machine.Failed
}

// decide sends a decision to the run that waits, or to the top of its tree.
func (w *world) decide(r *run, in core.Input, d *dice, then func()) {
	id := r.id
	if in.ID != "" && d.percent(50) {
		id = r.top.id
	}
	what := fmt.Sprintf("%s: %s %s%s %s in %s", in.By.ID, in.Kind, in.ID, in.Name, in.Outcome, id)
	send := func(then func()) {
		w.spawn(oneOf(d, w.processes...), what, func(ctx context.Context, r *runner.Runner) error {
			_, err := r.Decide(ctx, id, in)
			return err
		}, func(error) { then() })
	}
	later := func(delay time.Duration) { w.after(delay, func() { send(func() {}) }) }
	switch w.pickFault(d, nil, onDecision) {
	case StaleDecision:
		later(d.ms(100, 2000))
		then()
	case DoubledDecision:
		later(d.ms(0, oneOf(d, 2, 1000)))
		fallthrough
	default:
		send(then)
	}
}

// maybeCancelOrHalt has a person cancel some runs, and send the halt signal to others, at a
// random moment.
func (w *world) maybeCancelOrHalt(r *run) {
	d := w.roll("interfere " + string(r.id))
	in := core.Input{Kind: core.InputCancel, By: people[0]}
	if chance := d.below(100); chance >= 45 {
		return
	} else if chance >= 12 {
		in.Kind, in.Name = core.InputSignal, plan.Halt
	}
	w.after(d.ms(0, oneOf(d, 100, 1000, 3000)), func() {
		if !r.ended() {
			w.decide(r, in, d, func() {})
		}
	})
}
