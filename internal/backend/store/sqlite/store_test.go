package sqlite

import (
	"context"
	"database/sql"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pawl/pawl/internal/backend/store/storetest"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/testing/must"
)

func TestContract(t *testing.T) {
	storetest.Run(t, func(t *testing.T) func() (journal.Store, error) {
		path := newPath(t)
		return func() (journal.Store, error) { return Open(t.Context(), path) }
	})
}

func mentions(t *testing.T, err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Fatalf("got the error %v, want one that says %q", err, word)
		}
	}
}

func newPath(t testing.TB) string { return filepath.Join(t.TempDir(), "pawl.db") }

func openAt(t testing.TB, path string) *Store {
	t.Helper()
	s, err := Open(t.Context(), path)
	must.NoError(t, err)
	t.Cleanup(func() { must.NoError(t, s.Close()) })
	return s
}

// direct connects to a database as any other program would.
func direct(t testing.TB, path string) *sql.DB {
	t.Helper()
	db, err := sql.Open("sqlite", path)
	must.NoError(t, err)
	db.SetMaxOpenConns(1)
	t.Cleanup(func() { must.NoError(t, db.Close()) })
	return db
}

// execute runs statements on a connection of their own.
func execute(t testing.TB, path, script string) {
	t.Helper()
	db := direct(t, path)
	_, err := db.ExecContext(t.Context(), script)
	must.NoError(t, err)
	must.NoError(t, db.Close())
}

// onlyFiles checks the names in a file's folder. A mark's name is given without its random end.
func onlyFiles(t *testing.T, beside string, want ...string) {
	t.Helper()
	entries, err := os.ReadDir(filepath.Dir(beside))
	must.NoError(t, err)
	var got []string
	for _, entry := range entries {
		name, _, isMark := strings.Cut(entry.Name(), "-mark-")
		if isMark {
			name += "-mark"
		}
		got = append(got, name)
	}
	if slices.Sort(want); !slices.Equal(got, want) {
		t.Fatalf("the folder holds %q, want %q", got, want)
	}
}

// testRun writes one run under its lease.
type testRun struct {
	store *Store
	chain journal.Chain
	lease journal.Lease
}

func runIn(s *Store, id journal.RunID) *testRun {
	return &testRun{store: s, chain: journal.Chain{Run: id}}
}

// step commits a payload, creating the run if need be.
func (r *testRun) step(ctx context.Context, payload []byte) (err error) {
	chain := r.chain
	commit := journal.Commit{Record: chain.Extend([]string{"reply", "state"}, payload), Lease: r.lease}
	if r.chain.Len == 0 {
		commit.Summary = &journal.Summary{Status: "running", State: "lookup", Updated: time.Now()}
		run := journal.Run{ID: chain.Run, Machine: "refund", Definition: value.Sum("test"), Started: time.Now()}
		r.lease, err = r.store.Create(ctx, run, []byte("{}"), commit)
	} else {
		err = r.store.Append(ctx, commit)
	}
	if err == nil {
		r.chain = chain
	}
	return err
}

func started(t testing.TB, s *Store, id journal.RunID) *testRun {
	t.Helper()
	r := runIn(s, id)
	must.NoError(t, r.step(t.Context(), []byte("{}")))
	return r
}

// follow checks a stored run's chain, and gives its end.
func follow(t testing.TB, s *Store, id journal.RunID) journal.Chain {
	t.Helper()
	chain := journal.Chain{Run: id}
	for r, err := range s.Records(t.Context(), id, 0) {
		must.NoError(t, err)
		must.NoError(t, chain.Follow(r))
	}
	return chain
}

// isStored checks that s holds just what the run's writer was told it does.
func (r *testRun) isStored(t testing.TB, s *Store) {
	t.Helper()
	if got := follow(t, s, r.chain.Run); got != r.chain {
		t.Fatalf("the stored chain is %+v, want %+v", got, r.chain)
	}
}
