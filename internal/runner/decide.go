package runner

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/journal"
)

// Decide records a person's input, and starts nothing. For an approval, a
// rejection or a resolution with no id, the one thing that waits is meant. What is
// meant for a descendant is recorded there.
//
// An input that does not count is recorded too, and fails with a [*Refused].
func (r *Runner) Decide(ctx context.Context, id journal.RunID, in core.Input) (*Run, error) {
	run, err := r.Load(ctx, id, r.Past)
	if err != nil {
		return nil, err
	}
	return run, run.Decide(ctx, in)
}

// Decide is [Runner.Decide] on a run that is loaded, with its descendants.
func (run *Run) Decide(ctx context.Context, in core.Input) (err error) {
	r := run.runner
	if in.ID, err = run.Meant(&in); err != nil {
		return err
	}
	secrets := r.Host.secretsFor(run.definition)
	in.Note = secrets.Text(in.Note)
	target := run
	if below := run.find(func(run *Run) bool { return run.isTargetOf(&in) }); below != nil && below != run {
		if target, err = r.load(ctx, below.ID(), r.Past); err != nil {
			return err
		}
	}
	if err := target.takeDecisionFiles(ctx, &in, secrets); err != nil {
		return err
	}
	target.watch = r.Watch
	submit := target.submit
	//plant:sim signal-id-ignored false
	if in.Kind == core.InputSignal && in.Ticket != "" {
		submit = target.submitSignal
	}
	d, err := submit(ctx, in)
	if err != nil {
		return err
	} else if err := refusalIn(d); err != nil {
		return target.withSigningAdvice(err, &in)
	}
	ctx = context.WithoutCancel(ctx)
	if target.Cancelling() {
		err = target.cancelChildren(ctx)
	}
	if err == nil && target.Status() != core.Waiting {
		err = target.wakeAncestors(ctx)
	}
	if err == nil && target != run {
		err = run.catchUp(ctx, nil)
	}
	if err == nil {
		err = run.loadChildren(ctx)
	}
	return err
}

// isTargetOf reports whether an input names a call of the run, or a signal that it waits for.
func (run *Run) isTargetOf(in *core.Input) bool {
	if in.Kind != core.InputSignal {
		return in.ID == "" || strings.HasPrefix(in.ID, run.Origin().Key+"-")
	}
	return slices.ContainsFunc(run.Run.View().Waiting, func(w core.Waiter) bool { return w.Kind == core.ForSignal && w.ID == in.Name })
}

// Refused says why a person's decision did not count.
type Refused struct{ Reason string }

func (e *Refused) Error() string { return e.Reason }

// refusalIn gives a [*Refused] if a person's input did not count.
func refusalIn(d *core.Decision) error {
	if i := slices.IndexFunc(d.Events, func(e core.Event) bool { return e.Kind == core.EventRefusal }); i >= 0 {
		return &Refused{d.Events[i].Reason}
	}
	return nil
}

var waitKinds = map[core.InputKind]core.WaitKind{
	core.InputApprove: core.ForApproval, core.InputReject: core.ForApproval, core.InputResolve: core.ForUnknown,
}

// Meant gives the id that a decision names or, if it names none, that of the one thing that waits.
// Whoever approves a corrected call must name its request, as they may have read only the old one.
func (run *Run) Meant(in *core.Input) (string, error) {
	kind, needsID := waitKinds[in.Kind]
	if !needsID || in.ID != "" || run.Ended() {
		return in.ID, nil
	}
	w, err := run.onlyWaiting(kind)
	if err == nil && in.Kind == core.InputApprove && w.AmendedBy != "" {
		return "", &Refused{fmt.Sprintf("%s has corrected the call of %s; read it as it is now, and name its request, %s", w.AmendedBy, w.Tool, w.ID)}
	}
	return w.ID, err
}

// onlyWaiting gives the one call that waits in this way, and fails if there is not exactly one.
func (run *Run) onlyWaiting(kind core.WaitKind) (core.Waiter, error) {
	const mostListed, longestArgs = 20, 100
	var found []core.Waiter
	var calls []string
	for _, w := range run.View().Waiting {
		if !w.Needing(kind) {
			continue
		}
		found = append(found, w)
		if len(calls) < mostListed {
			calls = append(calls, fmt.Sprintf("%s for %s %s", w.ID, w.Tool, text.Clip(string(value.Canonical(w.Args)), longestArgs)))
		}
	}
	switch {
	case len(found) == 1:
		return found[0], nil
	case len(found) > 1:
		return core.Waiter{}, badInput("%d calls wait; name one: %s", len(found), strings.Join(calls, ", "))
	case kind == core.ForApproval:
		return core.Waiter{}, &Refused{fmt.Sprintf("nothing in the run %s waits for approval", run.ID())}
	}
	return core.Waiter{}, &Refused{fmt.Sprintf("no call in the run %s is unknown; after a crash, resume the run first", run.ID())}
}
