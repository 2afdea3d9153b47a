package sim

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/runner/inforce"
	"github.com/pawl/pawl/internal/testing/sim/plan"
)

var operator = core.Person{ID: "operator", Via: core.Asserted}

// giveOrders has an operator give each order in turn, again and again until it has returned.
func (w *world) giveOrders(orders []plan.Order) {
	if len(orders) == 0 {
		return
	}
	o := orders[0]
	work := w.carryOut(o)
	var try func()
	try = func() {
		d := w.roll(fmt.Sprint("order ", len(orders)))
		w.spawn(oneOf(d, w.processes...), fmt.Sprintf("operator: %+v", o), work, func(err error) {
			if err != nil {
				w.after(d.ms(1, 50), try)
				return
			}
			w.check.OrderReturned()
			w.giveOrders(orders[1:])
		})
	}
	w.after(time.Duration(o.AfterMS)*time.Millisecond, func() {
		w.check.OrderBegan(o)
		try()
	})
}

func (w *world) carryOut(o plan.Order) func(context.Context, *runner.Runner) error {
	switch o.Action {
	case plan.SetPolicy:
		policy, err := machine.LoadPolicy("policy.yaml", []byte(o.Policy()))
		w.must(err)
		return func(ctx context.Context, r *runner.Runner) error {
			_, err := r.SetPolicy(ctx, policy, []byte(o.Policy()), operator, "")
			return err
		}
	case plan.Edit, plan.Revert:
		m, err := w.machine, error(nil)
		if o.Action == plan.Edit {
			m, err = w.Family.Edited(o).Load()
		}
		w.must(err)
		return func(ctx context.Context, r *runner.Runner) error {
			_, err := r.Serve(ctx, []*machine.Machine{m}, operator)
			if err == nil {
				_, err = r.Spread(ctx)
			}
			return err
		}
	default:
		action := map[plan.Action]inforce.Action{plan.ClearPolicy: inforce.ClearPolicy, plan.Pause: inforce.Pause, plan.Unpause: inforce.Unpause}[o.Action]
		return func(ctx context.Context, r *runner.Runner) error {
			_, err := r.Change(ctx, inforce.Change{Action: action, Machine: o.Machine, Tool: o.Tool, By: operator})
			return err
		}
	}
}

// wakeHeld does now and then what a server does for the held runs that a crash has left.
func (w *world) wakeHeld() {
	if !slices.ContainsFunc(w.runs, func(r *run) bool { return r.Held() != "" }) {
		return
	}
	if d := w.roll("wake held"); d.percent(25) {
		w.spawn(oneOf(d, w.processes...), "drive: wake held runs", func(ctx context.Context, r *runner.Runner) error {
			_, err := r.WakeHeld(ctx)
			return err
		}, func(error) {})
	}
}
