package sqlite

import (
	"context"
	"database/sql"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync"

	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/journal"
)

// A page of records ends when it reaches either of these.
const (
	pageRecords = 256
	pageBytes   = 1 << 20
)

const selectRecords = `SELECT seq, kinds, digest, hash, salt, payload FROM records WHERE run = ? AND seq >= ? ORDER BY seq`

// Records implements [journal.Store]. It reads a page at a time, and the next while the
// loop's body has this one. No connection waits for that body.
func (s *Store) Records(ctx context.Context, run journal.RunID, from int64) iter.Seq2[journal.Record, error] {
	return func(yield func(journal.Record, error) bool) {
		var page []journal.Record
		var more bool
		key, err := s.runKey(ctx, run)
		if err == nil {
			page, more, err = s.page(ctx, run, key, from)
		}
		var next sync.WaitGroup
		defer next.Wait()
		for len(page) > 0 {
			current := page
			if page = nil; more && err == nil {
				next.Go(func() { page, more, err = s.page(ctx, run, key, current[len(current)-1].Seq+1) })
			}
			for _, r := range current {
				if !yield(r, nil) {
					return
				}
			}
			next.Wait()
		}
		if err != nil {
			yield(journal.Record{}, s.explain(err))
		}
	}
}

func (s *Store) page(ctx context.Context, run journal.RunID, key, from int64) (page []journal.Record, more bool, err error) {
	rows, err := s.reads.query(ctx, selectRecords, key, from)
	if err != nil {
		return nil, false, err
	}
	defer rows.Close()
	r := journal.Record{Run: run}
	var kinds, payload sql.RawBytes
	columns := []any{&r.Seq, &kinds, (*digestColumn)(&r.Digest), (*digestColumn)(&r.Hash), &r.Salt, &payload}
	split := map[string][]string{} // A run's records have few lists of kinds between them.
	for size := 0; !more && rows.Next(); {
		r = journal.Record{Run: run}
		if err := rows.Scan(columns...); err != nil {
			return page, false, err
		}
		if r.Kinds, r.Payload = split[string(kinds)], Unpack(payload); r.Kinds == nil {
			r.Kinds = slices.Clip(strings.Fields(string(Unpack(kinds))))
			split[string(kinds)] = r.Kinds
		}
		page, size = append(page, r), size+len(r.Payload)
		more = len(page) >= pageRecords || size >= pageBytes
	}
	return page, more, rows.Err()
}

// Definition implements [journal.Store].
func (s *Store) Definition(ctx context.Context, hash value.Digest) ([]byte, error) {
	var body []byte
	found, err := s.reads.get(ctx, `SELECT body FROM definitions WHERE hash = ?`, hash[:], &body)
	if err == nil && !found {
		return nil, fmt.Errorf("definition %s: %w", hash, journal.ErrNotFound)
	}
	return body, s.explain(err)
}
