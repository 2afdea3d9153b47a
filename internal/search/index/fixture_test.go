package index

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/testing/must"
)

// fixture is an index, and a folder of documents apart from it.
type fixture struct {
	*Index
	t       *testing.T
	dir     string
	subject string
	skips   []string
}

// newFixture takes each file's name, and then its contents.
func newFixture(t *testing.T, files ...string) *fixture {
	x, err := Create(t.Context(), filepath.Join(t.TempDir(), "index"))
	must.NoError(t, err)
	t.Cleanup(func() { x.Close() })
	f := &fixture{Index: x, t: t, dir: t.TempDir()}
	f.write(files...)
	return f
}

func (f *fixture) at(name string) string { return filepath.Join(f.dir, name) }

func (f *fixture) write(files ...string) {
	for i := 0; i < len(files); i += 2 {
		must.NoError(f.t, os.MkdirAll(filepath.Dir(f.at(files[i])), 0o700))
		must.NoError(f.t, os.WriteFile(f.at(files[i]), []byte(files[i+1]), 0o600))
	}
}

func (f *fixture) update(want Summary, paths ...string) {
	f.t.Helper()
	f.skips = nil
	got, err := f.Update(f.t.Context(), Request{Dir: f.dir, Paths: paths, Subject: f.subject, Skipped: func(skip Skip) {
		f.skips = append(f.skips, fmt.Sprintf("%s:%d: %s", skip.Path, skip.Line, skip.Reason))
	}})
	if must.NoError(f.t, err); got != want {
		f.t.Fatalf("the update gave %+v, want %+v; it skipped %q", got, want, f.skips)
	}
}

func (f *fixture) skipped(want ...string) {
	f.t.Helper()
	if len(f.skips) != len(want) {
		f.t.Fatalf("it skipped %q, want %q", f.skips, want)
	}
	for i := range want {
		if !strings.HasPrefix(f.skips[i], want[i]) {
			f.t.Errorf("it skipped %q, want %q", f.skips[i], want[i])
		}
	}
}

func (f *fixture) search(query string) []*Hit {
	f.t.Helper()
	results, err := f.Search(f.t.Context(), Query{Text: query})
	must.NoError(f.t, err)
	return results.Hits
}

// finds takes the ids in order, with spaces between them.
func (f *fixture) finds(query, want string) {
	f.t.Helper()
	var ids []string
	for _, hit := range f.search(query) {
		ids = append(ids, hit.id)
	}
	if got := strings.Join(ids, " "); got != want {
		f.t.Errorf("%q finds %q, want %q", query, got, want)
	}
}
