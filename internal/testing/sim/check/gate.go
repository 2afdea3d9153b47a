package check

import (
	"bytes"
	"cmp"
	"encoding/json"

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
	r, a, first := call.run, call.attempts[number-1], call.args == nil
	if a.ran {
		c.Failf(Gated, "attempt %d of %s is on record once, and ran twice", number, id)
	}
	a.ran = true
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
	if needs := c.checkRules(call, a); len(needs) > 0 {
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

// checkRules evaluates the rules as of an attempt's dispatch, and gives those that ask for an
// approval.
func (c *Checker) checkRules(call *call, a *attempt) (needs []plan.Rule) {
	for _, rule := range call.run.machine.Rules {
		if rule.Tool != call.tool {
			continue
		}
		met := false
		switch rule.Test {
		case plan.Never:
		case plan.AtMost:
			met = call.args.N <= rule.Limit
		case plan.Errs:
			if met = true; call.args.N <= rule.Limit {
				c.Failf(ErrorsDeny, "%s ran with n = %d, for which %s errs", call.id, call.args.N, rule.Name)
			}
		case plan.NotHalted:
			met = !a.halted
		case plan.Quota:
			ran := 0
			for _, other := range call.run.calls {
				if other.tool == call.tool && other.args != nil {
					ran++
				}
			}
			met = ran <= rule.Limit
		}
		if !met && rule.Count > 0 {
			needs = append(needs, rule)
		} else if !met {
			c.Failf(Gated, "%s ran, though %s denies it", call.id, rule.Name)
		}
	}
	return needs
}
