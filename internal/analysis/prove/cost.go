package prove

import (
	"slices"

	"github.com/pawl/pawl/internal/data/usd"
	"github.com/pawl/pawl/internal/effect/model"
	"github.com/pawl/pawl/internal/lang/machine"
)

// mostDollars bounds what a run pays for so many tokens, of which at most output are output.
// It is none if a model has no price.
func (p *Prover) mostDollars(tokens, output int64) usd.Optional {
	if !p.root.May.Pay || !p.root.AllPriced() {
		return p.root.Budget.USD
	}
	asked := p.root.Models(machine.Casting{})
	var dearest model.Price
	for _, member := range p.family() {
		for name, price := range member.Prices {
			// A state with no model can be given any, and a script's price may be under another path.
			if slices.Contains(asked, name) || slices.Contains(asked, "") || model.Scripted(name) {
				dearest.Input = max(dearest.Input, price.Input, price.CacheWrite)
				dearest.Output = max(dearest.Output, price.Output)
			}
		}
	}
	most := max(dearest.Cost(model.Usage{Input: tokens}), dearest.Cost(model.Usage{Input: tokens - output, Output: output}))
	if budget := p.root.Budget.USD; budget.Valid {
		most = min(most, budget.Amount)
	}
	return usd.Some(most)
}
