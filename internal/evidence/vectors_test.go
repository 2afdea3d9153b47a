package evidence_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/evidence"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/testing/frozen"
	"github.com/pawl/pawl/internal/testing/must"
)

// vectorRuns has the verdict on each run of the vectors' store. Each has an evidence file of its name.
var vectorRuns = map[journal.RunID]string{
	"valid": sound, "children": sound, "waiting": "valid rederived", "erased": "valid complete", "erased-waiting": "valid complete",
}

func vector(name string) string {
	return string(must.Value(os.ReadFile(frozen.Path("vectors/" + name))))
}

// The test vectors that docs/reference/evidence.md names give the verdicts that they gave when they were released.
func TestVectors(t *testing.T) {
	var key journal.PublicKey
	must.NoError(t, key.UnmarshalText([]byte(strings.TrimSpace(vector("key.pub")))))
	is(t, verify(t, vector("truncated.jsonl"), key), "valid rederived")
	refused(t, verify(t, vector("reordered.jsonl"), key), "record 1 stands in its place")

	path := filepath.Join(t.TempDir(), "pawl.db")
	must.NoError(t, os.WriteFile(path, []byte(vector("pawl.db")), 0o600))
	w := openWorld(t, path)
	for id, want := range vectorRuns {
		file := vector(string(id) + ".jsonl")
		is(t, verify(t, file, key), want)
		replayed, err := evidence.Replay(t.Context(), w.Store, id, key)
		must.NoError(t, err)
		is(t, replayed, want)
		if w.export(id) != file {
			t.Errorf("the run %s exports as other bytes", id)
		}
	}
	w.approve("waiting")
	is(t, verify(t, w.export("waiting")), sound)
	// The `once` key of an erased run still holds.
	w.run("claim.yaml", "again", "Di Example", 1, core.Failed)
}
