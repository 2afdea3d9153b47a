package prove

import "github.com/pawl/pawl/internal/lang/machine"

// byChildren bounds a measure that counts only calls of machines by the budget's
// delegations and handoffs, one of which each such call spends.
func (t *tally) byChildren(m *machine.Machine) count {
	var delegation, handoff count
	for _, member := range t.graphs[m].family {
		for _, s := range member.Order {
			if t.visit(s) > 0 {
				return many
			}
			for _, tool := range s.Tools {
				switch n := t.call(tool); {
				case n > 0 && tool.Machine == nil, tool.Reconcile != nil && t.call(tool.Reconcile) > 0:
					return many
				case s.Work == machine.Handoff:
					handoff = max(handoff, n)
				default:
					delegation = max(delegation, n)
				}
			}
		}
	}
	return delegation.times(count(m.Budget.Delegations)).plus(handoff.times(count(m.Budget.Handoffs)))
}
