package sqlite

import (
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"testing"

	driver "modernc.org/sqlite"

	"github.com/pawl/pawl/internal/backend/store/storetest"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/testing/must"
)

// backUp copies a closed store's file, and gives a function that puts the copy back.
func backUp(t *testing.T, path string) (restore func()) {
	data := must.Value(os.ReadFile(path))
	return func() { must.NoError(t, os.WriteFile(path, data, 0o600)) }
}

func TestRestore(t *testing.T) {
	path := newPath(t)
	storetest.RunRestore(t, storetest.Restorable{
		Connect: func() (journal.Store, error) { return Open(t.Context(), path) },
		Backup:  func() func() { return backUp(t, path) },
	})
}

func TestWhatCountsAsARestore(t *testing.T) {
	// work opens the store for as long as it takes to make one run.
	work := func(t *testing.T, path string, id journal.RunID) (markPath string) {
		s := openAt(t, path)
		started(t, s, id)
		must.NoError(t, s.Close())
		return s.marks.Path()
	}
	for name, test := range map[string]struct {
		// happen starts from a closed store with one run, and gives the store's path afterwards.
		happen func(t *testing.T, path, markPath string) string
		want   error
	}{
		"a copy that lacks nothing": {func(t *testing.T, path, _ string) string {
			backUp(t, path)()
			return path
		}, nil},
		"a store that was deleted and made afresh": {func(t *testing.T, path, _ string) string {
			must.NoError(t, os.Remove(path))
			return path
		}, nil},
		"a folder that was moved whole": {func(t *testing.T, path, _ string) string {
			moved := filepath.Join(t.TempDir(), "moved")
			must.NoError(t, os.Rename(filepath.Dir(path), moved))
			return filepath.Join(moved, filepath.Base(path))
		}, nil},
		"a loss of power that left an old mark": {func(t *testing.T, path, markPath string) string {
			loseMark := backUp(t, markPath)
			work(t, path, "b")
			loseMark()
			return path
		}, nil},
		"a loss of power that left a torn mark": {func(t *testing.T, path, markPath string) string {
			old := must.Value(os.ReadFile(markPath))
			work(t, path, "b")
			torn := append(must.Value(os.ReadFile(markPath))[:len(old)/2], old[len(old)/2:]...)
			must.NoError(t, os.WriteFile(markPath, torn, 0o600))
			return path
		}, nil},
		"a loss of power that left an empty mark": {func(t *testing.T, path, markPath string) string {
			must.NoError(t, os.Truncate(markPath, 0))
			return path
		}, nil},
		"a store whose file was rewritten by an erasure": {func(t *testing.T, path, _ string) string {
			must.Value(openAt(t, path).Erase(t.Context(), journal.EraseRequest{Subjects: []string{"nobody"}}))
			return path
		}, nil},
		"a copy that is put where its mark is not": {func(t *testing.T, path, markPath string) string {
			must.NoError(t, os.Remove(markPath))
			return path
		}, journal.ErrRestored},
		"a copy that replaces a store that was made afresh": {func(t *testing.T, path, _ string) string {
			restore := backUp(t, path)
			work(t, path, "b")
			must.NoError(t, os.Remove(path))
			work(t, path, "c")
			restore()
			return path
		}, journal.ErrRestored},
		"a copy that lacks only added keys": {func(t *testing.T, path, _ string) string {
			restore := backUp(t, path)
			s := openAt(t, path)
			must.Value(s.AddKeys(t.Context(), []value.Digest{{1}}))
			must.NoError(t, s.Close())
			restore()
			return path
		}, journal.ErrRestored},
	} {
		t.Run(name, func(t *testing.T) {
			path := newPath(t)
			s := openAt(t, test.happen(t, path, work(t, path, "a")))
			checked, created := s.Check(t.Context()), runIn(s, "next").step(t.Context(), nil)
			if !errors.Is(checked, test.want) || !errors.Is(created, test.want) {
				t.Fatalf("the check gave %v and a new run %v, want %v", checked, created, test.want)
			}
		})
	}
}

func TestARestoreUnderAnOpenStoreStopsItsDriver(t *testing.T) {
	path, backup := newPath(t), newPath(t)
	s, db := openAt(t, path), direct(t, path)
	slow := started(t, s, "slow")
	must.Value(db.ExecContext(t.Context(), `VACUUM INTO ?`, backup))
	started(t, s, "lost")

	conn := must.Value(db.Conn(t.Context()))
	must.NoError(t, conn.Raw(func(raw any) error {
		restore := must.Value(raw.(interface {
			NewRestore(string) (*driver.Backup, error)
		}).NewRestore(backup))
		must.Value(restore.Step(-1))
		return restore.Finish()
	}))
	must.NoError(t, conn.Close())
	// The copy has this run just as its driver knows it, so nothing else would refuse the step.
	mentions(t, slow.step(t.Context(), nil), "put back from a copy")
}

func TestAMovedStoreOnlyReads(t *testing.T) {
	path, ctx := newPath(t), t.Context()
	first := openAt(t, path)
	r := started(t, first, "a")
	must.NoError(t, first.Release(ctx, r.lease))
	errCrash := errors.New("the copy was never committed")
	move := func(destination string, failure error) (stale bool) {
		err := openAt(t, path).Move(ctx, destination, func(_ *sql.Tx, handOver func() (bool, error)) error {
			stale = must.Value(handOver())
			return failure
		})
		if !errors.Is(err, failure) {
			t.Fatalf("the move gave %v", err)
		}
		return stale
	}
	move("postgres://new", errCrash)
	mentions(t, first.Check(ctx), "moved to postgres://new", "migrate --from")
	if move("postgres://new", nil) {
		t.Error("finishing a move that was cut short counts as a restore")
	}

	r.lease = journal.Lease{}
	for _, s := range []*Store{first, openAt(t, path)} {
		_, acquired := s.Acquire(ctx, "a")
		_, added := s.AddKeys(ctx, []value.Digest{{1}})
		r.store = s
		for _, err := range []error{s.Check(ctx), acquired, added, r.step(ctx, nil), runIn(s, "b").step(ctx, nil)} {
			mentions(t, err, "moved to postgres://new")
		}
		r.isStored(t, s)
		must.Value(s.Erase(ctx, journal.EraseRequest{Subjects: []string{"ann"}}))
	}
	if !move("postgres://new", nil) {
		t.Error("a second copy does not count as a restore")
	}
}

func TestAOnceKeyOutlivesItsRun(t *testing.T) {
	path, ctx, keys := newPath(t), t.Context(), []value.Digest{{1}}
	s := openAt(t, path)
	commit := func(id journal.RunID, c journal.Commit) {
		r := started(t, s, id)
		c.Record = r.chain.Extend([]string{"tick"}, nil)
		must.NoError(t, s.Append(ctx, c))
	}
	commit("a", journal.Commit{TakeKeys: keys})
	execute(t, path, `DELETE FROM records; DELETE FROM runs; UPDATE history SET generation = generation + 1`)
	commit("b", journal.Commit{FreeKeys: keys}) // This run gets the row that the first had.
	if !must.Value(s.KeyTaken(ctx, keys[0])) {
		t.Fatal("another run has freed the key")
	}
}
