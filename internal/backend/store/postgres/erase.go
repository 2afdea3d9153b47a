package postgres

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/journal"
)

// Erase implements [journal.Store]. No query can find the text afterwards, but
// PostgreSQL keeps it in dead rows and in its log until it reuses their space.
func (s *Store) Erase(ctx context.Context, request journal.EraseRequest) (runs []journal.Run, err error) {
	err = s.transact(ctx, func(ctx context.Context, conn *pgx.Conn) error {
		found, err := lockSubjects(ctx, conn, request.Subjects)
		if err != nil || len(found) == 0 { // it keeps what a try whose answer was lost has erased
			return err
		}
		runs = found
		return erase(ctx, conn, runs, request)
	})
	if err != nil {
		return nil, s.explain(err)
	}
	return runs, nil
}

// lockSubjects lists until it finds no more: a run may gain a child while its lock is waited for.
func lockSubjects(ctx context.Context, conn *pgx.Conn, subjects []string) (runs []journal.Run, err error) {
	for i, subject := range subjects {
		if slices.Contains(subjects[:i], subject) {
			continue
		}
		var found []journal.Run
		for known := -1; len(found) > known; {
			known = len(found)
			found, err = scanAll(ctx, conn, runColumns, selectRuns+`FROM pawl.runs WHERE subject IS NOT NULL AND sha256(subject) = sha256($1) ORDER BY key DESC FOR UPDATE`, []byte(subject))
			if err != nil {
				return nil, err
			}
		}
		runs = append(runs, found...)
	}
	return runs, nil
}

func erase(ctx context.Context, conn *pgx.Conn, runs []journal.Run, request journal.EraseRequest) error {
	var read pgx.Batch
	keys, erasures := make([]int64, len(runs)), make([][]byte, len(runs))
	for i, run := range runs {
		read.Queue(`
			SELECT key, (SELECT hash FROM pawl.records WHERE run = r.key ORDER BY seq DESC LIMIT 1),
				(SELECT array_agg(id ORDER BY id) FROM pawl.runs WHERE parent = r.id)
			FROM pawl.runs r WHERE id = $1`, []byte(run.ID)).QueryRow(func(row pgx.Row) error {
			e := journal.Erasure{At: request.At.UnixMilli(), By: request.By, Definition: run.Definition}
			var children [][]byte
			err := row.Scan(&keys[i], (*digestColumn)(&e.Head), &children)
			for _, child := range children {
				e.Children = append(e.Children, journal.RunID(child))
			}
			e.Sign(run.ID, request.Key)
			erasures[i] = value.Canonical(e)
			return err
		})
	}
	if err := conn.SendBatch(ctx, &read).Close(); err != nil {
		return err
	}
	var write pgx.Batch
	write.Queue(`UPDATE pawl.runs SET status = $2, updated = $3 WHERE key = ANY ($1) AND NOT EXISTS (SELECT FROM pawl.seals WHERE run = key)`,
		keys, request.Status, millis(request.At))
	write.Queue(`INSERT INTO pawl.seals (run, erasure) SELECT * FROM unnest($1::bigint[], $2::bytea[]) ON CONFLICT (run) DO UPDATE SET erasure = excluded.erasure`,
		keys, erasures)
	write.Queue(`UPDATE pawl.records SET salt = NULL, payload = NULL WHERE run = ANY ($1)`, keys)
	write.Queue(`UPDATE pawl.runs SET subject = NULL, labels = '', why = '', erased = true, wake = NULL, asks = false, owner = NULL WHERE key = ANY ($1)`, keys)
	write.Queue(`DELETE FROM pawl.terms WHERE run = ANY ($1)`, keys)
	eraseFiles(&write, runs)
	write.Queue(`SELECT pg_notify('pawl', encode(id, 'hex')) FROM pawl.runs WHERE key = ANY ($1)`, keys)
	return conn.SendBatch(ctx, &write).Close()
}
