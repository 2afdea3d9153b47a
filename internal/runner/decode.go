package runner

import (
	"iter"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/ahead"
	"github.com/pawl/pawl/internal/journal"
)

// decoded is a record and its entry. decodeErr says why the entry can't be read, and
// storeErr why there is no record.
type decoded struct {
	journal.Record
	entry               *core.Entry
	decodeErr, storeErr error
}

func decode(record journal.Record) decoded {
	entry, err := core.Decode(record)
	return decoded{Record: record, entry: entry, decodeErr: err}
}

// decoding decodes records on another goroutine, because decoding one takes about as
// long as reading and applying it.
func decoding(records iter.Seq2[journal.Record, error]) iter.Seq[decoded] {
	read := func(yield func(decoded) bool) {
		for record, err := range records {
			if !yield(decoded{Record: record, storeErr: err}) {
				return
			}
		}
	}
	return ahead.Prepare(read, func(d decoded) int { return len(d.Payload) }, func(d *decoded) {
		if d.storeErr == nil {
			*d = decode(d.Record)
		}
	})
}
