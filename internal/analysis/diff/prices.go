package diff

import (
	"github.com/pawl/pawl/internal/data/usd"
	"github.com/pawl/pawl/internal/effect/model"
)

// dollarBudget compares budget.usd.
func (p place) dollarBudget(was, is usd.Optional) {
	switch {
	case was.Valid && is.Valid:
		compareLimit(p, "usd", was.Amount, is.Amount)
	case was.Valid:
		p.text(More, "usd", was.String(), "")
	case is.Valid:
		p.text(Less, "usd", "", is.String())
	}
}

// prices compares prices. A lower one stretches a budget in dollars. Where there was no such
// budget, they changed only figures, and a new budget is a change of its own.
func (p *pair) prices(was, is object) {
	lower, higher := Same, Same
	if p.limitedDollars {
		lower, higher = More, Less
	}
	for _, name := range allKeys(p.was.Prices, p.is.Prices) {
		at := p.at("price", name).withRefusals(loweringBudget(p.root, "usd"))
		a, had := p.was.Prices[name]
		b, has := p.is.Prices[name]
		if !had || !has { // It replaces, or gives way to, a parent's price or a refusal to start.
			at.text(lower, "it", quote(was.at("prices")[name]), quote(is.at("prices")[name]))
			continue
		}
		old, now := priceParts(a), priceParts(b)
		for _, key := range allKeys(old, now) {
			if now[key] < old[key] {
				at.note(lower, key+" falls", old[key].String(), now[key].String())
			} else if now[key] > old[key] {
				at.note(higher, key+" rises", old[key].String(), now[key].String())
			}
		}
	}
}

func priceParts(p model.Price) map[string]usd.Amount {
	return map[string]usd.Amount{"input": p.Input, "output": p.Output, "cached_input": p.CachedInput, "cache_write": p.CacheWrite}
}
