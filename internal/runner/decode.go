package runner

import (
	"cmp"
	"context"
	"iter"

	"github.com/pawl/pawl/internal/backend/room"
	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/ahead"
	"github.com/pawl/pawl/internal/journal"
)

// decoded is a record and its entry. decodeErr says why the entry can't be read, and
// storeErr why there is no record.
type decoded struct {
	journal.Record
	weight              int64
	entry               *core.Entry
	decodeErr, storeErr error
}

func decode(record journal.Record) decoded {
	entry, err := core.Decode(record)
	return decoded{Record: record, weight: room.Weight(record.Payload), entry: entry, decodeErr: err}
}

// decoding decodes records on another goroutine, because decoding one takes about as
// long as reading and applying it.
func decoding(ctx context.Context, records iter.Seq2[journal.Record, error]) iter.Seq[decoded] {
	read := func(yield func(decoded) bool) {
		for record, err := range records {
			weight := room.Weight(record.Payload)
			if !yield(decoded{Record: record, weight: weight, storeErr: cmp.Or(err, room.Take(ctx, weight))}) {
				return
			}
		}
	}
	return ahead.Prepare(read, func(d decoded) int { return len(d.Payload) }, func(d *decoded) {
		if d.storeErr == nil {
			d.entry, d.decodeErr = core.Decode(d.Record)
		}
	})
}
