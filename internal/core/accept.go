package core

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/lang/semantics"
)

// BadInput refuses an input that could never count. It is not recorded.
type BadInput struct{ Err error }

func (e *BadInput) Error() string { return e.Err.Error() }
func (e *BadInput) Unwrap() error { return e.Err }

// accepts says why an input can't be decided on.
func (r *Run) accepts(in *Input) error {
	// A model that was being asked when the run was cancelled may answer while it undoes its calls.
	if r.end != nil || r.undoing != nil && in.Kind == InputReply {
		return ErrEnded
	}
	err := r.prepareFor(in)
	if err == nil && in.Panic == "" {
		err = r.checkValue(in)
	}
	if err != nil {
		return &BadInput{err}
	}
	return nil
}

// prepareFor checks what applying an input relies on. Before a run's first input, it loads
// the machine under the semantics that the input names.
func (r *Run) prepareFor(in *Input) error {
	if (in.Kind == InputStart) != (r.origin == nil) || in.Kind != InputStart && r.visit == nil {
		return errors.New("a run starts with its first record, and only then")
	} else if err := in.checkVersions(); err != nil {
		return err
	} else if !r.complete(in) {
		return fmt.Errorf("an input of kind %q is incomplete or out of place", in.Kind)
	}
	if in.Kind == InputStart && in.Origin.Semantics != r.m.Semantics {
		m, err := r.m.Under(in.Origin.Semantics)
		if err != nil {
			return err
		}
		*r = *New(m)
	}
	return nil
}

func (r *Run) complete(in *Input) bool {
	switch in.Kind {
	case InputStart:
		o := in.Origin
		return o != nil && o.Definition == r.m.Hash && o.Format == journal.Format && o.Semantics >= semantics.First
	case InputResume, InputTick, InputChildReady, InputRecheck:
		return true
	case InputFork:
		return r.inheriting && in.By != nil
	case InputReply:
		return in.Reply != nil && r.visit.asking
	case InputResult, InputReport:
		return in.Result != nil
	case InputPropose, InputObserve:
		return in.Ticket != "" && (in.Kind == InputPropose || r.origin.Audit)
	case InputWithdraw:
		return in.Ticket != ""
	case InputResolve:
		return in.By != nil && (in.Outcome == machine.Succeeded || in.Outcome == machine.Failed)
	case InputApprove:
		return in.By != nil && in.By.ID != ""
	case InputReject, InputSignal, InputCancel:
		return in.By != nil
	case InputUpgrade:
		return in.Semantics > r.semantics
	case InputBlock:
		return in.Note != ""
	case InputMove, InputShare:
		return in.Name != ""
	}
	return false
}

// checkValue holds what a person supplies to its schema.
func (r *Run) checkValue(in *Input) (err error) {
	var what string
	switch c := r.openCall(in.ID); {
	case in.Kind == InputStart:
		what, err = "the input", r.m.Input.Check(in.Origin.Input)
	case in.Kind == InputPropose || in.Kind == InputWithdraw || in.Kind == InputObserve:
		return r.checkProposal(in)
	case in.Kind == InputReport && r.ExternalTool(in.ID) == "":
		return fmt.Errorf("the run has let no outside agent perform a call %q", text.Clip(in.ID, maxToolChars))
	case in.Kind == InputApprove && in.Value != nil && value.TypeName(in.Value) != "object":
		return errors.New("corrected arguments are an object, and this is a value of type " + value.TypeName(in.Value))
	case in.Kind == InputSignal:
		payload, declared := r.m.Signals[in.Name]
		if !declared {
			return fmt.Errorf("the machine %s has no signal %q%s", r.m.Name, in.Name, text.Hint(in.Name, slices.Sorted(maps.Keys(r.m.Signals))))
		}
		what, err = "the payload", payload.Check(in.Value)
	case in.Kind == InputResolve && in.Outcome == machine.Succeeded && in.Value != nil && c != nil:
		what, err = "the result", c.tool.Result.Check(in.Value)
	}
	if err != nil {
		return fmt.Errorf("%s does not fit its schema: %w", what, err)
	}
	return nil
}
