package postgres

import (
	"context"
	"errors"
	"path/filepath"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pawl/pawl/internal/backend/store"
	"github.com/pawl/pawl/internal/backend/store/mark"
	"github.com/pawl/pawl/internal/journal"
)

// The database itself can tell that it was loaded from a dump. A base backup, or a standby
// that lacked some commits, looks like the original, so only a client's mark can show those.
// Each process keeps its mark in memory, and in a file if this host has a folder for the store.

// findMarks gives the mark of this database. The same address may lead to a clone at times,
// as through a tunnel, so the name of the mark depends on the tables' place too.
func (s *Store) findMarks(ctx context.Context, url string) (*mark.File, error) {
	var place []byte
	if err := s.pool.QueryRow(ctx, `SELECT pawl.place()`).Scan(&place); err != nil {
		return nil, err
	}
	local, err := filepath.Abs(store.Local(url))
	return mark.Beside(local, 0o600, s.onceSecret, []byte(s.name), place), err
}

// checkRestored compares the database with this host's mark. If that shows a restore, the
// database stores it.
func (s *Store) checkRestored(ctx context.Context, conn *pgx.Conn) (restored bool, err error) {
	m, _, _ := s.marks.Read() // If the file can't be read, this is the process's own mark.
	var hash []byte
	if m.Run != "" {
		hash = m.Hash[:]
	}
	err = conn.QueryRow(ctx, `SELECT pawl.check_restored($1, $2, $3, $4)`, m.Generation, []byte(m.Run), m.Seq, hash).Scan(&restored)
	return restored, err
}

// checkedKey is set in the custom data of a connection that has checked a primary.
const checkedKey = "checked"

// checkConnection comes before each commit, and checks each connection once. That is enough,
// because no connection outlives a base backup or a failover, and each commit notices a dump.
func (s *Store) checkConnection(ctx context.Context, conn *pgx.Conn) error {
	known := conn.PgConn().CustomData()
	if known[checkedKey] == true {
		return nil
	}
	// A standby can't be checked, and its connections stay open when it is promoted.
	var primary bool
	if err := conn.QueryRow(ctx, `SELECT NOT pg_is_in_recovery()`).Scan(&primary); err != nil {
		return err
	}
	if !primary {
		return &pgconn.PgError{Severity: "ERROR", Code: readOnly, Message: "it is a standby, and takes no writes"}
	}
	_, err := s.checkRestored(ctx, conn)
	known[checkedKey] = err == nil
	return err
}

// Check implements [journal.Store].
func (s *Store) Check(ctx context.Context) error {
	var restored bool
	err := s.retry(ctx, func(ctx context.Context, conn *pgx.Conn) (err error) {
		restored, err = s.checkRestored(ctx, conn)
		return err
	})
	if err == nil && restored {
		return journal.ErrRestored
	}
	return s.explain(err)
}

// AcceptRestore implements [journal.Store]. The new generation is the time, so that it is
// above that of every host's mark, even one from a generation that the restore has lost.
func (s *Store) AcceptRestore(ctx context.Context) error {
	if err := s.Check(ctx); !errors.Is(err, journal.ErrRestored) {
		return err
	}
	var generation int64
	err := s.retry(ctx, func(ctx context.Context, conn *pgx.Conn) error {
		return pgx.BeginFunc(ctx, conn, func(tx pgx.Tx) error {
			if _, err := tx.Exec(ctx, `SET LOCAL synchronous_commit = on`); err != nil {
				return err
			}
			return tx.QueryRow(ctx, `
				UPDATE pawl.history SET place = pawl.place(), written = pg_current_xact_id()::xid,
					generation = greatest(generation + 1, extract(epoch FROM clock_timestamp()) * 1000)
				RETURNING generation`).Scan(&generation)
		})
	})
	if err == nil {
		s.marks.Write(mark.Mark{Generation: generation})
	}
	return s.explain(err)
}
