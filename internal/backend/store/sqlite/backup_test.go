package sqlite

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/testing/must"
)

func TestRestoreWaitsForOthersAndPruningLeavesNoText(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	path, backup := filepath.Join(dir, "pawl.db"), filepath.Join(t.TempDir(), "copy.db")
	s := must.Value(Open(ctx, path))
	chain := journal.Chain{Run: "a"}
	first := journal.Commit{Record: chain.Extend([]string{"start"}, []byte("{}")), Release: true, Summary: &journal.Summary{Status: "failed", Why: "quince-lane-9"}}
	must.Value(s.Create(ctx, journal.Run{ID: "a", Machine: "m"}, []byte("{}"), first))
	must.NoError(t, s.Backup(ctx, backup))
	if _, err := Restore(ctx, path, backup, time.Now()); !errors.Is(err, errInUse) {
		t.Fatalf("to restore an open store gives %v", err)
	}
	must.NoError(t, s.Prune(ctx, []journal.RunID{"a"}))
	must.NoError(t, s.Close())
	holds := func(file string) bool { return bytes.Contains(must.Value(os.ReadFile(file)), []byte("quince-lane-9")) }
	if left := must.Value(filepath.Glob(path + "*")); !holds(backup) || slices.ContainsFunc(left, holds) {
		t.Errorf("the text should be in the backup alone, and not in %v", left)
	}
}
