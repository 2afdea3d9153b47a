package check

import (
	"cmp"
	"math"
	"slices"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/usd"
)

// defaultReplyTokens bounds a reply whose ask event gives no bound.
const defaultReplyTokens = 8192

func inMillionths(amount usd.Optional) int64 {
	if !amount.Valid {
		return math.MaxInt64
	}
	return int64(amount.Amount / (usd.Dollar / 1_000_000))
}

// checkDollars keeps a run's bill by itself, and holds each request, call and child to it.
func (c *Checker) checkDollars(r *run, entry *core.Entry) {
	in, price := &entry.Input, c.family.PriceAt(r.depth)
	endsChild := func(e core.Event) bool {
		return e.ID == in.ID && (e.Kind == core.EventSettle || e.Kind == core.EventRetry)
	}
	switch {
	case price == nil:
		return
	case in.Origin != nil:
		r.mostMicroUSD = cmp.Or(int64(r.machine.Budget.MicroUSD), math.MaxInt64)
		if given := in.Origin.Allowance; given != nil {
			r.mostMicroUSD = min(r.mostMicroUSD, inMillionths(given.USD))
		}
	case in.Reply != nil:
		u := in.Reply.Usage
		r.microUSD += (u.Input-u.CacheRead-u.CacheWritten)*price.Input + u.CacheRead*price.CachedInput + u.CacheWritten*price.CacheWrite + u.Output*price.Output
	case in.Child != nil && in.Child.Spent.USD.Valid && slices.ContainsFunc(entry.Events, endsChild):
		reported := inMillionths(in.Child.Spent.USD)
		if child := c.runs[core.ChildID(in.ID, in.Attempt)]; !r.inheriting && child != nil && child.microUSD != reported {
			c.Failf(Bounded, "%s cost %d millionths of a dollar, and reported %d", child.id, child.microUSD, reported)
		}
		r.microUSD += reported
	}
	for _, e := range entry.Events {
		var need int64
		switch {
		case e.Kind == core.EventAsk:
			need = cmp.Or(e.MaxTokens, defaultReplyTokens) * price.Output
		case e.Kind != core.EventDispatch || undoes(r, entry) || r.mostMicroUSD == math.MaxInt64:
			continue
		case e.Allowance != nil:
			need = inMillionths(e.Allowance.USD)
		}
		if need > r.mostMicroUSD-r.microUSD {
			c.Failf(Bounded, "%s had spent %d of its %d millionths of a dollar, and let its %s spend %d", r.id, r.microUSD, r.mostMicroUSD, e.Kind, need)
		}
	}
}
