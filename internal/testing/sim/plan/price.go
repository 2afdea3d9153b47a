package plan

import (
	"fmt"
	"math/rand/v2"
)

// Price is in dollars for a million tokens, and so in millionths of a dollar for one.
type Price struct{ Input, Output, CachedInput, CacheWrite int64 }

// addPrices gives prices to some families, and budgets in dollars to some of their machines.
func (f Family) addPrices(seed uint64) {
	g := generator{rand.New(rand.NewPCG(seed, 23))}
	if g.percent(50) {
		return
	}
	for i := range f {
		if i == 0 || g.percent(30) {
			f[i].Price = &Price{oneOf[int64](g, 2, 3), oneOf[int64](g, 0, 5, 15), 1, 4}
		}
		f[i].Budget.MicroUSD = oneOf(g, 0, 150, 600, 5000)
	}
}

// PriceAt gives the price that the family's i-th machine pays, or nil.
func (f Family) PriceAt(i int) *Price {
	for ; i >= 0; i-- {
		if f[i].Price != nil {
			return f[i].Price
		}
	}
	return nil
}

func (p *Price) source() string {
	if p == nil {
		return ""
	}
	return fmt.Sprintf("prices: {ollama/scripted: {input: %d, output: %d, cached_input: %d, cache_write: %d}}\n", p.Input, p.Output, p.CachedInput, p.CacheWrite)
}

func (b Budget) dollarsSource() string {
	if b.MicroUSD == 0 {
		return ""
	}
	return fmt.Sprintf(", usd: 0.%06d", b.MicroUSD)
}
