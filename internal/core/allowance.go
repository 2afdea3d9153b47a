package core

import (
	"math"
	"slices"

	"github.com/pawl/pawl/internal/data/usd"
	"github.com/pawl/pawl/internal/lang/machine"
)

// sharedLimits are the parts of a budget that a tree of runs spends together. Time is
// not among them: it passes for a parent while its children work.
var sharedLimits = []string{limitSteps, limitModelCalls, limitToolCalls, limitTokens, limitUSD, limitDelegations, limitHandoffs}

// budgetPart points to a part of a budget, or is nil.
func budgetPart(b *machine.Budget, limit string) *int64 {
	switch limit {
	case limitSteps:
		return &b.Steps
	case limitModelCalls:
		return &b.ModelCalls
	case limitToolCalls:
		return &b.ToolCalls
	case limitTokens:
		return &b.Tokens
	case limitUSD:
		return (*int64)(&b.USD.Amount)
	case limitTime:
		return &b.TimeMS
	case limitDelegations:
		return &b.Delegations
	case limitHandoffs:
		return &b.Handoffs
	case limitDepth:
		return &b.Depth
	}
	return nil
}

func (r *Run) charge(spent *machine.Budget) {
	r.chargeUnpriced(spent)
	for _, limit := range sharedLimits {
		total := budgetPart(&r.spent, limit)
		*total += min(max(*budgetPart(spent, limit), 0), math.MaxInt64-*total)
	}
}

// childLimit is the part of the budget that a child of the present state spends.
func (r *Run) childLimit() string {
	if r.visit.state.Work == machine.Handoff {
		return limitHandoffs
	}
	return limitDelegations
}

// lent is how much of a part open children hold.
func (r *Run) lent(limit string) (n int64) {
	for c := range r.visit.liveCalls() {
		if c.child != nil {
			n += *budgetPart(&c.child.allowance, limit)
		}
	}
	return n
}

// free is how much of a part is neither spent nor lent.
func (r *Run) free(limit string) int64 {
	return *budgetPart(&r.budget, limit) - *budgetPart(&r.spent, limit) - r.lent(limit)
}

// unstarted counts calls that need a place in the budget.
type unstarted struct {
	calls int
	// children is how many of them are calls of a machine.
	children int64
}

func (u *unstarted) add(t *machine.Tool) {
	u.calls++
	if t.Machine != nil {
		u.children++
	}
}

// unstarted counts the visit's calls that have been admitted and have yet to start.
func (v *visit) unstarted() unstarted {
	u := unstarted{v.fresh, int64(v.freshChildren)}
	for c := range v.liveCalls() {
		if !c.in(phaseSettled) && c.attempt.number == 0 {
			u.add(c.tool)
		}
	}
	return u
}

// checkBudget refuses calls for which the budget has no room. A limit on children stops
// those alone, and leaves the run free to do other work.
func (r *Run) checkBudget(u unstarted) *refusal {
	if limit := r.limitOnCalls(u.calls); limit != "" {
		return &refusal{outcome: r.overBudget(limit)}
	}
	for _, limit := range []string{limitDepth, r.childLimit()} {
		need := u.children
		if limit == limitDepth {
			need = min(need, 1)
		}
		if need > 0 && *budgetPart(&r.spent, limit)+need > *budgetPart(&r.budget, limit) {
			return &refusal{outcome: Event{Outcome: machine.OverBudget, Short: limit, Error: r.overspent(limit)}}
		}
	}
	return nil
}

// allowanceFor works out what a child may spend: an even share of what is free, among
// the children that can start beside it, and no more than its own budget. It gives
// nil while the child must wait for others to return what they don't need.
// reserved is how many calls other than c have yet to start.
func (r *Run) allowanceFor(c *call, reserved int) *machine.Budget {
	v := r.visit
	waits := func(other *call) bool {
		return other != c && other.child == nil && other.tool.Machine != nil && !other.in(phaseSettled)
	}
	open, waiting := 0, v.freshChildren
	if c.fresh {
		waiting--
	}
	for other := range v.liveCalls() {
		if other.child != nil {
			open++
		} else if waits(other) {
			waiting++
		}
	}
	if int64(open) >= r.budget.Children || r.free(r.childLimit()) < 1 {
		return nil
	}
	// A model's later calls go on beside a child that waits, and need a share for that.
	room := int(r.budget.Children) - open - 1
	if v.state.Work != machine.Act || !mayWait(c.tool.Machine) {
		room = min(room, v.state.Concurrency-open-1)
	}
	var peers []*machine.Machine
	for other := v.from(0, true); other != nil && len(peers) < min(waiting, room); other = v.from(other.position+1, true) {
		if waits(other) {
			peers = append(peers, other.tool.Machine)
		}
	}
	own := &c.tool.Machine.Budget
	b := &machine.Budget{
		TimeMS: sooner(min(own.TimeMS, r.timeLeft()), v.state.Deadline.Milliseconds()),
		Depth:  min(own.Depth, r.budget.Depth-1), Children: min(own.Children, r.budget.Children),
	}
	b.USD.Valid = r.budget.USD.Valid
	for _, limit := range sharedLimits {
		if limit == limitUSD && !r.budget.USD.Valid {
			b.USD = own.USD
			continue
		}
		left := r.free(limit)
		if limit == limitToolCalls {
			left -= int64(1 + reserved)
		} else if limit == r.childLimit() {
			left -= int64(1 + waiting)
		}
		others := make([]int64, len(peers))
		for i, peer := range peers {
			others[i] = usableBudget(peer, limit)
		}
		want := usableBudget(c.tool.Machine, limit)
		*budgetPart(b, limit) = evenShare(max(left, 0), want, others)
		if left <= 0 && want > 0 && r.lent(limit) > 0 {
			return nil
		}
	}
	return b
}

// ownBudget is a machine's budget, with the most dollars that there can be if it limits none.
func ownBudget(m *machine.Machine) machine.Budget {
	b := m.Budget
	if !b.USD.Valid {
		b.USD.Amount = usd.Most
	}
	return b
}

// usableBudget is a machine's own budget for a part, unless it has no way to spend that.
func usableBudget(m *machine.Machine, limit string) int64 {
	b := ownBudget(m)
	if !m.May.Ask {
		b.ModelCalls, b.Tokens, b.USD.Amount = 0, 0, 0
	}
	if !m.May.Call {
		b.ToolCalls = 0
	}
	if !m.May.Delegate {
		b.Delegations = 0
	}
	if !m.May.HandOff {
		b.Handoffs = 0
	}
	return *budgetPart(&b, limit)
}

// evenShare divides evenly, once those who want less than their part have had it.
func evenShare(left, want int64, others []int64) int64 {
	n := int64(len(others) + 1)
	for _, other := range slices.Sorted(slices.Values(others)) {
		if other > left/n {
			break
		}
		left, n = left-other, n-1
	}
	return min(want, (left+n-1)/n)
}

// mayWait reports whether a machine or a descendant has an approval or a wait.
func mayWait(m *machine.Machine) bool {
	for _, member := range m.Family() {
		for _, s := range member.Order {
			asks := func(t *machine.Tool) bool {
				return t.MayNeedApproval()
			}
			if s.Work == machine.Wait || slices.ContainsFunc(s.Tools, asks) {
				return true
			}
		}
	}
	return false
}
