package patch

import (
	"errors"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
	"golang.org/x/sync/errgroup"

	"github.com/pawl/pawl/internal/backend/sandbox"
)

const (
	scratchPrefix = "pawl-patch-"
	// fileWorkers is how many goroutines copy or remove files at once.
	fileWorkers = 8
)

// scratch is a private temporary folder for one call. Its owner holds a file lock
// in it, so one that a dead process left can be told from one in use.
type scratch struct {
	dir  string
	lock *flock.Flock
}

func (s *scratch) path(name string) string { return filepath.Join(s.dir, name) }

// newScratch gives the same path each time for one key, unless that path is taken. Compilers
// cache by path, so only then can an attempt use what was built of the repository's own code.
func newScratch(key string, folders ...string) (*scratch, error) {
	temp, err := filepath.Abs(os.TempDir())
	if err == nil {
		temp, err = filepath.EvalSymlinks(temp)
	}
	if err != nil {
		return nil, err
	}
	// Another process may take a folder for abandoned, and remove it, before it is locked.
	for range 10 {
		dir := filepath.Join(temp, fmt.Sprint(scratchPrefix, crc32.ChecksumIEEE([]byte(key))))
		if os.Mkdir(dir, 0o700) != nil {
			if dir, err = os.MkdirTemp(temp, scratchPrefix); err != nil {
				return nil, err
			}
		}
		if s := lockScratch(dir); s != nil {
			for _, name := range folders {
				if err := os.Mkdir(s.path(name), 0o700); err != nil {
					s.remove()
					return nil, err
				}
			}
			return s, nil
		}
	}
	return nil, errors.New("no folder in " + temp + " can be locked; set TMPDIR to one on a local disk")
}

func lockScratch(dir string) *scratch {
	s := &scratch{dir: dir, lock: flock.New(filepath.Join(dir, "lock"))}
	if locked, _ := s.lock.TryLock(); !locked || !s.lockIsInPlace() {
		_ = s.lock.Close()
		return nil
	}
	return s
}

// lockIsInPlace reports whether the file that was locked is still the one in the folder of that name.
func (s *scratch) lockIsInPlace() bool {
	held, errHeld := s.lock.Stat()
	present, errPresent := os.Stat(s.lock.Path())
	return errHeld == nil && errPresent == nil && os.SameFile(held, present)
}

// remove deletes the folder. What it can't delete is left to a later removeAbandoned.
func (s *scratch) remove() {
	// Another call may take the name as soon as it is free, so nothing is deleted under that name.
	if aside := fmt.Sprint(s.dir, rand.Uint32()); os.Rename(s.dir, aside) == nil {
		s.dir = aside
	}
	if info, err := os.Lstat(s.path("tree")); err == nil && info.IsDir() {
		var workers errgroup.Group
		workers.SetLimit(fileWorkers)
		entries, _ := os.ReadDir(s.path("tree"))
		for _, e := range entries {
			workers.Go(func() error { return os.RemoveAll(filepath.Join(s.path("tree"), e.Name())) })
		}
		_ = workers.Wait() // What is left is tried again below.
	}
	err := sandbox.Remove(s.dir)
	_ = s.lock.Close()
	if err != nil {
		_ = os.RemoveAll(s.dir) // Windows keeps a file while it is open.
	}
}

// removeAbandoned removes the folders of this user's calls that were killed.
func removeAbandoned() {
	entries, _ := os.ReadDir(os.TempDir())
	for _, e := range entries {
		dir := filepath.Join(os.TempDir(), e.Name())
		number, ours := strings.CutPrefix(e.Name(), scratchPrefix)
		if ours && number != "" && strings.Trim(number, "0123456789") == "" && e.IsDir() && ownedByUser(dir) {
			if s := lockScratch(dir); s != nil {
				s.remove()
			}
		}
	}
}
