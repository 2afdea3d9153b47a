package postgres

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/pawl/pawl/internal/journal"
)

// prunedAtOnce is how many trees of runs one transaction removes.
const prunedAtOnce = 200

const selectTrees = `
	WITH RECURSIVE tree (id) AS (SELECT unnest($1::bytea[]) UNION SELECT runs.id FROM pawl.runs JOIN tree ON parent = tree.id)
	SELECT key, id FROM pawl.runs WHERE id IN (SELECT id FROM tree) FOR UPDATE`

// dropRuns removes some runs, given their keys.
var dropRuns = []string{
	`INSERT INTO pawl.pruned SELECT id FROM pawl.runs WHERE key = ANY ($1) ON CONFLICT DO NOTHING`,
	`DELETE FROM pawl.records WHERE run = ANY ($1)`,
	`DELETE FROM pawl.seals WHERE run = ANY ($1)`,
	`DELETE FROM pawl.terms WHERE run = ANY ($1)`,
	`DELETE FROM pawl.runs WHERE key = ANY ($1)`,
}

// Prune implements [journal.Store]. What it removes lingers as after Erase.
func (s *Store) Prune(ctx context.Context, runs []journal.RunID) error {
	if err := s.Check(ctx); err != nil {
		return err
	}
	for some := range slices.Chunk(runs, prunedAtOnce) {
		if err := s.transact(ctx, func(ctx context.Context, conn *pgx.Conn) error { return prune(ctx, conn, some) }); err != nil {
			return s.explain(err)
		}
	}
	return nil
}

func prune(ctx context.Context, conn *pgx.Conn, tops []journal.RunID) error {
	ids := make([][]byte, len(tops))
	for i, id := range tops {
		ids[i] = []byte(id)
	}
	var keys []int64
	var runs []journal.Run
	var key int64
	var id journal.RunID
	rows, _ := conn.Query(ctx, selectTrees, ids) // rows has its error
	_, err := pgx.ForEachRow(rows, []any{&key, (*byteString)(&id)}, func() error {
		keys, runs = append(keys, key), append(runs, journal.Run{ID: id})
		return nil
	})
	if err != nil {
		return err
	}
	var write pgx.Batch
	// A host's mark may name one of these records, whose loss would look like a restore.
	write.Queue(`UPDATE pawl.history SET generation = generation + 1, written = CASE WHEN xmin = written THEN pg_current_xact_id()::xid END`)
	for _, statement := range dropRuns {
		write.Queue(statement, keys)
	}
	eraseFiles(&write, runs)
	return conn.SendBatch(ctx, &write).Close()
}

func (s *Store) refusePruned(ctx context.Context, id journal.RunID) error {
	var pruned bool
	err := s.get(ctx, `SELECT EXISTS (SELECT FROM pawl.pruned WHERE id = $1)`, []byte(id), &pruned)
	if pruned {
		return journal.Refuse(id, journal.ErrPruned)
	}
	return s.explain(err)
}
