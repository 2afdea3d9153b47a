package check

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"

	"github.com/pawl/pawl/internal/testing/sim/plan"
)

// Proposed records a call that a model or an outside agent proposes to a run.
func (c *Checker) Proposed(id, tool string, args plan.Args) {
	args.Pin = ""
	c.runs[id].proposed[proposal{tool, args}] = true
}

// Ran checks an attempt at a call as it reaches its tool, with the JSON that the tool got.
func (c *Checker) Ran(runID, id string, number int, tool string, argsJSON []byte) {
	call := c.calls[id]
	if call == nil || call.run.id != runID || call.tool != tool || number < 1 || number > len(call.attempts) {
		c.Failf(Gated, "%s ran as attempt %d of %s, which the store does not hold", tool, number, id)
		return
	}
	// A first attempt may have had other arguments in a history that a restore has lost.
	r, a, first := call.run, call.attempts[number-1], call.args == nil || number == 1
	if a.ran {
		c.Failf(Gated, "attempt %d of %s is on record once, and ran twice", number, id)
	}
	if c.unreviewed {
		c.Failf(Recovered, "%s ran from a restored store, which no operator had accepted", id)
	}
	a.ran = true
	if tool == plan.Revoke {
		c.undoRan(call, argsJSON)
		c.checkRepeat(call, number)
		return
	}
	c.chargeCall(r)
	if tool == plan.Probe {
		return
	}
	var args plan.Args
	decoder := json.NewDecoder(bytes.NewReader(argsJSON))
	decoder.DisallowUnknownFields()
	t := r.machine.Tool(tool)
	if err := decoder.Decode(&args); err != nil || args.N > plan.MaxN || t.Bind && args.Pin != plan.Pin || !first && args != *call.args {
		c.Failf(Gated, "%s got the arguments %s, which are not those of its schema, its bind and its other attempts", id, argsJSON)
	} else if !offers(call, args) {
		c.Failf(Gated, "%s ran %s with %s, which its state does not offer", id, tool, argsJSON)
	}
	call.args = &args
	c.checkRules(call, a)
	c.checkObserved(call)
	c.checkShares(call, a)
	needs := slices.Concat(call.approvalRules(), c.checkOutsideRules(call, a), a.overLimits)
	if call.corrected != nil && number == 1 {
		needs = append(needs, plan.Rule{Name: "a correction", Count: 1})
	}
	if len(needs) > 0 {
		c.checkApproval(call, a, needs)
	}
	c.checkRepeat(call, number)
	c.Reached["call"]++
	if t.External {
		c.Reached["external call"]++
	}
}

// offers reports whether a call's state makes this call, or offers the tool and had the call
// proposed.
func offers(call *call, args plan.Args) bool {
	if call.corrected != nil {
		return *call.corrected == args
	}
	args.Pin = ""
	if call.step == nil {
		return false
	}
	for i, tool := range call.step.Tools {
		if tool != call.tool {
			continue
		} else if call.step.Args == nil {
			return call.run.proposed[proposal{tool, args}]
		}
		want := call.step.Args[i]
		if want.Key = cmp.Or(want.Key, call.run.input.Key); want == args {
			return true
		}
	}
	return false
}

// checkRules checks that no rule denied an attempt at its dispatch.
func (c *Checker) checkRules(call *call, a *attempt) {
	for _, rule := range call.run.machine.Rules {
		c.checkRule(call, a, rule)
	}
}

func (c *Checker) checkRule(call *call, a *attempt, rule plan.Rule) {
	switch {
	case rule.Tool != call.tool:
	case rule.Test == plan.Errs && call.args.N <= rule.Limit:
		c.Failf(ErrorsDeny, "%s ran with n = %d, for which %s errs", call.id, call.args.N, rule.Name)
	case rule.Count == 0 && objectsTo(rule, call.args), rule.Test == plan.NotHalted && a.halted, rule.Name == a.outOfOrder:
		c.Failf(Gated, "%s ran, though %s denies it", call.id, rule.Name)
	}
}

// checkObserved checks that each objection which is not enforced is on record, once.
func (c *Checker) checkObserved(call *call) {
	want := 0
	if call.run.machine.Observes && call.args.N > plan.ObservedN {
		want = 1
		c.Reached["objection observed"]++
	}
	if call.observed != want {
		c.Failf(Rederived, "%s ran with %d observed objections on record, and had %d", call.id, call.observed, want)
	}
}

// objectsTo reports whether a call's arguments, which are nil if not known, fail a rule's test.
func objectsTo(rule plan.Rule, args *plan.Args) bool {
	return rule.Test == plan.Never || rule.Test == plan.AtMost && args != nil && args.N > rule.Limit
}

// approvalRules gives the rules that ask for people before a call runs.
func (call *call) approvalRules() (needs []plan.Rule) {
	for _, rule := range call.run.machine.Rules {
		if rule.Tool == call.tool && rule.Count > 0 && objectsTo(rule, call.knownArgs()) {
			needs = append(needs, rule)
		}
	}
	return needs
}

// outOfOrder names a rule that a call breaks if it begins now, after all that have begun so far.
func outOfOrder(beginning *call) string {
	for _, rule := range beginning.run.machine.Rules {
		var before []*call
		for _, other := range beginning.run.calls {
			if other != beginning && len(other.attempts) > 0 && other.tool == cmp.Or(rule.Other, rule.Tool) {
				before = append(before, other)
			}
		}
		succeeded := slices.ContainsFunc(before, func(other *call) bool { return other.settled == "succeeded" })
		// An open call may have done its work already.
		open := slices.ContainsFunc(before, func(other *call) bool { return other.open })
		broken := rule.Test == plan.Quota && len(before) >= rule.Limit || rule.Test == plan.Before && len(before) > 0 ||
			rule.Test == plan.BeforeSuccess && (succeeded || open) || rule.Test == plan.AfterSuccess && !succeeded
		if broken && rule.Tool == beginning.tool {
			return rule.Name
		}
	}
	return ""
}
