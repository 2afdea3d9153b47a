package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"strings"
	"time"

	"github.com/cockroachdb/apd/v3"
	"github.com/jackc/pgx/v5"

	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/journal"
)

// get scans the row that a query finds, or fails with [pgx.ErrNoRows].
func (s *Store) get(ctx context.Context, query string, arg any, into ...any) error {
	return s.retry(ctx, func(ctx context.Context, conn *pgx.Conn) error { return conn.QueryRow(ctx, query, arg).Scan(into...) })
}

func (s *Store) getRun(ctx context.Context, query string, run journal.RunID, into ...any) error {
	err := s.get(ctx, query, []byte(run), into...)
	if errors.Is(err, pgx.ErrNoRows) {
		return journal.Refuse(run, journal.ErrNotFound)
	}
	return s.explain(err)
}

func collect[T any](ctx context.Context, s *Store, columns func(*T) []any, query string, args ...any) (all []T, err error) {
	err = s.retry(ctx, func(ctx context.Context, conn *pgx.Conn) error {
		all, err = scanAll(ctx, conn, columns, query, args...)
		return err
	})
	return all, s.explain(err)
}

func scanAll[T any](ctx context.Context, conn *pgx.Conn, columns func(*T) []any, query string, args ...any) ([]T, error) {
	rows, _ := conn.Query(ctx, query, args...) // rows has its error
	return pgx.AppendRows([]T(nil), rows, func(row pgx.CollectableRow) (item T, err error) {
		err = row.Scan(columns(&item)...)
		return item, err
	})
}

const selectRuns = `
	SELECT id, machine, definition, subject, parent, source, starter, erased, trial, scripted, started, status, state, cause, updated, wake, asks, cost, labels, why `

func runColumns(r *journal.Run) []any {
	return []any{
		(*byteString)(&r.ID), (*byteString)(&r.Machine), (*digestColumn)(&r.Definition), (*byteString)(&r.Subject),
		(*byteString)(&r.Parent), (*byteString)(&r.Source), (*byteString)(&r.Starter),
		&r.Erased, &r.Trial, &r.Scripted, (*timeColumn)(&r.Started), (*byteString)(&r.Status), (*byteString)(&r.State), (*byteString)(&r.Cause),
		(*timeColumn)(&r.Updated), (*timeColumn)(&r.Wake), &r.NeedsPerson, (*byteString)(&r.Cost), (*byteString)(&r.Labels), (*byteString)(&r.Why),
	}
}

// Run implements [journal.Store].
func (s *Store) Run(ctx context.Context, id journal.RunID) (run journal.Run, err error) {
	err = s.getRun(ctx, selectRuns+`FROM pawl.runs WHERE id = $1`, id, runColumns(&run)...)
	if errors.Is(err, journal.ErrNotFound) {
		err = cmp.Or(s.refusePruned(ctx, id), err)
	}
	return run, err
}

func limit(n int) string {
	if n <= 0 {
		return ""
	}
	return fmt.Sprint(" LIMIT ", n)
}

// A page of records ends when it reaches either of these.
const (
	pageRecords = 256
	pageBytes   = 1 << 20
)

// selectRecords gives a row with no record for a run that has no more, and none for no run.
const selectRecords = `
	SELECT coalesce(seq, -1), coalesce(kinds, ''), digest, hash, salt, payload FROM pawl.runs LEFT JOIN LATERAL (
		SELECT *, sum(length(payload)) OVER (ORDER BY seq) - length(payload) AS earlier
		FROM (SELECT * FROM pawl.records WHERE run = key AND seq >= $2 ORDER BY seq LIMIT $3) some_records
	) page ON coalesce(earlier, 0) < $4
	WHERE id = $1 ORDER BY seq`

type recordRow struct {
	journal.Record
	kinds string
}

func recordColumns(r *recordRow) []any {
	return []any{&r.Seq, &r.kinds, (*digestColumn)(&r.Digest), (*digestColumn)(&r.Hash), &r.Salt, &r.Payload}
}

// Records implements [journal.Store]. It holds no connection while the loop's body runs.
func (s *Store) Records(ctx context.Context, run journal.RunID, from int64) iter.Seq2[journal.Record, error] {
	return func(yield func(journal.Record, error) bool) {
		for next, more := from, true; more; {
			page, err := collect(ctx, s, recordColumns, selectRecords, []byte(run), next, pageRecords, pageBytes)
			if err == nil && len(page) == 0 {
				err = journal.Refuse(run, journal.ErrNotFound)
			}
			if err != nil {
				yield(journal.Record{}, err)
				return
			}
			size := 0
			for _, r := range page {
				if r.Run, r.Kinds = run, strings.Fields(r.kinds); r.Seq < 0 || !yield(r.Record, nil) {
					return
				}
				next, size = r.Seq+1, size+len(r.Payload)
			}
			more = len(page) == pageRecords || size >= pageBytes
		}
	}
}

// Seals implements [journal.Store].
func (s *Store) Seals(ctx context.Context, run journal.RunID) (journal.Seals, error) {
	var seal, erasure []byte
	err := s.getRun(ctx, `SELECT seal, erasure FROM pawl.runs LEFT JOIN pawl.seals ON run = key WHERE id = $1`, run, &seal, &erasure)
	return journal.ReadSeals(seal, erasure), err
}

// Definition implements [journal.Store].
func (s *Store) Definition(ctx context.Context, hash value.Digest) (body []byte, err error) {
	err = s.get(ctx, `SELECT body FROM pawl.definitions WHERE hash = $1`, hash[:], &body)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, fmt.Errorf("definition %s: %w", hash, journal.ErrNotFound)
	}
	return body, s.explain(err)
}

// KeyTaken implements [journal.Store].
func (s *Store) KeyTaken(ctx context.Context, key value.Digest) (held bool, err error) {
	err = s.get(ctx, `SELECT EXISTS (SELECT FROM pawl.claims WHERE claim = $1)`, key[:], &held)
	return held, s.explain(err)
}

// KeyHolder implements [journal.Store].
func (s *Store) KeyHolder(ctx context.Context, key value.Digest) (journal.RunID, error) {
	var run []byte
	err := s.get(ctx, `SELECT (SELECT run FROM pawl.claims WHERE claim = $1)`, key[:], &run)
	return journal.RunID(run), s.explain(err)
}

// Reserved implements [journal.Store].
func (s *Store) Reserved(ctx context.Context, key value.Digest, since time.Time) (*apd.Decimal, error) {
	total := new(apd.Decimal)
	err := s.retry(ctx, func(ctx context.Context, conn *pgx.Conn) error {
		return conn.QueryRow(ctx, `SELECT pawl.reserved($1, $2)::text`, key[:], since.UnixMilli()).Scan(total)
	})
	return total, s.explain(err)
}

// selectKeys steps from each key to the next, and so reads few of a key's rows.
const selectKeys = `
	WITH RECURSIVE found (key) AS (
		SELECT (SELECT key FROM pawl.reservations WHERE key >= $1 ORDER BY key LIMIT 1)
		UNION ALL SELECT (SELECT r.key FROM pawl.reservations r WHERE r.key > found.key ORDER BY r.key LIMIT 1) FROM found WHERE key <= $2)
	SELECT key FROM found WHERE key <= $2
		AND (SELECT max(at) FROM pawl.reservations r WHERE r.key = found.key AND NOT given_back) >= $3 ORDER BY key`

// ReservedKeys implements [journal.Store].
func (s *Store) ReservedKeys(ctx context.Context, prefix []byte, since time.Time) (keys []value.Digest, err error) {
	found, err := collect(ctx, s, func(key *[]byte) []any { return []any{key} }, selectKeys, prefix, journal.LastKey(prefix), since.UnixMilli())
	for _, key := range found {
		keys = append(keys, value.Digest(key))
	}
	return keys, err
}

// Notes implements [journal.Store].
func (s *Store) Notes(ctx context.Context, topic, from string, most int) ([]journal.Note, error) {
	return collect(ctx, s, func(n *journal.Note) []any { return []any{(*byteString)(&n.Topic), (*byteString)(&n.Key), &n.Value} },
		`SELECT shelf, key, value FROM pawl.notes WHERE shelf = $1 AND key >= $2 ORDER BY key`+limit(most), []byte(topic), []byte(from))
}
