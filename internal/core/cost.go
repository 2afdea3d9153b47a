package core

import (
	"math"

	"github.com/pawl/pawl/internal/data/usd"
	"github.com/pawl/pawl/internal/effect/model"
	"github.com/pawl/pawl/internal/lang/machine"
)

// What a reply cost is not recorded. It follows from the reply's usage, and from the prices
// in the run's definition and its origin.

// Price is that of the model of the present attempt, or nil if it has none.
func (r *Run) Price() *model.Price {
	if !r.spent.USD.Valid || r.visit.state.Question == nil {
		return nil
	}
	return r.m.PriceFor(r.visit.state, r.Model(), r.origin.Casting)
}

// startCounting makes a run count dollars, if it or a relative has a price or a budget in them.
func (r *Run) startCounting() {
	r.spent.USD.Valid = r.m.May.Pay || len(r.origin.Prices) > 0 || r.budget.USD.Valid
}

// chargeReply counts a reply's usage, whether or not the reply is of any use.
func (r *Run) chargeReply(u model.Usage) {
	before := r.spent.Tokens
	for _, n := range []int64{u.Input, u.Output} {
		r.spent.Tokens += min(max(n, 0), math.MaxInt64-r.spent.Tokens)
	}
	if price := r.Price(); price != nil {
		r.spent.Add(machine.Cost{USD: usd.Some(price.Cost(u))})
	} else if r.spent.USD.Valid {
		r.spent.Add(machine.Cost{UnpricedTokens: r.spent.Tokens - before})
	}
}

// chargeUnpriced counts the tokens of a child for which there was no price. Its dollars
// are charged with the other shared parts.
func (r *Run) chargeUnpriced(child *machine.Budget) {
	if child.USD.Valid {
		r.spent.Add(machine.Cost{UnpricedTokens: child.UnpricedTokens})
	} else if r.spent.USD.Valid {
		r.spent.Add(machine.Cost{UnpricedTokens: child.Tokens})
	}
}

// affordableTokens is how long a reply the dollars that are left can pay for. It is zero if they
// pay for no request at all, or the model has no price.
func (r *Run) affordableTokens() int64 {
	if !r.budget.USD.Valid {
		return math.MaxInt64
	}
	price := r.Price()
	if price == nil {
		return 0
	}
	left := r.budget.USD.Amount - r.spent.USD.Amount
	each := price.Cost(model.Usage{Output: 1})
	switch {
	case left < price.Cost(model.Usage{Input: 1, Output: 1}):
		return 0
	case each == 0:
		return math.MaxInt64
	}
	return int64(left / each)
}
