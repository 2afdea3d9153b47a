package prove

import (
	"maps"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/data/text"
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

// warnOfUnknownGuards finds a `trusted` argument that none of its rule's tools is known to have. An absent
// argument passes, so a misspelt one guards nothing.
func warnOfUnknownGuards(m *machine.Machine, report *document.Report) {
	for _, rule := range m.Rules {
		var known []string
		for _, t := range m.Tools {
			if !rule.Covers(t.Name) {
				continue
			}
			names, whole := argumentsOf(m, t)
			if known = append(known, names...); !whole {
				known = nil
				break
			}
		}
		for _, guard := range rule.Trusted {
			if name := guard.Argument(); known != nil && !slices.ContainsFunc(known, func(other string) bool { return strings.EqualFold(other, name) || other == guard.Path }) {
				slices.Sort(known)
				report.Addf(rule.Pos, "the rule %s guards %q, which its tools are not known to take%s", rule.Name, name, text.Hint(name, slices.Compact(known)))
			}
		}
	}
}

// argumentsOf names the arguments that a tool's schema lists, or that the machine gives it. whole is false if
// its calls may well have others.
func argumentsOf(m *machine.Machine, t *machine.Tool) (names []string, whole bool) {
	listed := t.Args.Shape().Names()
	names = slices.Concat(listed, t.Bound)
	for _, s := range m.Order {
		if takesProposals(s) && slices.Contains(s.Tools, t) && len(listed) == 0 {
			return nil, false
		}
		for _, c := range s.Calls {
			if c.Tool == t && c.Args.Fields() == nil && len(listed) == 0 {
				return nil, false
			} else if c.Tool == t {
				names = slices.AppendSeq(names, maps.Keys(c.Args.Fields()))
			}
		}
	}
	return names, true
}
