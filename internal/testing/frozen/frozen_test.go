package frozen_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/evidence"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/testing/frozen"
	"github.com/pawl/pawl/internal/testing/must"
)

// checksum is the SHA-256 of what sha256sum prints for the release's files, in the order of their names.
const checksum = "40b9abb69eaf491841c5e9f061ea984c01695c3f5b275b0cb20bcce93230627d"

func TestFilesAreUnchanged(t *testing.T) {
	files, sum := os.DirFS(frozen.Path(".")), sha256.New()
	must.NoError(t, fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			fmt.Fprintf(sum, "%x  %s\n", sha256.Sum256(must.Value(fs.ReadFile(files, name))), name)
		}
		return err
	}))
	if got := fmt.Sprintf("%x", sum.Sum(nil)); got != checksum {
		t.Fatalf("the release's files have the checksum %s; they must never change, so restore them", got)
	}
}

// verdict is what the release said of a file, besides that it is valid.
type verdict struct {
	Complete, Rederived bool
	Runs, Records       int64
	Signers             []journal.PublicKey
}

// Each file is a subtest, so -run TestEvidenceVerifies/schemas checks one folder.
func TestEvidenceVerifies(t *testing.T) {
	files := frozen.Archive(t, "evidence.tar.gz")
	var verdicts map[string]verdict
	must.NoError(t, json.Unmarshal(must.Value(fs.ReadFile(files, "verdicts.json")), &verdicts))
	for _, name := range must.Value(fs.Glob(files, "*/*.jsonl")) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			want := verdicts[name]
			v, err := evidence.Verify(t.Context(), bytes.NewReader(must.Value(fs.ReadFile(files, name))), want.Signers...)
			must.NoError(t, err)
			if !v.Valid {
				t.Fatalf("line %d: %v", v.Line, v.Problem)
			}
			got := verdict{v.Complete, v.Rederived, v.Runs, v.Records, append([]journal.PublicKey{}, v.Signers...)}
			if !reflect.DeepEqual(got, want) {
				t.Errorf("the verdict is %+v, and the release's was %+v", got, want)
			}
		})
	}
}

// These are all the kinds that the release has, as it stores them.
const (
	eventKinds = `enter bar ask wait outcome fault end set append merge admit deny skip request vote veto use claim
		dispatch retry unknown reconcile unsolved settle late decline shelve join hear park stir attach
		lost pause wake detach receive stop refusal`
	inputKinds = `start resume tick reply result fork propose report observe approve reject resolve signal cancel stir`
)

func TestEvidenceHasEveryKind(t *testing.T) {
	files, events, inputs := frozen.Archive(t, "evidence.tar.gz"), map[string]bool{}, map[string]bool{}
	for _, name := range must.Value(fs.Glob(files, "*/*.jsonl")) {
		for data := range bytes.Lines(must.Value(fs.ReadFile(files, name))) {
			var line struct {
				Payload struct {
					Events []struct{ Kind string }
					Input  struct{ Kind string }
				}
			}
			must.NoError(t, json.Unmarshal(data, &line))
			for _, event := range line.Payload.Events {
				events[event.Kind], inputs[line.Payload.Input.Kind] = true, true
			}
		}
	}
	for list, found := range map[string]map[string]bool{eventKinds: events, inputKinds: inputs} {
		got, want := slices.Sorted(maps.Keys(found)), slices.Sorted(strings.FieldsSeq(list))
		if !slices.Equal(got, want) {
			t.Errorf("the evidence has the kinds %v, want %v", got, want)
		}
	}
}
