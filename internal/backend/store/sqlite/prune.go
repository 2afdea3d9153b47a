package sqlite

import (
	"context"
	"slices"

	"github.com/pawl/pawl/internal/journal"
)

// prunedAtOnce is how many trees of runs one transaction removes.
const prunedAtOnce = 200

// dropRun removes a run, given its key.
var dropRun = []string{
	`INSERT OR IGNORE INTO pruned SELECT id FROM runs WHERE key = ?`,
	`DELETE FROM records WHERE run = ?`,
	`DELETE FROM seals WHERE run = ?`,
	`DELETE FROM terms WHERE run = ?`,
	`DELETE FROM runs WHERE key = ?`,
}

// Prune implements [journal.Store]. It rewrites the whole file, as Erase does.
func (s *Store) Prune(ctx context.Context, runs []journal.RunID) error {
	if err := s.Check(ctx); err != nil {
		return err
	}
	return s.scrubbing(ctx, func(w *writer) error {
		for some := range slices.Chunk(runs, prunedAtOnce) {
			err := w.do(ctx, func(ctx context.Context, tx *statements) error {
				for _, id := range some {
					if err := pruneTree(ctx, tx, id); err != nil {
						return err
					}
				}
				return w.guard.nextGeneration(ctx, tx)
			})
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func pruneTree(ctx context.Context, tx *statements, id journal.RunID) error {
	var key int64
	if found, err := tx.get(ctx, selectRunKey, string(id), &key); !found {
		return err
	}
	children, err := list(ctx, tx, journal.Filter{Parent: id})
	for i := 0; err == nil && i < len(children); i++ {
		err = pruneTree(ctx, tx, children[i].ID)
	}
	for i := 0; err == nil && i < len(dropRun); i++ {
		_, err = tx.exec(ctx, dropRun[i], key)
	}
	if err != nil {
		return err
	}
	return eraseFiles(ctx, tx, id)
}

func refusePruned(ctx context.Context, db *statements, id journal.RunID) error {
	pruned, err := db.get(ctx, `SELECT 1 FROM pruned WHERE id = ?`, string(id), new(int64))
	if pruned {
		return journal.Refuse(id, journal.ErrPruned)
	}
	return err
}
