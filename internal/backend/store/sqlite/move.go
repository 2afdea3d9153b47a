package sqlite

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"strings"
)

var errInUse = errors.New("another process is using it; stop that one, then try again")

// Move gives write the store's tables as they stand at one moment, for a copy that takes
// its place. From then on this store drives nothing, and names the destination.
//
// write must call handOver just before it commits the copy, so that after any crash at most
// one of the two stores drives. handOver fails if anything has been recorded meanwhile. It
// reports whether the runs may have gone on elsewhere, which makes the copy a restore.
func (s *Store) Move(ctx context.Context, destination string, write func(tables *sql.Tx, handOver func() (stale bool, err error)) error) error {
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
	g := s.writer.guard
	err = write(tx, func() (stale bool, err error) {
		err = s.writer.do(ctx, func(ctx context.Context, tx *statements) error {
			if err := watcher.QueryRowContext(ctx, `PRAGMA data_version`).Scan(&now); err != nil || now != first {
				return cmp.Or(err, errInUse)
			}
			// A move that was cut short is finished by making it again, to the same place.
			stale = g.restored || g.arrived || g.movedTo != "" && g.movedTo != destination
			g.movedTo, g.arrived = destination, g.arrived || stale
			return g.nextGeneration(ctx, tx)
		})
		return stale, s.explain(err)
	})
	if err != nil {
		return err
	}
	return s.explain(s.writer.do(context.WithoutCancel(ctx), func(ctx context.Context, tx *statements) error {
		g.arrived = true
		return g.save(ctx, tx)
	}))
}
