package core

import (
	"slices"

	"github.com/cockroachdb/apd/v3"

	"github.com/pawl/pawl/internal/lang/machine"
)

// Facts is how a step looks up what the store knows across runs. Every answer that matters
// is written into the step's input, so that the record can be derived again with no store.
// A nil function answers no.
type Facts struct {
	// KeyTaken reports whether any run holds a key.
	KeyTaken func(OnceKey) bool
	// OpenBreakers names the tools that are not to be called now. It is asked before the
	// input has changed the run, since a breaker counts the input's own result.
	OpenBreakers func() []string
	// ThrottledUntil says until when a tool is to be left alone, after a 429 in any run.
	ThrottledUntil func(*machine.Tool) int64
	// Revoked reports whether the token by which a person was known no longer holds.
	Revoked func(Person) bool
	// Used gives the sum of a total's shares from a time on.
	Used func(total Total, since int64) *apd.Decimal
	// LastToLeave gives the latest time from which that sum is still above most.
	LastToLeave func(total Total, since int64, most *apd.Decimal) int64
	// InForce gives what binds the run from outside its definition. Nil says that it is as before.
	InForce func() *InForce
}

// RecordedFacts answers as the store did when an input was recorded.
func RecordedFacts(in *Input) Facts {
	taken, open, revoked := in.Taken, in.Open, in.Revoked
	inForce, throttled := in.InForce, in.Throttled
	return Facts{
		ThrottledUntil: func(t *machine.Tool) int64 { return throttled[t.Name] },
		InForce:        func() *InForce { return inForce },
		KeyTaken:       func(key OnceKey) bool { return slices.Contains(taken, key) },
		OpenBreakers:   func() []string { return open },
		Revoked:        func(p Person) bool { return slices.ContainsFunc(revoked, p.sameToken) },
		Used:           recordedTotals(in.Totals),
		LastToLeave:    recordedOpenings(in.Openings),
	}
}

// takenInStore asks about each key once in a step. The record says only which were taken,
// so it could not be derived again if an answer changed meanwhile.
func (s *step) takenInStore(key OnceKey) bool {
	taken, asked := s.keyAnswers[key]
	if asked || s.facts.KeyTaken == nil {
		return taken
	}
	if s.keyAnswers == nil {
		s.keyAnswers = map[OnceKey]bool{}
	}
	taken = s.facts.KeyTaken(key)
	s.keyAnswers[key] = taken
	if taken {
		//plant:sim decision-on-unrecorded-input skip
		s.Input.Taken = append(s.Input.Taken, key)
	}
	return taken
}

// revoked asks about each token once in a step, for the same reason.
func (s *step) revoked(p Person) bool {
	if p.Via == ByToken && s.facts.Revoked != nil && !slices.ContainsFunc(s.tokensAsked, p.sameToken) {
		s.tokensAsked = append(s.tokensAsked, p)
		if s.facts.Revoked(p) {
			s.Input.Revoked = append(s.Input.Revoked, p)
		}
	}
	return slices.ContainsFunc(s.Input.Revoked, p.sameToken)
}

func (p Person) sameToken(other Person) bool {
	return p.ID == other.ID && p.Via == other.Via && p.TokenID == other.TokenID
}
