package sqlite

import (
	"bytes"
	"crypto/ed25519"
	"errors"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gofrs/flock"

	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/testing/must"
	"github.com/pawl/pawl/internal/testing/testenv"
)

func erasureOf(subject string) journal.EraseRequest {
	return journal.EraseRequest{Subjects: []string{subject}, By: "clerk", Key: ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))}
}

func person(i int) string { return fmt.Sprintf("person-%03d.", i) }

// interleave stores a run for each person, with their records mixed, and of sizes
// from a few bytes to several pages.
func interleave(t *testing.T, s *Store, people, records int) {
	random, chains := rand.New(rand.NewPCG(1, 2)), make([]journal.Chain, people)
	for n := range people * records {
		i := n % people
		if n >= people {
			i = random.IntN(people)
		}
		repeats := 1 + random.IntN(60)
		if n%100 == 0 {
			repeats = 900
		}
		chains[i].Run = journal.RunID(fmt.Sprint(i))
		commit := journal.Commit{Record: chains[i].Extend([]string{"tick"}, []byte(strings.Repeat(person(i), repeats)))}
		if n >= people {
			must.NoError(t, s.Append(t.Context(), commit))
			continue
		}
		commit.Summary = &journal.Summary{Status: "running"}
		_, err := s.Create(t.Context(), journal.Run{ID: chains[i].Run, Subject: person(i)}, nil, commit)
		must.NoError(t, err)
	}
}

// onDisk reads the store's files from another process: to open them in this one
// would drop its locks.
func onDisk(t *testing.T, path, text string) bool {
	files, _ := filepath.Glob(path + "*")
	data, err := exec.Command(testenv.Program(t, "cat"), files...).Output()
	must.NoError(t, err)
	return bytes.Contains(data, []byte(text))
}

func TestErasureLeavesNoByteBehind(t *testing.T) {
	testenv.Slow(t)
	const people = 40
	path := newPath(t)
	s := openAt(t, path)
	interleave(t, s, people, 15)
	// Copies in free space, which no row owns, and so secure_delete never reaches.
	execute(t, path, `PRAGMA secure_delete = 0; CREATE TABLE copies AS SELECT payload FROM records; DROP TABLE copies`)
	for _, i := range rand.New(rand.NewPCG(3, 4)).Perm(people) {
		if !onDisk(t, path, person(i)) {
			t.Fatalf("%s is gone before their turn", person(i))
		}
		_, err := s.Erase(t.Context(), erasureOf(person(i)))
		if must.NoError(t, err); onDisk(t, path, person(i)) {
			t.Errorf("%s is still on disk", person(i))
		}
	}
}

func TestAnErasureThatAReaderBlocksSaysSoAndCanBeFinished(t *testing.T) {
	path := newPath(t)
	s, err := open(t.Context(), path, 50*time.Millisecond)
	must.NoError(t, err)
	defer s.Close()
	interleave(t, s, 2, 2)
	reader, err := direct(t, path).BeginTx(t.Context(), nil)
	must.NoError(t, err)
	must.NoError(t, reader.QueryRow(`SELECT count(*) FROM records`).Scan(new(int)))

	runs, err := s.Erase(t.Context(), erasureOf(person(0)))
	if mentions(t, err, "holds a read"); !errors.Is(err, journal.ErrRemnants) || len(runs) != 1 || !onDisk(t, path, person(0)) {
		t.Fatalf("got %v and %v", runs, err)
	}
	must.NoError(t, reader.Rollback())
	runs, err = s.Erase(t.Context(), erasureOf(person(0)))
	if must.NoError(t, err); len(runs) != 0 || onDisk(t, path, person(0)) {
		t.Fatal("a second erasure did not finish the first")
	}
}

func TestWritersWaitOutAnErasureAndNothingElse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const wait = 20 * time.Millisecond
		path := newPath(t)
		s, err := open(t.Context(), path, wait)
		must.NoError(t, err)
		defer s.Close()
		r, db := started(t, s, "a"), direct(t, path)
		_, err = db.Exec("BEGIN IMMEDIATE")
		must.NoError(t, err)
		_, err = s.Erase(t.Context(), erasureOf("ada"))
		mentions(t, err, "locked by another process")
		_, err = s.Acquire(t.Context(), "a")
		mentions(t, err, "locked by another process")

		erasure := flock.New(path + erasingSuffix)
		must.NoError(t, erasure.Lock())
		defer erasure.Close()
		done := make(chan error)
		go func() { done <- r.step(t.Context(), nil) }()
		time.Sleep(10 * wait)
		_, err = db.Exec("ROLLBACK")
		must.NoError(t, errors.Join(err, <-done))
	})
}
