package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"strings"

	"github.com/pawl/pawl/internal/backend/store/mark"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/journal"
)

// Create implements [journal.Store].
func (s *Store) Create(ctx context.Context, run journal.Run, definition []byte, first journal.Commit) (journal.Lease, error) {
	if err := first.CheckFirst(run.ID); err != nil {
		return journal.Lease{}, err
	}
	run.Summary = *first.Summary
	var lease journal.Lease
	if !first.Release {
		lease = journal.Lease{Run: run.ID, Epoch: 1}
	}
	row := rowOf(first)
	err := s.write(ctx, row, true, func(ctx context.Context, tx *statements) error {
		key, err := s.insertRun(ctx, tx, run, definition, lease)
		if err != nil {
			return err
		}
		return row.insert(ctx, tx, key, lease)
	})
	if err != nil {
		return journal.Lease{}, err
	}
	return lease, nil
}

// Append implements [journal.Store].
func (s *Store) Append(ctx context.Context, commit journal.Commit) error {
	row := rowOf(commit)
	leased := commit.Lease != journal.Lease{}
	return s.write(ctx, row, leased, func(ctx context.Context, tx *statements) error { return s.append(ctx, tx, row) })
}

func (s *Store) append(ctx context.Context, tx *statements, commit *row) error {
	if done, err := commit.insertStep(ctx, tx); done || err != nil {
		return err
	}
	h, err := readHead(ctx, tx, commit.Record.Run)
	if err != nil {
		return err
	}
	if err := s.checkLease(h, commit.Commit); err != nil {
		return err
	}
	if commit.Record.Seq != h.next {
		return journal.Refuse(commit.Record.Run, journal.ErrConflict)
	}
	if err := commit.insert(ctx, tx, h.key, commit.Lease); err != nil {
		return err
	}
	if m := commit.Summary; m != nil {
		_, err = tx.exec(ctx, `UPDATE runs SET status = ?, state = ?, cause = ?, updated = ?, wake = ?, asks = ?, cost = ?, labels = ?, why = ? WHERE key = ?`,
			m.Status, m.State, m.Cause, toMillis(m.Updated), toMillis(m.Wake), m.NeedsPerson, m.Cost, m.Labels, m.Why, h.key)
	}
	if err == nil && commit.Release {
		err = release(ctx, tx, commit.Lease)
	}
	return err
}

// write applies a commit, unless the store is halted. Only a commit that can be refused after
// writing has begun pays for a savepoint. Its notes and limits are tested after its run is made and
// its keys are freed, and before all else.
func (s *Store) write(ctx context.Context, commit *row, drives bool, apply change) error {
	testedLate := commit.Record.Seq == 0 || len(commit.FreeKeys) > 0
	guard := s.writer.guard
	return s.explain(s.writer.do(ctx, func(ctx context.Context, tx *statements) error {
		if err := guard.admit(commit.Record.Run, drives); err != nil {
			return err
		}
		if len(commit.TakeKeys) > 0 || testedLate && !conditionsHold(ctx, tx, commit.Commit) {
			apply = undoIfRefused(apply)
		}
		if err := apply(ctx, tx); err != nil {
			return err
		}
		guard.reached = mark.Of(guard.generation, commit.Record)
		return nil
	}))
}

// conditionsHold reports whether a commit's notes are unchanged, and its limits have room.
func conditionsHold(ctx context.Context, tx *statements, commit journal.Commit) bool {
	return checkUnchanged(ctx, tx, commit) == nil && checkCeilings(ctx, tx, commit) == nil
}

func undoIfRefused(apply change) change {
	return func(ctx context.Context, tx *statements) error {
		if _, err := tx.exec(ctx, "SAVEPOINT change"); err != nil {
			return err
		}
		outcome := apply(ctx, tx)
		if journal.Refused(outcome) {
			tx.lastWindow, tx.lastNote = nil, nil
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
	} else if err := refusePruned(ctx, tx, run.ID); err != nil {
		return 0, err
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
	known, err := tx.get(ctx, `SELECT key FROM definitions WHERE hash = ?`, run.Definition[:], &key)
	if err == nil && !known {
		key, err = tx.insert(ctx, `INSERT INTO definitions (hash, body) VALUES (?, ifnull(?, x''))`, run.Definition[:], definition)
	}
	if err != nil {
		return 0, err
	}
	return tx.insert(ctx, `
		INSERT INTO runs (id, machine, definition, subject, parent, source, trial, scripted, started, status, state, cause, updated, wake, epoch, owner, starter, asks, cost, labels, why)
		VALUES (?, ?, ?, nullif(?, ''), nullif(?, ''), nullif(?, ''), ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, nullif(?, ''), ?, ?, ?, ?)`,
		string(run.ID), run.Machine, key, run.Subject, string(run.Parent), string(run.Source), run.Trial, run.Scripted,
		toMillis(run.Started), run.Status, run.State, run.Cause, toMillis(run.Updated), toMillis(run.Wake), lease.Epoch, owner, run.Starter, run.NeedsPerson, run.Cost,
		run.Labels, run.Why)
}

// row is a commit as it is stored. It is prepared outside the writer's turn, so that it holds up no other commit.
type row struct {
	journal.Commit
	kinds         string
	payload, seal []byte
}

func rowOf(commit journal.Commit) *row {
	r := &row{Commit: commit, kinds: string(kindsPacker.pack([]byte(strings.Join(commit.Record.Kinds, " ")))), payload: pack(commit.Record.Payload)}
	if commit.Seal != nil {
		r.seal = value.Canonical(commit.Seal)
	}
	return r
}

// insert stores the record with its seal, its notes, its reservations and its changes to once keys.
func (commit *row) insert(ctx context.Context, tx *statements, key int64, lease journal.Lease) (err error) {
	r := &commit.Record
	if err := checkUnchanged(ctx, tx, commit.Commit); err != nil {
		return err
	}
	if err := changeKeys(ctx, tx, commit.Commit); err != nil {
		return err
	}
	if err := checkCeilings(ctx, tx, commit.Commit); err != nil {
		return err
	}
	if err := reserve(ctx, tx, commit.Commit); err != nil {
		return err
	}
	// Nothing is refused from here on.
	commit.insertRecord(tx, key)
	tx.note(commit, key, lease)
	for i := 0; err == nil && i < len(commit.Notes); i++ {
		err = writeNote(ctx, tx, commit.Notes[i])
	}
	if err == nil && commit.Terms != nil {
		err = putTerms(ctx, tx, key, commit.Terms, r.Seq == 0)
	}
	if err == nil && commit.Seal != nil {
		_, err = tx.exec(ctx, `INSERT OR REPLACE INTO seals (run, seal) VALUES (?, ?)`, key, commit.seal)
	}
	return err
}
