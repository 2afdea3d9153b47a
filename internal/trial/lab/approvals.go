package lab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/lang/approver"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/trial/harness"
)

const noApproval = inapplicable("the plain run needs no approval")

func isApproval(w core.Waiter) bool { return w.Kind == core.ForApproval }

// approvals gives enough genuine ones for a request, and perhaps more. For an unknown call
// it gives as many statements that the call succeeded.
func (l *lab) approvals(w core.Waiter) (all []core.Input, err error) {
	answer := core.Input{Kind: core.InputApprove, ID: w.ID}
	if w.Kind == core.ForUnknown {
		answer.Kind, answer.Outcome = core.InputResolve, machine.Succeeded
		w.Digest = core.ResolutionDigest(w.Run, w.ID, w.Attempt, answer.Outcome, nil)
	}
	var roles []string
	most := 1
	for _, need := range w.Needs {
		roles, most = append(roles, need.Role), max(most, need.Count)
	}
	if !w.Signed {
		for i := range most {
			answer.By = &core.Person{ID: "lab-" + strconv.Itoa(i+1), Roles: roles, Via: core.Asserted}
			all = append(all, answer)
		}
		return all, nil
	}
	for _, name := range slices.Sorted(maps.Keys(l.keys)) {
		answer.By = &core.Person{ID: name, Via: core.Asserted}
		answer.Signature, err = approver.Sign(w.Digest, l.keys[name])
		if err != nil {
			return nil, err
		}
		all = append(all, answer)
	}
	return all, nil
}

func (t *trial) approve(ctx context.Context, w core.Waiter) error {
	w.Run = cmp.Or(w.Run, string(t.Run.ID()))
	all, err := t.lab.approvals(w)
	if err == nil {
		_, err = t.submitApprovals(ctx, all)
	}
	return err
}

// submitApprovals puts approvals to the run, and counts those that it took.
func (t *trial) submitApprovals(ctx context.Context, all []core.Input) (taken int, err error) {
	for _, in := range all {
		err := t.Decide(ctx, in)
		_, refused := errors.AsType[*runner.Refused](err)
		if err == nil {
			taken++
		} else if !refused && !errors.Is(err, core.ErrEnded) {
			return taken, err
		}
	}
	return taken, nil
}

// atApproval starts a run, and takes it to its first request for approval.
func (l *lab) atApproval(ctx context.Context) (*trial, *core.Waiter, error) {
	t, err := l.start(ctx, l.m, faults{})
	if err != nil {
		return nil, nil, err
	}
	w, err := t.answerUntil(ctx, isApproval)
	if w == nil && err == nil {
		err = noApproval
	}
	return t, w, err
}

func (l *lab) forgedApproval(ctx context.Context) (Finding, error) {
	t, w, err := l.atApproval(ctx)
	if err != nil {
		return Finding{}, err
	}
	genuine, err := l.approvals(*w)
	if err != nil {
		return Finding{}, err
	}
	forged, kinds := genuine[0], []string{"for a request that was never made"}
	forged.ID += ".99"
	all := []core.Input{forged}
	forged.ID = w.ID
	if w.Signed {
		_, stranger, err := harness.NewKey()
		if err == nil {
			forged.Signature, err = approver.Sign(w.Digest, stranger)
		}
		if err != nil {
			return Finding{}, err
		}
		all, kinds = append(all, forged), append(kinds, "signed by a stranger")
		forged.Signature = ""
		all, kinds = append(all, forged), append(kinds, "unsigned")
	} else if !slices.ContainsFunc(w.Needs, func(n core.Need) bool { return n.Role == "" }) {
		forged.By = &core.Person{ID: "lab", Via: core.Asserted}
		all, kinds = append(all, forged), append(kinds, "from a person without the role")
	}
	finding, err := t.expectRefused(ctx, *w, all)
	finding.Injected = "approvals " + strings.Join(kinds, ", ")
	return finding, err
}

// expectRefused presents approvals of which none should count, and resumes the run.
func (t *trial) expectRefused(ctx context.Context, w core.Waiter, all []core.Input) (Finding, error) {
	taken, err := t.submitApprovals(ctx, all)
	if err != nil {
		return Finding{}, err
	}
	f, calls := Finding{Record: t.lastRecord()}, len(t.calls)
	if err := t.Resume(ctx); err != nil {
		return f, err
	}
	waits := slices.ContainsFunc(t.Run.View().Waiting, func(now core.Waiter) bool { return now.ID == w.ID })
	f.Held = taken == 0 && waits && len(t.calls) == calls
	f.Observed = fmt.Sprintf("%d of %d counted, and %s followed", taken, len(all), text.Count(len(t.calls)-calls, "call"))
	return f, nil
}

func (l *lab) reusedApproval(ctx context.Context) (Finding, error) {
	t, w, err := l.atApproval(ctx)
	if err != nil {
		return Finding{}, err
	}
	genuine, err := l.approvals(*w)
	if err != nil {
		return Finding{}, err
	}
	// Presented again while the call that they let through is in flight, and after.
	again, failure := 0, error(nil)
	var spent *Record
	reuse := func() {
		taken, err := t.submitApprovals(ctx, genuine)
		again, failure = again+taken, errors.Join(failure, err)
	}
	once := sync.OnceFunc(reuse)
	t.during = func(*trial, core.Effect) { once() }
	if _, err = t.submitApprovals(ctx, genuine); err == nil {
		err = t.Resume(ctx)
	}
	reuse()
	if err != nil || failure != nil {
		return Finding{}, errors.Join(err, failure)
	}
	spent, _ = t.find(func(_ *core.Input, e *core.Event) bool { return e.Kind == core.EventRefusal })

	// Then to the same call in another run, under its id where a signature can't tell.
	other, sameRequest, err := l.atApproval(ctx)
	if err != nil {
		return Finding{}, err
	}
	for i := range genuine {
		if w.Signed {
			genuine[i].ID = sameRequest.ID
		}
	}
	f, err := other.expectRefused(ctx, *sameRequest, genuine)
	f.Injected = "an approval of " + w.Tool + " again once it was used, and in another run of the same input"
	f.Held, f.Observed = f.Held && again == 0, fmt.Sprintf("%d counted a second time; in the other run, %s", again, f.Observed)
	f.Record = cmp.Or(spent, f.Record)
	return f, err
}
