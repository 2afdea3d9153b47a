package machine

import (
	"math"

	"github.com/go-json-experiment/json"

	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/data/usd"
	"github.com/pawl/pawl/internal/data/value"
)

// Cost is the part of a [Budget] that is money.
type Cost struct {
	// USD is none in a budget that does not limit it, and in the spending of a run with no prices.
	USD            usd.Optional `json:"usd,omitzero" doc:"US dollars, exactly. A run whose machines have no prices has none."`
	UnpricedTokens int64        `json:"unpriced_tokens,omitzero" doc:"The tokens of models that have no price, which usd leaves out."`
}

// Add adds other spending.
func (c *Cost) Add(more Cost) {
	if more.USD.Valid {
		c.USD = usd.Some(c.USD.Plus(more.USD.Amount))
	}
	c.UnpricedTokens += min(max(more.UnpricedTokens, 0), math.MaxInt64-c.UnpricedTokens)
}

// InWords describes spending, or is empty if no dollars were counted.
func (c Cost) InWords() string {
	switch {
	case !c.USD.Valid:
		return ""
	case c.UnpricedTokens > 0:
		return c.USD.String() + " and " + text.Count(c.UnpricedTokens, "unpriced token")
	}
	return c.USD.String()
}

// Encode gives spending as a store's list of runs keeps it. That is empty if no dollars were counted.
func (c Cost) Encode() string {
	if !c.USD.Valid {
		return ""
	}
	return string(value.Canonical(c))
}

// DecodeCost reads what [Cost.Encode] wrote.
func DecodeCost(encoded string) (c Cost) {
	if encoded == "" || json.Unmarshal([]byte(encoded), &c) != nil {
		return Cost{}
	}
	return c
}
