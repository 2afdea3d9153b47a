package evidence_test

import (
	"errors"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/evidence"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/testing/must"
)

var newSet = flag.String("golden", "", "make a golden set with this `name`, which must be new")

const goldenFolder = "testdata/golden"

// The runs of a golden store, each of which has an evidence file of its name.
var goldenRuns = map[journal.RunID]string{
	"valid": sound, "children": sound, "waiting": "valid rederived", "erased": "valid complete", "erased-waiting": "valid complete",
}

func golden(t testing.TB, set, name string) string {
	data, err := os.ReadFile(filepath.Join(set, name))
	must.NoError(t, err)
	return string(data)
}

func makeGolden(t *testing.T, set string) {
	w := newWorld(t)
	w.run("note.yaml", "valid", "Ada Example", 1, core.Succeeded)
	w.run("claim.yaml", "children", "Bo Example", large+1, core.Waiting)
	w.approve("children")
	w.run("claim.yaml", "waiting", "Cy Example", large+1, core.Waiting)
	w.run("claim.yaml", "erased", "Di Example", 1, core.Succeeded)
	w.run("claim.yaml", "erased-waiting", "Di Example", large+1, core.Waiting)
	w.erase("Di Example")

	lines := slices.Collect(strings.Lines(w.export("valid")))
	files := map[string]string{"key.pub": ours.String() + "\n", "truncated.jsonl": lines[0] + lines[1]}
	lines[1], lines[2] = lines[2], lines[1]
	files["reordered.jsonl"] = strings.Join(lines, "")
	for id := range goldenRuns {
		files[string(id)+".jsonl"] = w.export(id)
	}
	must.NoError(t, w.Store.Close())
	files["pawl.db"] = golden(t, "", w.path)
	must.NoError(t, errors.Join(os.MkdirAll(goldenFolder, 0o755), os.Mkdir(set, 0o755)))
	for name, data := range files {
		must.NoError(t, os.WriteFile(filepath.Join(set, name), []byte(data), 0o644))
	}
}

// Every release must open what every earlier one wrote.
func TestGolden(t *testing.T) {
	if *newSet != "" {
		makeGolden(t, filepath.Join(goldenFolder, *newSet))
	}
	sets, _ := filepath.Glob(goldenFolder + "/*")
	if len(sets) == 0 {
		t.Fatal("there is no golden set")
	}
	for _, set := range sets {
		t.Run(filepath.Base(set), func(t *testing.T) {
			var key journal.PublicKey
			must.NoError(t, key.UnmarshalText([]byte(strings.TrimSpace(golden(t, set, "key.pub")))))
			is(t, verify(t, golden(t, set, "truncated.jsonl"), key), "valid rederived")
			refused(t, verify(t, golden(t, set, "reordered.jsonl"), key), "record 1 stands in its place")

			path := filepath.Join(t.TempDir(), "pawl.db")
			must.NoError(t, os.WriteFile(path, []byte(golden(t, set, "pawl.db")), 0o600))
			w := openWorld(t, path)
			for id, want := range goldenRuns {
				file := golden(t, set, string(id)+".jsonl")
				is(t, verify(t, file, key), want)
				replayed, err := evidence.Replay(t.Context(), w.Store, id, key)
				must.NoError(t, err)
				if is(t, replayed, want); w.export(id) != file {
					t.Errorf("the run %s exports as other bytes", id)
				}
			}
			w.approve("waiting")
			is(t, verify(t, w.export("waiting")), sound)
			// The `once` key of an erased run still holds.
			w.run("claim.yaml", "again", "Di Example", 1, core.Failed)
		})
	}
}
