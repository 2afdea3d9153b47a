package sqlite

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"strings"
)

var errInUse = errors.New("another process is using it; stop that one, then try again")

// Snapshot gives read the store's tables as they stand at one moment, for a copy
// that will take its place. unchanged fails if anything has been recorded since.
func (s *Store) Snapshot(ctx context.Context, read func(tables *sql.Tx, unchanged func() error) error) error {
	// A change of version is seen only from outside a transaction, and on one connection.
	watcher, err := s.pool.Conn(ctx)
	if err != nil {
		return s.explain(err)
	}
	defer watcher.Close()
	var first, now int64
	if err := watcher.QueryRowContext(ctx, `PRAGMA data_version`).Scan(&first); err != nil {
		return s.explain(err)
	}
	tx, err := s.pool.BeginTx(ctx, &sql.TxOptions{ReadOnly: true})
	if err != nil {
		return s.explain(err)
	}
	defer func() { _ = tx.Rollback() }()
	var owners string
	if err := tx.QueryRowContext(ctx, `SELECT ifnull(group_concat(DISTINCT owner), '') FROM runs`).Scan(&owners); err != nil {
		return s.explain(err)
	}
	for owner := range strings.SplitSeq(owners, ",") {
		if alive, err := s.owners.alive(owner); err != nil || alive {
			return s.explain(cmp.Or(err, errInUse))
		}
	}
	return read(tx, func() error {
		err := watcher.QueryRowContext(ctx, `PRAGMA data_version`).Scan(&now)
		if err == nil && now != first {
			err = errInUse
		}
		return s.explain(err)
	})
}
