package core

import (
	"math"
	"slices"

	"github.com/pawl/pawl/internal/lang/machine"
)

// shared are the parts of a budget that a tree of runs spends together. Time is
// not among them: it passes for a parent while its children work.
var shared = []string{limitSteps, limitModelCalls, limitToolCalls, limitTokens, limitDelegations, limitHandoffs}

// part points to a part of a budget, or is nil.
func part(b *machine.Budget, limit string) *int64 {
	switch limit {
	case limitSteps:
		return &b.Steps
	case limitModelCalls:
		return &b.ModelCalls
	case limitToolCalls:
		return &b.ToolCalls
	case limitTokens:
		return &b.Tokens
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
	for _, limit := range shared {
		total := part(&r.spent, limit)
		*total += min(max(*part(spent, limit), 0), math.MaxInt64-*total)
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
			n += *part(&c.child.allowance, limit)
		}
	}
	return n
}

// free is how much of a part is neither spent nor lent.
func (r *Run) free(limit string) int64 {
	return *part(&r.budget, limit) - *part(&r.spent, limit) - r.lent(limit)
}

// stopsBatch gives the outcome, if the budget has no room for calls of these tools.
// A limit on children stops those alone, and leaves the run free to do other work.
func (r *Run) stopsBatch(tools []*machine.Tool) *Event { return r.stopsBeside(tools, 0, 0) }

// stopsBeside is stopsBatch with so many further calls, of which some are of children.
func (r *Run) stopsBeside(tools []*machine.Tool, calls int, children int64) *Event {
	for _, t := range tools {
		if t.Machine != nil {
			children++
		}
	}
	if limit := r.stopsCalls(len(tools) + calls); limit != "" && len(tools)+calls > 0 {
		return new(r.overBudget(limit))
	}
	for _, limit := range []string{limitDepth, r.childLimit()} {
		need := children
		if limit == limitDepth {
			need = min(children, 1)
		}
		if need > 0 && *part(&r.spent, limit)+need > *part(&r.budget, limit) {
			return &Event{Outcome: machine.OverBudget, Short: limit, Error: r.overspent(limit)}
		}
	}
	return nil
}

// allow works out what a child may spend: an even share of what is free, among
// the children that can start beside it, and no more than its own budget. It gives
// nil while the child must wait for others to return what they don't need.
// reserved is how many calls other than c have yet to start.
func (r *Run) allow(c *call, reserved int) *machine.Budget {
	v := r.visit
	waits := func(other *call) bool {
		return other != c && other.child == nil && other.tool.Machine != nil && other.settled == nil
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
	for other := v.from(0, true); other != nil && len(peers) < min(waiting, room); other = v.from(other.place+1, true) {
		if waits(other) {
			peers = append(peers, other.tool.Machine)
		}
	}
	own := &c.tool.Machine.Budget
	b := &machine.Budget{
		TimeMS: sooner(min(own.TimeMS, r.timeLeft()), v.state.Deadline.Milliseconds()),
		Depth:  min(own.Depth, r.budget.Depth-1), Children: min(own.Children, r.budget.Children),
	}
	for _, limit := range shared {
		left := r.free(limit)
		if limit == limitToolCalls {
			left -= int64(1 + reserved)
		} else if limit == r.childLimit() {
			left -= int64(1 + waiting)
		}
		others := make([]int64, len(peers))
		for i, peer := range peers {
			others[i] = wants(peer, limit)
		}
		want := wants(c.tool.Machine, limit)
		if *part(b, limit) = share(max(left, 0), want, others); left <= 0 && want > 0 && r.lent(limit) > 0 {
			return nil
		}
	}
	return b
}

// wants is a machine's own budget for a part, unless it has no way to spend that.
func wants(m *machine.Machine, limit string) int64 {
	b := m.Budget
	if !m.May.Ask {
		b.ModelCalls, b.Tokens = 0, 0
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
	return *part(&b, limit)
}

// share divides evenly, once those who want less than their part have had it.
func share(left, want int64, others []int64) int64 {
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
				return slices.ContainsFunc(t.Rules, func(rule *machine.Rule) bool { return rule.Approval != nil })
			}
			if s.Work == machine.Wait || slices.ContainsFunc(s.Tools, asks) {
				return true
			}
		}
	}
	return false
}
