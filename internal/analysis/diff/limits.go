package diff

import (
	"strings"

	"github.com/pawl/pawl/internal/lang/machine"
)

// limits compares the scope, and the limits by name, since the store knows their totals by that.
func (p *pair) limits() {
	p.scope()
	was, is := limitsByName(p.was), limitsByName(p.is)
	for _, name := range allKeys(was, is) {
		at, a, b := p.at("limit", name), was[name], is[name]
		switch {
		case b == nil && a.Observe:
			// A machine that enforces a limit of this name no longer sees this one's calls.
			at.note(More, "it is removed, and no longer counts calls", limitText(a), "")
		case b == nil:
			at.note(More, "it is removed from "+strings.Join(a.Tools, ", "), limitText(a), "")
		case a == nil && b.Observe:
			at.note(Same, "it is added, and only observes", "", limitText(b))
		case a == nil:
			at.stoppedBy(b).note(Less, "it is added, on "+strings.Join(b.Tools, ", "), "", limitText(b))
		default:
			at.stoppedBy(b).limit(a, b)
		}
	}
}

// scope leaves a scope that only follows the machine's name to the report on that name, unless
// there are totals to lose.
func (p *pair) scope() {
	was, is := p.was, p.is
	if named := was.Scope != was.Name || is.Scope != is.Name; was.Scope != is.Scope && (named || len(was.Limits) > 0) {
		p.at("machine", "").note(More, "its scope changes, and with it the runs that share its once keys and limits", was.Scope, is.Scope)
	}
}

// stoppedBy gives the place with what can follow when a limit stops a call. A call that waits
// lets others pass it, and can outlast its approval.
func (p place) stoppedBy(limit *machine.Limit) place {
	outcomes := []machine.Outcome{machine.Denied}
	if limit.Approval != nil || limit.Waits {
		outcomes, p = gateOutcomes, p.holding(limit.Tools)
	}
	return p.withRefusals(endingWork(p.is, calling(limit.Tools...), outcomes...))
}

func (p place) limit(was, is *machine.Limit) {
	if is.Observe && !was.Observe {
		p.note(More, "it only observes, and no longer stops calls", limitText(was), limitText(is))
	} else if was.Observe && !is.Observe {
		p.note(Less, "it is now enforced", limitText(was), limitText(is))
	}
	if removed := missing(was.Tools, is.Tools); removed != "" {
		p.note(More, "it no longer counts "+removed, removed, "")
	}
	if added := missing(is.Tools, was.Tools); added != "" {
		p.note(Less, "it also counts "+added, "", added)
	}
	if !p.Same(was.Key, is.Key) {
		p.note(More, "its key changes, so calls may count in totals that start afresh", was.Key.Expanded(), is.Key.Expanded())
	}
	if !p.Same(was.Sum, is.Sum) {
		p.note(More, "its sum changes, so calls may count for less", was.Sum.Expanded(), is.Sum.Expanded())
	}
	if order := is.Max.Cmp(was.Max); order > 0 {
		p.note(More, "max rises", was.Max.Text('f'), is.Max.Text('f'))
	} else if order < 0 {
		p.note(Less, "max falls", was.Max.Text('f'), is.Max.Text('f'))
	}
	p.text(lessIf(is.Per.Covers(was.Per)), "per", was.Per.String(), is.Per.String())
	p.text(lessIf(is.Else() == "deny"), "else", was.Else(), is.Else())
	if was.Approval != nil && is.Approval != nil {
		if how := p.weakening(was.Approval, is.Approval); how != "" {
			p.note(More, "its approval "+how, "", "")
		} else if p.weakening(is.Approval, was.Approval) != "" {
			p.note(Less, "its approval is stricter", "", "")
		}
	}
	p.text(Same, "reason", was.Reason, is.Reason)
	p.holding(nil).text(lessIf(is.Tell == ""), "what a model is told", was.Tell, is.Tell)
}

func limitsByName(m *machine.Machine) map[string]*machine.Limit {
	named := map[string]*machine.Limit{}
	for _, limit := range m.Limits {
		named[limit.Name] = limit
	}
	return named
}

func limitText(limit *machine.Limit) string {
	words := limit.String() + ", else " + limit.Else()
	if limit.Observe {
		words += " (observed only)"
	}
	return words
}
