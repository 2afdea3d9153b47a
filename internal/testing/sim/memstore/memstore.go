// Package memstore is a [journal.Store] in memory, for the simulator. Its leases
// last as long as their connection, as SQLite's do, or expire, as PostgreSQL's do.
package memstore

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"sync"
	"time"

	"github.com/pawl/pawl/internal/data/file"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/journal"
)

var errClosed = errors.New("the store is closed")

// Disk holds the data, which outlasts the connections to it.
type Disk struct {
	term       time.Duration
	onceSecret []byte

	mu sync.Mutex
	contents
	// mark is how many changes the disk had at most. It lies outside what a copy holds.
	mark int64
}

// contents is what a copy of the disk holds.
type contents struct {
	changes      int64
	restored     bool
	runs         map[journal.RunID]*run
	order        []*run
	pruned       []journal.RunID
	definitions  map[value.Digest][]byte
	onceKeys     map[value.Digest]journal.RunID
	notes        map[string]map[string][]byte
	reservations []journal.Reservation
	files        map[value.Digest]file.File
	holds        map[hold]time.Time
}

type run struct {
	journal.Run
	records []journal.Record
	seals   journal.Seals
	terms   []journal.Term
	epoch   int64
	owner   *conn
}

// New gives an empty disk. With a term, its connections are [Shared].
func New(term time.Duration) *Disk {
	return &Disk{
		term: term, onceSecret: []byte(rand.Text()), contents: contents{
			runs: map[journal.RunID]*run{}, definitions: map[value.Digest][]byte{},
			onceKeys: map[value.Digest]journal.RunID{}, notes: map[string]map[string][]byte{},
			files: map[value.Digest]file.File{}, holds: map[hold]time.Time{},
		},
	}
}

// Connect opens the disk, as another process would.
func (d *Disk) Connect() journal.Store {
	if d.term > 0 {
		return Shared{&conn{disk: d}}
	}
	return &conn{disk: d}
}

type conn struct {
	disk   *Disk
	closed bool
	// silent, unless zero, is when the connection stopped renewing its leases.
	silent time.Time
}

func (c *conn) alive() bool {
	return c != nil && !c.closed && (c.silent.IsZero() || time.Since(c.silent) <= c.disk.term)
}

// locked runs a function with the disk's lock held.
func (c *conn) locked(ctx context.Context, do func(*Disk) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	c.disk.mu.Lock()
	defer c.disk.mu.Unlock()
	if c.closed {
		return errClosed
	}
	return do(c.disk)
}

// read runs a function on a run under the lock. The run must exist.
func (c *conn) read(ctx context.Context, id journal.RunID, do func(*run) error) error {
	return c.locked(ctx, func(d *Disk) error {
		if r := d.runs[id]; r != nil {
			return do(r)
		}
		return journal.Refuse(id, journal.ErrNotFound)
	})
}

// write is like read, and also refuses a run that has been erased.
// A restored disk refuses a change that drives the run.
func (c *conn) write(ctx context.Context, id journal.RunID, drives bool, do func(*run) error) error {
	return c.locked(ctx, func(d *Disk) error {
		r := d.runs[id]
		switch {
		case drives && d.restored:
			return journal.Refuse(id, journal.ErrRestored)
		case r == nil:
			return journal.Refuse(id, journal.ErrNotFound)
		case r.Erased:
			return journal.Refuse(id, journal.ErrErased)
		}
		return do(r)
	})
}

func (c *conn) OnceSecret() []byte { return bytes.Clone(c.disk.onceSecret) }

func (c *conn) Close() error {
	c.disk.mu.Lock()
	defer c.disk.mu.Unlock()
	c.closed = true
	return nil
}

// Shared is a connection whose leases expire a term after it falls silent.
type Shared struct{ *conn }

// Silence stops the renewal of the connection's leases, or starts it again.
func (s Shared) Silence(silent bool) {
	s.disk.mu.Lock()
	defer s.disk.mu.Unlock()
	if !silent {
		s.silent = time.Time{}
	} else if s.silent.IsZero() {
		s.silent = time.Now()
	}
}

// Term implements [journal.Shared].
func (s Shared) Term() time.Duration { return s.disk.term }

// Renew implements [journal.Shared].
func (s Shared) Renew(ctx context.Context, lease journal.Lease) error {
	return s.write(ctx, lease.Run, true, func(r *run) error { return r.checkLease(lease) })
}

// Listen implements [journal.Shared]. It misses every change, as a listener may.
func (s Shared) Listen(ctx context.Context, _ func(journal.RunID)) { <-ctx.Done() }
