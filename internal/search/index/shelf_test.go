package index

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/testing/must"
)

// shelf is an index, and a folder of documents apart from it.
type shelf struct {
	*Index
	t       *testing.T
	dir     string
	subject string
	skips   []string
}

// newShelf takes each file's name, and then its contents.
func newShelf(t *testing.T, files ...string) *shelf {
	x, err := Create(t.Context(), filepath.Join(t.TempDir(), "index"))
	must.NoError(t, err)
	t.Cleanup(func() { x.Close() })
	s := &shelf{Index: x, t: t, dir: t.TempDir()}
	s.write(files...)
	return s
}

func (s *shelf) at(name string) string { return filepath.Join(s.dir, name) }

func (s *shelf) write(files ...string) {
	for i := 0; i < len(files); i += 2 {
		must.NoError(s.t, os.MkdirAll(filepath.Dir(s.at(files[i])), 0o700))
		must.NoError(s.t, os.WriteFile(s.at(files[i]), []byte(files[i+1]), 0o600))
	}
}

func (s *shelf) update(want Summary, paths ...string) {
	s.t.Helper()
	s.skips = nil
	got, err := s.Update(s.t.Context(), Request{Dir: s.dir, Paths: paths, Subject: s.subject, Skipped: func(skip Skip) {
		s.skips = append(s.skips, fmt.Sprintf("%s:%d: %s", skip.Path, skip.Line, skip.Reason))
	}})
	if must.NoError(s.t, err); got != want {
		s.t.Fatalf("the update gave %+v, want %+v; it skipped %q", got, want, s.skips)
	}
}

func (s *shelf) skipped(want ...string) {
	s.t.Helper()
	if len(s.skips) != len(want) {
		s.t.Fatalf("it skipped %q, want %q", s.skips, want)
	}
	for i := range want {
		if !strings.HasPrefix(s.skips[i], want[i]) {
			s.t.Errorf("it skipped %q, want %q", s.skips[i], want[i])
		}
	}
}

func (s *shelf) search(query string) []*Hit {
	s.t.Helper()
	results, err := s.Search(s.t.Context(), Query{Text: query})
	must.NoError(s.t, err)
	return results.Hits
}

// finds takes the ids in order, with spaces between them.
func (s *shelf) finds(query, want string) {
	s.t.Helper()
	var ids []string
	for _, hit := range s.search(query) {
		ids = append(ids, hit.id)
	}
	if got := strings.Join(ids, " "); got != want {
		s.t.Errorf("%q finds %q, want %q", query, got, want)
	}
}
