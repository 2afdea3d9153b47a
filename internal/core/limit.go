package core

import (
	"cmp"
	"fmt"

	"github.com/cockroachdb/apd/v3"

	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/lang/expr"
	"github.com/pawl/pawl/internal/lang/machine"
)

// A limit is looked at when a call is admitted, and again when it is dispatched. The record
// that dispatches it also reserves its amount, on condition that there is still room: see
// share.go.
//
// To approve a call that does not fit is to let that one call pass that one limit, whatever
// the total is by the time it runs. Its amount counts like any other.

const maxKeyChars = 80

// limitOnCall is a limit as it applies to one call.
type limitOnCall struct {
	*machine.Limit
	vars expr.Vars
	// observes says that it is counted and recorded, and stops nothing.
	observes bool
}

// limitsOn lists the limits that count a call. history is the calls before it.
func (s *step) limitsOn(p *proposal, history []any) (limits []limitOnCall) {
	for _, limit := range s.rulebookOf(p.tool).limits {
		observes := limit.Observe || s.origin.Observe && limit.From != machine.FromPolicy
		limits = append(limits, limitOnCall{limit, s.callVars(p, history), observes})
	}
	return limits
}

// LimitsOf lists the limits that count the calls of a tool now, wherever they come from.
func (r *Run) LimitsOf(t *machine.Tool) []*machine.Limit { return (&step{Run: r}).rulebookOf(t).limits }

// charge is what a call would add to one limit.
type charge struct {
	limitOnCall
	// problem is why the call has no amount or no key. The rest is then not set.
	problem string
	total   Total
	amount  *apd.Decimal
	// used is the total from since on, without the call.
	used  *apd.Decimal
	since int64
}

func (c *charge) fits() bool {
	return c.problem == "" && (c.amount.IsZero() || plus(c.used, c.amount).Cmp(c.Max) <= 0)
}

// verdict says what becomes of a call that does not fit. Nobody may approve one that has no
// amount, and one that is larger than the whole limit would wait for ever.
func (c *charge) verdict() string {
	switch {
	case c.problem != "" || c.Waits && c.amount.Cmp(c.Max) > 0:
		return WouldDeny
	case c.Waits:
		return WouldWait
	case c.Approval != nil:
		return WouldApprove
	}
	return WouldDeny
}

// objection says, for people, why the call does not fit.
func (c *charge) objection() string {
	if c.problem != "" {
		return c.problem
	}
	limit := "the limit is " + c.Cap()
	if c.total.Key != "" {
		limit += " for " + text.Clip(c.total.Key, maxKeyChars)
	}
	words := fmt.Sprintf("%s; %s is used, and this call needs %s", limit, DecimalText(c.used), DecimalText(c.amount))
	if c.Reason != "" {
		return joined(c.Reason, words)
	}
	return words
}

// workOutCharges evaluates a call's limits. own is what an earlier attempt of the call holds,
// and ahead is what the calls before it in its batch will take.
func (s *step) workOutCharges(p *proposal, history []any, own []Share, ahead map[Total]*apd.Decimal) {
	p.charges = nil
	for _, limit := range s.limitsOn(p, history) {
		c := &charge{limitOnCall: limit, since: limit.Per.Start(s.now)}
		if c.problem = s.evaluate(c); c.problem == "" {
			// Two definitions of one limit share a total, which takes the greater amount.
			if earlier := amountOn(c.total, p.charges); earlier.Cmp(c.amount) > 0 {
				c.amount = earlier
			}
			c.used = minus(s.used(c.total, c.since), sumOf(own, c.total, c.since))
			if before := ahead[c.total]; before != nil {
				c.used = plus(c.used, before)
			}
			s.noteMargin(c)
		}
		p.charges = append(p.charges, c)
	}
}

// amountOn gives what some charges of one call add to a total.
func amountOn(total Total, charges []*charge) *apd.Decimal {
	amount := new(apd.Decimal)
	for _, c := range charges {
		if c.problem == "" && c.total == total {
			amount = c.amount
		}
	}
	return amount
}

// evaluate sets a charge's total and amount, or says why it can't.
func (s *step) evaluate(c *charge) (problem string) {
	c.total, c.amount = Total{Limit: c.Name, StoreWide: c.StoreWide}, apd.New(1, 0)
	if c.Key != nil {
		key, err := c.Key.Eval(c.vars)
		if err != nil {
			return ruleErred + "key: " + s.explain(err)
		}
		c.total.Key = LimitKey(key)
	}
	if c.Sum == nil {
		return ""
	}
	amount, err := c.Sum.Eval(c.vars)
	if err != nil {
		return ruleErred + "sum: " + s.explain(err)
	}
	if _, isNumber := value.NumberText(amount); !isNumber {
		return ruleErred + "sum: expected a number, and got a value of type " + value.TypeName(amount)
	}
	c.amount = decimalOf(value.Plain(amount))
	//plant:sim negative-amount-allowed false
	if c.amount.Negative {
		return "the amount " + DecimalText(c.amount) + " is negative"
	}
	return ""
}

// LimitKey gives a value of a limit's key as a [Total] has it, so that 42 and "42" are one key.
func LimitKey(v any) string { return string(value.Canonical(asText(v))) }

// lookAtLimits judges new calls by their limits, each as if those before it had been made.
// history is the calls before the last of them.
func (s *step) lookAtLimits(batch []*proposal, history []any) *refusal {
	var ahead map[Total]*apd.Decimal
	for i, p := range batch {
		later := len(batch) - 1 - i
		s.workOutCharges(p, history[:len(history)-later], nil, ahead)
		if refused := s.checkLimits(p); refused != nil {
			return refused.of(p)
		} else if p.waitsFor != nil && !s.mayWaitForRoom(p) {
			c := p.waitsFor
			return denial(joined(noRoomNow, c.Tell), Objection{Rule: c.Name, From: c.From, Reason: c.objection()}).of(p)
		}
		if later == 0 {
			break
		} else if ahead == nil {
			ahead = map[Total]*apd.Decimal{}
		}
		for _, share := range sharesOf(p.charges) {
			ahead[share.Total] = plus(ahead[share.Total], decimalOf(share.Amount))
		}
	}
	return nil
}

// withinLimits judges an admitted call by its limits. If it reports false, the call has been
// denied or waits for room.
func (s *step) withinLimits(c *call, p *proposal) bool {
	if c.keepsShares() {
		return true
	}
	s.workOutCharges(p, s.history(c), c.shares, nil)
	if !s.passes(c, s.checkLimits(p)) || s.held(c, c.tool, ForRule, p.unjudged) {
		return false
	}
	// An approval given ahead takes no room. The call that uses it will wait.
	if p.waitsFor != nil && s.visit.state.Work != machine.Approve {
		s.awaitRoom(c, p.waitsFor)
		return false
	}
	return true
}

// observeLimits records what the limits that only observe have against a call that is starting.
func (s *step) observeLimits(starting *call, p *proposal) {
	for _, c := range p.charges {
		if c.observes && !c.fits() {
			s.recordObservation(starting, Observation{Rule: c.Name, From: c.From, Would: c.verdict(), Reason: c.objection()})
		}
	}
}

// checkLimits names every limit that denies a call. Otherwise it adds what they need of people,
// and notes one for which the call must wait.
func (s *step) checkLimits(p *proposal) *refusal {
	var objections []Objection
	told := notPermitted
	deny := func(c *charge, reason string) {
		if o := (Objection{Rule: c.Name, From: c.From, Reason: reason}); !s.cannotJudge(p, o) {
			objections, told = append(objections, o), joined(told, c.Tell)
		}
	}
	p.waitsFor = nil
	for _, c := range p.charges {
		if c.observes || c.fits() {
			continue
		}
		switch c.verdict() {
		case WouldWait:
			p.waitsFor = cmp.Or(p.waitsFor, c)
		case WouldApprove:
			if need, denies := s.newNeed(c.Name, c.From, c.Version, c.objection(), c.Approval, c.vars); need != nil {
				p.addNeed(need, c.Approval)
			} else {
				deny(c, denies)
			}
		default:
			deny(c, c.objection())
		}
	}
	if len(objections) > 0 {
		return denial(told, objections...)
	}
	return nil
}
