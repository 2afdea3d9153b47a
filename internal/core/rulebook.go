package core

import (
	"slices"

	"github.com/pawl/pawl/internal/lang/machine"
)

// rulebook is all the rules and limits on one tool's calls: the pinned ones, then those of an
// edit, then the policy's.
type rulebook struct {
	enforced, observing []*machine.Rule
	limits              []*machine.Limit
	// unloaded says why some may be missing. No call starts then.
	unloaded string
}

func (s *step) rulebookOf(t *machine.Tool) rulebook {
	book := rulebook{enforced: slices.Clip(t.Rules), observing: slices.Clip(t.Observing), limits: slices.Clip(t.Limits)}
	if !s.origin.Observe && s.inForce.Policy == (Source{}) && s.inForce.Edit == (Source{}) {
		return book
	} else if known, ok := s.rulebooks[t.Name]; ok {
		return known
	}
	//plant:sim edit-skipped skip
	book.addEdit(t, s.load(machine.FromEdit, &book))
	if s.origin.Observe {
		book = rulebook{observing: slices.Concat(book.enforced, book.observing), limits: book.limits}
	}
	//plant:sim policy-skipped skip
	book.addPolicy(t, s.load(machine.FromPolicy, &book))
	if s.rulebooks == nil {
		s.rulebooks = map[string]rulebook{}
	}
	s.rulebooks[t.Name] = book
	return book
}

// Limited reports whether a limit, wherever it comes from, counts a tool's calls.
func (r *Run) Limited(t *machine.Tool) bool { return len((&step{Run: r}).rulebookOf(t).limits) > 0 }

// addEdit passes over what the edit left as it was. That would only object twice, and void the
// approvals that were given under it.
func (b *rulebook) addEdit(t *machine.Tool, edit *machine.Policy) {
	names := edit.NamesFor(t)
	for _, rule := range edit.Rules {
		same := func(pinned *machine.Rule) bool { return pinned.Name == rule.Name && pinned.Version == rule.Version }
		if !slices.ContainsFunc(t.Rules, same) && (!rule.Observe || !slices.ContainsFunc(t.Observing, same)) {
			b.addRule(rule, names...)
		}
	}
	for _, limit := range edit.Limits {
		same := func(pinned *machine.Limit) bool {
			return pinned.Name == limit.Name && pinned.Version == limit.Version && (limit.Observe || !pinned.Observe)
		}
		if slices.ContainsFunc(names, limit.Covers) && !slices.ContainsFunc(t.Limits, same) {
			b.limits = append(b.limits, limit)
		}
	}
}

func (b *rulebook) addPolicy(t *machine.Tool, policy *machine.Policy) {
	for _, rule := range policy.Rules {
		b.addRule(rule, t.Name)
	}
	for _, limit := range policy.Limits {
		if limit.Covers(t.Name) {
			b.limits = append(b.limits, limit)
		}
	}
}

func (b *rulebook) addRule(rule *machine.Rule, toolNames ...string) {
	switch {
	case !slices.ContainsFunc(toolNames, rule.Covers):
	case rule.Observe:
		b.observing = append(b.observing, rule)
	default:
		b.enforced = append(b.enforced, rule)
	}
}

// load gives the rules and limits that come from one place. If it can't, it notes that in the book.
func (r *Run) load(from machine.From, book *rulebook) *machine.Policy {
	var source *Source
	switch from {
	case machine.FromPolicy:
		source = &r.inForce.Policy
	case machine.FromEdit:
		source = &r.inForce.Edit
	default:
		return &machine.Policy{Rules: r.m.Rules, Limits: r.m.Limits}
	}
	if *source == (Source{}) {
		return &machine.Policy{}
	} else if source.Problem == "" {
		if loaded, err := machine.Beside(from, source.Text, r.semantics); err == nil {
			return loaded
		}
	}
	book.unloaded = joined("this pawl can't load the rules"+from.Of(), source.Problem)
	return &machine.Policy{}
}

// Objector names the rule or the limit that an event gives as the cause of an objection.
func (r *Run) Objector(name string, from machine.From) string {
	if r.isLimit(name, from) {
		return "the limit " + name + from.Of()
	}
	return "the rule " + name + from.Of()
}

func (r *Run) isLimit(name string, from machine.From) bool {
	return slices.ContainsFunc(r.load(from, &rulebook{}).Limits, func(l *machine.Limit) bool { return l.Name == name })
}

// cannotJudge reports whether an objection is only that an edit's rule or limit erred. That was
// written for runs of another definition, so the fault may not be the call's, and the call is held.
func (s *step) cannotJudge(p *proposal, o Objection) bool {
	if o.From != machine.FromEdit || !o.Erred() {
		return false
	}
	if p.unjudged == "" {
		//plant:sim erring-edit-allows skip
		p.unjudged = s.Objector(o.Rule, o.From) + " binds this older run, and " + o.Reason
	}
	return true
}
