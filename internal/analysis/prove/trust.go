package prove

import (
	"slices"

	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/lang/trust"
)

// guardedArguments lists what a tool's enforced rules require to be trusted. A rule that needs
// an untainted run guards every argument.
func guardedArguments(t *machine.Tool) (guarded []string) {
	for _, rule := range t.Rules {
		if rule.Require.NeedsNoTaint() {
			return []string{trust.Whole}
		}
		for _, guard := range rule.Trusted {
			if t.MayTake(guard) && !slices.Contains(guarded, guard.String()) {
				guarded = append(guarded, guard.String())
			}
		}
	}
	return guarded
}

// unguarded finds a path to a call that no rule about trust judges, or to tools of one name
// whose rules have no argument in common.
func (p *Prover) unguarded(b machine.Target) *witness {
	bare := b
	bare.Tools = slices.DeleteFunc(slices.Clone(b.Tools), func(t *machine.Tool) bool { return len(guardedArguments(t)) > 0 })
	if w := p.reach(target{bare})[p.root]; w != nil {
		return withReason(w, "no enforced rule has `trusted` for an argument of %s", b.Name)
	} else if len(p.covered(b)) > 0 {
		return nil
	}
	return withReason(p.reach(target{b})[p.root], "the machines that call %s guard no argument in common", b.Name)
}

// covered lists the arguments that are guarded on every path to a tool.
func (p *Prover) covered(b machine.Target) []string {
	common := []string{trust.Whole}
	for _, t := range b.Tools {
		switch own := guardedArguments(t); {
		case slices.Contains(own, trust.Whole) || p.reach(target{machine.Target{Tools: []*machine.Tool{t}}})[p.root] == nil:
		case slices.Contains(common, trust.Whole):
			common = own
		default:
			common = slices.DeleteFunc(common, func(name string) bool { return !slices.Contains(own, name) })
		}
	}
	return common
}
