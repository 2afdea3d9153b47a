package runner

import (
	"errors"
	"fmt"
	"testing"

	"github.com/pawl/pawl/internal/journal"
)

func TestDecodingKeepsTheOrderAndEndsWithTheFailure(t *testing.T) {
	down := errors.New("the store is down")
	for _, count := range []int64{0, 1, batchRecords, batchRecords + 1, 4*batchRecords - 1} {
		records := func(yield func(journal.Record, error) bool) {
			for seq := range count {
				if !yield(journal.Record{Seq: seq, Payload: fmt.Appendf(nil, `{"input":{"at":%d}}`, seq)}, nil) {
					return
				}
			}
			yield(journal.Record{}, down)
		}
		var seen int64
		var last error
		for d, err := range decoding(records) {
			if last != nil || err == nil && (d.unread != nil || d.Seq != seen || d.entry.Input.At != seen) {
				t.Fatalf("of %d, in place of record %d: %+v", count, seen, d)
			} else if last = err; err == nil {
				seen++
			}
		}
		if seen != count || !errors.Is(last, down) {
			t.Errorf("%d of %d came, and then %v", seen, count, last)
		}
		for range decoding(records) {
			break // an iterator that went on would panic
		}
	}
}
