// Package postgres keeps runs in the schema pawl of a PostgreSQL database, which
// processes on any number of hosts may share.
//
// A store renews all its leases with each commit, and when idle. The database's
// clock alone says when they have expired.
package postgres

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pawl/pawl/internal/backend/store"
	"github.com/pawl/pawl/internal/backend/store/mark"
	"github.com/pawl/pawl/internal/journal"
)

const (
	// leaseSetting is the URL's parameter for how long a silent process keeps its leases.
	leaseSetting                = "pawl_lease"
	defaultLease, shortestLease = 10 * time.Second, time.Second
	connectWithin               = 10 * time.Second
)

// Store is a [journal.Store] in PostgreSQL.
type Store struct {
	name       string // with no password, for messages
	pool       *pgxpool.Pool
	term       time.Duration
	patience   time.Duration
	onceSecret []byte
	marks      *mark.File
	writer     *writer
	// definitions holds the hashes of those known to be stored.
	definitions sync.Map
	close       func() error
}

var _ interface {
	journal.Store
	journal.Shared
} = (*Store)(nil)

// Register lets [store.Open] open postgres:// URLs.
func Register() {
	for _, scheme := range []string{"postgres", "postgresql"} {
		store.Register(scheme, func(ctx context.Context, url string) (journal.Store, error) {
			s, err := Open(ctx, url)
			if err != nil {
				return nil, err
			}
			return s, nil
		})
	}
}

// Open connects, and brings the tables up to date. It refuses a store of a newer release.
func Open(ctx context.Context, url string) (*Store, error) {
	s := &Store{name: store.Name(url), term: defaultLease, patience: outagePatience}
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		// The parser's own message can quote part of a password.
		return nil, s.explain(errors.New("its URL can't be used; check its form, its parameters and the files that it names, and percent-encode the password"))
	}
	params := config.ConnConfig.RuntimeParams
	if term, set := params[leaseSetting]; set {
		if s.term, err = time.ParseDuration(term); err != nil || s.term < shortestLease {
			return nil, s.explain(fmt.Errorf("%s is a length of time of %s or more", leaseSetting, shortestLease))
		}
		delete(params, leaseSetting)
	}
	if err := takeLibpqParameters(config.ConnConfig); err != nil {
		return nil, s.explain(err)
	}
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = connectWithin
	}
	config.MaxConns = max(config.MaxConns, 2)
	config.AfterConnect = func(ctx context.Context, conn *pgx.Conn) error {
		// Each statement of a group must see what others committed while it waited for a lock.
		_, err := conn.Exec(ctx, `SET default_transaction_isolation = 'read committed'`)
		return err
	}
	// The pool would keep a connection's place while it waited to close one that has gone silent.
	config.BeforeClose = func(conn *pgx.Conn) {
		if conn.IsClosed() {
			_ = conn.PgConn().Conn().Close()
		}
	}
	if s.pool, err = pgxpool.NewWithConfig(ctx, config); err != nil {
		return nil, s.explain(err)
	}
	if s.onceSecret, err = upgrade(ctx, s.pool); err == nil {
		s.marks, err = s.findMarks(ctx, url)
	}
	if err != nil {
		s.pool.Close()
		if said, ok := errors.AsType[*pgconn.PgError](err); ok && strings.Contains(err.Error(), "\n") {
			err = said // and not the story of each try at TLS
		}
		return nil, s.explain(err)
	}
	s.writer = startWriter(s)
	s.close = sync.OnceValue(func() error {
		defer s.pool.Close()
		defer s.marks.Close()
		return s.writer.close()
	})
	return s, nil
}

// OnceSecret implements [journal.Store].
func (s *Store) OnceSecret() []byte { return bytes.Clone(s.onceSecret) }

// Close implements [journal.Store]. Closing again does nothing.
func (s *Store) Close() error { return s.explain(s.close()) }
