package sqlite

import (
	"context"
	"errors"
	"time"

	"github.com/pawl/pawl/internal/data/file"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/journal"
)

// HoldFile implements [journal.Files].
func (s *Store) HoldFile(ctx context.Context, holder journal.Holder, f file.File, until time.Time) error {
	guard := s.writer.guard
	return s.explain(s.writer.do(ctx, func(ctx context.Context, tx *statements) error {
		if guard.movedTo != "" {
			return guard.halt()
		}
		if holder.Run != "" {
			if _, err := readHead(ctx, tx, holder.Run); err != nil && !errors.Is(err, journal.ErrNotFound) {
				return err
			}
		}
		if err := insertFile(ctx, tx, f); err != nil {
			return err
		}
		_, err := tx.exec(ctx, `INSERT INTO file_holds (run, uploader, digest, lapses) VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE SET lapses = excluded.lapses`,
			string(holder.Run), holder.Uploader, f.Digest[:], until.UnixMilli())
		return err
	}))
}

// insertFile does nothing if the file is there already.
func insertFile(ctx context.Context, tx *statements, f file.File) error {
	if stored, err := tx.get(ctx, `SELECT 1 FROM files WHERE digest = ?`, f.Digest[:], new(int64)); stored || err != nil {
		return err
	} else if f.Content() == "" {
		return journal.NoFile(f.Digest)
	}
	if _, err := tx.exec(ctx, `INSERT INTO files (digest, media_type, size) VALUES (?, ?, ?)`, f.Digest[:], f.MediaType, f.Size); err != nil {
		return err
	}
	for number, part := range f.Parts() {
		if _, err := tx.exec(ctx, `INSERT INTO file_parts (digest, number, bytes) VALUES (?, ?, ?)`, f.Digest[:], number, part); err != nil {
			return err
		}
	}
	return nil
}

// Upload implements [journal.Files].
func (s *Store) Upload(ctx context.Context, uploader string, digest value.Digest, at time.Time) (file.File, error) {
	const query = `SELECT media_type, size FROM file_holds JOIN files USING (digest) WHERE run = '' AND uploader = ? AND digest = ? AND lapses > ?`
	f := file.File{Digest: digest}
	found, err := s.reads.getBy(ctx, query, []any{uploader, digest[:], at.UnixMilli()}, &f.MediaType, &f.Size)
	if err == nil && !found {
		return file.File{}, journal.NoFile(digest)
	}
	return f, s.explain(err)
}

// FilePart implements [journal.Files].
func (s *Store) FilePart(ctx context.Context, digest value.Digest, number int) (part []byte, err error) {
	found, err := s.reads.getBy(ctx, `SELECT bytes FROM file_parts WHERE digest = ? AND number = ?`, []any{digest[:], number}, &part)
	if err == nil && !found {
		return nil, journal.NoFile(digest)
	}
	return part, s.explain(err)
}

// SweepFiles implements [journal.Files].
func (s *Store) SweepFiles(ctx context.Context, at time.Time) error {
	if due, err := s.reads.get(ctx, `SELECT 1 FROM file_holds WHERE lapses <= ?`, at.UnixMilli(), new(int64)); !due {
		return s.explain(err)
	}
	return s.explain(s.writer.do(ctx, func(ctx context.Context, tx *statements) error {
		if _, err := tx.exec(ctx, `UPDATE file_holds SET lapses = NULL WHERE lapses <= ? AND EXISTS (SELECT 1 FROM runs WHERE id = file_holds.run)`, at.UnixMilli()); err != nil {
			return err
		}
		return releaseFiles(ctx, tx, `DELETE FROM file_holds WHERE lapses <= ? RETURNING digest`, at.UnixMilli(), `SELECT 1 FROM file_holds WHERE digest = ?`)
	}))
}

// eraseFiles ends a run's holds, and drops each of its files that no other run holds.
func eraseFiles(ctx context.Context, tx *statements, run journal.RunID) error {
	return releaseFiles(ctx, tx, `DELETE FROM file_holds WHERE run = ? RETURNING digest`, string(run), `SELECT 1 FROM file_holds WHERE digest = ? AND run != ''`)
}

// releaseFiles runs a statement that ends holds, and drops each of their files for which the query kept finds no row.
func releaseFiles(ctx context.Context, tx *statements, release string, arg any, kept string) error {
	rows, err := tx.query(ctx, release, arg)
	if err != nil {
		return err
	}
	defer rows.Close()
	var digests [][]byte
	for rows.Next() {
		var digest []byte
		if err := rows.Scan(&digest); err != nil {
			return err
		}
		digests = append(digests, digest)
	}
	if err := rows.Err(); err != nil {
		return err
	}
	for _, digest := range digests {
		held, err := tx.get(ctx, kept, digest, new(int64))
		for _, table := range []string{"file_holds", "file_parts", "files"} {
			if err == nil && !held {
				_, err = tx.exec(ctx, `DELETE FROM `+table+` WHERE digest = ?`, digest)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}
