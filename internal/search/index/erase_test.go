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
func (f *fixture) holds(parts ...string) (found []string) {
	names, err := filepath.Glob(f.path + "*")
	must.NoError(f.t, err)
	for _, name := range names {
		data, err := os.ReadFile(name)
		must.NoError(f.t, err)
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
	f := newFixture(t, "kept.jsonl", filler, "p/pathqz.md", "# Titleqz\n\nEarlierqz words.", "p/b.md", "Deletedqz.", "q.md", "Otherqz")
	f.update(Summary{Added: 300, Documents: 300}, "kept.jsonl")
	f.subject = "subjectqz"
	f.update(Summary{Added: 2, Documents: 302}, "p")
	f.subject = "another"
	f.update(Summary{Added: 1, Documents: 303}, "q.md")
	f.subject = "" // a document keeps its subjects
	f.write("p/pathqz.md", "# Titleqz\n\n"+strings.Repeat("Laterqz words. ", 3000))
	must.NoError(t, os.Remove(f.at("p/b.md")))
	f.update(Summary{Updated: 1, Removed: 1, Documents: 302}, "p")

	secrets := []string{"athqz", "itleqz", "arlierqz", "aterqz", "eletedqz", "ubjectqz"}
	for _, secret := range secrets {
		if f.holds(secret) == nil {
			t.Fatalf("%s is not there to begin with", secret)
		}
	}
	// An idle connection keeps the log from being deleted.
	idle, err := Open(t.Context(), f.path)
	must.NoError(t, err)
	defer idle.Close()
	n, err := f.Erase(t.Context(), "subjectqz", "nobody")
	if must.NoError(t, err); n != 1 || f.holds(secrets...) != nil {
		t.Errorf("it erased %d, and left %q", n, f.holds(secrets...))
	}
	f.finds("otherqz laterqz", "q.md")
	f.update(Summary{Unchanged: 300, Documents: 301}, "kept.jsonl")
}

func TestEraseSaysWhenAReaderKeepsBytes(t *testing.T) {
	defer func(wait time.Duration) { lockWait = wait }(lockWait)
	lockWait = 50 * time.Millisecond
	f := newFixture(t, "a.md", "secretqz")
	f.subject = "s"
	f.update(Summary{Added: 1, Documents: 1}, ".")
	reader, err := Open(t.Context(), f.path)
	must.NoError(t, err)
	defer reader.Close()
	rows, err := reader.db.Query("SELECT text FROM passages")
	must.NoError(t, err)
	rows.Next()
	if n, err := f.Erase(t.Context(), "s"); n != 1 || !errors.Is(err, ErrRemnants) {
		t.Errorf("it erased %d: %v", n, err)
	}
	must.NoError(t, rows.Close())
	if _, err := f.Erase(t.Context(), "s"); err != nil || f.holds("ecretqz") != nil {
		t.Errorf("the second try left %q: %v", f.holds("ecretqz"), err)
	}
}

func TestASubjectFollowsItsPathsAndItsTexts(t *testing.T) {
	f := newFixture(t, "r/a.txt", "apple", "one.txt", "berry", "old/c.txt", "cherry", "rest/d.txt", "date")
	f.subject = "carol"
	f.update(Summary{Added: 3, Documents: 3}, "r", "one.txt", "old")
	f.subject = ""
	for from, to := range map[string]string{"r/a.txt": "r/b.txt", "one.txt": "rest/two.txt", "old": "new"} {
		must.NoError(t, os.Rename(f.at(from), f.at(to)))
	}
	f.write("r/b.txt", "apple, edited", "r/sub/e.txt", "elder")
	f.update(Summary{Added: 5, Removed: 2, Documents: 6}, "r", "one.txt", "rest", "new")
	_, err := f.Erase(t.Context(), "carol")
	must.NoError(t, err)
	f.finds("apple berry cherry date elder", "rest/d.txt")

	// The erasure freed the path.
	f.update(Summary{Added: 2, Documents: 3}, "r")
	if n, err := f.Erase(t.Context(), "carol"); n != 0 || err != nil {
		t.Errorf("it erased %d more: %v", n, err)
	}
}
