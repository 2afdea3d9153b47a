package core

import (
	"strings"

	"github.com/pawl/pawl/internal/lang/expr"
	"github.com/pawl/pawl/internal/lang/machine"
)

// How the reason begins when a rule denies because it went wrong.
const (
	ruleErred = "it could not be evaluated: "
	seeErred  = "what the approver sees could not be evaluated: "
)

// callVars gives the names that an expression about a call reads.
func (r *Run) callVars(p *proposal, history []any) expr.Vars {
	args := p.args
	return func(name string) any {
		switch name {
		case "args":
			return args
		case "tool":
			return p.tool.Name
		case "machine": // Only a policy has this name.
			return r.m.Name
		case "calls":
			return history
		case expr.Tainted:
			return r.taintedFor(r.labels(&r.m.Trust), p)
		}
		return r.vars(name)
	}
}

// checkRules names every rule that denies a call, or else sets what it needs of people.
func (s *step) checkRules(p *proposal, history []any) *refusal {
	p.needs, p.expires = nil, 0
	// A child may know nothing of this machine's secrets, and would take the mark for text.
	if p.tool.Effect != machine.Read || p.tool.Machine != nil {
		if err := s.m.CheckHidden(p.args); err != nil {
			return deniedOpenly("bad arguments: " + err.Error())
		}
	}
	book := s.rulebookOf(p.tool)
	p.unjudged = book.unloaded
	if len(book.enforced) == 0 {
		return nil
	}
	var objections []Objection
	vars, told := s.callVars(p, history), notPermitted
	for _, rule := range book.enforced {
		switch need, reason := s.askRule(rule, p, vars); {
		case need != nil:
			p.addNeed(need, rule.Approval)
		case reason != "" && !s.cannotJudge(p, Objection{rule.Name, rule.From, reason}):
			//plant:sim rule-reason-told-to-model after $2 += $5
			objections, told = append(objections, Objection{rule.Name, rule.From, reason}), joined(told, rule.Tell)
		}
	}
	//plant:lab rule_violation false
	if len(objections) > 0 {
		return denial(told, objections...)
	}
	return nil
}

// reasonOf says why a rule objects, in words that are the same for every call.
func reasonOf(rule *machine.Rule) string {
	switch {
	case rule.Reason != "":
		return rule.Reason
	case rule.Unconditional():
		return "it applies to every call"
	}
	var required []string
	if rule.Require != nil {
		required = append(required, rule.Require.Brief())
	}
	if len(rule.Trusted) > 0 {
		required = append(required, "a trusted source for "+strings.Join(rule.Guards(), ", "))
	}
	return "it requires " + strings.Join(required, ", and ")
}

// askRule gives what a rule needs of people, or why it denies, or neither. Nobody
// may approve what could not be evaluated.
func (s *step) askRule(rule *machine.Rule, p *proposal, vars expr.Vars) (need *Need, denies string) {
	vars = s.varsOf(rule, p, vars)
	s.showRule(rule, p, vars)
	holds, doubt := !rule.Unconditional(), ""
	if rule.Require != nil {
		var err error
		if holds, err = rule.Require.Test(vars); holds {
			doubt, err = s.doubtAbout(rule, vars)
		}
		if err != nil {
			//plant:sim erring-rule-allows return
			return nil, ruleErred + s.explain(err)
		}
	}
	if holds && doubt == "" && s.meetsTrust(rule, p) {
		return nil, ""
	}
	reason := reasonOf(rule) + doubt
	if rule.Approval == nil {
		return nil, reason
	}
	return s.newNeed(rule.Name, rule.From, rule.Version, reason, rule.Approval, vars)
}
