package core

import (
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/lang/machine"
)

// What is recorded for people may quote any value of the run: a key, a bound argument, what
// an approver sees, or whatever an expression had read when it went wrong. So an answer that
// leaves the host keeps only the words that are known to quote none.

const seeJournal = "the run's journal has the details"

// Unquoted gives an answer as the agent's program may read it. Without reasons, it names the
// rules that object, and says no more of them.
func (r *Run) Unquoted(a Answer, reasons bool) Answer {
	unquoted := func(rule string, from machine.From, reason string) string {
		if reason == a.Told {
			return reason
		} else if !reasons {
			return ""
		}
		return r.unquotedReason(rule, from, reason)
	}
	a.Needs, a.Objections = slices.Clone(a.Needs), slices.Clone(a.Objections)
	for i, need := range a.Needs {
		a.Needs[i].Reason, a.Needs[i].See = unquoted(need.Rule, need.From, need.Reason), nil
		a.Needs[i].By, a.Needs[i].Not = nil, nil
	}
	for i, o := range a.Objections {
		a.Objections[i].Reason = unquoted(o.Rule, o.From, o.Reason)
	}
	a.Observed = slices.Clone(a.Observed)
	for i, o := range a.Observed {
		a.Observed[i].Reason = unquoted(o.Rule, o.From, o.Reason)
	}
	return a
}

func (r *Run) unquotedReason(name string, from machine.From, reason string) string {
	source := r.load(from, &rulebook{})
	for _, rule := range source.Rules {
		if own := reasonOf(rule); rule.Name == name && strings.HasPrefix(reason, own) {
			return own
		}
	}
	for _, limit := range source.Limits {
		if limit.Name == name && limit.Reason != "" && strings.HasPrefix(reason, limit.Reason) {
			return limit.Reason
		}
	}
	if name == "" && strings.HasPrefix(reason, rejectedBy) {
		return reason
	}
	for _, lead := range []string{ruleErred, seeErred, "once: ", "bind: ", "bad arguments: "} {
		if strings.HasPrefix(reason, lead) {
			return lead + seeJournal
		}
	}
	return seeJournal
}
