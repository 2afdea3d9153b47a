package sqlite

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/testing/must"
)

// onWriter runs a statement on the connection that writes.
func onWriter(t *testing.T, s *Store, query string, into any) {
	t.Helper()
	must.NoError(t, s.writer.do(t.Context(), func(ctx context.Context, _ *statements) error {
		return s.writer.conn.QueryRowContext(ctx, query).Scan(into)
	}))
}

func isDurable(t *testing.T, s *Store) {
	t.Helper()
	for pragma, want := range map[string]string{"journal_mode": "wal", "synchronous": "2", "fullfsync": "1", "secure_delete": "1"} {
		var got string
		if onWriter(t, s, "PRAGMA "+pragma, &got); got != want {
			t.Errorf("%s is %s, want %s", pragma, got, want)
		}
	}
}

func TestCommitsAreDurable(t *testing.T) { isDurable(t, openAt(t, newPath(t))) }

// asOneGroup holds the writer back until all the calls are queued, in order.
func asOneGroup(s *Store, calls ...func() error) []error {
	queued := func() int {
		s.writer.mu.Lock()
		defer s.writer.mu.Unlock()
		return len(s.writer.queue)
	}
	errs := make([]error, len(calls))
	var all sync.WaitGroup
	s.writer.turn <- struct{}{}
	for i, call := range calls {
		all.Go(func() { errs[i] = call() })
		for queued() <= i {
			runtime.Gosched()
		}
	}
	<-s.writer.turn
	all.Wait()
	return errs
}

func TestWaitingCommitsShareATransaction(t *testing.T) {
	path := newPath(t)
	s := openAt(t, path)
	var runs []*testRun
	var calls []func() error
	for i := range 64 {
		r := started(t, s, journal.RunID(fmt.Sprint(i)))
		runs, calls = append(runs, r), append(calls, func() error { return r.step(t.Context(), []byte("{}")) })
	}
	execute(t, path, `PRAGMA wal_checkpoint(TRUNCATE)`)
	must.NoError(t, errors.Join(asOneGroup(s, calls...)...))
	var pages int
	must.NoError(t, direct(t, path).QueryRowContext(t.Context(), `PRAGMA wal_checkpoint`).Scan(new(int), &pages, new(int)))
	if pages == 0 || pages > len(runs)/4 {
		t.Errorf("%d commits logged %d pages", len(runs), pages)
	}
	for _, r := range runs {
		r.isStored(t, s)
	}
}

func TestAGroupOverItsLimitIsCommittedWhole(t *testing.T) {
	s := openAt(t, newPath(t))
	calls := make([]func() error, 2*maxGroupChanges+1)
	for i := range calls {
		calls[i] = func() error { return runIn(s, journal.RunID(fmt.Sprint(i))).step(t.Context(), nil) }
	}
	must.NoError(t, errors.Join(asOneGroup(s, calls...)...))
	runs, err := s.Runs(t.Context(), journal.Filter{})
	if must.NoError(t, err); len(runs) != len(calls) {
		t.Fatalf("%d runs of %d were stored", len(runs), len(calls))
	}
}

func TestAFullDatabaseFailsItsWholeGroup(t *testing.T) {
	path := newPath(t)
	s := openAt(t, path)
	small, large := started(t, s, "small"), started(t, s, "large")
	rival, payload := *small, bytes.Repeat([]byte("x"), 1<<20)
	onWriter(t, s, "PRAGMA max_page_count = 50", new(int))
	for _, err := range asOneGroup(s,
		func() error { return small.step(t.Context(), nil) },
		func() error { return rival.step(t.Context(), nil) }, // loses to a commit that is then undone
		func() error { return large.step(t.Context(), payload) },
	) {
		mentions(t, err, path, "disk is full", "free some space")
	}
	// The limit went with the connection that failed.
	must.NoError(t, small.step(t.Context(), nil))
	must.NoError(t, large.step(t.Context(), payload))
	small.isStored(t, s)
	large.isStored(t, s)
}

func TestALockedStore(t *testing.T) {
	path := newPath(t)
	patient := started(t, openAt(t, path), "patient")
	holder := direct(t, path)
	_, err := holder.ExecContext(t.Context(), `BEGIN IMMEDIATE`)
	must.NoError(t, err)

	s, err := open(t.Context(), path, 20*time.Millisecond)
	must.NoError(t, err)
	t.Cleanup(func() { must.NoError(t, s.Close()) })
	patient.isStored(t, s)
	hasty, waited := runIn(s, "hasty"), make(chan error)
	go func() { waited <- patient.step(t.Context(), []byte("{}")) }()
	mentions(t, hasty.step(t.Context(), nil), path, "locked by another process", "try again")

	_, err = holder.ExecContext(t.Context(), `ROLLBACK`)
	must.NoError(t, errors.Join(err, <-waited))
	must.NoError(t, hasty.step(t.Context(), nil))
	patient.isStored(t, s)
	hasty.isStored(t, s)
}

func TestALeaseWhoseReleaseFailedCanBeTakenAgain(t *testing.T) {
	path := newPath(t)
	s, err := open(t.Context(), path, 20*time.Millisecond)
	must.NoError(t, err)
	t.Cleanup(func() { must.NoError(t, s.Close()) })
	run, holder := started(t, s, "a"), direct(t, path)
	_, err = holder.ExecContext(t.Context(), `BEGIN IMMEDIATE`)
	must.NoError(t, err)
	mentions(t, s.Release(t.Context(), run.lease), "locked by another process")
	_, err = holder.ExecContext(t.Context(), `ROLLBACK`)
	must.NoError(t, err)
	_, err = s.Acquire(t.Context(), "a")
	must.NoError(t, err)
	if _, err = s.Acquire(t.Context(), "a"); !errors.Is(err, journal.ErrLeased) {
		t.Fatalf("the new lease gave %v", err)
	}
}
