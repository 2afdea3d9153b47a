package backtest

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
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

func (s *keyStore) digest(scope string, key core.OnceKey) []byte {
	sum := value.Sum(s.secret, value.Canonical([]any{scope, key.Tool, key.Plain().Key}))
	return sum[:]
}

// holder gives another run that holds a key, if any. It is not sure if that run has differed.
func (s *keyStore) holder(ctx context.Context, asker journal.RunID, scope string, key core.OnceKey) (run journal.RunID, sure bool) {
	if s.db != nil && s.err == nil {
		err := s.db.QueryRowContext(ctx, `SELECT run, sure FROM keys WHERE key = ? AND run != ?`, s.digest(scope, key), asker).Scan(&run, &sure)
		if !errors.Is(err, sql.ErrNoRows) {
			s.fail(err)
		}
	}
	return run, sure
}

// change takes and drops the keys of a decision.
func (s *keyStore) change(ctx context.Context, run journal.RunID, scope string, d *core.Decision) {
	for _, key := range d.FreeKeys {
		s.exec(ctx, `DELETE FROM keys WHERE key = ? AND run = ?`, s.digest(scope, key), run)
	}
	for _, key := range d.TakeKeys {
		s.add(ctx, run, scope, key, true)
	}
}

// doubt notes that a run might hold a key, unless another is known to.
func (s *keyStore) doubt(ctx context.Context, run journal.RunID, scope string, key core.OnceKey) {
	s.add(ctx, run, scope, key, false)
}

func (s *keyStore) add(ctx context.Context, run journal.RunID, scope string, key core.OnceKey, sure bool) {
	if s.db == nil {
		s.open(ctx)
	}
	s.exec(ctx, `INSERT OR IGNORE INTO keys VALUES (?, ?, ?)`, s.digest(scope, key), run, sure)
}

func (s *keyStore) open(ctx context.Context) {
	db, err := sql.Open("sqlite", "")
	s.fail(err)
	if err == nil {
		db.SetMaxOpenConns(1) // Each connection has a temporary database of its own.
		s.db, s.secret = db, rand.Text()
		s.exec(ctx, `CREATE TABLE keys (key BLOB PRIMARY KEY, run TEXT, sure INTEGER) WITHOUT ROWID`)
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
