package core

import (
	"errors"
	"slices"

	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/lang/approver"
	"github.com/pawl/pawl/internal/lang/machine"
)

// Approvers are those whose signatures alone count, if any are pinned. A child that
// pins none has its parent's.
func (r *Run) Approvers() []machine.Approver {
	if len(r.m.Approvers) > 0 {
		return r.m.Approvers
	}
	return r.origin.Approvers
}

// speaker gives the person whom an approval or a statement is from. If keys are pinned, that
// is whoever signed the digest, whatever name and roles came with the input.
func (r *Run) speaker(keys []machine.Approver, digest value.Digest, in *Input) (*Person, error) {
	switch pinned := len(keys) > 0; {
	case r.inheriting && pinned: // it was signed for the original, and the fork can't use it
		if signer := findSigner(keys, func(a machine.Approver) bool { return a.Name == in.Name }); signer != nil {
			return signer, nil
		}
		return nil, errors.New("it did not count in the original")
	case !pinned && in.Signature == "":
		return in.By, nil
	case !pinned:
		return nil, errors.New("the machine pins no approvers' keys, so a signature can't be checked")
	case in.Signature == "":
		return nil, errors.New("the machine pins its approvers' keys, so an approval must be signed")
	}
	key, err := approver.Signer(digest, in.Signature)
	if err != nil {
		return nil, errors.New("the signature does not count: " + err.Error())
	}
	if signer := findSigner(keys, func(a machine.Approver) bool { return a.Key == key }); signer != nil {
		return signer.withTokenOf(in.By), nil
	}
	return nil, errors.New("the signature does not count: the machine does not pin its key")
}

// recordedSpeaker gives the signer that an event names, or else the person who gave the input.
func (r *Run) recordedSpeaker(keys []machine.Approver, in *Input, e *Event) Person {
	if signer := findSigner(keys, func(a machine.Approver) bool { return a.Name == e.Name }); signer != nil {
		return *signer.withTokenOf(in.By)
	}
	return *in.By
}

func findSigner(keys []machine.Approver, match func(machine.Approver) bool) *Person {
	if i := slices.IndexFunc(keys, match); i >= 0 {
		return &Person{ID: keys[i].Name, Roles: keys[i].Roles}
	}
	return nil
}

// withTokenOf ties a signer's word to their own token, if that brought it, so that to revoke the token takes it back.
func (p *Person) withTokenOf(bringer *Person) *Person {
	if bringer.Via == ByToken && bringer.ID == p.ID {
		p.Via, p.TokenID = bringer.Via, bringer.TokenID
	}
	return p
}
