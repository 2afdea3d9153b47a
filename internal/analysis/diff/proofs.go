package diff

import (
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/analysis/prove"
	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/lang/machine"
)

// claims compares the claims. It identifies each by what it says, not by its name.
func (p *pair) claims() {
	was, is := proved(p.was), proved(p.is)
	for _, c := range p.is.Claims {
		const mostShown = 40
		switch at, v := p.at("claim", c.Name), is[c]; {
		case !v.Holds && !slices.ContainsFunc(p.was.Claims, func(old *machine.Claim) bool { return !was[old].Holds && claimText(old) == claimText(c) }):
			at.note(More, "it is broken: "+v.Why, "", text.Path(v.Path, mostShown))
		case v.Holds && !entailed(c, p.was.Claims, was):
			at.note(Less, "it is now proved", "", claimText(c))
		}
	}
	for _, c := range p.was.Claims {
		stated := slices.ContainsFunc(p.is.Claims, func(other *machine.Claim) bool { return claimText(other) == claimText(c) })
		if was[c].Holds && !stated && !entailed(c, p.is.Claims, is) {
			p.at("claim", c.Name).note(More, "it is no longer claimed", claimText(c), "")
		} else if !was[c].Holds && !stated {
			p.at("claim", c.Name).note(Same, "it was broken, and is no longer claimed", claimText(c), "")
		}
	}
}

func proved(m *machine.Machine) map[*machine.Claim]prove.Verdict {
	own := map[*machine.Claim]prove.Verdict{}
	if len(m.Claims) > 0 {
		verdicts := prove.New(m).Claims() // The machine's own come first.
		for i, c := range m.Claims {
			own[c] = verdicts[i]
		}
	}
	return own
}

// entailed reports whether one of some claims holds, and says as much as c.
func entailed(c *machine.Claim, claims []*machine.Claim, verdicts map[*machine.Claim]prove.Verdict) bool {
	return slices.ContainsFunc(claims, func(other *machine.Claim) bool {
		return verdicts[other].Holds && other.Kind == c.Kind && other.Needed == c.Needed && other.Most <= c.Most && c.Hidden.Within(other.Hidden) &&
			targetText(other.Reach) == targetText(c.Reach) && targetText(other.After) == targetText(c.After)
	})
}

func targetText(targets []machine.Target) string {
	switch {
	case len(targets) == 0:
		return ""
	case len(targets) > 1:
		return targets[0].Name
	case targets[0].Tools != nil:
		return "tool:" + targets[0].Name
	}
	return "state:" + targets[0].Name
}

func claimText(c *machine.Claim) string {
	rest := targetText(c.After)
	switch c.Kind {
	case machine.Hide:
		return "{hide: " + strings.Join(c.Hidden, ".") + "}"
	case machine.AtMost:
		rest = fmt.Sprint(c.Most)
	case machine.Needs:
		rest = c.Needed
	default:
	}
	return fmt.Sprintf("{reach: %s, %s: %s}", targetText(c.Reach), c.Kind, rest)
}

func (p *pair) exposure() {
	at, a, b := p.at("exposure", ""), prove.New(p.was).Exposure(), prove.New(p.is).Exposure()
	compareLimit(at, "the number of model calls", a.ModelCalls, b.ModelCalls)
	compareLimit(at, "the number of output tokens", a.OutputTokens, b.OutputTokens)
	for _, tool := range allKeys(a.Calls, b.Calls) {
		if p.onlyUndoes(tool) {
			continue
		}
		compareLimit(at, "the number of calls of "+tool, a.Calls[tool], b.Calls[tool])
		compareLimit(at, "the number of calls of "+tool+" without approval", a.Unapproved[tool], b.Unapproved[tool])
	}
	was, is := totals(a), totals(b)
	for _, key := range allKeys(was, is) {
		tool, arg, _ := strings.Cut(key, "\x00")
		what := fmt.Sprintf("the total of %s in %s", arg, tool)
		at.total(what, sum(was[key].Most, a.Calls[tool]), sum(is[key].Most, b.Calls[tool]))
		at.total(what+" without approval", sum(was[key].Unapproved, a.Unapproved[tool]), sum(is[key].Unapproved, b.Unapproved[tool]))
	}
}

func totals(e prove.Exposure) map[string]prove.Total {
	all := map[string]prove.Total{}
	for _, t := range e.Totals {
		all[t.Tool+"\x00"+t.Arg] = t
	}
	return all
}

const unbounded = "unbounded"

func sum(total any, calls int64) string {
	if calls == 0 {
		return "0"
	} else if total == nil {
		return unbounded
	}
	return value.Text(total)
}

func (p place) total(what, was, is string) {
	a, _ := new(big.Rat).SetString(was)
	b, _ := new(big.Rat).SetString(is)
	switch {
	case was == is:
	case b == nil || a != nil && b.Cmp(a) > 0:
		p.note(More, what+" rises", was, is)
	default:
		p.note(Less, what+" falls", was, is)
	}
}
