package runner

import (
	"iter"
	"sync"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/journal"
)

// A batch of records ends when it reaches either of these.
const (
	batchRecords = 128
	batchBytes   = 256 << 10
)

// decoded is a record with its entry, or why that can't be read.
type decoded struct {
	journal.Record
	entry  *core.Entry
	unread error
}

func decode(record journal.Record) decoded {
	entry, err := core.Decode(record)
	return decoded{record, entry, err}
}

// decoding gives the records in order, and then any error of the store's. To decode one takes
// about as long as to read and apply it, so a long run's are decoded a batch ahead.
func decoding(records iter.Seq2[journal.Record, error]) iter.Seq2[decoded, error] {
	return func(yield func(decoded, error) bool) {
		var aside sync.WaitGroup
		defer aside.Wait()
		var batch, ahead []decoded
		var failure error
		size := 0
		for record, err := range records {
			if failure = err; err != nil {
				break
			}
			batch, size = append(batch, decoded{Record: record}), size+len(record.Payload)
			if len(batch) < batchRecords && size < batchBytes {
				continue
			}
			aside.Wait()
			ready, full := ahead, batch
			aside.Go(func() { decodeAll(full) })
			if !yieldAll(ready, yield) {
				return
			}
			ahead, batch, size = full, ready[:0], 0
		}
		decodeAll(batch)
		aside.Wait()
		if yieldAll(ahead, yield) && yieldAll(batch, yield) && failure != nil {
			yield(decoded{}, failure)
		}
	}
}

func decodeAll(batch []decoded) {
	for i := range batch {
		batch[i] = decode(batch[i].Record)
	}
}

func yieldAll(batch []decoded, yield func(decoded, error) bool) bool {
	for _, d := range batch {
		if !yield(d, nil) {
			return false
		}
	}
	return true
}
