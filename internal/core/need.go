package core

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/lang/expr"
	"github.com/pawl/pawl/internal/lang/machine"
)

// Need is the approval that one rule asks for.
type Need struct {
	Rule string `json:"rule"`
	// From says where the rule is from, if not from the run's own definition. Such a rule can
	// change under its name, so Version says which one people approve for.
	From    machine.From `json:"from,omitzero" enum:"policy,edit"`
	Version string       `json:"version,omitzero"`
	Reason  string       `json:"reason,omitzero"`
	Role    string       `json:"role,omitzero"`
	Count   int          `json:"count"`
	See     any          `json:"see,omitzero"`

	By          []string             `json:"by,omitzero" doc:"The only people who may decide."`
	Not         []string             `json:"not,omitzero" doc:"The people who may not decide, whatever their roles."`
	Amend       []string             `json:"amend,omitzero" doc:"The arguments that an approver may correct."`
	Escalate    []machine.Escalation `json:"escalate,omitzero"`
	EscalatedTo []string             `json:"escalated_to,omitzero" doc:"The roles of escalate whose time has come. They stand in for role and by."`
}

// newNeed gives what a rule or a limit asks of people about one call, or else why the call is
// denied. Nobody may approve what could not be evaluated.
func (s *step) newNeed(name string, from machine.From, version, reason string, a *machine.Approval, vars expr.Vars) (_ *Need, denies string) {
	need := &Need{Rule: name, From: from, Reason: reason, Role: a.Role, Count: a.Count, Amend: a.Amend, Escalate: a.Escalate}
	if from != "" {
		need.Version = version
	}
	var err error
	if need.See, err = a.See.Eval(vars); err != nil {
		return nil, seeErred + s.explain(err)
	}
	if need.Not, err = namesFrom(a.Not, vars); err != nil {
		return nil, ruleErred + "not: " + s.explain(err)
	}
	if need.By, err = namesFrom(a.By, vars); err != nil {
		return nil, ruleErred + "by: " + s.explain(err)
	}
	able := slices.DeleteFunc(slices.Clone(need.By), func(name string) bool { return hasName(need.Not, name) })
	// An empty By would be read as no restriction, so no escalation makes up for it.
	if a.By != nil && (len(need.By) == 0 || len(able) < a.Count && len(a.Escalate) == 0) {
		return nil, fmt.Sprintf("%s; it needs %s, and %d of those whom `by` names may give one", reason, text.Count(a.Count, "approval"), len(able))
	}
	return need, ""
}

// addNeed notes what a call needs of people. The shortest time in which to approve applies.
func (p *proposal) addNeed(need *Need, a *machine.Approval) {
	p.needs = append(p.needs, *need)
	p.expires = time.Duration(sooner(int64(p.expires), int64(a.Expires)))
}

// namesFrom evaluates a template that gives a name, or lists of names.
func namesFrom(t *expr.Template, vars expr.Vars) ([]string, error) {
	if t == nil {
		return nil, nil
	}
	v, err := t.Eval(vars)
	if err != nil {
		return nil, err
	}
	return appendNames(nil, v)
}

const maxNames = 1000

func appendNames(names []string, v any) (_ []string, err error) {
	switch v := v.(type) {
	case []any:
		for _, item := range v {
			if names, err = appendNames(names, item); err != nil {
				return nil, err
			}
		}
	case string:
		switch name := strings.TrimSpace(v); {
		case name == "":
			return nil, errors.New("a name is empty")
		case hasName(names, name):
		case len(names) == maxNames:
			return nil, fmt.Errorf("there are more than the limit of %d names", maxNames)
		default:
			names = append(names, name)
		}
	default:
		return nil, errors.New("expected a name, and got a value of type " + value.TypeName(v))
	}
	return names, nil
}

func hasName(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(other, strings.TrimSpace(name)) })
}

// Admits reports whether a person is one of those who may decide for the rule.
func (n Need) Admits(p *Person) bool {
	//plant:sim barred-person-counted false
	if hasName(n.Not, p.ID) {
		return false
	}
	//plant:sim approver-role-ignored after $1 = true
	hasRole := n.Role == "" || slices.Contains(p.Roles, n.Role)
	//plant:sim unnamed-person-counted after $1 = true
	isNamed := len(n.By) == 0 || hasName(n.By, p.ID)
	return hasRole && isNamed || slices.ContainsFunc(n.EscalatedTo, func(role string) bool { return slices.Contains(p.Roles, role) })
}

// Admitted reports whether a person may decide for any of some rules.
func Admitted(needs []Need, p *Person) bool {
	return slices.ContainsFunc(needs, func(need Need) bool { return need.Admits(p) })
}

// Who gives the words that follow "a person", to say who may decide. It is empty if anyone may.
func (n Need) Who() (words string) {
	if len(n.By) > 0 {
		words += " named " + strings.Join(n.By, " or ")
	}
	if n.Role != "" {
		words += " with the role " + n.Role
	}
	if words != "" && len(n.EscalatedTo) > 0 {
		words += ", or with the role " + strings.Join(n.EscalatedTo, " or ")
	}
	if len(n.Not) > 0 {
		words += " (never " + strings.Join(n.Not, " or ") + ")"
	}
	return words
}

// whyMayNotReject says why a person's rejection does not count, if so. A rejection is not signed,
// so where keys are pinned, the person has the roles that are pinned under their name.
func (r *Run) whyMayNotReject(q *request, p *Person) string {
	if r.semantics.AnyoneDecides() || strings.EqualFold(p.ID, r.origin.Principal.ID) {
		return ""
	}
	voter := p
	if keys := r.Approvers(); len(keys) > 0 {
		voter = findSigner(keys, func(a machine.Approver) bool { return strings.EqualFold(a.Name, p.ID) })
		if voter == nil {
			return fmt.Sprintf("the machine pins no key under the name %s, and only its approvers or the run's starter may reject %s", p.ID, q.id)
		}
	}
	//plant:sim anyone-rejects true
	if Admitted(q.needs, voter) {
		return ""
	}
	return fmt.Sprintf("a rejection from %s does not count: only the run's starter, or someone who could approve %s, may reject it; it needs %s", p.ID, q.id, q.missing())
}

// MayReject reports whether a person's rejection of a request would count.
func (r *Run) MayReject(request string, p *Person) bool {
	q := r.requests[request]
	return r.whyClosed(q, request) == "" && r.whyMayNotReject(q, p) == ""
}
