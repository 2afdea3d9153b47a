package model

import "github.com/pawl/pawl/internal/data/usd"

// PricedTokens is how many tokens a price is for.
const PricedTokens = 1_000_000

// Price is what a million tokens of each kind cost. Each amount divides by a million.
type Price struct {
	Input       usd.Amount `json:"input"`
	Output      usd.Amount `json:"output"`
	CachedInput usd.Amount `json:"cached_input"`
	CacheWrite  usd.Amount `json:"cache_write"`
}

// Cost is what a request's usage comes to.
func (p Price) Cost(u Usage) usd.Amount {
	of := func(price usd.Amount, tokens int64) usd.Amount { return (price / PricedTokens).Times(tokens) }
	plain := u.Input - u.CacheRead - u.CacheWritten
	return of(p.Input, plain).Plus(of(p.CachedInput, u.CacheRead)).Plus(of(p.CacheWrite, u.CacheWritten)).Plus(of(p.Output, u.Output))
}
