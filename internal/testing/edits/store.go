package edits

import (
	"context"
	"iter"
	"slices"
	"time"

	"github.com/cockroachdb/apd/v3"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/testing/must"
)

// Store has the methods of a [journal.Store] that a backtest reads by. Its zero value is empty.
type Store struct {
	journal.Store
	runs        []journal.Run
	records     map[journal.RunID][]journal.Record
	definitions map[value.Digest][]byte
	keys        map[storedKey]bool
	// reserved is by the machine's name.
	reserved map[string][]core.Reservation
}

type storedKey struct {
	machine string
	key     core.OnceKey
}

func (s *Store) facts(m *machine.Machine) core.Facts {
	return core.Facts{
		KeyTaken: func(key core.OnceKey) bool { return s.keys[storedKey{m.Name, key.Plain()}] },
		Used: func(total core.Total, since int64) *apd.Decimal {
			return core.Reserved(s.reserved[m.Name], total, since)
		},
	}
}

func (s *Store) commit(run *core.Run, d *core.Decision) {
	if len(d.Events) == 0 {
		return
	} else if s.records == nil {
		s.records, s.definitions, s.keys = map[journal.RunID][]journal.Record{}, map[value.Digest][]byte{}, map[storedKey]bool{}
		s.reserved = map[string][]core.Reservation{}
	}
	id, m := journal.RunID(run.Origin().Run), run.Machine()
	if s.records[id] == nil {
		s.runs = append(s.runs, journal.Run{ID: id, Machine: m.Name, Definition: m.Hash, Parent: journal.RunID(run.Origin().Parent), Started: time.UnixMilli(d.Input.At)})
		s.definitions[m.Hash] = m.Definition
	}
	s.records[id] = append(s.records[id], journal.Record{Run: id, Seq: int64(len(s.records[id])), Kinds: d.Kinds(), Payload: must.Value(d.Payload())})
	s.reserved[m.Name] = append(s.reserved[m.Name], d.Reservations...)
	for _, key := range d.FreeKeys {
		delete(s.keys, storedKey{m.Name, key.Plain()})
	}
	for _, key := range d.TakeKeys {
		s.keys[storedKey{m.Name, key.Plain()}] = true
	}
}

// Run implements [journal.Store].
func (s *Store) Run(_ context.Context, id journal.RunID) (journal.Run, error) {
	if i := slices.IndexFunc(s.runs, func(run journal.Run) bool { return run.ID == id }); i >= 0 {
		return s.runs[i], nil
	}
	return journal.Run{}, journal.ErrNotFound
}

// Runs lists all of one machine's runs, newest first.
func (s *Store) Runs(_ context.Context, filter journal.Filter) ([]journal.Run, error) {
	runs := slices.DeleteFunc(slices.Clone(s.runs), func(run journal.Run) bool { return run.Machine != filter.Machine })
	slices.Reverse(runs)
	return runs, nil
}

// Records implements [journal.Store].
func (s *Store) Records(_ context.Context, id journal.RunID, from int64) iter.Seq2[journal.Record, error] {
	return func(yield func(journal.Record, error) bool) {
		for _, record := range s.records[id][from:] {
			if !yield(record, nil) {
				return
			}
		}
	}
}

// Definition implements [journal.Store].
func (s *Store) Definition(_ context.Context, hash value.Digest) ([]byte, error) {
	return s.definitions[hash], nil
}
