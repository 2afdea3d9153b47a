package sqlite

import (
	"context"

	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/journal"
)

const insertKey = `INSERT INTO claims (claim, run) VALUES (?, ?) ON CONFLICT DO NOTHING`

// KeyTaken implements [journal.Store].
func (s *Store) KeyTaken(ctx context.Context, key value.Digest) (bool, error) {
	held, err := s.reads.get(ctx, `SELECT 1 FROM claims WHERE claim = ?`, key[:], new(int64))
	return held, s.explain(err)
}

// KeyHolder implements [journal.Store].
func (s *Store) KeyHolder(ctx context.Context, key value.Digest) (run journal.RunID, err error) {
	_, err = s.reads.get(ctx, `SELECT ifnull(run, '') FROM claims WHERE claim = ?`, key[:], &run)
	return run, s.explain(err)
}

// AddKeys implements [journal.Store].
func (s *Store) AddKeys(ctx context.Context, keys []value.Digest) (added int, err error) {
	guard := s.writer.guard
	err = s.writer.do(ctx, func(ctx context.Context, tx *statements) error {
		if guard.movedTo != "" {
			return guard.halt()
		}
		for _, key := range keys {
			taken, err := tx.exec(ctx, insertKey, key[:], nil)
			if err != nil {
				return err
			}
			if taken {
				added++
			}
		}
		return guard.nextGeneration(ctx, tx)
	})
	if err != nil {
		return 0, s.explain(err)
	}
	return added, nil
}

// changeKeys frees and takes a commit's once keys.
func changeKeys(ctx context.Context, tx *statements, commit journal.Commit) error {
	run := commit.Record.Run
	for _, key := range commit.FreeKeys {
		if _, err := tx.exec(ctx, `DELETE FROM claims WHERE claim = ? AND run = ?`, key[:], string(run)); err != nil {
			return err
		}
	}
	for _, key := range commit.TakeKeys {
		taken, err := tx.exec(ctx, insertKey, key[:], string(run))
		if err != nil {
			return err
		}
		if !taken {
			return journal.Refuse(run, journal.ErrKeyTaken)
		}
	}
	return nil
}
