package runner

import (
	"slices"
	"sync"

	"github.com/cockroachdb/apd/v3"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/value"
)

// Reading a limit's total before each commit would cost a busy runner a third of its rate. So it
// remembers for a moment the totals that are well below their caps, with its own shares added.
// Such a total may only let a call through, and only if the store's own total would have too.

// recentForMS is how long a total is remembered after it was read.
const recentForMS = 100

// wellBelow is the part of its cap up to which a total is remembered.
var wellBelow = apd.New(9, -1)

// recentTotals holds what was read from the time began on.
type recentTotals struct {
	mu     sync.Mutex
	began  int64
	totals map[value.Digest]seenTotal
}

// seenTotal is a total from a time on, as a step was given it.
type seenTotal struct {
	core.Total
	since    int64
	used     *apd.Decimal
	recalled bool
}

func within(from, now int64) bool { return from <= now && now-from <= recentForMS }

func (t *recentTotals) recall(key value.Digest, since, now int64) (*apd.Decimal, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	seen, ok := t.totals[key]
	return seen.used, ok && within(t.began, now) && within(seen.since, since)
}

// add enters a reservation that has committed. read is the total that its step read, if any.
func (t *recentTotals) add(key value.Digest, r core.Reservation, read *seenTotal, now int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !within(t.began, now) && read != nil || t.totals == nil {
		t.began, t.totals = now, map[value.Digest]seenTotal{}
	}
	seen, known := t.totals[key]
	if read != nil {
		seen, known = *read, true
	}
	delete(t.totals, key)
	if !known || r.Max == nil {
		return
	}
	exact := apd.MakeErrDecimal(&apd.BaseContext)
	seen.used = exact.Add(new(apd.Decimal), seen.used, r.Amount)
	if most := exact.Mul(new(apd.Decimal), r.Max, wellBelow); exact.Err() == nil && seen.used.Cmp(most) <= 0 {
		t.totals[key] = seen
	}
}

// usedRecently is [lookup.used], but for a total that the runner remembers.
func (l *lookup) usedRecently(total core.Total, since int64) *apd.Decimal {
	seen := seenTotal{Total: total, since: since}
	if !l.afresh {
		seen.used, seen.recalled = l.run.runner.recent.recall(l.totalDigests(total)[0], since, l.in.At)
	}
	if !seen.recalled {
		seen.used = l.used(total, since)
	}
	l.totals = append(l.totals, seen)
	return seen.used
}

// misled reports whether the store's totals might have given another decision than the remembered ones did.
func (l *lookup) misled(d *core.Decision) bool {
	return slices.ContainsFunc(l.totals, func(seen seenTotal) bool {
		if !seen.recalled {
			return false
		}
		most, checked := d.HoldsUpTo(seen.Total, seen.since)
		if most == nil {
			return l.used(seen.Total, seen.since).Cmp(seen.used) != 0
		}
		return !checked && l.used(seen.Total, seen.since).Cmp(most) > 0
	})
}

// rememberTotals follows a decision that has committed.
func (l *lookup) rememberTotals(d *core.Decision) {
	if l.run.Origin().Dry || l.run.runner.Earlier != nil {
		return
	}
	for _, r := range d.Reservations {
		var read *seenTotal
		if i := slices.IndexFunc(l.totals, func(seen seenTotal) bool { return seen.Total == r.Total && !seen.recalled }); i >= 0 {
			read = new(l.totals[i])
			l.totals = slices.Delete(l.totals, i, i+1)
		}
		l.run.runner.recent.add(l.totalDigests(r.Total)[0], r, read, l.in.At)
	}
}
