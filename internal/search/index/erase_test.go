package index

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pawl/pawl/internal/testing/must"
)

// holds searches the index and the files beside it. FTS5 drops the start that a term
// shares with the one before, so each of these is a word's end.
func (s *shelf) holds(parts ...string) (found []string) {
	names, err := filepath.Glob(s.path + "*")
	must.NoError(s.t, err)
	for _, name := range names {
		data, err := os.ReadFile(name)
		must.NoError(s.t, err)
		for _, part := range parts {
			if bytes.Contains(bytes.ToLower(data), []byte(part)) {
				found = append(found, part)
			}
		}
	}
	return found
}

func TestEraseLeavesNoByte(t *testing.T) {
	var filler string
	for i := range 300 {
		filler += line(i, fmt.Sprint("keptqz ", i, strings.Repeat(" reed", 100)))
	}
	s := newShelf(t, "kept.jsonl", filler, "p/pathqz.md", "# Titleqz\n\nEarlierqz words.", "p/b.md", "Deletedqz.", "q.md", "Otherqz")
	s.update(Summary{Added: 300, Documents: 300}, "kept.jsonl")
	s.subject = "subjectqz"
	s.update(Summary{Added: 2, Documents: 302}, "p")
	s.subject = "another"
	s.update(Summary{Added: 1, Documents: 303}, "q.md")
	s.subject = "" // a document keeps its subjects
	s.write("p/pathqz.md", "# Titleqz\n\n"+strings.Repeat("Laterqz words. ", 3000))
	must.NoError(t, os.Remove(s.at("p/b.md")))
	s.update(Summary{Updated: 1, Removed: 1, Documents: 302}, "p")

	secrets := []string{"athqz", "itleqz", "arlierqz", "aterqz", "eletedqz", "ubjectqz"}
	for _, secret := range secrets {
		if s.holds(secret) == nil {
			t.Fatalf("%s is not there to begin with", secret)
		}
	}
	// An idle connection keeps the log from being deleted.
	idle, err := Open(t.Context(), s.path)
	must.NoError(t, err)
	defer idle.Close()
	n, err := s.Erase(t.Context(), "subjectqz", "nobody")
	if must.NoError(t, err); n != 1 || s.holds(secrets...) != nil {
		t.Errorf("it erased %d, and left %q", n, s.holds(secrets...))
	}
	s.finds("otherqz laterqz", "q.md")
	s.update(Summary{Unchanged: 300, Documents: 301}, "kept.jsonl")
}

func TestEraseSaysWhenAReaderKeepsBytes(t *testing.T) {
	defer func(wait time.Duration) { lockWait = wait }(lockWait)
	lockWait = 50 * time.Millisecond
	s := newShelf(t, "a.md", "secretqz")
	s.subject = "s"
	s.update(Summary{Added: 1, Documents: 1}, ".")
	reader, err := Open(t.Context(), s.path)
	must.NoError(t, err)
	defer reader.Close()
	rows, err := reader.db.Query("SELECT text FROM passages")
	must.NoError(t, err)
	rows.Next()
	if n, err := s.Erase(t.Context(), "s"); n != 1 || !errors.Is(err, ErrRemnants) {
		t.Errorf("it erased %d: %v", n, err)
	}
	must.NoError(t, rows.Close())
	if _, err := s.Erase(t.Context(), "s"); err != nil || s.holds("ecretqz") != nil {
		t.Errorf("the second try left %q: %v", s.holds("ecretqz"), err)
	}
}

func TestASubjectFollowsItsPathsAndItsTexts(t *testing.T) {
	s := newShelf(t, "r/a.txt", "apple", "one.txt", "berry", "old/c.txt", "cherry", "rest/d.txt", "date")
	s.subject = "carol"
	s.update(Summary{Added: 3, Documents: 3}, "r", "one.txt", "old")
	s.subject = ""
	for from, to := range map[string]string{"r/a.txt": "r/b.txt", "one.txt": "rest/two.txt", "old": "new"} {
		must.NoError(t, os.Rename(s.at(from), s.at(to)))
	}
	s.write("r/b.txt", "apple, edited", "r/sub/e.txt", "elder")
	s.update(Summary{Added: 5, Removed: 2, Documents: 6}, "r", "one.txt", "rest", "new")
	_, err := s.Erase(t.Context(), "carol")
	must.NoError(t, err)
	s.finds("apple berry cherry date elder", "rest/d.txt")

	// The erasure freed the path.
	s.update(Summary{Added: 2, Documents: 3}, "r")
	if n, err := s.Erase(t.Context(), "carol"); n != 0 || err != nil {
		t.Errorf("it erased %d more: %v", n, err)
	}
}
