package core

import (
	"slices"

	"github.com/pawl/pawl/internal/lang/machine"
)

// A rule that only observes takes no part in the gate's verdict. It is asked once, as a call
// first starts, and its objection is recorded.

// Observation is the objection of a rule or a limit that only observes.
type Observation struct {
	Rule string       `json:"rule"`
	From machine.From `json:"from,omitzero" enum:"policy,edit"`
	// Would is what it would have done with the call: deny, approve or wait.
	Would  string `json:"would" enum:"deny,approve,wait"`
	Reason string `json:"reason"`
}

// The values of [Observation.Would].
const (
	WouldDeny    = "deny"
	WouldApprove = "approve"
	WouldWait    = "wait"
)

// observeRules records what the observing rules have against a call that is about to start.
func (s *step) observeRules(c *call) {
	rules := s.rulebookOf(c.tool).observing
	if len(rules) == 0 {
		return
	}
	p := c.proposal()
	vars := s.callVars(p, s.history(c))
	for _, rule := range rules {
		switch need, reason := s.askRule(rule, p, vars); {
		case need != nil:
			s.recordObservation(c, Observation{Rule: rule.Name, From: rule.From, Would: WouldApprove, Reason: need.Reason})
		case reason != "":
			s.recordObservation(c, Observation{Rule: rule.Name, From: rule.From, Would: WouldDeny, Reason: reason})
		}
	}
}

// recordObservation counts a call once, however many attempts it takes.
func (s *step) recordObservation(c *call, o Observation) {
	if !slices.ContainsFunc(c.observed, func(earlier Observation) bool { return earlier.Rule == o.Rule && earlier.From == o.From }) {
		s.emit(Event{Kind: EventObserved, ID: c.id, Tool: c.tool.Name, Name: o.Rule, From: o.From, Would: o.Would, Reason: o.Reason})
	}
}

func (r *Run) applyObserved(e *Event) {
	if c := r.openCall(e.ID); c != nil {
		c.observed = append(c.observed, Observation{Rule: e.Name, From: e.From, Would: e.Would, Reason: e.Reason})
		r.observed++
	}
}
