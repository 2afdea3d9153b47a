package sqlite

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/gofrs/flock"
	codes "modernc.org/sqlite/lib"

	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/journal"
)

// eraseText drops all that is kept of a run's text, given the run's key. Any table
// that holds or indexes such text needs a statement here.
var eraseText = []string{
	`UPDATE records SET salt = NULL, payload = NULL WHERE run = ?`,
	`DELETE FROM terms WHERE run = ?`,
	`UPDATE runs SET subject = NULL, labels = '', why = '', erased = 1, wake = NULL, asks = 0, owner = NULL WHERE key = ?`,
}

// checkpointWait is how long one try at emptying the log holds writers off while
// readers finish.
const checkpointWait = 100 * time.Millisecond

var errReading = errors.New("another program holds a read of it open; close that one")

// Erase implements [journal.Store]. It rewrites the whole file, and other writers
// wait for as long as that takes.
func (s *Store) Erase(ctx context.Context, request journal.EraseRequest) (runs []journal.Run, err error) {
	err = s.scrubbing(ctx, func(w *writer) error {
		return w.do(ctx, func(ctx context.Context, tx *statements) error {
			for _, subject := range request.Subjects {
				if subject == "" {
					continue // as a filter, it would pick every run
				}
				found, err := list(ctx, tx, journal.Filter{Subject: subject})
				for i := 0; err == nil && i < len(found); i++ {
					err = eraseRun(ctx, tx, found[i], request)
				}
				if err != nil {
					return err
				}
				runs = append(runs, found...)
			}
			if len(runs) == 0 {
				return nil
			}
			return w.guard.nextGeneration(ctx, tx)
		})
	})
	if err != nil && !errors.Is(err, journal.ErrRemnants) {
		return nil, err
	}
	return runs, err
}

// scrubbing gives remove a writer for which others wait, and then clears the files of what it removed.
func (s *Store) scrubbing(ctx context.Context, remove func(*writer) error) (err error) {
	file := s.writer.file
	lock := flock.New(file.path+erasingSuffix, flock.SetPermissions(file.perm))
	if _, err := lock.TryLockContext(ctx, 5*lockPoll); err != nil {
		return s.explain(err)
	}
	w := newWriter(file, s.marks, s.writer.wait)
	w.erases = true
	defer func() { err = s.explain(errors.Join(err, w.close(), lock.Unlock())) }()
	if err := remove(w); err != nil {
		return err
	} else if err := w.scrub(ctx); err != nil {
		return fmt.Errorf("%w: %w", journal.ErrRemnants, err)
	}
	return nil
}

func eraseRun(ctx context.Context, tx *statements, run journal.Run, request journal.EraseRequest) error {
	h, err := readHead(ctx, tx, run.ID)
	if err != nil {
		return err
	}
	e := journal.Erasure{At: request.At.UnixMilli(), By: request.By, Definition: run.Definition}
	if _, err := tx.get(ctx, `SELECT hash FROM records WHERE run = ? ORDER BY seq DESC LIMIT 1`, h.key, (*digestColumn)(&e.Head)); err != nil {
		return err
	}
	children, err := list(ctx, tx, journal.Filter{Parent: run.ID})
	if err != nil {
		return err
	}
	for _, child := range children {
		e.Children = append(e.Children, child.ID)
	}
	slices.Sort(e.Children)
	e.Sign(run.ID, request.Key)

	_, err = tx.exec(ctx, `UPDATE runs SET status = ?, updated = ? WHERE key = ? AND NOT EXISTS (SELECT 1 FROM seals WHERE run = runs.key)`,
		request.Status, e.At, h.key)
	if err == nil {
		_, err = tx.exec(ctx, `INSERT INTO seals (run, erasure) VALUES (?, ?) ON CONFLICT DO UPDATE SET erasure = excluded.erasure`,
			h.key, value.Canonical(e))
	}
	if err == nil {
		err = eraseFiles(ctx, tx, run.ID)
	}
	for i := 0; err == nil && i < len(eraseText); i++ {
		_, err = tx.exec(ctx, eraseText[i], h.key)
	}
	return err
}

// scrub leaves nothing in the file or its log but what the tables hold.
// secure_delete is not enough: it clears only where a row lies now, and misses any
// copy that has been left in free space.
func (w *writer) scrub(ctx context.Context) error {
	err := w.whenFree(ctx, func() error {
		_, err := w.conn.ExecContext(ctx, "VACUUM")
		return err
	})
	if err == nil {
		_, err = w.conn.ExecContext(ctx, fmt.Sprintf("PRAGMA busy_timeout(%d)", min(checkpointWait, w.wait).Milliseconds()))
	}
	// Tries are counted, not timed: one may take long to copy a large log.
	for tries := w.wait / checkpointWait; err == nil; tries-- {
		var blocked bool
		began := time.Now()
		err = w.conn.QueryRowContext(ctx, "PRAGMA wal_checkpoint(TRUNCATE)").Scan(&blocked, new(int64), new(int64))
		if resultCode(err) == codes.SQLITE_BUSY {
			blocked, err = true, nil
		}
		if !blocked {
			break
		} else if tries <= 0 {
			return errReading
		}
		time.Sleep(checkpointWait - time.Since(began))
	}
	return err
}

// erasingSuffix names the file that is locked for the length of an erasure.
const erasingSuffix = "-erase"

func (f storeFile) erasing() bool {
	probe := flock.New(f.path+erasingSuffix, flock.SetFlag(os.O_RDONLY))
	defer probe.Close()
	free, err := probe.TryRLock()
	return err == nil && !free
}

// Seals implements [journal.Store].
func (s *Store) Seals(ctx context.Context, run journal.RunID) (journal.Seals, error) {
	var seal, erasure []byte
	const query = `SELECT ifnull(seal, 'null'), ifnull(erasure, 'null') FROM runs LEFT JOIN seals ON run = key WHERE id = ?`
	err := getRun(ctx, s.reads, query, run, &seal, &erasure)
	return journal.ReadSeals(seal, erasure), s.explain(err)
}
