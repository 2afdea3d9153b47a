package model

import (
	"slices"

	"github.com/pawl/pawl/internal/data/usd"
)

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

// bytesPerToken is fewer than most text has, so that an estimate errs towards stopping early.
const bytesPerToken = 3

// Estimate gives a usage from the length of the text, for a model that has a price and reports
// none. A budget in dollars would otherwise never bind it.
func Estimate(request *Request, reply *Reply) Usage {
	in := len(request.Instructions) + len(request.See) + len(request.Output)
	for _, t := range request.Tools {
		in += len(t.Name) + len(t.Description) + len(t.Args)
	}
	for _, m := range slices.Concat(request.Thread, request.Correction) {
		in += m.bytes()
	}
	out := Message{Text: reply.Text, Calls: reply.Calls, Thinking: reply.Thinking}.bytes()
	return Usage{Input: int64(in/bytesPerToken + 1), Output: int64(out/bytesPerToken + 1), Estimated: true}
}

func (m Message) bytes() int {
	n := len(m.Text) + len(m.Thinking)
	for _, c := range m.Calls {
		n += len(c.Name) + len(c.Args)
	}
	return n
}
