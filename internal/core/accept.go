package core

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/pawl/pawl/internal/data/text"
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
	if r.end != nil {
		return ErrEnded
	}
	err := r.wellFormed(in)
	if err == nil {
		err = r.checkValue(in)
	}
	if err != nil {
		return &BadInput{err}
	}
	return nil
}

// wellFormed checks what applying an input relies on.
func (r *Run) wellFormed(in *Input) error {
	if (in.Kind == InputStart) != (r.origin == nil) || in.Kind != InputStart && r.visit == nil {
		return errors.New("a run starts with its first record, and only then")
	}
	complete := false
	switch in.Kind {
	case InputStart:
		if o := in.Origin; o != nil && (o.Format != journal.Format || o.Semantics < semantics.First || o.Semantics > semantics.Present) {
			return fmt.Errorf("the run has format %d and semantics %d, which this pawl does not know; upgrade pawl", o.Format, o.Semantics)
		}
		complete = in.Origin != nil && in.Origin.Definition == r.m.Hash
		if complete {
			m, err := r.m.Under(in.Origin.Semantics)
			if err != nil {
				return err
			}
			*r = *New(m)
		}
	case InputResume, InputTick, InputChildReady:
		complete = true
	case InputFork:
		complete = r.inheriting && in.By != nil
	case InputReply:
		complete = in.Reply != nil && r.visit.try.flying
	case InputResult, InputReport:
		complete = in.Result != nil
	case InputPropose, InputObserve:
		complete = in.Ticket != "" && (in.Kind == InputPropose || r.origin.Audit)
	case InputResolve:
		complete = in.By != nil && (in.Outcome == machine.Succeeded || in.Outcome == machine.Failed)
	case InputApprove:
		complete = in.By != nil && in.By.ID != ""
	case InputReject, InputSignal, InputCancel:
		complete = in.By != nil
	}
	if !complete {
		return fmt.Errorf("an input of kind %q is incomplete or out of place", in.Kind)
	}
	return nil
}

// checkValue holds what a person supplies to its schema.
func (r *Run) checkValue(in *Input) (err error) {
	var what string
	switch c := r.slot(in.ID); {
	case in.Kind == InputStart:
		what, err = "the input", r.m.Input.Check(in.Origin.Input)
	case in.Kind == InputPropose || in.Kind == InputObserve:
		return r.checkProposal(in)
	case in.Kind == InputReport && r.ExternalTool(in.ID) == "":
		return fmt.Errorf("the run has let no outside agent perform a call %q", text.Clip(in.ID, maxToolChars))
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
