package sim

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/runner/token"
	"github.com/pawl/pawl/internal/testing/sim/plan"
)

// admitPeople gives the world its people. Three have every role, so that two are left when one
// has started the run.
func (w *world) admitPeople() {
	both := []string{"finance", "ops"}
	w.people = []*core.Person{
		w.issueToken("a", both), w.issueToken("b", both),
		{ID: "c", Roles: []string{"ops"}, Via: core.Asserted},
		{ID: "d", Via: core.Asserted},
		{ID: "e", Roles: both, Via: core.Asserted},
	}
}

func (w *world) issueToken(name string, roles []string) *core.Person {
	keeper := token.Keeper{Store: w.store}
	secret, err := keeper.Create(context.Background(), name, roles)
	w.must(err)
	holder, err := keeper.Bearer(context.Background(), secret)
	w.must(err)
	return &holder
}

// replaceToken revokes a person's token, if they have one, and gives them another of the same name.
func (w *world) replaceToken(name string) {
	for i, p := range w.people {
		if p.ID == name && p.Via == core.ByToken {
			w.logf(false, "-- the token of %s is revoked", name)
			w.must(token.Keeper{Store: w.store}.Revoke(context.Background(), name))
			w.check.Revoked(p)
			w.people[i] = w.issueToken(name, p.Roles)
		}
	}
}

// assignWaits arranges an answer to each new thing that a run waits for.
func (w *world) assignWaits(r *run) {
	for _, waiter := range r.View().Waiting {
		name := fmt.Sprint(r.id, " ", waiter.Kind, " ", waiter.ID)
		if waiter.Kind == core.ForUnpause || waiter.Kind == core.ForRule || waiter.Kind == core.ForTimer || waiter.Kind == core.ForChild || waiter.Kind == core.ForAgent && waiter.Tool != "" || r.assigned[name] {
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
		if was.Kind == core.ForUnknown && r.Machine().Tools[was.Tool].Reconcile != nil && d.percent(85) { // People mostly leave it to reconcile.
			again()
		} else if was.Kind == core.ForUnknown && r.Offered() != nil && d.percent(80) { // The agent is quicker than people.
			again()
		} else if was.Kind == core.ForLimit {
			w.answerWaitForRoom(r, waiting[i], d, again)
		} else if in, ok := w.chooseDecision(r, waiting[i], d); ok {
			w.decide(r, in, d, again)
		} else {
			w.proposeCalls(r, d, again)
		}
	})
}

// chooseDecision gives a person's decision on a wait. It reports false if the outside agent is
// to act instead.
func (w *world) chooseDecision(r *run, waiter core.Waiter, d *dice) (in core.Input, ok bool) {
	in = core.Input{ID: waiter.ID, By: oneOf(d, w.people...)}
	switch waiter.Kind {
	case core.ForApproval:
		if in.Kind = core.InputReject; d.percent(92) && (!waiter.SetAside || d.percent(75)) {
			in.Kind = core.InputApprove
			w.check.ChoseToApprove(string(r.id), waiter.ID, waiter.Tool, waiter.Args, in.By)
			if len(waiter.Amend) > 0 && waiter.AmendedBy == "" && d.percent(50) {
				corrected, change := maps.Clone(waiter.Args), oneOf(d, "n", "n", "n", "key", "by")
				corrected[change] = map[string]any{"n": int64(d.below(plan.MaxN + 2)), "key": oneOf(d, plan.Keys...), "by": "somebody"}[change]
				in.Value = corrected
			}
		}
	case core.ForUndo:
		in.Kind, in.Attempt, in.Outcome = core.InputResolve, waiter.Attempt, outcomeOf(d.percent(30))
	case core.ForUnknown:
		in.Kind, in.Attempt, in.Outcome = core.InputResolve, waiter.Attempt, outcomeOf(w.check.Investigate(waiter.ID))
	case core.ForAgent:
		if d.percent(90 - 10*r.proposals) {
			return in, false
		}
		fallthrough
	default:
		in.Kind, in.ID, in.Name, in.Value = core.InputSignal, "", plan.Go, plan.Canary+"signal"
	}
	return in, true
}

// decide sends a decision to the run that waits, or to the top of its tree.
func (w *world) decide(r *run, in core.Input, d *dice, then func()) {
	id := r.id
	if in.ID != "" && d.percent(50) {
		id = r.top.id
	}
	resentTo := id
	if in.Kind == core.InputSignal && d.count%4 != 0 { // Most signals have an id, which holds in the whole tree.
		in.Ticket, resentTo = d.id(), r.top.id
	}
	send := func(id journal.RunID, then func()) {
		what := fmt.Sprintf("%s: %s %s%s %s in %s", in.By.ID, in.Kind, in.ID, in.Name, in.Outcome, id)
		w.spawn(oneOf(d, w.processes...), what, func(ctx context.Context, r *runner.Runner) error {
			_, err := r.Decide(ctx, id, in)
			return err
		}, func(error) { then() })
	}
	switch w.pickFault(d, nil, onDecision) {
	case StaleDecision:
		w.after(d.ms(100, 2000), func() { send(id, func() {}) })
		then()
	case DoubledDecision:
		w.after(d.ms(0, oneOf(d, 2, 1000)), func() { send(resentTo, func() {}) })
		send(id, then)
	case Revocation:
		w.after(d.ms(0, oneOf(d, 20, 300)), func() { w.replaceToken(in.By.ID) })
		send(id, then)
	default:
		send(id, then)
	}
}

// maybeCancelOrHalt has a person cancel some runs, and send the halt signal to others, at a
// random moment.
func (w *world) maybeCancelOrHalt(r *run) {
	d := w.roll("interfere " + string(r.id))
	in := core.Input{Kind: core.InputCancel, By: w.people[0]}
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
