package core

import (
	"cmp"
	"errors"
	"slices"

	"github.com/pawl/pawl/internal/data/value"
)

// A run is bound by more than the definition that it is pinned to: by the store's policy, by
// the rules of its machine as it was last served, and by pauses. Each of a driver's steps
// asks what is in force. The answer is recorded only when it differs from the one before.

// InForce is what binds a run from outside its definition.
type InForce struct {
	Policy Source  `json:"policy,omitzero"`
	Edit   Source  `json:"edit,omitzero"`
	Pauses []Pause `json:"pauses,omitzero"`
}

// Source is a policy or a definition, with who put it in force and when. The zero Source is none.
type Source struct {
	Hash value.Digest `json:"hash"`
	By   string       `json:"by"`
	At   int64        `json:"at"`
	// Text is its definition. A record leaves that out if the run has it already.
	Text string `json:"text,omitzero"`
	// Problem takes the place of Text, if the process could not load that.
	Problem string `json:"problem,omitzero"`
}

// Same reports whether two answers say the same.
func (f *InForce) Same(other *InForce) bool {
	return f.Policy.same(&other.Policy) && f.Edit.same(&other.Edit) && slices.Equal(f.Pauses, other.Pauses)
}

func (s *Source) same(other *Source) bool {
	return s.Hash == other.Hash && s.At == other.At && s.By == other.By && s.Problem == other.Problem
}

// InForce is what bound the run at its driver's latest step. It is not to be changed.
func (r *Run) InForce() *InForce { return &r.inForce }

// followInForce records what is now in force, if that has changed.
func (s *step) followInForce() {
	s.withdrawLapsedApprovals()
	if s.facts.InForce == nil {
		return
	}
	now := s.facts.InForce()
	if now == nil || now.Same(&s.inForce) {
		return
	}
	change := *now
	change.Policy.omitKnown(&s.inForce.Policy)
	change.Edit.omitKnown(&s.inForce.Edit)
	s.Input.InForce = &change
	s.emit(Event{Kind: EventInForce})
}

func (s *Source) omitKnown(known *Source) {
	if s.Hash == known.Hash && known.Text != "" {
		s.Text = ""
	}
}

func (s *Source) restoreKnown(known *Source) {
	if s.Hash == known.Hash {
		s.Text = cmp.Or(s.Text, known.Text)
	}
}

func (r *Run) applyInForce(in *Input) error {
	if in.InForce == nil {
		return errors.New("the input does not say what is in force")
	}
	now := *in.InForce
	now.Policy.restoreKnown(&r.inForce.Policy)
	now.Edit.restoreKnown(&r.inForce.Edit)
	r.inForce = now
	r.releaseAll()
	return nil
}
