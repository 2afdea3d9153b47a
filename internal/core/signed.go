package core

import (
	"errors"
	"slices"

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

// voter gives the person whom an approval is from. Under pinned keys that is the
// signer, whatever name and roles came with it.
func (r *Run) voter(q *request, in *Input) (*Person, error) {
	switch pinned := len(r.Approvers()) > 0; {
	case r.inheriting && pinned: // it was signed for the original, and the fork can't use it
		return r.inheritedVoter(in)
	case !pinned && in.Signature == "":
		return in.By, nil
	case !pinned:
		return nil, errors.New("the machine pins no approvers' keys, so a signature can't be checked")
	case in.Signature == "":
		return nil, errors.New("the machine pins its approvers' keys, so an approval must be signed")
	}
	key, err := approver.Signer(q.digest, in.Signature)
	if err != nil {
		return nil, errors.New("the signature does not count: " + err.Error())
	}
	if signer := r.pinned(func(a machine.Approver) bool { return a.Key == key }); signer != nil {
		return signer, nil
	}
	return nil, errors.New("the signature does not count: the machine does not pin its key")
}

func (r *Run) pinned(match func(machine.Approver) bool) *Person {
	all := r.Approvers()
	if i := slices.IndexFunc(all, match); i >= 0 {
		return &Person{ID: all[i].Name, Roles: all[i].Roles}
	}
	return nil
}

func (r *Run) inheritedVoter(in *Input) (*Person, error) {
	if signer := r.pinned(func(a machine.Approver) bool { return a.Name == in.Name }); signer != nil {
		return signer, nil
	}
	return nil, errors.New("it did not count in the original")
}
