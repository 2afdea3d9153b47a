package prove_test

import (
	"bytes"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/diff"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/pawl/pawl/internal/analysis/prove"
	"github.com/pawl/pawl/internal/lang/machine"
)

var rewrite = flag.Bool("rewrite", false, "write what the cases give into their files")

// load reads the first file, whose children are among the rest.
func load(t testing.TB, files []txtar.File) *machine.Machine {
	t.Helper()
	m, err := machine.Open(files[0].Name, func(name string) ([]byte, error) {
		if i := slices.IndexFunc(files, func(f txtar.File) bool { return f.Name == name }); i >= 0 {
			return files[i].Data, nil
		}
		return nil, fs.ErrNotExist
	}, nil)
	if err != nil {
		t.Fatalf("%v\n%s", err, txtar.Format(&txtar.Archive{Files: files}))
	}
	return m
}

// TestCases checks the files under testdata/cases. Each is a txtar archive: a machine,
// its children, and then any of the sections claims, exposure and warnings, which
// -rewrite fills. A claim must be broken if its name has "not-", and otherwise proved.
func TestCases(t *testing.T) {
	files, err := filepath.Glob("testdata/cases/*.txt")
	if err != nil || len(files) == 0 {
		t.Fatalf("no cases: %v", err)
	}
	for _, file := range files {
		t.Run(strings.TrimSuffix(filepath.Base(file), ".txt"), func(t *testing.T) {
			archive, err := txtar.ParseFile(file)
			if err != nil || len(archive.Files) < 2 {
				t.Fatalf("want a machine and what is said of it: %v", err)
			}
			m := load(t, archive.Files)
			for i, section := range archive.Files {
				if strings.HasSuffix(section.Name, ".yaml") {
					continue
				}
				if got := said(t, m, section.Name); *rewrite {
					archive.Files[i].Data = got
				} else if !bytes.Equal(got, section.Data) {
					t.Errorf("%s", diff.Diff("want", section.Data, "got", got))
				}
			}
			if *rewrite {
				if err := os.WriteFile(file, txtar.Format(archive), 0o644); err != nil {
					t.Fatal(err)
				}
			}
		})
	}
}

func said(t *testing.T, m *machine.Machine, section string) []byte {
	var out bytes.Buffer
	switch prover := prove.New(m); section {
	case "claims":
		allHold := true
		for _, v := range prover.Claims() {
			allHold = allHold && v.Holds
			if v.Holds == strings.Contains(v.Name, "not-") {
				t.Errorf("the verdict is not the one that its name asks for: %+v", v)
			} else if v.Holds {
				fmt.Fprintf(&out, "%s: proved\n", v.Name)
				continue
			}
			fmt.Fprintf(&out, "%s: %s\n  path %s\n", v.Name, v.Why, strings.Join(v.Path, " "))
			for _, doubt := range v.Doubts {
				fmt.Fprintf(&out, "  if %s\n", doubt)
			}
		}
		if err := prove.Check(m); (err == nil) != allHold {
			t.Errorf("Check gives %v", err)
		}
	case "exposure":
		fmt.Fprintln(&out, strings.Join(new(prover.Exposure()).Lines(), "\n"))
	case "warnings":
		for _, w := range prover.Warnings() {
			fmt.Fprintln(&out, w.String())
		}
	default:
		t.Fatalf("unknown section %q", section)
	}
	return out.Bytes()
}
