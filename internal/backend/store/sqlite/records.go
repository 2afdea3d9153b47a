package sqlite

import (
	"context"
	"database/sql"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/journal"
)

// A page of records ends when it reaches either of these.
const (
	pageRecords = 256
	pageBytes   = 1 << 20
)

const selectRecords = `SELECT seq, kinds, digest, hash, salt, payload FROM records WHERE run = ? AND seq >= ? ORDER BY seq`

// Records implements [journal.Store]. It reads a page at a time, and holds no
// connection while the loop's body runs.
func (s *Store) Records(ctx context.Context, run journal.RunID, from int64) iter.Seq2[journal.Record, error] {
	return func(yield func(journal.Record, error) bool) {
		key, err := s.runKey(ctx, run)
		for next, more := from, true; more && err == nil; {
			var page []journal.Record
			page, more, err = s.page(ctx, run, key, next)
			for _, r := range page {
				if !yield(r, nil) {
					return
				}
				next = r.Seq + 1
			}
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
