// Package sqlite keeps runs in one SQLite file, which any number of processes on
// one host may share.
//
// Beside the file FILE lie SQLite's FILE-wal and FILE-shm while it is open, a
// FILE-owner-… for each open store that has taken a lease, FILE-setup while its
// tables are being made, an empty FILE-erase once anything has been erased, and a
// FILE-mark-…, by which it notices that it was put back from a copy.
//
// Nothing else in a process that has the store open may open FILE or FILE-shm:
// on Unix, closing any descriptor of a file drops the process's locks on it.
package sqlite

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/pawl/pawl/internal/backend/store/mark"
	"github.com/pawl/pawl/internal/journal"
)

const (
	// lockWait is how long to wait for another process to unlock the store.
	lockWait = 5 * time.Second
	// maxReaders is how many connections may read at once.
	maxReaders = 8
)

// Store is a [journal.Store] in a SQLite file.
type Store struct {
	path       string // as the caller gave it, for messages
	onceSecret []byte
	pool       *sql.DB
	reads      *statements
	writer     *writer
	owners     *owners
	marks      *mark.File
	// unreleased has the leases whose release could not be written. This store may take
	// them again, or their runs would wait for it to close.
	unreleased sync.Map
	close      func() error
}

var _ journal.Store = (*Store)(nil)

// Open opens the store at path, making it and its folder if need be, and brings
// its tables up to date. It refuses a file that is not a store, or is a store of
// a newer release, and leaves that as it is.
func Open(ctx context.Context, path string) (*Store, error) {
	return open(ctx, path, lockWait)
}

func open(ctx context.Context, path string, wait time.Duration) (*Store, error) {
	s := &Store{path: path}
	file, err := locate(path)
	if err != nil {
		return nil, s.explain(err)
	}
	if s.pool, err = file.connect(wait, "query_only(1)"); err != nil {
		return nil, s.explain(err)
	}
	s.pool.SetMaxOpenConns(maxReaders)
	s.pool.SetMaxIdleConns(maxReaders)
	s.reads = &statements{on: s.pool}
	if err := s.load(ctx, file, wait); err != nil {
		return nil, s.explain(errors.Join(err, s.pool.Close()))
	}
	s.marks = mark.Beside(file.path, file.perm, s.onceSecret)
	s.writer = newWriter(file, s.marks, wait)
	s.owners = &owners{store: file}
	s.close = sync.OnceValue(func() error {
		defer s.marks.Close()
		return errors.Join(s.writer.close(), s.owners.close(), s.pool.Close())
	})
	return s, nil
}

func (s *Store) load(ctx context.Context, file storeFile, wait time.Duration) error {
	if err := upgrade(ctx, s.pool, file, wait); err != nil {
		return err
	}
	err := s.pool.QueryRowContext(ctx, `SELECT value FROM settings WHERE name = 'claim_key'`).Scan(&s.onceSecret)
	if err != nil {
		return fmt.Errorf("reading its once secret: %w", err)
	}
	return nil
}

// OnceSecret implements [journal.Store].
func (s *Store) OnceSecret() []byte { return bytes.Clone(s.onceSecret) }

// Close implements [journal.Store]. Closing again does nothing.
func (s *Store) Close() error { return s.explain(s.close()) }
