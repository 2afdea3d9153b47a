package storetest

import (
	"fmt"
	"testing"
	"time"

	"github.com/cockroachdb/apd/v3"

	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/testing/must"
)

// BenchmarkReservations compares a commit that reserves, and a read of the total, in windows of
// two sizes. open gives a new store in which key has a reservation of 1 at each of the first n
// milliseconds of 1970.
func BenchmarkReservations(b *testing.B, open func(b *testing.B, key []byte, n int) journal.Store) {
	for _, n := range []int{1000, 1_000_000} {
		b.Run(fmt.Sprint("window=", n), func(b *testing.B) {
			key, d := digest("limit"), newDraft("a")
			store, first := open(b, key[:], n), d.next("{}")
			d.lease = must.Value(store.Create(b.Context(), d.run, definition, first))
			must.NoError(b, d.note(first))
			since := time.UnixMilli(1)
			commits := func(reserves bool) func(*testing.B) {
				return func(b *testing.B) {
					for b.Loop() {
						commit := d.next("{}")
						if reserves {
							at := time.UnixMilli(int64(n) + d.chain.Len)
							commit.Reservations = []journal.Reservation{{Key: key, At: at, Amount: apd.New(1, 0), Max: apd.New(1, 9), Since: since}}
						}
						must.NoError(b, store.Append(b.Context(), commit))
						must.NoError(b, d.note(commit))
					}
				}
			}
			b.Run("plain_commit", commits(false))
			b.Run("reserve", commits(true))
			b.Run("read", func(b *testing.B) {
				for b.Loop() {
					must.Value(store.Reserved(b.Context(), key, since))
				}
			})
		})
	}
}
