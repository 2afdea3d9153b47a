package storetest

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/cockroachdb/apd/v3"

	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/testing/must"
)

var reservationTests = []test{
	{"amounts add up exactly, and reach their limit", exactAmounts},
	{"a commit's reservations count in order, and all or none", reservationsInOrder},
	{"every window's total is the sum of what is in it", windowTotals},
	{"racing reservations reach a limit and never pass it", racingReservations},
	{"a commit does not rely on a total that was read before it", totalReadEarlier},
	{"a condition can cover several keys", severalKeys},
	{"keys are listed by their prefix and their times", listedKeys},
	{"a commit fails if a note on which it relies has changed", unchangedNotes},
	{"reservations outlive an erasure", reservationsOutliveErasure},
}

func decimal(text string) *apd.Decimal {
	d := new(apd.Decimal)
	return must.Value(d, d.UnmarshalText([]byte(text)))
}

// reservation is made under the key "limit", for all time. With an empty limit it has no condition.
func reservation(amount, limit string) journal.Reservation {
	r := journal.Reservation{Key: digest("limit"), At: started, Amount: decimal(amount)}
	if limit != "" {
		r.Max = decimal(limit)
	}
	return r
}

func givenBack(r journal.Reservation) journal.Reservation {
	r.GiveBack = true
	return r
}

func (f *fixture) reserve(d *draft, reservations ...journal.Reservation) error {
	commit := d.next("{}")
	commit.Reservations = reservations
	return d.send(f, f.store, commit)
}

func (f *fixture) hasReserved(key string, since time.Time, want *apd.Decimal) {
	f.Helper()
	total, err := f.store.Reserved(f.Context(), digest(key), since)
	f.ok(err)
	if total.Cmp(want) != 0 {
		f.Fatalf("the total of %s since %v is %s, want %s", key, since, total, want)
	}
}

func exactAmounts(f *fixture) {
	const large, limit = "1e40", "10000000000000000000000000000000000000000.3"
	d := newDraft("a")
	for _, amount := range []string{"0.1", large, "0.2", "0"} {
		f.ok(f.reserve(d, reservation(amount, limit)))
	}
	f.is(f.reserve(d, reservation("1e-40", limit)), journal.ErrOverLimit)
	for _, amount := range []string{"-1", "NaN", "Infinity", "1e-20000"} {
		f.equal("whether "+amount+" is refused", journal.Refused(f.reserve(d, reservation(amount, ""))), true)
	}
	f.hasReserved("limit", time.Time{}, decimal(limit))
	f.hasReserved("another", time.Time{}, decimal("0"))
	f.ok(f.reserve(d, givenBack(reservation(large, ""))))
	f.hasReserved("limit", started, decimal("0.3"))
	f.holds(d)
}

func totalReadEarlier(f *fixture) {
	own, other := f.start("a"), newDraft("b")
	f.hasReserved("limit", time.Time{}, decimal("0"))
	commit := other.next("{}")
	commit.Reservations = []journal.Reservation{reservation("6", "10")}
	f.ok(other.send(f, f.connect(), commit))
	f.is(f.reserve(own, reservation("6", "10")), journal.ErrOverLimit)

	f.hasReserved("limit", time.Time{}, decimal("6"))
	f.ok(f.reserve(own, reservation("3", "10")))
	f.is(f.reserve(own, reservation("3", "10")), journal.ErrOverLimit)
	f.hasReserved("limit", time.Time{}, decimal("9"))
}

func reservationsInOrder(f *fixture) {
	d, six := newDraft("a"), reservation("6", "10")
	first := d.next("{}")
	first.TakeKeys, first.Reservations = digests("order"), []journal.Reservation{six, six}
	f.is(d.send(f, f.store, first), journal.ErrOverLimit)
	_, err := f.store.Run(f.Context(), "a")
	f.is(err, journal.ErrNotFound)
	f.keyTaken("order", false)

	f.ok(f.reserve(d, six))
	f.is(f.reserve(d, six, givenBack(six)), journal.ErrOverLimit)
	f.ok(f.reserve(d, givenBack(six), six))
	f.ok(f.reserve(d, reservation("4", "10"), reservation("5", "")))
	stale := d.next("{}")
	stale.Reservations = []journal.Reservation{givenBack(six)}
	f.add(d, "{}")
	f.is(f.store.Append(f.Context(), stale), journal.ErrConflict)
	f.hasReserved("limit", time.Time{}, decimal("15"))
	f.holds(d)
}

// windowTotals reserves and gives back in no order of time, as hosts with different clocks would.
func windowTotals(f *fixture) {
	const steps, spanMillis, limitCents = 120, 30, 900
	random, d := rand.New(rand.NewPCG(1, 2)), f.start("a")
	someTime := func() time.Time { return started.Add(time.Duration(random.IntN(spanMillis)) * time.Millisecond) }
	var held []journal.Reservation
	cents := func(key string, since time.Time) (sum int64) {
		for _, r := range held {
			if r.Key == digest(key) && !r.At.Before(since) {
				sum += r.Amount.Coeff.Int64()
			}
		}
		return sum
	}
	refusals := 0
	for range steps {
		key, amount, at := fmt.Sprint(random.IntN(2)), random.Int64N(300), someTime()
		r := journal.Reservation{Key: digest(key), At: at, Amount: apd.New(amount, -2), Max: apd.New(limitCents, -2), Since: at.Add(-5 * time.Millisecond)}
		switch {
		case len(held) > 0 && random.IntN(4) == 0:
			i := random.IntN(len(held))
			f.ok(f.reserve(d, givenBack(held[i])))
			held = slices.Delete(held, i, i+1)
		case cents(key, r.Since)+amount > limitCents:
			f.is(f.reserve(d, r), journal.ErrOverLimit)
			refusals++
		default:
			f.ok(f.reserve(d, r))
			held = append(held, r)
		}
		since := someTime()
		f.hasReserved(key, since, apd.New(cents(key, since), -2))
	}
	if refusals == 0 || len(held) == 0 {
		f.Fatalf("the steps tried too little: %d were refused, and %d are held", refusals, len(held))
	}
}

func severalKeys(f *fixture) {
	d, other, own := newDraft("a"), reservation("6", ""), reservation("5", "10")
	other.Key, own.Others = digest("another"), digests("unused", "another")
	f.is(f.reserve(d, other), nil)
	f.is(f.reserve(d, own), journal.ErrOverLimit)
	own.Amount = decimal("4")
	f.is(f.reserve(d, own), nil)
	f.hasReserved("limit", time.Time{}, decimal("4"))
}

func listedKeys(f *fixture) {
	d, last := newDraft("a"), value.Digest(journal.LastKey([]byte{2}))
	for i, key := range []value.Digest{{2, 5}, {1, 255}, {2}, {2, 7}, last, {2, 7}, {3}} {
		r := reservation("1", "")
		r.Key, r.At = key, started.Add(time.Duration(i)*time.Second)
		f.is(f.reserve(d, r), nil)
	}
	keys, err := f.store.ReservedKeys(f.Context(), []byte{2}, started.Add(time.Second))
	f.is(err, nil)
	if !slices.Equal(keys, []value.Digest{{2}, {2, 7}, last}) {
		f.Errorf("the keys are %v", keys)
	}
}

func unchangedNotes(f *fixture) {
	d := newDraft("a")
	relyOn := func(text string) error {
		commit := d.next("{}")
		commit.Unchanged = []journal.Note{{Topic: "topic", Value: []byte(text)}}
		return d.send(f, f.store, commit)
	}
	f.is(relyOn("one"), journal.ErrConflict)
	f.is(relyOn(""), nil)
	f.is(f.store.ChangeNote(f.Context(), "topic", "", func([]byte) []byte { return []byte("one") }), nil)
	f.is(relyOn(""), journal.ErrConflict)
	f.is(relyOn("two"), journal.ErrConflict)
	f.is(relyOn("one"), nil)
}

func racingReservations(f *fixture) {
	// Each racer goes on until it is refused, under two limits that it names in either order.
	errs := f.together(func(i int, store journal.Store) error {
		d := newDraft(journal.RunID(fmt.Sprint(i)))
		both := []journal.Reservation{reservation("0.1", "5"), reservation("1", "1000")}
		both[1].Key, both[1].At = digest("another"), started.Add(time.Duration(i)*time.Millisecond)
		for range 100 {
			commit := d.next("{}")
			commit.Reservations = []journal.Reservation{both[i%2], both[1-i%2]}
			if err := d.send(f, store, commit); err != nil {
				return err
			}
		}
		return errors.New("it was never refused")
	})
	for _, err := range errs {
		f.is(err, journal.ErrOverLimit)
	}
	f.hasReserved("limit", time.Time{}, decimal("5"))
	f.hasReserved("another", time.Time{}, decimal("50"))
}

func reservationsOutliveErasure(f *fixture) {
	d := newDraft("a")
	d.run.Subject = "ann"
	f.ok(f.reserve(d, reservation("7", "10")))
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	erased, err := f.store.Erase(f.Context(), journal.EraseRequest{Subjects: []string{"ann"}, At: started, Key: key})
	f.ok(err)
	f.equal("how many were erased", len(erased), 1)
	f.is(f.reserve(newDraft("b"), reservation("7", "10")), journal.ErrOverLimit)
}
