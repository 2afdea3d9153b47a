package core

import (
	"slices"

	"github.com/cockroachdb/apd/v3"
)

// A call takes its shares of its limits in the record that dispatches it. It gives them back
// in the record that settles it, if it is known to have done nothing. Each record commits
// once, so a share is taken once and given back at most once.
//
// A call that is tried again never holds two sets. If an earlier attempt may have taken effect,
// it keeps what it has. Otherwise it trades its shares for new ones, which count from the
// attempt that may take effect.

// Total names what one limit has counted for one value of its key.
type Total struct {
	Limit string `json:"limit"`
	// Key is as [LimitKey] gives it, or empty if the limit has none.
	Key string `json:"key,omitzero"`
	// StoreWide is as in [machine.Limit]. Any other total is that of the machine's scope.
	StoreWide bool `json:"store_wide,omitzero"`
}

// Share is what one call adds to a total.
type Share struct {
	Total
	// Amount is a decimal.
	Amount string `json:"amount"`
	// at is when it was taken.
	at int64
}

// Usage is the store's answer about a total.
type Usage struct {
	Total
	// Used is a decimal: the sum of the shares that were taken from Since on, and are still held.
	Since int64  `json:"since,omitzero"`
	Used  string `json:"used"`
}

// Reservation is a change to a total, which must commit with its record.
type Reservation struct {
	Total
	At int64
	// Amount is negative if it is given back.
	Amount *apd.Decimal
	// Max, unless nil, is the most that the total from Since on may then be.
	Max   *apd.Decimal
	Since int64
}

// Reserved gives what some reservations add to a total from a time on.
func Reserved(reservations []Reservation, total Total, since int64) *apd.Decimal {
	sum := new(apd.Decimal)
	for _, r := range reservations {
		if r.Total == total && r.At >= since {
			sum = plus(sum, r.Amount)
		}
	}
	return sum
}

func sumOf(shares []Share, total Total, since int64) *apd.Decimal {
	sum := new(apd.Decimal)
	for _, share := range shares {
		if share.Total == total && share.at >= since {
			sum = plus(sum, decimalOf(share.Amount))
		}
	}
	return sum
}

// used gives a total as it stands with this step's own changes. A dry run counts only its own calls.
func (s *step) used(total Total, since int64) *apd.Decimal {
	if !s.countsAlone() {
		return plus(s.usedInStore(total, since), Reserved(s.Reservations, total, since))
	}
	sum := new(apd.Decimal)
	for _, c := range s.ledger.listed {
		if len(c.shares) > 0 {
			sum = plus(sum, sumOf(c.shares, total, since))
		}
	}
	return sum
}

func (r *Run) countsAlone() bool { return r.origin.Dry && !r.inheriting }

// usedInStore asks about each total once in a step, and records the answer.
func (s *step) usedInStore(total Total, since int64) *apd.Decimal {
	question := Usage{Total: total, Since: since}
	if used := s.totalAnswers[question]; used != nil {
		return used
	}
	used := new(apd.Decimal)
	if s.facts.Used != nil {
		used = s.facts.Used(total, since)
	}
	if s.totalAnswers == nil {
		s.totalAnswers = map[Usage]*apd.Decimal{}
	}
	s.totalAnswers[question] = used
	//plant:sim total-not-recorded skip
	s.Input.Totals = append(s.Input.Totals, Usage{total, since, DecimalText(used)})
	return used
}

func recordedTotals(totals []Usage) func(Total, int64) *apd.Decimal {
	return func(total Total, since int64) *apd.Decimal {
		if i := slices.IndexFunc(totals, func(u Usage) bool { return u.Total == total && u.Since == since }); i >= 0 {
			return decimalOf(totals[i].Used)
		}
		return new(apd.Decimal)
	}
}

// margin is how much room a charge would leave under its limit. It is negative if the charge does not fit.
type margin struct {
	total Total
	since int64
	room  *apd.Decimal
}

func (s *step) noteMargin(c *charge) {
	if !c.amount.IsZero() {
		s.margins = append(s.margins, margin{c.total, c.since, minus(c.Max, plus(c.used, c.amount))})
	}
}

// HoldsUpTo gives the most that a total could have been with every charge on it still fitting,
// or nil if one did not fit. checked says that the decision's reservations commit only up to that.
func (d *Decision) HoldsUpTo(total Total, since int64) (most *apd.Decimal, checked bool) {
	used := recordedTotals(d.Input.Totals)(total, since)
	var least *apd.Decimal
	for _, m := range d.margins {
		if m.total == total && m.since == since && (least == nil || m.room.Cmp(least) < 0) {
			least = m.room
		}
	}
	if least == nil || least.Negative {
		return nil, false
	}
	most = plus(used, least)
	for i, r := range d.Reservations {
		if r.Total == total && r.Max != nil && r.Since == since && minus(r.Max, Reserved(d.Reservations[:i+1], total, since)).Cmp(most) <= 0 {
			return most, true
		}
	}
	return most, false
}

// sharesOf gives one share for each total to which a call's charges add.
func sharesOf(charges []*charge) (shares []Share) {
	for _, c := range charges {
		listed := slices.ContainsFunc(shares, func(share Share) bool { return share.Total == c.total })
		if amount := amountOn(c.total, charges); !listed && !amount.IsZero() {
			shares = append(shares, Share{Total: c.total, Amount: DecimalText(amount)})
		}
	}
	return shares
}

// keepsShares reports whether the call's next attempt is covered by the shares that it has.
func (c *call) keepsShares() bool { return c.mayHaveRun && len(c.shares) > 0 }

// reserve takes the shares of a call that is about to start, in place of those that it has, and
// gives them for the event that starts it. starting is nil if that event also admits it.
func (s *step) reserve(starting *call, p *proposal) []Share {
	if starting != nil && !starting.keepsShares() {
		//plant:sim retry-reserves-twice skip
		s.giveBack(starting.shares)
	}
	for i, c := range p.charges {
		if c.problem != "" || c.amount.IsZero() {
			continue
		}
		r := Reservation{Total: c.total, At: s.now, Amount: minus(c.amount, amountOn(c.total, p.charges[:i]))}
		// What let the call through must still be true when the record commits.
		//plant:sim limit-not-checked-in-commit false
		if c.fits() {
			r.Max, r.Since = c.Max, c.since
		}
		s.Reservations = append(s.Reservations, r)
	}
	return sharesOf(p.charges)
}

func (s *step) giveBack(shares []Share) {
	for _, share := range shares {
		//plant:sim share-never-given-back skip
		s.Reservations = append(s.Reservations, Reservation{Total: share.Total, At: share.at, Amount: minus(nil, decimalOf(share.Amount))})
	}
}

// OpenShares gives what the state's open calls hold, and what the others would take if they started
// now. It is for a backtest, which must reckon with both.
func (r *Run) OpenShares() (held, wanted []Reservation) {
	s := &step{Run: r}
	for _, c := range r.heldCalls() {
		if c.in(phaseSettled) {
			continue
		}
		for _, share := range c.shares {
			held = append(held, Reservation{Total: share.Total, At: share.at, Amount: decimalOf(share.Amount)})
		}
		if len(c.shares) == 0 {
			p := c.proposal()
			s.workOutCharges(p, s.history(c), nil, nil)
			for _, share := range sharesOf(p.charges) {
				wanted = append(wanted, Reservation{Total: share.Total, At: r.now, Amount: decimalOf(share.Amount)})
			}
		}
	}
	return held, wanted
}

func (r *Run) applyShares(c *call, e *Event) {
	if c.keepsShares() {
		return
	}
	c.shares = slices.Clone(e.Shares)
	for i := range c.shares {
		c.shares[i].at = r.now
	}
}

// DecimalText writes an amount with no exponent and no needless zeros.
func DecimalText(d *apd.Decimal) string {
	reduced, _ := new(apd.Decimal).Reduce(d)
	return reduced.Text('f')
}

// decimalOf reads a recorded amount. Text that is none, which only a forged record has, reads as zero.
func decimalOf(text string) *apd.Decimal {
	if d, _, err := apd.NewFromString(text); err == nil && d.Form == apd.Finite {
		return d
	}
	return new(apd.Decimal)
}

// plus and minus are exact, and take a nil a for zero. They can't fail, because numbers have
// far fewer digits than a decimal can hold.
func plus(a, b *apd.Decimal) *apd.Decimal {
	if a == nil {
		return b
	}
	sum := new(apd.Decimal)
	_, _ = apd.BaseContext.Add(sum, a, b)
	return sum
}

func minus(a, b *apd.Decimal) *apd.Decimal { return plus(a, new(apd.Decimal).Neg(b)) }
