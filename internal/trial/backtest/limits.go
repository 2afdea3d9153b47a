package backtest

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/cockroachdb/apd/v3"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/lang/machine"
)

// A limit's total under the new definition is what the runs decided so far would have taken. Where
// a record has the total for the same window, what others had taken is added: other machines, and
// runs that are erased or left out.
//
// Nobody knows how a run would have gone on after it differs, so from then on a total has a least
// and a most. A later call is given the one that is further from what it met in life, so that its
// run is reported rather than passed.

// books holds what the runs decided so far have taken, would have taken, and might have taken too.
type books struct {
	was, is history
	perhaps tally
	// doubts is by limit, with no key.
	doubts map[scopedTotal]doubt
	// counted is how many records are in was, of the run that is being decided and of each descendant.
	counted map[journal.RunID]int64
}

func newBooks() books {
	return books{was: newHistory(), is: newHistory(), perhaps: tally{}, doubts: map[scopedTotal]doubt{}, counted: map[journal.RunID]int64{}}
}

// doubt is the latest run that differs and might have drawn on a limit.
type doubt struct {
	run journal.RunID
	// max, unless nil, is the limit's, which a run might have filled at the time filledAt.
	max      *apd.Decimal
	filledAt int64
}

type scopedTotal struct {
	scope string
	core.Total
}

func scoped(m *machine.Machine, total core.Total) scopedTotal {
	if total.StoreWide {
		return scopedTotal{Total: total}
	}
	return scopedTotal{m.Scope, total}
}

// tally has each total's running sum, in order of time.
type tally map[scopedTotal][]runningSum

type runningSum struct {
	at  int64
	sum *apd.Decimal
}

// exact does arithmetic that can't fail, since amounts have far fewer digits than a decimal can hold.
func exact(operation func(d, x, y *apd.Decimal) (apd.Condition, error), x, y *apd.Decimal) *apd.Decimal {
	d := new(apd.Decimal)
	_, _ = operation(d, x, y)
	return d
}

// before gives the sum of the amounts before a time, and how many there are.
func (t tally) before(total scopedTotal, at int64) (*apd.Decimal, int) {
	n, _ := slices.BinarySearchFunc(t[total], at, func(s runningSum, at int64) int { return cmp.Compare(s.at, at) })
	if n == 0 {
		return new(apd.Decimal), 0
	}
	return t[total][n-1].sum, n
}

func (t tally) between(total scopedTotal, since, now int64) *apd.Decimal {
	all, _ := t.before(total, now+1)
	earlier, _ := t.before(total, since)
	return exact(apd.BaseContext.Sub, all, earlier)
}

func (t tally) add(m *machine.Machine, reservations []core.Reservation) {
	for _, r := range reservations {
		total := scoped(m, r.Total)
		sum, n := t.before(total, r.At+1)
		t[total] = slices.Insert(t[total], n, runningSum{r.At, sum})
		for i := n; i < len(t[total]); i++ {
			t[total][i].sum = exact(apd.BaseContext.Add, t[total][i].sum, r.Amount)
		}
	}
}

// history is a tally that also knows when each amount was given back. A run is entered whole before
// the next, so a later run may ask about a time at which an amount was still held.
type history struct {
	tally
	// givenBack is in order of when.
	givenBack map[scopedTotal][]giveBack
}

type giveBack struct {
	core.Reservation
	when int64
}

func newHistory() history { return history{tally{}, map[scopedTotal][]giveBack{}} }

// firstAfter gives the index of a total's first amount that was given back after a time.
func (h history) firstAfter(total scopedTotal, at int64) int {
	i, _ := slices.BinarySearchFunc(h.givenBack[total], at+1, func(g giveBack, at int64) int { return cmp.Compare(g.when, at) })
	return i
}

func (h history) enter(m *machine.Machine, d *core.Decision) {
	h.add(m, d.Reservations)
	for _, r := range d.Reservations {
		if total := scoped(m, r.Total); r.Amount.Sign() < 0 {
			h.givenBack[total] = slices.Insert(h.givenBack[total], h.firstAfter(total, d.Input.At), giveBack{r, d.Input.At})
		}
	}
}

// asOf gives a total as it stood at the time now.
func (h history) asOf(total scopedTotal, since, now int64) *apd.Decimal {
	sum := h.between(total, since, now)
	for _, g := range h.givenBack[total][h.firstAfter(total, now):] {
		if since <= g.At && g.At <= now {
			sum = exact(apd.BaseContext.Sub, sum, g.Amount)
		}
	}
	return sum
}

// countOld enters what a stored record took, unless that has been done.
func (b *books) countOld(record journal.Record, m *machine.Machine, d *core.Decision) (entered bool) {
	if record.Seq < b.counted[record.Run] {
		return false
	}
	b.was.enter(m, d)
	b.counted[record.Run] = record.Seq + 1
	return true
}

// used gives a total as the new definition might have found it, in the place of a recorded decision.
func (w *comparison) used(ctx context.Context, was *core.Decision, total core.Total, since int64) *apd.Decimal {
	b, now, id := &w.books, w.is.Now(), scoped(w.is.Machine(), total)
	least := b.is.asOf(id, since, now)
	if w.newlyShared(total) {
		others, err := w.others.UsedInScope(ctx, id.scope, total, since, now)
		if w.storeErr = cmp.Or(w.storeErr, err); err == nil {
			least = exact(apd.BaseContext.Add, least, others)
		}
	} else if slices.ContainsFunc(was.Input.Totals, func(u core.Usage) bool { return u.Total == total && u.Since == since }) {
		recorded := core.RecordedFacts(&was.Input).Used(total, since)
		if others := exact(apd.BaseContext.Sub, recorded, b.was.asOf(scoped(w.was.Machine(), total), since, now)); others.Sign() > 0 {
			least = exact(apd.BaseContext.Add, least, others)
		}
	}
	most, d := exact(apd.BaseContext.Add, least, b.perhaps.between(id, since, now)), b.doubts[id.limit()]
	if d.max != nil && d.filledAt >= since && d.max.Cmp(most) > 0 {
		most = d.max
	}
	if most.Cmp(least) <= 0 || d.run == w.top {
		return least
	}
	w.after = d.run
	if denies(was) || objects(was, total.Limit) {
		return least
	}
	return most
}

// newlyShared reports whether a total is one of a scope's, and the recorded run did not draw on it.
func (w *comparison) newlyShared(total core.Total) bool {
	was, is := w.was.Machine(), w.is.Machine()
	had := was.Scope == is.Scope && slices.ContainsFunc(was.Limits, func(l *machine.Limit) bool { return l.Name == total.Limit })
	return w.others != nil && !total.StoreWide && is.Scope != is.Name && !had
}

func (t scopedTotal) limit() scopedTotal {
	t.Key = ""
	return t
}

// objects reports whether a limit stopped a call in a decision.
func objects(d *core.Decision, limit string) bool {
	return slices.ContainsFunc(d.Events, func(e core.Event) bool {
		asks := slices.ContainsFunc(e.Needs, func(need core.Need) bool { return need.Rule == limit })
		return asks || e.Name == limit && (e.Kind == core.EventDeny || e.Kind == core.EventAwaitRoom)
	})
}

// mightTake enters amounts that the run which is being decided may or may not take.
func (t *tester) mightTake(m *machine.Machine, reservations []core.Reservation) {
	t.books.perhaps.add(m, reservations)
	for _, r := range reservations {
		id := scoped(m, r.Total).limit()
		d := t.books.doubts[id]
		d.run = t.top
		t.books.doubts[id] = d
	}
}

// mightFill notes that the run which is being decided might take any amount of some limits.
func (t *tester) mightFill(m *machine.Machine, limits []*machine.Limit, at int64) {
	for _, limit := range limits {
		id := scoped(m, core.Total{Limit: limit.Name, StoreWide: limit.StoreWide})
		t.books.doubts[id] = doubt{t.top, limit.Max, max(at, t.books.doubts[id].filledAt)}
	}
}

func (t *tester) mightFillFamily(m *machine.Machine, at int64) {
	for _, member := range m.Family() {
		t.mightFill(member, member.Limits, at)
	}
}

// doubtLimits notes what the new definition might yet take, from the point at which it differs.
func (w *comparison) doubtLimits(d *Difference) {
	m, now := w.is.Machine(), w.is.Now()
	if w.is.State() == nil {
		return
	}
	// A run that differs only in one case may go as it did, which [tester.doubtKeys] follows.
	if d.After != "" && !w.hasEachLimit(w.was.Machine(), w.countAlike) {
		w.mightFillFamily(m, now)
	}
	if d.After != "" && w.policy != nil {
		w.mightFill(m, w.policy.Limits, now)
	}
	held, wanted := w.is.OpenShares()
	w.mightTake(m, slices.Concat(held, wanted))
	for i := range held {
		held[i].Amount = new(apd.Decimal).Neg(held[i].Amount)
	}
	w.books.is.add(m, held)
	if status := w.is.Status(); status != core.Running && status != core.Waiting {
		return
	}
	ahead := statesAfter(w.is.State())
	for _, state := range append(ahead, w.is.State()) {
		for _, tool := range state.Tools {
			if slices.Contains(ahead, state) {
				w.mightFill(m, w.is.LimitsOf(tool), now)
			}
			if tool.Machine != nil {
				w.mightFillFamily(tool.Machine, now)
			}
		}
	}
}

// statesAfter lists the states in which a run that is in one can admit further calls.
func statesAfter(from *machine.State) (found []*machine.State) {
	if from.Work == machine.Listen {
		found = append(found, from)
	}
	for queue := []*machine.State{from}; len(queue) > 0; queue = queue[1:] {
		next := slices.Collect(maps.Values(queue[0].Catch))
		for _, route := range queue[0].Next {
			next = append(next, route.To)
		}
		if q := queue[0].Question; q != nil {
			next = append(next, q.Choose...)
		}
		for _, state := range next {
			if !slices.Contains(found, state) {
				found, queue = append(found, state), append(queue, state)
			}
		}
	}
	return found
}

// hasEachLimit reports whether the old family has each limit of the new one, in a form that is alike.
func (t *tester) hasEachLimit(old *machine.Machine, alike func(was, is *machine.Limit) bool) bool {
	for _, m := range t.m.Family() {
		for _, is := range m.Limits {
			if !slices.ContainsFunc(old.Family(), func(member *machine.Machine) bool {
				return member.Scope == m.Scope && slices.ContainsFunc(member.Limits, func(was *machine.Limit) bool { return was.Name == is.Name && alike(was, is) })
			}) {
				return false
			}
		}
	}
	return true
}

func (t *tester) countAlike(was, is *machine.Limit) bool {
	return slices.Equal(was.Tools, is.Tools) && t.forms.Same(was.Key, is.Key) && t.forms.Same(was.Sum, is.Sum)
}

// hasNewTotals reports whether the new family, or a policy that is being tried, asks for a total that
// the old records may lack.
func (t *tester) hasNewTotals(old *machine.Machine) bool {
	return t.policy != nil && len(t.policy.Limits) > 0 || !t.hasEachLimit(old, func(was, is *machine.Limit) bool { return t.countAlike(was, is) && was.Per == is.Per })
}
