package core

import (
	"slices"

	"github.com/pawl/pawl/internal/lang/expr"
	"github.com/pawl/pawl/internal/lang/machine"
)

// A call may start beside others, or ahead of one that waits for a person, only if its
// rules do not depend on what becomes of those. Otherwise it waits for them, and is then
// judged on what really happened.
//
// It waits only for calls that come before it, or that end whatever it does. So no two
// calls can wait for each other.

// dependsOnOpenCalls reports whether a call's verdict could still be changed by other open
// calls. p and refused are what its rules say now. c is nil if it has not been admitted.
func (s *step) dependsOnOpenCalls(c *call, p *proposal, refused *refusal) bool {
	v := s.visit
	position := len(v.calls)
	if c != nil {
		position = c.position
	}
	alone := position == 0 && len(v.calls) <= 1
	//plant:sim open-calls-not-waited-for true
	if alone || s.semantics.AdmissionOrder() || !slices.ContainsFunc(s.rulebookOf(p.tool).enforced, readsCalls) {
		return false
	}
	var started []*call
	overtakes := v.firstFresh < position
	for other := range v.liveCalls() {
		earlier := other.position < position
		switch {
		case other == c || other.entry == nil || other.in(phaseSettled):
		case other.attempt.number == 0:
			overtakes = overtakes || earlier
		case earlier || other.in(phaseRunning|phaseChildWaits|phaseUnknown):
			started = append(started, other)
		}
	}
	// It was admitted with the earlier calls in view, so a new objection may be only that
	// they have not run yet.
	if overtakes && (refused != nil || p.unjudged != "" || len(p.needs) > 0 && (c == nil || c.request == nil || !c.request.covers(p.needs))) {
		return true
	}
	return len(started) > 0 && (s.verdictChanges(c, p, refused, started, Succeeded) || s.verdictChanges(c, p, refused, started, Failed) ||
		refused == nil && s.failsInSomeMixture(c, p))
}

// failsInSomeMixture reports whether a rule that an agent's call meets now could object if some
// open calls succeeded and others failed.
func (s *step) failsInSomeMixture(c *call, p *proposal) bool {
	vars := s.callVars(p, s.history(c))
	return s.listening() && slices.ContainsFunc(s.rulebookOf(p.tool).enforced, func(rule *machine.Rule) bool {
		if slices.ContainsFunc(p.needs, func(need Need) bool { return need.Rule == rule.Name }) {
			return false
		}
		holds, _ := holdsForMixtures(rule, vars, Running, Unknown) // An error is no reason to start.
		return !holds
	})
}

// verdictChanges reports whether the rules would say something else, had some open calls
// ended with a status. Their results are not known, so a rule that reads one errs, which
// counts as a change.
func (s *step) verdictChanges(c *call, p *proposal, refused *refusal, open []*call, status Status) bool {
	for _, other := range open {
		other.entry["status"] = string(status)
		defer other.enter(other.phase)
	}
	then := p.again()
	if refusedThen := s.checkRules(then, s.history(c)); refusedThen != nil || refused != nil {
		return refusedThen == nil || refused == nil || slices.ContainsFunc(refusedThen.objections, Objection.Erred)
	}
	return !slices.EqualFunc(p.needs, then.needs, Need.sameRule) || p.unjudged != then.unjudged
}

func readsCalls(rule *machine.Rule) bool {
	return slices.ContainsFunc(rule.Require.Reads(), func(read expr.Read) bool { return read.Path[0] == "calls" })
}
