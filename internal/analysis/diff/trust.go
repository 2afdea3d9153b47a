package diff

import (
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/lang/expr"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/lang/trust"
)

// trust compares what the two machines trust. To trust more always permits more.
func (p *pair) trust() {
	was, is := &p.was.Trust, &p.is.Trust
	p.at("machine", "").trustedFields("the input", was.Input, is.Input)
	for _, name := range allKeys(p.was.Signals, p.is.Signals) {
		p.at("signal", name).trustedFields("its payload", wholeIf(slices.Contains(was.Signals, name)), wholeIf(slices.Contains(is.Signals, name)))
	}
	for _, name := range allKeys(was.Tools, is.Tools) {
		if p.was.Tools[name] != nil && p.is.Tools[name] != nil {
			p.at("tool", name).trustedFields("its result", was.Tools[name], is.Tools[name])
		}
	}
}

func wholeIf(trusted bool) trust.Fields {
	if trusted {
		return trust.Fields{trust.Whole}
	}
	return nil
}

func (p place) trustedFields(what string, was, is trust.Fields) {
	beyond := func(a, b trust.Fields) bool { return len(slices.DeleteFunc(slices.Clone(a), b.Covers)) > 0 }
	switch {
	case beyond(is, was):
		p.note(More, "more of "+what+" is trusted", fieldsText(was), fieldsText(is))
	case !beyond(was, is):
	case slices.ContainsFunc(p.root.Family(), followsTaint):
		p.note(More, "less of "+what+" is trusted, and a tainted run may do what another can't", fieldsText(was), fieldsText(is))
	default:
		stopped := throughout(p.root, func(m *machine.Machine) refusal { return endingWork(m, calling(guardedTools(m)...), gateOutcomes...) })
		asked := slices.DeleteFunc(guardedTools(p.is), func(name string) bool { return !p.is.Tools[name].MayNeedApproval() })
		p.withRefusals(stopped).holding(asked).note(Less, "less of "+what+" is trusted", fieldsText(was), fieldsText(is))
	}
}

func fieldsText(f trust.Fields) string {
	switch {
	case len(f) == 0:
		return "nothing"
	case f.Covers(trust.Whole):
		return "all"
	}
	return strings.Join(f, ", ")
}

// followsTaint reports whether `tainted` can do anything but make a rule object.
func followsTaint(m *machine.Machine) bool {
	return slices.ContainsFunc(m.Order, func(s *machine.State) bool {
		return slices.ContainsFunc(s.Expressions(), func(e machine.Expression) bool {
			isRule := e.Purpose == machine.GatesCall && e.Condition != nil
			return readsPath(e.Reads(), expr.Tainted) && (!isRule || !e.Condition.NeverHelpedByTaint())
		})
	})
}

// guardedTools names the tools that have a rule about trust.
func guardedTools(m *machine.Machine) (names []string) {
	for name, t := range m.Tools {
		if slices.ContainsFunc(t.Rules, func(r *machine.Rule) bool { return len(r.Trusted) > 0 || r.ReadsTaint() }) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// meetsTrust is the condition that a call meets a rule's `trusted`.
func meetsTrust(r *machine.Rule) *expr.Condition {
	var facts []*expr.Condition
	for _, guard := range r.Guards() {
		facts = append(facts, expr.Fact(guard))
		if len(r.TrustedFrom) > 0 {
			facts = append(facts, expr.Fact(guard+" from "+strings.Join(slices.Sorted(slices.Values(r.TrustedFrom)), " ")))
		}
	}
	return expr.All(facts...)
}

// sameCondition reports whether two rules object to the same calls, because they are written alike.
func (p *pair) sameCondition(a, b *machine.Rule) bool {
	return p.SameExpr(a.Require, b.Require) && slices.Equal(a.Trusted, b.Trusted) && slices.Equal(a.TrustedFrom, b.TrustedFrom)
}

// conditionText gives all that a rule asks of a call.
func conditionText(r *machine.Rule) string {
	var parts []string
	if r.Require != nil {
		parts = append(parts, r.Require.Expanded())
	}
	if len(r.Trusted) > 0 {
		parts = append(parts, "trusted ["+strings.Join(r.Guards(), ", ")+"]")
	}
	if len(r.TrustedFrom) > 0 {
		parts[len(parts)-1] += " from [" + strings.Join(r.TrustedFrom, ", ") + "]"
	}
	return strings.Join(parts, " and ")
}
