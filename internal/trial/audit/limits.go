package audit

import (
	"cmp"

	"github.com/cockroachdb/apd/v3"

	"github.com/pawl/pawl/internal/core"
)

// used gives a limit's total. Transcripts have no times, so each lies in a window of its own. Only
// a limit that counts for ever counts the earlier ones.
func (f *follower) used(total core.Total, since int64) *apd.Decimal {
	if since != 0 {
		return core.Reserved(f.reserved, total, since)
	}
	return cmp.Or(f.totals[total], new(apd.Decimal))
}

func (f *follower) reserve(reservations []core.Reservation) {
	f.reserved = append(f.reserved, reservations...)
	if f.replaying {
		return
	}
	for _, r := range reservations {
		sum := new(apd.Decimal)
		_, _ = apd.BaseContext.Add(sum, f.used(r.Total, 0), r.Amount) // It is exact, and within range.
		f.totals[r.Total] = sum
	}
}
