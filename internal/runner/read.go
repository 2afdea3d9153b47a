package runner

import (
	"iter"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/ahead"
	"github.com/pawl/pawl/internal/journal"
)

// decoded is a record with its entry, or why that can't be read, or else the store's failure.
type decoded struct {
	journal.Record
	entry           *core.Entry
	unread, failure error
}

func decode(record journal.Record) decoded {
	entry, err := core.Decode(record)
	return decoded{Record: record, entry: entry, unread: err}
}

// decoding decodes ahead, as that takes about as long as to read and apply a record.
func decoding(records iter.Seq2[journal.Record, error]) iter.Seq[decoded] {
	read := func(yield func(decoded) bool) {
		for record, err := range records {
			if !yield(decoded{Record: record, failure: err}) {
				return
			}
		}
	}
	return ahead.Prepare(read, func(d decoded) int { return len(d.Payload) }, func(d *decoded) {
		if d.failure == nil {
			*d = decode(d.Record)
		}
	})
}
