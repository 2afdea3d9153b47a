package index

import (
	"context"
	"errors"
	"fmt"
)

// ErrRemnants says that documents were removed, but their bytes may still be in the
// file or its log. Erasing again finishes the job.
var ErrRemnants = errors.New("the documents are removed, but their bytes may remain")

// Erase removes every document that was indexed with one of the subjects, and gives
// their number. It then leaves no byte of them, or of their earlier versions, in the
// file or its log.
func (x *Index) Erase(ctx context.Context, subjects ...string) (int, error) {
	n, err := x.forget(ctx, subjects)
	if err != nil {
		return 0, x.explain(err)
	}
	var blocked bool
	if _, err = x.db.ExecContext(ctx, "VACUUM"); err == nil {
		err = x.db.QueryRowContext(ctx, "PRAGMA wal_checkpoint(TRUNCATE)").Scan(&blocked, new(int64), new(int64))
	}
	if blocked {
		err = errors.New("another program holds a read of it open; close that one")
	}
	if err != nil {
		return n, fmt.Errorf("%w: %w", ErrRemnants, x.explain(err))
	}
	return n, nil
}

func (x *Index) forget(ctx context.Context, subjects []string) (n int, err error) {
	tx, err := x.db.BeginTx(ctx, nil)
	if err != nil {
		return 0, err
	}
	defer func() { _ = tx.Rollback() }()
	w, keys := newWriter(tx), map[int64]bool{}
	if _, err := tx.ExecContext(ctx, subjectPaths); err != nil {
		return 0, err
	}
	for _, subject := range subjects {
		if _, err := w.exec(ctx, `DELETE FROM subject_paths WHERE subject = ?`, subject); err != nil {
			return 0, err
		}
		var key int64
		var present bool
		const query = `DELETE FROM subjects WHERE subject = ? RETURNING document, document IN (SELECT key FROM documents)`
		err := each(ctx, tx, query, []any{subject}, []any{&key, &present}, func() bool {
			keys[key] = present
			return true
		})
		if err != nil {
			return 0, err
		}
	}
	if len(keys) == 0 {
		return 0, tx.Commit()
	}
	for key, present := range keys {
		if err := w.remove(ctx, key); err != nil {
			return 0, err
		} else if present {
			n++
		}
	}
	// A deleted term stays in FTS5's segments, and as a key of their directory.
	if _, err := tx.ExecContext(ctx, `INSERT INTO terms (terms) VALUES ('rebuild'); `+recount); err != nil {
		return 0, err
	}
	return n, tx.Commit()
}
