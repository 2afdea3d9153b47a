package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"strings"

	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/value"
)

// Create implements [journal.Store].
func (s *Store) Create(ctx context.Context, run journal.Run, definition []byte, first journal.Commit) (journal.Lease, error) {
	if err := first.Begins(run.ID); err != nil {
		return journal.Lease{}, err
	}
	run.Summary = *first.Summary
	var lease journal.Lease
	if !first.Release {
		lease = journal.Lease{Run: run.ID, Epoch: 1}
	}
	err := s.write(ctx, first, func(ctx context.Context, tx *statements) error {
		key, err := s.insertRun(ctx, tx, run, definition, lease)
		if err != nil {
			return err
		}
		return insertRecord(ctx, tx, key, first)
	})
	if err != nil {
		return journal.Lease{}, err
	}
	return lease, nil
}

// Append implements [journal.Store].
func (s *Store) Append(ctx context.Context, commit journal.Commit) error {
	return s.write(ctx, commit, func(ctx context.Context, tx *statements) error {
		h, err := readHead(ctx, tx, commit.Record.Run)
		if err != nil {
			return err
		}
		if err := s.checkLease(h, commit); err != nil {
			return err
		}
		if commit.Record.Seq != h.next {
			return journal.Refuse(commit.Record.Run, journal.ErrConflict)
		}
		if err := insertRecord(ctx, tx, h.key, commit); err != nil {
			return err
		}
		if m := commit.Summary; m != nil {
			_, err = tx.exec(ctx, `UPDATE runs SET status = ?, state = ?, cause = ?, updated = ?, wake = ?, asks = ? WHERE key = ?`,
				m.Status, m.State, m.Cause, toMillis(m.Updated), toMillis(m.Wake), m.Asks, h.key)
		}
		if err == nil && commit.Release {
			err = release(ctx, tx, commit.Lease)
		}
		return err
	})
}

// write applies a commit. Only a claim can be refused once writing has begun, so
// only a commit that has one pays for a savepoint.
func (s *Store) write(ctx context.Context, commit journal.Commit, apply change) error {
	if len(commit.Claim) > 0 {
		apply = undoIfRefused(apply)
	}
	return s.explain(s.writer.do(ctx, apply))
}

func undoIfRefused(apply change) change {
	return func(ctx context.Context, tx *statements) error {
		if _, err := tx.exec(ctx, "SAVEPOINT change"); err != nil {
			return err
		}
		outcome := apply(ctx, tx)
		if journal.Refused(outcome) {
			if _, err := tx.exec(ctx, "ROLLBACK TO change"); err != nil {
				return err
			}
		} else if outcome != nil {
			return outcome
		}
		if _, err := tx.exec(ctx, "RELEASE change"); err != nil {
			return err
		}
		return outcome
	}
}

// insertRun returns the new run's key.
func (s *Store) insertRun(ctx context.Context, tx *statements, run journal.Run, definition []byte, lease journal.Lease) (int64, error) {
	var key int64
	exists, err := tx.get(ctx, selectRunKey, string(run.ID), &key)
	if err != nil {
		return 0, err
	}
	if exists {
		return 0, journal.Refuse(run.ID, journal.ErrExists)
	}
	for _, from := range []journal.RunID{run.Parent, run.Source} {
		if from == "" {
			continue
		}
		if _, err := readHead(ctx, tx, from); err != nil && !errors.Is(err, journal.ErrNotFound) {
			return 0, err
		}
	}
	var owner sql.NullString
	if lease.Epoch > 0 {
		if owner.String, err = s.owners.self(); err != nil {
			return 0, err
		}
		owner.Valid = true
	}
	const selectDefinitionKey = `SELECT key FROM definitions WHERE hash = ?`
	known, err := tx.get(ctx, selectDefinitionKey, run.Definition[:], &key)
	if err == nil && !known {
		_, err = tx.exec(ctx, `INSERT INTO definitions (hash, body) VALUES (?, ifnull(?, x''))`, run.Definition[:], definition)
	}
	if err != nil {
		return 0, err
	}
	_, err = tx.exec(ctx, `
		INSERT INTO runs (id, machine, definition, subject, parent, source, trial, scripted, started, status, state, cause, updated, wake, epoch, owner, starter, asks)
		VALUES (?, ?, (`+selectDefinitionKey+`), nullif(?, ''), nullif(?, ''), nullif(?, ''), ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, nullif(?, ''), ?)`,
		string(run.ID), run.Machine, run.Definition[:], run.Subject, string(run.Parent), string(run.Source), run.Trial, run.Scripted,
		toMillis(run.Started), run.Status, run.State, run.Cause, toMillis(run.Updated), toMillis(run.Wake), lease.Epoch, owner, run.Starter, run.Asks)
	if err != nil {
		return 0, err
	}
	_, err = tx.get(ctx, selectRunKey, string(run.ID), &key)
	return key, err
}

// insertRecord stores a commit's record with its seal and its changes to claims.
func insertRecord(ctx context.Context, tx *statements, key int64, commit journal.Commit) error {
	r := commit.Record
	for _, claim := range commit.Unclaim {
		if _, err := tx.exec(ctx, `DELETE FROM claims WHERE claim = ? AND run = ?`, claim[:], key); err != nil {
			return err
		}
	}
	for _, claim := range commit.Claim {
		taken, err := tx.exec(ctx, `INSERT INTO claims (claim, run) VALUES (?, ?) ON CONFLICT DO NOTHING`, claim[:], key)
		if err != nil {
			return err
		}
		if !taken {
			return journal.Refuse(r.Run, journal.ErrClaimed)
		}
	}
	_, err := tx.exec(ctx, `INSERT INTO records (run, seq, kinds, digest, hash, salt, payload) VALUES (?, ?, ?, ?, ?, ?, ?)`,
		key, r.Seq, strings.Join(r.Kinds, " "), r.Digest[:], r.Hash[:], r.Salt, r.Payload)
	if err == nil && commit.Note != nil {
		err = writeNote(ctx, tx, *commit.Note)
	}
	if err == nil && commit.Seal != nil {
		_, err = tx.exec(ctx, `INSERT OR REPLACE INTO seals (run, seal) VALUES (?, ?)`, key, value.Canonical(commit.Seal))
	}
	return err
}
