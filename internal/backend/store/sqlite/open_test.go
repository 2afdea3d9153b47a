package sqlite

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/testing/must"
)

func TestAnyNameWorks(t *testing.T) {
	names := []string{"a b.db", "50%25 #1 & more.db", "[é日本]'.db", " "}
	if runtime.GOOS == "windows" {
		names = names[:3]
	} else {
		names = append(names, "what?mode=memory", ":memory:", "file:x", `back\slash*`)
	}
	for _, name := range names {
		t.Chdir(t.TempDir())
		for _, path := range []string{name, filepath.Join("new", name, name)} {
			s := openAt(t, path)
			r := started(t, s, "a")
			must.NoError(t, s.Close())
			r.isStored(t, openAt(t, path))
		}
		onlyFiles(t, filepath.Join("new", name, name), name, name+"-mark", name+"-shm", name+"-wal")
	}
}

func TestOnlyAStoreWithALeaseHasAnOwnerFile(t *testing.T) {
	path := newPath(t)
	s := openAt(t, path)
	_, err := s.Acquire(t.Context(), "a")
	mentions(t, err, "not found")
	onlyFiles(t, path, "pawl.db", "pawl.db-mark", "pawl.db-shm", "pawl.db-wal")
	started(t, s, "a")
	started(t, s, "b")
	onlyFiles(t, path, "pawl.db", "pawl.db-mark", "pawl.db-shm", "pawl.db-wal", "pawl.db-owner-"+s.owners.name)
	must.NoError(t, s.Close())
	onlyFiles(t, path, "pawl.db", "pawl.db-mark")
}

func TestOtherFilesAreRefusedUntouched(t *testing.T) {
	holding := func(content string) func(*testing.T, string) {
		return func(t *testing.T, path string) { must.NoError(t, os.WriteFile(path, []byte(content), 0o600)) }
	}
	database := func(script string) func(*testing.T, string) {
		return func(t *testing.T, path string) { execute(t, path, script) }
	}
	altered := func(alter func(*testing.T, string)) func(*testing.T, string) {
		return func(t *testing.T, path string) {
			must.NoError(t, openAt(t, path).Close())
			alter(t, path)
		}
	}
	const foreign = "not a pawl store"
	for name, test := range map[string]struct {
		make func(*testing.T, string)
		want string
	}{
		"one byte":          {holding("\n"), foreign},
		"a line":            {holding("pawl: 1\n"), foreign},
		"a long text":       {holding(fmt.Sprintf("%9000s", "text")), foreign},
		"a database":        {database(`CREATE TABLE runs (id)`), foreign},
		"a WAL database":    {database(`PRAGMA journal_mode = WAL; CREATE TABLE migrations (version_id)`), foreign},
		"a marked database": {database(`PRAGMA application_id = 7`), foreign},
		"a newer store": {altered(database(fmt.Sprintf(
			`INSERT INTO migrations (version_id, is_applied) VALUES (%d, 1)`, latestVersion+1))), "upgrade pawl"},
		"a store without its key": {altered(database(`DELETE FROM settings`)), "once secret"},
		"a cut-off store":         {altered(func(t *testing.T, path string) { must.NoError(t, os.Truncate(path, 5000)) }), "damaged"},
	} {
		t.Run(name, func(t *testing.T) {
			path := newPath(t)
			test.make(t, path)
			before, err := os.ReadFile(path)
			must.NoError(t, err)
			_, err = Open(t.Context(), path)
			mentions(t, err, path, test.want)
			after, err := os.ReadFile(path)
			must.NoError(t, err)
			if !bytes.Equal(before, after) {
				t.Error("the file was changed")
			}
			onlyFiles(t, path, "pawl.db")
		})
	}
}

func TestAFolderIsRefused(t *testing.T) {
	folder := t.TempDir()
	_, err := Open(t.Context(), folder)
	mentions(t, err, folder, "is a folder")
}

func TestSetupThatWasCutShortIsFinished(t *testing.T) {
	const dropFiles = `DROP TABLE files; DROP TABLE file_parts; DROP TABLE file_holds; DROP TABLE terms; DROP TABLE pruned; `
	for name, undo := range map[string]string{
		"after the id": dropFiles + `DROP TABLE records; DROP TABLE seals; DROP TABLE notes; DROP TABLE claims; DROP TABLE runs; DROP TABLE definitions;
			DROP TABLE reservations; DROP TABLE history; DROP TABLE settings; DROP TABLE migrations`,
		"after the first migration": dropFiles + `DELETE FROM settings; DROP INDEX runs_by_source; DROP INDEX runs_by_start;
			DROP INDEX runs_by_end_state; DROP INDEX runs_by_urgency; ALTER TABLE runs DROP labels; ALTER TABLE runs DROP why;
			ALTER TABLE runs DROP cost; DROP TABLE reservations; DROP TABLE history; DELETE FROM migrations WHERE version_id > 1`,
	} {
		t.Run(name, func(t *testing.T) {
			path := newPath(t)
			must.NoError(t, openAt(t, path).Close())
			execute(t, path, undo)
			must.NoError(t, os.WriteFile(path+"-setup", nil, 0o600))
			s := openAt(t, path)
			started(t, s, "a").isStored(t, s)
			must.NoError(t, s.Close())
			onlyFiles(t, path, "pawl.db", "pawl.db-mark")
		})
	}
}

func TestLatestVersionIsTheLastMigration(t *testing.T) {
	var version int
	must.NoError(t, openAt(t, newPath(t)).pool.QueryRowContext(t.Context(), `SELECT max(version_id) FROM migrations`).Scan(&version))
	if version != latestVersion {
		t.Fatalf("the migrations reach %d, and latestVersion is %d", version, latestVersion)
	}
}

func TestACopyIsAStoreWithNoLeases(t *testing.T) {
	path, backup := newPath(t), newPath(t)
	r := started(t, openAt(t, path), "a")
	_, err := direct(t, path).ExecContext(t.Context(), `VACUUM INTO ?`, backup)
	must.NoError(t, err)
	r.store = openAt(t, backup)
	mentions(t, r.store.Check(t.Context()), "put back from a copy")
	must.NoError(t, r.store.AcceptRestore(t.Context()))
	if err := r.step(t.Context(), nil); !errors.Is(err, journal.ErrLeaseLost) {
		t.Fatalf("the original's lease gave %v", err)
	}
	r.lease, err = r.store.Acquire(t.Context(), "a")
	must.NoError(t, err)
	must.NoError(t, r.step(t.Context(), []byte("{}")))
	r.isStored(t, r.store)
	isDurable(t, r.store)
}
