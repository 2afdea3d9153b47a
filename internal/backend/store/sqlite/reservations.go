package sqlite

import (
	"context"
	"time"

	"github.com/cockroachdb/apd/v3"

	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/journal"
)

const (
	selectTotals = `SELECT ifnull(max(at), 0), ifnull(total, '0'),
		ifnull((SELECT total FROM reservations WHERE key = ?1 AND given_back = 0 AND at < ?2 ORDER BY at DESC LIMIT 1), '0'),
		ifnull((SELECT total FROM reservations WHERE key = ?1 AND given_back = 1 ORDER BY at DESC LIMIT 1), '0'),
		ifnull((SELECT total FROM reservations WHERE key = ?1 AND given_back = 1 AND at < ?2 ORDER BY at DESC LIMIT 1), '0')
		FROM reservations WHERE key = ?1 AND given_back = 0`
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

// Reserved implements [journal.Store]. It reads on the writer's connection if that is idle: its
// pages are at hand, and the commit that usually follows need not read the total again.
func (s *Store) Reserved(ctx context.Context, key value.Digest, since time.Time) (*apd.Decimal, error) {
	var found *window
	s.writer.readIfIdle(ctx, func(ctx context.Context, db *statements) (err error) {
		found, err = readWindow(ctx, db, key, since)
		db.lastWindow = found
		return err
	})
	if found == nil {
		var err error
		if found, err = readWindow(ctx, s.reads, key, since); err != nil {
			return nil, s.explain(err)
		}
	}
	return new(apd.Decimal).Set(&found.total), nil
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

// window is a key's total from a time on, with the running total of its latest reservation.
type window struct {
	key             value.Digest
	since, latestAt int64
	total, latest   apd.Decimal
}

func readWindow(ctx context.Context, db *statements, key value.Digest, since time.Time) (*window, error) {
	w := &window{key: key, since: since.UnixMilli()}
	var takenBefore, givenBack, givenBackBefore apd.Decimal
	if _, err := db.getBy(ctx, selectTotals, []any{key[:], w.since}, &w.latestAt, &w.latest, &takenBefore, &givenBack, &givenBackBefore); err != nil {
		return nil, err
	}
	exact := apd.MakeErrDecimal(&apd.BaseContext)
	exact.Sub(&w.total, &w.latest, &takenBefore)
	exact.Sub(&givenBack, &givenBack, &givenBackBefore)
	exact.Sub(&w.total, &w.total, &givenBack)
	if err := exact.Err(); err != nil {
		return nil, err
	}
	return w, nil
}

// holds tests a ceiling within a transaction. A window that began earlier has at least as
// much in it, so the last one that was read often spares a read.
func holds(ctx context.Context, tx *statements, ceiling journal.Ceiling) (bool, error) {
	if w := tx.lastWindow; w != nil && len(ceiling.Keys) == 1 && w.key == ceiling.Keys[0] && w.since <= ceiling.Since.UnixMilli() && w.total.Cmp(ceiling.Most) <= 0 {
		return true, nil
	}
	return ceiling.Holds(func(key value.Digest, since time.Time) (_ *apd.Decimal, err error) {
		if tx.lastWindow, err = readWindow(ctx, tx, key, since); err != nil {
			return nil, err
		}
		return &tx.lastWindow.total, nil
	})
}

// with gives the window once a reservation has been made, or nil if that is not known.
func (w *window) with(r journal.Reservation) *window {
	if w == nil || w.key != r.Key {
		return w
	} else if r.GiveBack || r.At.UnixMilli() < w.since || r.AddTo(&w.total) != nil || r.AddTo(&w.latest) != nil {
		return nil
	}
	w.latestAt = max(w.latestAt, r.At.UnixMilli())
	return w
}

// checkCeilings refuses a commit for which a limit has no room.
func checkCeilings(ctx context.Context, tx *statements, commit journal.Commit) error {
	ceilings, err := commit.Ceilings()
	if err != nil {
		return err
	}
	for _, ceiling := range ceilings {
		if fits, err := holds(ctx, tx, ceiling); err != nil {
			return err
		} else if !fits {
			return journal.Refuse(commit.Record.Run, journal.ErrOverLimit)
		}
	}
	return nil
}

func reserve(ctx context.Context, tx *statements, commit journal.Commit) error {
	for _, r := range commit.Reservations {
		totals, err := raisedTotals(ctx, tx, r)
		tx.lastWindow = tx.lastWindow.with(r)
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
	if w := tx.lastWindow; w != nil && w.key == r.Key && !r.GiveBack && w.latestAt <= r.At.UnixMilli() {
		var total apd.Decimal
		_, err := apd.BaseContext.Add(&total, &w.latest, r.Amount)
		return map[int64]string{r.At.UnixMilli(): total.Text('f')}, err
	}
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
