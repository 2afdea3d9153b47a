package pawl

import (
	"context"
	"errors"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/runner"
)

// Person is who starts a run or makes a decision. Your program vouches for the
// name and the roles, and they are recorded as asserted.
type Person struct {
	Name  string
	Roles []string
}

func (p Person) asserted() core.Person {
	return core.Person{ID: p.Name, Roles: p.Roles, Via: core.Asserted}
}

// Decision is who decides, and about what. To record one starts nothing:
// [Runtime.Resume] acts on it.
type Decision struct {
	// ID is that of a [Wait]. It may be left out when one thing waits.
	ID   string
	By   Person
	Note string
	// Signature is an approval's or a resolution's, where the machine pins its approvers' keys.
	Signature string
	// Args, unless nil, corrects the call that is approved. It gives the whole arguments, of which
	// only those under [Wait.Amend] may differ.
	Args any
	// Attempt is that of an unknown [Wait]. With it, a late or repeated Resolve can't settle a later attempt.
	Attempt int
	// SignalID makes a signal safe to send again: of those with one id, only the first counts.
	SignalID string
}

// Approve records a person's approval of one call. A correction that the gate refuses leaves the call waiting as it was.
func (rt *Runtime) Approve(ctx context.Context, run string, d Decision) (err error) {
	in := core.Input{Kind: core.InputApprove, Signature: d.Signature}
	if in.Value, err = toValue(d.Args, nil); err != nil {
		return err
	}
	return rt.decide(ctx, run, d, in)
}

// Reject denies a call that waits for approval. It takes someone who could approve it, or the run's starter.
func (rt *Runtime) Reject(ctx context.Context, run string, d Decision) error {
	return rt.decide(ctx, run, d, core.Input{Kind: core.InputReject})
}

// Resolve settles an unknown call: it took effect, with a result if that is known,
// or it did nothing. If the call needed approval, the same people must all say the same.
func (rt *Runtime) Resolve(ctx context.Context, run string, d Decision, tookEffect bool, result any) (err error) {
	in := core.Input{Kind: core.InputResolve, Attempt: d.Attempt, Signature: d.Signature, Outcome: machine.Failed}
	if tookEffect {
		in.Outcome = machine.Succeeded
		if in.Value, err = toValue(result, nil); err != nil {
			return err
		}
	}
	return rt.decide(ctx, run, d, in)
}

// Signal sends the signal that d.ID names. A nil payload is {}.
func (rt *Runtime) Signal(ctx context.Context, run string, d Decision, payload any) (err error) {
	in := core.Input{Kind: core.InputSignal, Name: d.ID, Ticket: d.SignalID}
	if in.Value, err = toValue(payload, map[string]any{}); err != nil {
		return err
	}
	d.ID = ""
	return rt.decide(ctx, run, d, in)
}

// Cancel lets a run and its descendants start nothing new. It ends once its writes
// have settled.
func (rt *Runtime) Cancel(ctx context.Context, run string, d Decision) error {
	d.ID = ""
	return rt.decide(ctx, run, d, core.Input{Kind: core.InputCancel})
}

func (rt *Runtime) decide(ctx context.Context, run string, d Decision, in core.Input) error {
	if d.By.Name == "" {
		return errors.New("a decision needs a person; set By.Name")
	}
	in.ID, in.By, in.Note = d.ID, new(d.By.asserted()), d.Note
	return publicError(ctx, rt.runner.BorrowWhole(ctx, journal.RunID(run), func(r *runner.Run) error { return r.Decide(ctx, in) }))
}
