package journal

import (
	"bytes"
	"fmt"
	"slices"
	"time"

	"github.com/cockroachdb/apd/v3"

	"github.com/pawl/pawl/internal/data/value"
)

// maxAmountDigits bounds the digits of an amount on each side of its decimal point.
const maxAmountDigits = 8000

// Reservation counts an amount against a limit that runs share. It outlives its run.
type Reservation struct {
	// Key names the total: a digest of the limit and its key, keyed with the store's OnceSecret.
	Key value.Digest
	// At is when the amount counts, to the millisecond.
	At time.Time
	// Amount is not negative. If it is zero, the reservation is only a condition.
	Amount *apd.Decimal
	// GiveBack undoes an earlier reservation that had this Key, At and Amount. The store keeps
	// only totals, so the caller must see to it that each is given back at most once.
	GiveBack bool
	// Max, unless nil, is the most that the total from Since on may be once Amount is added.
	// Since is the start of a sliding or calendar window, or zero for all time.
	Max   *apd.Decimal
	Since time.Time
	// Others are more keys, whose totals count towards Max too.
	Others []value.Digest
}

// Counts reports whether the reservation is part of a key's total from a time on.
func (r Reservation) Counts(key value.Digest, since time.Time) bool {
	return r.Key == key && r.At.UnixMilli() >= since.UnixMilli()
}

// AddTo adds the amount to a total, or subtracts it if it is given back.
func (r Reservation) AddTo(total *apd.Decimal) (err error) {
	if r.GiveBack {
		_, err = apd.BaseContext.Sub(total, total, r.Amount)
	} else {
		_, err = apd.BaseContext.Add(total, total, r.Amount)
	}
	return err
}

// Ceiling is the most that [Store.Reserved] may give for some keys together, just before a commit.
type Ceiling struct {
	Keys  []value.Digest
	Since time.Time
	Most  *apd.Decimal
}

// Holds tests the ceiling, given the total of each key from Since on.
func (c Ceiling) Holds(reserved func(value.Digest, time.Time) (*apd.Decimal, error)) (bool, error) {
	sum, err := SumOf(c.Keys, func(key value.Digest) (*apd.Decimal, error) { return reserved(key, c.Since) })
	return err == nil && sum.Cmp(c.Most) <= 0, err
}

// LastKey gives the greatest key that has a prefix.
func LastKey(prefix []byte) []byte {
	return slices.Concat(prefix, bytes.Repeat([]byte{0xff}, len(value.Digest{})-len(prefix)))
}

// SumOf adds up the totals of some keys.
func SumOf(keys []value.Digest, totalOf func(value.Digest) (*apd.Decimal, error)) (*apd.Decimal, error) {
	sum := new(apd.Decimal)
	for _, key := range keys {
		total, err := totalOf(key)
		if err == nil {
			_, err = apd.BaseContext.Add(sum, sum, total)
		}
		if err != nil {
			return nil, err
		}
	}
	return sum, nil
}

// Ceilings turns the commit's conditions into ones that a store can test before it writes
// anything. It refuses an amount that no store could keep.
func (c Commit) Ceilings() ([]Ceiling, error) {
	var ceilings []Ceiling
	for i, r := range c.Reservations {
		if !storable(r.Amount) || r.Amount.Sign() < 0 || r.Max != nil && !storable(r.Max) {
			return nil, Refuse(c.Record.Run, fmt.Errorf("a reserved amount must be zero or more, with at most %d digits on each side of the point", maxAmountDigits))
		}
		if r.Max == nil || r.GiveBack {
			continue
		}
		added := new(apd.Decimal)
		for _, earlier := range c.Reservations[:i+1] {
			if !earlier.Counts(r.Key, r.Since) {
				continue
			}
			if err := earlier.AddTo(added); err != nil {
				return nil, err
			}
		}
		most := new(apd.Decimal)
		if _, err := apd.BaseContext.Sub(most, r.Max, added); err != nil {
			return nil, err
		}
		ceilings = append(ceilings, Ceiling{append([]value.Digest{r.Key}, r.Others...), r.Since, most})
	}
	return ceilings, nil
}

func storable(d *apd.Decimal) bool {
	return d != nil && d.Form == apd.Finite && d.Exponent >= -maxAmountDigits && d.NumDigits()+int64(d.Exponent) <= maxAmountDigits
}
