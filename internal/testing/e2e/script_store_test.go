package e2e

import (
	"cmp"
	"context"
	"database/sql"
	"path/filepath"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
	_ "modernc.org/sqlite"
)

func storePath(ts *testscript.TestScript) string {
	return ts.MkAbs(cmp.Or(ts.Getenv("PAWL_STORE"), filepath.Join(".pawl", "pawl.db")))
}

// execSQL changes the store behind pawl's back. It must touch a row.
func execSQL(ts *testscript.TestScript, args []string) {
	db, err := sql.Open("sqlite", storePath(ts))
	ts.Check(err)
	defer db.Close()
	result, err := db.ExecContext(context.Background(), args[0])
	ts.Check(err)
	if n, err := result.RowsAffected(); err != nil || n == 0 {
		ts.Fatalf("it changed nothing (error: %v)", err)
	}
}

// lockStore holds the store's write lock until the command `unlock`.
func lockStore(ts *testscript.TestScript, _ []string) {
	db, err := sql.Open("sqlite", storePath(ts)+"?_txlock=immediate")
	ts.Check(err)
	tx, err := db.BeginTx(context.Background(), nil)
	ts.Check(err)
	unlock := func() { _, _ = tx.Rollback(), db.Close() }
	ts.Defer(unlock)
	ts.SetCmd("unlock", func(*testscript.TestScript, bool, []string) { unlock() })
}

// notInStore checks that a text is in none of the store's files.
func notInStore(ts *testscript.TestScript, args []string) {
	files, err := filepath.Glob(storePath(ts) + "*")
	if ts.Check(err); len(files) == 0 {
		ts.Fatalf("there is no store")
	}
	for _, file := range files {
		if strings.Contains(ts.ReadFile(file), args[0]) {
			ts.Fatalf("it is in %s", file)
		}
	}
}
