package postgres

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pawl/pawl/internal/backend/store/sqlite"
)

// ErrOccupied refuses a copy into a store that has runs or added keys. Its once keys are
// digests under another secret, so the two could not be joined.
var ErrOccupied = errors.New("it has runs already, or added keys; copy into an empty database")

// copied says how each table is read from an embedded store. Leases are left behind.
var copied = []struct{ table, columns, from string }{
	{"definitions", "hash body", `SELECT hash, body FROM definitions`},
	{"runs", "key id machine definition subject parent source starter erased trial scripted started status state cause updated wake asks cost labels why epoch", `
		SELECT key, id, machine, (SELECT hash FROM definitions WHERE key = runs.definition), subject, parent, source, starter,
			erased, trial, scripted, started, status, state, cause, updated, wake, asks, cost, labels, why, epoch FROM runs`},
	{"records", "run seq kinds digest hash salt payload", `SELECT run, seq, kinds, digest, hash, salt, payload FROM records`},
	{"seals", "run seal erasure", `SELECT run, seal, erasure FROM seals`},
	{"terms", "term run", `SELECT term, run FROM terms`},
	{"pruned", "id", `SELECT id FROM pruned`},
	{"claims", "claim run", `SELECT claim, run FROM claims`},
	{"reservations", "key given_back at total", `SELECT key, given_back, at, total FROM reservations`},
	{"notes", "shelf key value", `SELECT shelf, key, value FROM notes WHERE shelf != 'probe'`},
	{"files", "digest media_type size", `SELECT digest, media_type, size FROM files`},
	{"file_parts", "digest number bytes", `SELECT digest, number, bytes FROM file_parts`},
	{"file_holds", "run uploader digest lapses", `SELECT run, uploader, digest, lapses FROM file_holds`},
}

// The columns that SQLite keeps as integers.
var (
	flagColumns = []string{"erased", "trial", "scripted", "asks", "given_back"}
	timeColumns = []string{"started", "updated", "wake"}
)

// Copy puts all of an embedded store into this one, or nothing, and gives how many
// rows each table got. The source drives nothing more. This store takes its once secret,
// so every process that had it open, this one too, must open it again to write.
//
// If the source was restored, or has been copied before, this store counts as restored.
func (s *Store) Copy(ctx context.Context, source *sqlite.Store) (counts map[string]int64, err error) {
	counts = map[string]int64{}
	err = source.Move(ctx, s.name, func(tables *sql.Tx, handOver func() (bool, error)) error {
		return pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error {
			if err := prepareCopy(ctx, tx, source.OnceSecret()); err != nil {
				return s.explain(err)
			}
			for _, c := range copied {
				n, err := copyTable(ctx, tx, c.table, strings.Fields(c.columns), tables, c.from)
				if said, ok := errors.AsType[*pgconn.PgError](err); ok && said.Code == uniqueViolation && c.table == "notes" {
					err = errors.New("both stores have a token or a setting of the same name; copy into an empty database")
				}
				if counts[c.table] = n; err != nil {
					return s.explain(fmt.Errorf("copying the %s: %w", c.table, err))
				}
			}
			_, err := tx.Exec(ctx, `SELECT setval(pg_get_serial_sequence('pawl.runs', 'key'), max(key)) FROM pawl.runs; ANALYZE pawl.runs, pawl.records`)
			if err != nil {
				return s.explain(err)
			}
			stale, err := handOver()
			if err != nil || !stale {
				return err
			}
			_, err = tx.Exec(ctx, `UPDATE pawl.history SET written = NULL`)
			return s.explain(err)
		})
	})
	return counts, err
}

func prepareCopy(ctx context.Context, tx pgx.Tx, onceSecret []byte) error {
	var occupied bool
	// Each commit reads the once secret, so this waits for those under way, and holds back the rest.
	if _, err := tx.Exec(ctx, `SET LOCAL synchronous_commit = on; LOCK pawl.settings`); err != nil {
		return err
	} else if err := tx.QueryRow(ctx, `SELECT EXISTS (SELECT FROM pawl.runs) OR EXISTS (SELECT FROM pawl.claims) OR EXISTS (SELECT FROM pawl.pruned)`).Scan(&occupied); err != nil || occupied {
		return cmp.Or(err, ErrOccupied)
	}
	// With no runs, its only files are uploads, which might be the source's too.
	if _, err := tx.Exec(ctx, `DELETE FROM pawl.files`); err != nil {
		return err
	}
	_, err := tx.Exec(ctx, `UPDATE pawl.settings SET value = $1 WHERE name = 'claim_key'`, onceSecret)
	return err
}

func copyTable(ctx context.Context, tx pgx.Tx, table string, columns []string, source *sql.Tx, query string) (int64, error) {
	rows, err := source.QueryContext(ctx, query)
	if err != nil {
		return 0, err
	}
	defer rows.Close()
	return tx.CopyFrom(ctx, pgx.Identifier{"pawl", table}, columns, pgx.CopyFromFunc(func() ([]any, error) {
		if !rows.Next() {
			return nil, rows.Err()
		}
		row, into := make([]any, len(columns)), make([]any, len(columns))
		for i := range row {
			into[i] = &row[i]
		}
		err := rows.Scan(into...)
		for i, column := range columns {
			row[i] = convert(column, row[i])
			if packed, ok := row[i].([]byte); ok && (column == "kinds" || column == "payload") {
				row[i] = sqlite.Unpack(packed)
			}
		}
		return row, err
	}))
}

func convert(column string, v any) any {
	switch v := v.(type) {
	case string:
		if column == "total" {
			return v
		}
		return []byte(v)
	case []byte:
		return append([]byte{}, v...) // the driver gives nil for an empty one
	case int64:
		if slices.Contains(flagColumns, column) {
			return v != 0
		} else if slices.Contains(timeColumns, column) {
			return time.UnixMilli(v)
		}
	}
	return v
}
