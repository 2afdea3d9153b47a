package check

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/testing/sim/plan"
)

// This file keeps books of what each call holds of each limit. A dispatch says what its call takes,
// and that is checked once the call reaches its tool. When a share is given back, the checker works
// out by itself.

// total names what a limit counts for one key. A machine that moves to a scope takes its totals along.
type total struct{ scope, limit, key string }

func totalOf(m *plan.Machine, limit, key string) total {
	return total{cmp.Or(m.Scope, m.Name), limit, strings.Trim(key, `"`)}
}

type share struct {
	total
	amount int
	at     int64
	// taken and freed are the clocks at which it was, and freed is zero while it is held.
	taken, freed int
}

func (r *run) shareOf(recorded core.Share) share {
	amount, _ := strconv.Atoi(recorded.Amount) // What is no number reads as 0, which no call's amount is.
	return share{total: totalOf(r.machine, recorded.Limit, recorded.Key), amount: amount, at: r.now, taken: r.clock}
}

// sum adds up the shares of a total that are dated from a time on, and that count.
func (c *Checker) sum(t total, since int64, counts func(share) bool) (sum int) {
	for call := range c.allCalls {
		for _, s := range call.shares {
			if s.total == t && s.at >= since && counts(s) {
				sum += s.amount
			}
		}
	}
	return sum
}

func held(s share) bool { return s.freed == 0 }

// free gives back all that a call holds. A copy of the store may still have the earlier list.
func (call *call) free(clock int) (freed bool) {
	freed, call.shares = slices.ContainsFunc(call.shares, held), slices.Clone(call.shares)
	for i := range call.shares {
		call.shares[i].freed = cmp.Or(call.shares[i].freed, clock)
	}
	return freed
}

// checkTotals checks that a total on which a limit objected was true at some moment since the
// run's record before. So no call is stopped by an amount that nobody holds.
func (c *Checker) checkTotals(r *run, entry *core.Entry) {
	for _, u := range entry.Input.Totals {
		otherKey := func(other core.Usage) bool { return other.Limit == u.Limit && other.Key != u.Key }
		if r.inheriting || u.StoreWide || !objected(entry, u.Limit) || slices.ContainsFunc(entry.Input.Totals, otherKey) {
			continue
		}
		t := totalOf(r.machine, u.Limit, u.Key)
		least := c.sum(t, u.Since, func(s share) bool { return held(s) && s.taken <= r.previous })
		most := c.sum(t, u.Since, func(s share) bool { return held(s) || s.freed > r.previous })
		if used, _ := strconv.Atoi(u.Used); used < least || used > most {
			c.Failf(Limited, "%s decided on a total of %s for %s, which was from %d to %d", r.id, u.Used, u.Limit, least, most)
		}
	}
}

func objected(entry *core.Entry, limit string) bool {
	return slices.ContainsFunc(entry.Events, func(e core.Event) bool {
		return (e.Kind == core.EventAwaitRoom || e.Kind == core.EventDeny || e.Kind == core.EventObserved) && e.Name == limit ||
			slices.ContainsFunc(e.Needs, func(n core.Need) bool { return n.Rule == limit })
	})
}

// limitEvent follows an event that [Checker.callEvent] has just followed.
func (c *Checker) limitEvent(call *call, e *core.Event) {
	r := call.run
	//exhaustive:ignore The others change no total.
	switch e.Kind {
	case core.EventDispatch:
		if !r.inheriting {
			c.take(call, e.Shares)
		}
	case core.EventSettle:
		if call.settled != "succeeded" && call.settled != "unknown" && call.free(r.clock) {
			c.Reached["share given back"]++
		}
	case core.EventDeny:
		if r.machine.Limit(e.Name) != nil {
			c.Reached["limit denied at dispatch"]++
		}
	case core.EventAwaitRoom:
		call.lacks = r.shareOf(e.Shares[0])
		c.Reached["waited for room"]++
	case core.EventRoom:
		c.Reached["told of room"]++
	default:
	}
}

// take enters the shares of an attempt, which replace any that its call has. With none, it keeps those.
func (c *Checker) take(call *call, shares []core.Share) {
	r, a := call.run, call.attempts[len(call.attempts)-1]
	if len(shares) > 0 && call.free(r.clock) && call.wrote() {
		c.Failf(Limited, "%s took its shares afresh, after it had taken effect", call.id)
	}
	for _, recorded := range shares {
		s, l := r.shareOf(recorded), r.machine.Limit(recorded.Limit)
		call.shares = append(slices.Clip(call.shares), s)
		var since int64
		if l.PerMS > 0 {
			since = r.now - int64(l.PerMS) + 1
		}
		switch used := c.sum(s.total, since, held); {
		case used == l.Max:
			c.Reached["limit reached exactly"]++
		case used < l.Max || l.Observe:
		case l.Else == plan.ElseApprove:
			a.overLimits = append(a.overLimits, plan.Rule{Name: l.Name, Count: 1})
			c.Reached["limit passed by approval"]++
		default:
			c.Failf(Limited, "%s took the total of %s to %d, past its max of %d", call.id, l.Name, used, l.Max)
		}
	}
	a.shares = slices.DeleteFunc(slices.Clone(call.shares), func(s share) bool { return !held(s) })
}

// checkShares checks that an attempt which reaches its tool was dispatched with just what its arguments come to.
func (c *Checker) checkShares(call *call, a *attempt) {
	m := call.run.machine
	for _, l := range m.Limits {
		if l.Tool != call.tool {
			continue
		}
		t, amount, taken := totalOf(m, l.Name, when(l.Keyed, call.args.Key)), l.Amount(*call.args), 0
		for _, s := range a.shares {
			if s.total == t {
				taken += s.amount
			}
		}
		if amount < 0 && !l.Observe || taken != max(amount, 0) {
			c.Failf(Limited, "%s ran with an amount of %d, and held %d of %s", call.id, amount, taken, l.Name)
		}
	}
}

// HasRoom reports whether a call that waits for a limit with no window would fit now.
func (c *Checker) HasRoom(id string) bool {
	call := c.calls[id]
	if call == nil || call.lacks.amount == 0 {
		return false
	}
	return c.sum(call.lacks.total, 0, held)+call.lacks.amount <= call.run.machine.Limit(call.lacks.limit).Max
}

// StoreHas checks the total that the store has for all time, once every run has ended.
func (c *Checker) StoreHas(m *plan.Machine, limit, key string, used int) {
	if want := c.sum(totalOf(m, limit, key), 0, held); used != want {
		c.Failf(Limited, "the store ends with a total of %d for %s %s, and calls hold %d", used, limit, key, want)
	}
}
