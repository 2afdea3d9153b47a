package eval

import (
	"maps"
	"slices"

	"github.com/cockroachdb/apd/v3"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/lang/machine"
)

// This file has what a case says of earlier runs: the keys that they took, and how much
// of each limit they used. Neither is written to the store.

func (l *loader) takenKeys(n *node) (keys []core.OnceKey) {
	for _, f := range l.Entries(n, "taken") {
		hasOnce := func(m *machine.Machine) bool { return m.Tools[f.Key] != nil && m.Tools[f.Key].Once != nil }
		if !slices.Contains(namesIn(l.m, tools), f.Key) {
			known(l, "tool", f.Key, f.Pos, tools)
		} else if !slices.ContainsFunc(l.m.Family(), hasOnce) {
			l.Addf(f.Pos, "the tool %s has no `once`, so it has no key that could be taken", f.Key)
		}
		for _, key := range l.items(f.Value, "the keys of "+f.Key) {
			keys = append(keys, core.OnceKey{Tool: f.Key, Key: string(value.Canonical(key.Value()))}.Plain())
		}
	}
	return keys
}

// usedAmount is a part of a limit that was used just as the case starts.
type usedAmount struct {
	limit string
	// key is as in [core.Total]. If it is empty, the amount is used under every key.
	key    string
	amount *apd.Decimal
}

func (l *loader) usedAmounts(n *node) (all []usedAmount) {
	limits := map[string]*machine.Limit{}
	for _, limit := range l.rulebook().limits {
		limits[limit.Name] = limit
	}
	for _, f := range l.Entries(n, "used") {
		if err := allKnown("limit", []string{f.Key}, slices.Collect(maps.Keys(limits))); err != nil {
			l.Addf(f.Pos, "the machine has %v", err)
		} else if f.Value.Kind != document.List {
			all = append(all, usedAmount{limit: f.Key, amount: l.amount(f.Value)})
		} else if limits[f.Key].Key == nil {
			l.Addf(f.Value.Pos, "the limit %s has no `key`, so give it one amount", f.Key)
		}
		for _, item := range f.Value.Items {
			if !l.Keys(item, "an amount", []string{"key", "amount"}) {
				continue
			}
			key, amount := l.Need(item, "key", "the amount", "acme"), l.Need(item, "amount", "the amount", "100")
			if key != nil && amount != nil {
				all = append(all, usedAmount{f.Key, core.LimitKey(key.Value()), l.amount(amount)})
			}
		}
	}
	return all
}

func (l *loader) amount(n *node) *apd.Decimal {
	written, isNumber := value.NumberText(n.Scalar)
	amount, _, err := apd.NewFromString(written)
	if !isNumber || err != nil || amount.Negative {
		l.Addf(n.Pos, "an amount is a number from 0, not %s; for some of a limit's keys, write [{key: KEY, amount: 100}]", n.Describe())
	}
	return amount
}

// pastRuns is the [runner.EarlierRuns] of one case, whose run starts at a time.
type pastRuns struct {
	c       *Case
	startMS int64
}

func (p pastRuns) KeyTaken(key core.OnceKey) bool {
	return slices.ContainsFunc(p.c.taken, func(taken core.OnceKey) bool { return taken.Tool == key.Tool && taken.Key == key.Plain().Key })
}

func (p pastRuns) Used(total core.Total, since int64) *apd.Decimal {
	for _, u := range p.c.used {
		if u.limit == total.Limit && (u.key == "" || u.key == total.Key) && since <= p.startMS {
			return u.amount
		}
	}
	return new(apd.Decimal)
}
