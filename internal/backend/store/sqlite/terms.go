package sqlite

import (
	"context"

	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/journal"
)

// putTerms replaces a run's terms, and writes only those that differ.
func putTerms(ctx context.Context, tx *statements, key int64, terms []journal.Term, first bool) error {
	list := string(value.Canonical(terms))
	if !first {
		if _, err := tx.exec(ctx, `DELETE FROM terms WHERE run = ? AND term NOT IN (SELECT value FROM json_each(?))`, key, list); err != nil {
			return err
		}
	}
	_, err := tx.exec(ctx, `INSERT OR IGNORE INTO terms SELECT value, ? FROM json_each(?)`, key, list)
	return err
}

// AddTerms implements [journal.Store].
func (s *Store) AddTerms(ctx context.Context, terms map[journal.RunID][]journal.Term) error {
	const selectUnindexed = selectRunKey + ` AND NOT erased AND NOT EXISTS (SELECT 1 FROM terms WHERE run = key)`
	return s.explain(s.writer.do(ctx, func(ctx context.Context, tx *statements) error {
		for id, list := range terms {
			var key int64
			found, err := tx.get(ctx, selectUnindexed, string(id), &key)
			if found {
				err = putTerms(ctx, tx, key, list, true)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}))
}
