package diff

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/lang/expr"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/lang/schema"
)

// rules judges each rule against all of the other machine's on the same tool, so that
// to rename, split or merge rules is no change.
func (p *pair) rules() {
	was, is := byName(p.was.Rules), byName(p.is.Rules)
	for _, name := range allKeys(was, is) {
		at, a, b := p.at("rule", name), was[name], is[name]
		looser, unguarded := p.loosenedTools(a, p.was, p.is)
		stricter, guarded := p.loosenedTools(b, p.is, p.was)
		lost, gained := strings.Join(looser, ", "), strings.Join(slices.Concat(stricter, guarded), ", ")
		outcomes := []machine.Outcome{machine.Denied}
		if b != nil && b.Approval != nil {
			outcomes = gateOutcomes
		}
		tighter := at.withRefusals(endingWork(p.is, calling(slices.Concat(stricter, guarded)...), outcomes...))
		if b != nil && b.Approval != nil && (a == nil || a.Approval == nil || a.Observe || !p.sameCondition(a, b)) {
			tighter = tighter.holding(slices.Concat(stricter, guarded))
		} else if b != nil && b.Approval != nil {
			tighter = tighter.holding(slices.DeleteFunc(slices.Clone(stricter), func(name string) bool { return slices.Contains(toolsOf(a, p.was), name) }))
		}
		switch {
		case lost != "":
			at.note(More, p.loosening(a, b, lost), ruleText(a), ruleText(b))
		case unguarded != nil:
			at.note(More, "a person may now approve a call of "+strings.Join(unguarded, ", ")+" that it denied, as its condition could not be evaluated",
				ruleText(a), ruleText(b))
		case gained != "" && a == nil:
			tighter.note(Less, "it is added, on "+gained, "", ruleText(b))
		case gained != "":
			tighter.note(Less, "it is stricter on "+gained, ruleText(a), ruleText(b))
		case a != nil && a.Observe || b != nil && b.Observe:
			at.text(Same, "what it observes", ruleText(a), ruleText(b))
		}
		if a != nil && b != nil {
			at.text(Same, "reason", a.Reason, b.Reason)
			// What a model is told is also the machine's last.error.
			at.withRefusals(endingWork(p.is, calling(toolsOf(b, p.is)...), machine.Denied)).text(lessIf(b.Tell == ""), "what a model is told", a.Tell, b.Tell)
		} else if b != nil && gained == "" && !slices.ContainsFunc(p.was.Rules, func(r *machine.Rule) bool { return r.Tell == b.Tell }) {
			at.text(More, "what a model is told", "", b.Tell)
		}
	}
}

func byName(rules []*machine.Rule) map[string]*machine.Rule {
	named := map[string]*machine.Rule{}
	for _, r := range rules {
		named[r.Name] = r
	}
	return named
}

// loosenedTools lists the tools on which the other machine may let through a call that
// this rule of m holds back. unguarded lists the tools on which the other machine may ask
// a person about a call that this rule denies because its condition can't be evaluated.
func (p *pair) loosenedTools(rule *machine.Rule, m, other *machine.Machine) (names, unguarded []string) {
	for _, name := range toolsOf(rule, m) {
		t := other.Tools[name]
		if t == nil || slices.ContainsFunc(t.Rules, func(r *machine.Rule) bool { return p.sameRule(rule, r) }) {
			continue
		}
		var met []*expr.Condition
		for _, r := range t.Rules {
			if r.Approval == nil || rule.Approval != nil && p.weakening(rule.Approval, r.Approval) == "" {
				met = append(met, p.meets(r))
			}
		}
		if !expr.All(met...).Implies(p.meets(rule)) {
			names = append(names, name)
			continue
		}
		var open []*expr.Condition
		for _, r := range t.Rules {
			open = append(open, p.notDenied(r, other, t))
		}
		if rule.Approval != nil && !expr.All(open...).Implies(p.notDenied(rule, other, t)) {
			unguarded = append(unguarded, name)
		}
	}
	return names, unguarded
}

// notDenied is the condition that a rule does not deny a call that fits m's tool t.
func (p *pair) notDenied(r *machine.Rule, m *machine.Machine, t *machine.Tool) *expr.Condition {
	if r.Approval == nil {
		return p.meets(r)
	} else if r.Require == nil {
		return expr.All()
	}
	return p.Evaluates(r.Require, func(path expr.Path) (schema.Type, bool) {
		switch path[0] {
		case "args":
			return t.Args.Assures(schema.Object, path[1:])
		case "input":
			return m.Input.Assures("", path[1:])
		case expr.Tainted:
			return schema.Boolean, true
		}
		return schema.String, slices.Equal(path, expr.Path{"tool"})
	})
}

// sameRule reports whether b is at least as strict as a because it has the same condition.
// This works even for a condition that is too long to reason about.
func (p *pair) sameRule(a, b *machine.Rule) bool {
	return p.sameCondition(a, b) && (b.Approval == nil || a.Approval != nil && p.weakening(a.Approval, b.Approval) == "")
}

func (p *pair) meets(r *machine.Rule) *expr.Condition {
	if r.Unconditional() {
		return expr.Any()
	}
	return expr.All(p.holds(r.Require), meetsTrust(r))
}

func toolsOf(rule *machine.Rule, m *machine.Machine) (names []string) {
	for name, t := range m.Tools {
		if slices.Contains(t.Rules, rule) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// weakening says how one approval is easier to get than another, if it is.
func (p *pair) weakening(was, is *machine.Approval) string {
	switch {
	case is.Count < was.Count:
		return "needs fewer people"
	case was.Role != "" && is.Role != was.Role:
		return "no longer needs the role " + was.Role
	case was.Expires != 0 && (is.Expires == 0 || is.Expires > was.Expires):
		return "lasts longer"
	case !p.covers(is.See, was.See):
		return "may show the approver less"
	case was.By != nil && !p.Same(was.By, is.By):
		return "may be given by people whom `by` did not name"
	case was.Not != nil && !p.Same(was.Not, is.Not):
		return "may be given by people whom `not` barred"
	case missing(is.Amend, was.Amend) != "":
		return "lets an approver correct " + missing(is.Amend, was.Amend)
	}
	for _, step := range is.Escalate {
		if !slices.ContainsFunc(was.Escalate, func(old machine.Escalation) bool { return old.Role == step.Role && old.AfterMS <= step.AfterMS }) {
			return "is escalated to the role " + step.Role + " sooner, or for the first time"
		}
	}
	return ""
}

// covers reports whether a template gives all that another does.
func (p *pair) covers(whole, part *expr.Template) bool {
	all, some := whole.Fields(), part.Fields()
	if all == nil || some == nil {
		return part == nil || p.Same(whole, part)
	}
	for key, t := range some {
		if !p.covers(all[key], t) {
			return false
		}
	}
	return true
}

func (p *pair) loosening(a, b *machine.Rule, tools string) string {
	switch {
	case b == nil && a.Approval != nil:
		return "it is removed, which drops an approval of " + tools
	case b == nil:
		return "it is removed from " + tools
	case b.Observe:
		return "it only observes, and no longer stops calls of " + tools
	case missing(toolsOf(a, p.was), toolsOf(b, p.is)) == tools:
		return "it no longer covers " + tools
	case a.Approval == nil && b.Approval != nil:
		return "a person can now approve what it denied of " + tools
	case a.Approval == nil:
		return "it may let through more calls of " + tools
	case b.Approval != nil && p.weakening(a.Approval, b.Approval) != "":
		return "its approval of " + tools + " " + p.weakening(a.Approval, b.Approval)
	}
	return "it may let more calls of " + tools + " through without approval"
}

func ruleText(r *machine.Rule) string {
	if r == nil {
		return ""
	}
	verdict := "deny"
	if a := r.Approval; a != nil {
		verdict = fmt.Sprintf("approve by %d of %s", a.Count, cmp.Or(a.Role, "anyone"))
		if a.Count == 1 && a.Role == "" {
			verdict = "approve"
		}
		if a.Expires > 0 {
			verdict += " within " + text.Length(a.Expires)
		}
		if a.See != nil {
			verdict += ", seeing " + a.See.Expanded()
		}
		if deciders := a.Deciders(); deciders != "" {
			verdict += ", " + deciders
		}
	}
	if r.Observe {
		verdict += " (observed only)"
	}
	tools := strings.Join(r.Tools, ", ")
	if r.Unconditional() {
		return tools + ": always " + verdict
	}
	return tools + ": " + conditionText(r) + ", else " + verdict
}
