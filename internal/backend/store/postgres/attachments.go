package postgres

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/pawl/pawl/internal/data/file"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/journal"
)

// Those who add holds share a lock, which those who drop files take alone. So no file is
// dropped under a hold that has yet to commit, and no hold is added to a run that is being erased.
const (
	lockToHold = `LOCK pawl.file_holds IN ROW EXCLUSIVE MODE`
	lockToDrop = `LOCK pawl.file_holds IN SHARE ROW EXCLUSIVE MODE`
)

// transact runs an operation that is safe to repeat in a transaction, which is durable on return.
func (s *Store) transact(ctx context.Context, operation func(context.Context, *pgx.Conn) error) error {
	return s.retryFrom(ctx, longestTry, func(ctx context.Context, conn *pgx.Conn) error {
		return pgx.BeginFunc(ctx, conn, func(pgx.Tx) error {
			if _, err := conn.Exec(ctx, `SET LOCAL synchronous_commit = on; SET LOCAL idle_in_transaction_session_timeout = '10s'`); err != nil {
				return err
			}
			return operation(ctx, conn)
		})
	})
}

// HoldFile implements [journal.Files].
func (s *Store) HoldFile(ctx context.Context, holder journal.Holder, f file.File, until time.Time) error {
	return s.explain(s.transact(ctx, func(ctx context.Context, conn *pgx.Conn) error {
		if _, err := conn.Exec(ctx, lockToHold); err != nil {
			return err
		}
		var erased, stored bool
		err := conn.QueryRow(ctx, `SELECT EXISTS (SELECT FROM pawl.runs WHERE id = $1 AND erased), EXISTS (SELECT FROM pawl.files WHERE digest = $2)`,
			[]byte(holder.Run), f.Digest[:]).Scan(&erased, &stored)
		switch {
		case err != nil:
		case erased:
			err = journal.Refuse(holder.Run, journal.ErrErased)
		case !stored:
			err = insertFile(ctx, conn, f)
		}
		if err != nil {
			return err
		}
		_, err = conn.Exec(ctx, `
			INSERT INTO pawl.file_holds (run, uploader, digest, lapses) VALUES ($1, $2, $3, $4)
			ON CONFLICT (run, uploader, digest) DO UPDATE SET lapses = excluded.lapses`,
			[]byte(holder.Run), []byte(holder.Uploader), f.Digest[:], until.UnixMilli())
		return err
	}))
}

func insertFile(ctx context.Context, conn *pgx.Conn, f file.File) error {
	if f.Content() == "" {
		return journal.NoFile(f.Digest)
	}
	added, err := conn.Exec(ctx, `INSERT INTO pawl.files VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`, f.Digest[:], []byte(f.MediaType), f.Size)
	if err != nil || added.RowsAffected() == 0 { // Another process has just stored it.
		return err
	}
	for number, part := range f.Parts() {
		if _, err := conn.Exec(ctx, `INSERT INTO pawl.file_parts VALUES ($1, $2, $3)`, f.Digest[:], number, part); err != nil {
			return err
		}
	}
	return nil
}

// Upload implements [journal.Files].
func (s *Store) Upload(ctx context.Context, uploader string, digest value.Digest, at time.Time) (file.File, error) {
	const query = `SELECT media_type, size FROM pawl.file_holds JOIN pawl.files USING (digest) WHERE digest = $1 AND run = '' AND uploader = $2 AND lapses > $3`
	f := file.File{Digest: digest}
	if err := s.getOfFile(ctx, query, digest, []any{[]byte(uploader), at.UnixMilli()}, (*byteString)(&f.MediaType), &f.Size); err != nil {
		return file.File{}, err
	}
	return f, nil
}

// FilePart implements [journal.Files].
func (s *Store) FilePart(ctx context.Context, digest value.Digest, number int) (part []byte, err error) {
	err = s.getOfFile(ctx, `SELECT bytes FROM pawl.file_parts WHERE digest = $1 AND number = $2`, digest, []any{number}, &part)
	return part, err
}

// getOfFile scans the row that a query finds for a digest and more arguments.
func (s *Store) getOfFile(ctx context.Context, query string, digest value.Digest, more []any, into ...any) error {
	err := s.retry(ctx, func(ctx context.Context, conn *pgx.Conn) error {
		return conn.QueryRow(ctx, query, append([]any{digest[:]}, more...)...).Scan(into...)
	})
	if errors.Is(err, pgx.ErrNoRows) {
		return journal.NoFile(digest)
	}
	return s.explain(err)
}

// SweepFiles implements [journal.Files].
func (s *Store) SweepFiles(ctx context.Context, at time.Time) error {
	var due bool
	if err := s.get(ctx, `SELECT EXISTS (SELECT FROM pawl.file_holds WHERE lapses <= $1)`, at.UnixMilli(), &due); !due {
		return s.explain(err)
	}
	return s.explain(s.transact(ctx, func(ctx context.Context, conn *pgx.Conn) error {
		var sweep pgx.Batch
		sweep.Queue(lockToDrop)
		sweep.Queue(`UPDATE pawl.file_holds SET lapses = NULL WHERE lapses <= $1 AND EXISTS (SELECT FROM pawl.runs WHERE id = file_holds.run)`, at.UnixMilli())
		sweep.Queue(`
			DELETE FROM pawl.files f WHERE digest IN (SELECT digest FROM pawl.file_holds WHERE lapses <= $1)
			AND NOT EXISTS (SELECT FROM pawl.file_holds WHERE digest = f.digest AND (lapses IS NULL OR lapses > $1))`, at.UnixMilli())
		sweep.Queue(`DELETE FROM pawl.file_holds WHERE lapses <= $1`, at.UnixMilli())
		return conn.SendBatch(ctx, &sweep).Close()
	}))
}

// eraseFiles ends the holds of some runs, and drops each of their files that no other run holds.
func eraseFiles(write *pgx.Batch, runs []journal.Run) {
	ids := make([][]byte, len(runs))
	for i, run := range runs {
		ids[i] = []byte(run.ID)
	}
	write.Queue(lockToDrop)
	write.Queue(`
		DELETE FROM pawl.files f WHERE digest IN (SELECT digest FROM pawl.file_holds WHERE run = ANY ($1))
		AND NOT EXISTS (SELECT FROM pawl.file_holds WHERE digest = f.digest AND run <> '' AND run <> ALL ($1))`, ids)
	write.Queue(`DELETE FROM pawl.file_holds WHERE run = ANY ($1)`, ids)
}
