package sqlite

import (
	"context"
	"time"

	"github.com/cockroachdb/apd/v3"

	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/journal"
)

const (
	selectTotals = `SELECT
		ifnull((SELECT total FROM reservations WHERE key = ?1 AND given_back = 0 ORDER BY at DESC LIMIT 1), '0'),
		ifnull((SELECT total FROM reservations WHERE key = ?1 AND given_back = 0 AND at < ?2 ORDER BY at DESC LIMIT 1), '0'),
		ifnull((SELECT total FROM reservations WHERE key = ?1 AND given_back = 1 ORDER BY at DESC LIMIT 1), '0'),
		ifnull((SELECT total FROM reservations WHERE key = ?1 AND given_back = 1 AND at < ?2 ORDER BY at DESC LIMIT 1), '0')`
	// selectTotalsFrom gives the running total at a time, and then those after it.
	selectTotalsFrom = `
		SELECT ?3, ifnull((SELECT total FROM reservations WHERE key = ?1 AND given_back = ?2 AND at <= ?3 ORDER BY at DESC LIMIT 1), '0')
		UNION ALL SELECT at, total FROM reservations WHERE key = ?1 AND given_back = ?2 AND at > ?3`
	// selectKeys steps from each key to the next, and so reads few of a key's rows.
	selectKeys = `
		WITH RECURSIVE found (key) AS (
			SELECT (SELECT min(key) FROM reservations WHERE key >= ?1)
			UNION ALL SELECT (SELECT min(key) FROM reservations r WHERE r.key > found.key) FROM found WHERE key <= ?2)
		SELECT key FROM found WHERE key <= ?2
			AND EXISTS (SELECT 1 FROM reservations r WHERE r.key = found.key AND given_back = 0 AND at >= ?3) ORDER BY key`
)

// Reserved implements [journal.Store].
func (s *Store) Reserved(ctx context.Context, key value.Digest, since time.Time) (*apd.Decimal, error) {
	total, err := reserved(ctx, s.reads, key, since)
	return total, s.explain(err)
}

// ReservedKeys implements [journal.Store].
func (s *Store) ReservedKeys(ctx context.Context, prefix []byte, since time.Time) (keys []value.Digest, err error) {
	rows, err := s.reads.query(ctx, selectKeys, prefix, journal.LastKey(prefix), since.UnixMilli())
	if err != nil {
		return nil, s.explain(err)
	}
	defer rows.Close()
	for rows.Next() {
		var key []byte
		if err := rows.Scan(&key); err != nil {
			return nil, s.explain(err)
		}
		keys = append(keys, value.Digest(key))
	}
	return keys, s.explain(rows.Err())
}

func reserved(ctx context.Context, db *statements, key value.Digest, since time.Time) (*apd.Decimal, error) {
	var taken, takenBefore, givenBack, givenBackBefore apd.Decimal
	if _, err := db.getBy(ctx, selectTotals, []any{key[:], since.UnixMilli()}, &taken, &takenBefore, &givenBack, &givenBackBefore); err != nil {
		return nil, err
	}
	exact := apd.MakeErrDecimal(&apd.BaseContext)
	exact.Sub(&taken, &taken, &takenBefore)
	exact.Sub(&givenBack, &givenBack, &givenBackBefore)
	return exact.Sub(&taken, &taken, &givenBack), exact.Err()
}

// reserve makes a commit's reservations, unless a limit has no room.
func reserve(ctx context.Context, tx *statements, commit journal.Commit) error {
	ceilings, err := commit.Ceilings()
	if err != nil {
		return err
	}
	for _, ceiling := range ceilings {
		holds, err := ceiling.Holds(func(key value.Digest, since time.Time) (*apd.Decimal, error) { return reserved(ctx, tx, key, since) })
		if err != nil {
			return err
		}
		if !holds {
			return journal.Refuse(commit.Record.Run, journal.ErrOverLimit)
		}
	}
	for _, r := range commit.Reservations {
		totals, err := raisedTotals(ctx, tx, r)
		if err != nil {
			return err
		}
		for at, total := range totals {
			if _, err := tx.exec(ctx, `INSERT OR REPLACE INTO reservations VALUES (?, ?, ?, ?)`, r.Key[:], r.GiveBack, at, total); err != nil {
				return err
			}
		}
	}
	return nil
}

// raisedTotals gives the running totals that a reservation changes, by time. There is
// only one, unless it arrives after others that have later times.
func raisedTotals(ctx context.Context, tx *statements, r journal.Reservation) (map[int64]string, error) {
	rows, err := tx.query(ctx, selectTotalsFrom, r.Key[:], r.GiveBack, r.At.UnixMilli())
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	totals := map[int64]string{}
	for rows.Next() {
		var at int64
		var total apd.Decimal
		if err := rows.Scan(&at, &total); err != nil {
			return nil, err
		}
		if _, err := apd.BaseContext.Add(&total, &total, r.Amount); err != nil {
			return nil, err
		}
		totals[at] = total.Text('f')
	}
	return totals, rows.Err()
}
