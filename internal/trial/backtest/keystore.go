package backtest

import (
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"

	_ "modernc.org/sqlite" // This is the driver of the scratch database.

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/journal"
)

// keyStore holds the `once` keys that runs would have taken, as keyed digests. It is a
// temporary SQLite database, which spills to disk and goes when it is closed.
type keyStore struct {
	db     *sql.DB
	secret string
	// err is its first failure, after which it does nothing.
	err error
}

func (s *keyStore) digest(machine string, key core.OnceKey) []byte {
	sum := value.Sum(s.secret, value.Canonical([]any{machine, key.Tool, key.Plain().Key}))
	return sum[:]
}

func (s *keyStore) held(ctx context.Context, run journal.RunID, machine string, key core.OnceKey) (held bool) {
	if s.db != nil && s.err == nil {
		s.fail(s.db.QueryRowContext(ctx, `SELECT count(*) > 0 FROM keys WHERE key = ? AND run != ?`, s.digest(machine, key), run).Scan(&held))
	}
	return held
}

// change takes and drops the keys of a decision.
func (s *keyStore) change(ctx context.Context, run journal.RunID, machine string, d *core.Decision) {
	for _, c := range d.FreeKeys {
		s.exec(ctx, `DELETE FROM keys WHERE key = ? AND run = ?`, s.digest(machine, c), run)
	}
	for _, c := range d.TakeKeys {
		if s.db == nil {
			s.open(ctx)
		}
		s.exec(ctx, `INSERT OR IGNORE INTO keys VALUES (?, ?)`, s.digest(machine, c), run)
	}
}

func (s *keyStore) open(ctx context.Context) {
	db, err := sql.Open("sqlite", "")
	s.fail(err)
	if err == nil {
		db.SetMaxOpenConns(1) // Each connection has a temporary database of its own.
		s.db, s.secret = db, rand.Text()
		s.exec(ctx, `CREATE TABLE keys (key BLOB PRIMARY KEY, run TEXT) WITHOUT ROWID`)
	}
}

func (s *keyStore) exec(ctx context.Context, statement string, args ...any) {
	if s.db != nil && s.err == nil {
		_, err := s.db.ExecContext(ctx, statement, args...)
		s.fail(err)
	}
}

func (s *keyStore) fail(err error) {
	if err != nil {
		s.err = fmt.Errorf("keeping once keys in the temporary folder: %w", err)
	}
}

func (s *keyStore) close() {
	if s.db != nil {
		_ = s.db.Close() // Nothing in the database needs to be kept.
	}
}
