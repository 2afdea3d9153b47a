package sim

import (
	"context"
	"slices"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/testing/sim/plan"
)

// definitionFor gives the machine with which a client starts a run.
func (w *world) definitionFor(start Start) *machine.Machine {
	if !start.Rescoped {
		return w.machine
	}
	if w.rescoped == nil {
		var err error
		w.rescoped, err = w.Family.Rescoped().Load()
		w.must(err)
	}
	return w.rescoped
}

// recheckWaiting does now and then what a server does for the room of which a crash has left runs untold.
func (w *world) recheckWaiting() {
	waitsForRoom := func(r *run) bool {
		return slices.ContainsFunc(r.View().Waiting, func(waiter core.Waiter) bool { return waiter.Kind == core.ForLimit })
	}
	if !slices.ContainsFunc(w.runs, waitsForRoom) {
		return
	}
	if d := w.roll("recheck waiting"); d.percent(25) {
		w.spawn(oneOf(d, w.processes...), "drive: recheck waiting runs", func(ctx context.Context, r *runner.Runner) error { return r.RecheckWaiting(ctx) }, func(error) {})
	}
}

// answerWaitForRoom has a person give up on a run that waits for a limit with no window, but never
// while there is room: pawl must notice that by itself.
func (w *world) answerWaitForRoom(r *run, waiter core.Waiter, d *dice, again func()) {
	if waiter.IsForTime() || w.check.HasRoom(waiter.ID) || d.percent(75) {
		again()
	} else {
		w.decide(r, core.Input{Kind: core.InputCancel, By: w.people[0]}, d, again)
	}
}

// compareTotals shows the checker what the store has counted of each limit, over all time.
func (w *world) compareTotals() {
	r, m := &runner.Runner{Store: w.store}, w.machine
	for depth := range w.Family {
		if depth > 0 {
			m = m.Tools[plan.Child].Machine
		}
		for _, windowed := range m.Limits {
			limit, keys := *windowed, plan.Keys
			limit.Per = machine.Window{}
			if limit.Key == nil {
				keys = []string{""}
			}
			for _, key := range keys {
				u, err := r.Usage(context.Background(), m, &limit, runner.UsageQuery{Key: key})
				w.must(err)
				used, err := u.Totals[0].Used.Int64()
				w.must(err)
				w.check.StoreHas(&w.Family[depth], limit.Name, key, int(used))
			}
		}
	}
}
