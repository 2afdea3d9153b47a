package core_test

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/diff"
	"github.com/rogpeppe/go-internal/txtar"
)

var update = flag.Bool("update", false, "write what the transcripts give into their files")

// TestTranscripts plays the files under testdata. Each is a txtar archive: a
// machine and its children, then one section for each run of it. In a run, a line that starts with
// ">" is a command (see [commands]) and one with "#" is a comment. The rest is
// what the commands give, which -update writes:
//
//	KIND …   an event
//	! …      an effect, or a key taken or freed in the store
//	= …      how the run then stands
func TestTranscripts(t *testing.T) {
	files, err := filepath.Glob("testdata/*.txt")
	if err != nil || len(files) == 0 {
		t.Fatalf("no transcripts: %v", err)
	}
	for _, file := range files {
		t.Run(strings.TrimSuffix(filepath.Base(file), ".txt"), func(t *testing.T) {
			archive, err := txtar.ParseFile(file)
			if err != nil || len(archive.Files) < 2 {
				t.Fatalf("want a machine and at least one run: %v", err)
			}
			m := loadFamily(t, archive.Files)
			for i := range archive.Files {
				run := &archive.Files[i]
				if i == 0 || strings.HasSuffix(run.Name, ".yaml") {
					continue
				}
				t.Run(run.Name, func(t *testing.T) {
					got := play(newWorld(t, m), string(run.Data))
					if *update {
						run.Data = got
					} else if !bytes.Equal(got, run.Data) {
						t.Errorf("%s", diff.Diff("want", run.Data, "got", got))
					}
				})
			}
			if *update {
				if err := os.WriteFile(file, txtar.Format(archive), 0o644); err != nil {
					t.Fatal(err)
				}
			}
		})
	}
}

func play(w *world, transcript string) []byte {
	var out bytes.Buffer
	for line := range strings.Lines(transcript) {
		text, isCommand := strings.CutPrefix(strings.TrimSpace(line), "> ")
		if isCommand || strings.HasPrefix(line, "#") {
			out.WriteString(line)
		}
		if isCommand {
			for _, said := range perform(w, text) {
				fmt.Fprintf(&out, "  %s\n", said)
			}
		}
	}
	return out.Bytes()
}
