// Package scratch makes the temporary folders of calls, and removes those that a crash has left.
package scratch

import (
	"errors"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/gofrs/flock"
	"golang.org/x/sync/errgroup"

	"github.com/pawl/pawl/internal/backend/sandbox"
)

const (
	// Prefix begins the name of each folder.
	Prefix = "pawl-call-"
	// Workers is how many goroutines copy or remove files at once.
	Workers = 8
)

// Folder is a private temporary folder for one call. Its owner holds a file lock
// in it, so one that a dead process left can be told from one in use.
type Folder struct {
	dir  string
	lock *flock.Flock
}

// Path gives that of something in the folder.
func (s *Folder) Path(name string) string { return filepath.Join(s.dir, name) }

// New makes a folder with some folders in it. For one key that is not empty, it gives the same path
// each time, unless that is taken. Compilers cache by path, so only then can they use earlier work.
func New(key string, folders ...string) (*Folder, error) {
	firstSweep.Do(Sweep)
	temp, err := filepath.Abs(os.TempDir())
	if err == nil {
		temp, err = filepath.EvalSymlinks(temp)
	}
	if err != nil {
		return nil, err
	}
	// Another process may take a folder for abandoned, and remove it, before it is locked.
	for range 10 {
		dir := filepath.Join(temp, fmt.Sprint(Prefix, crc32.ChecksumIEEE([]byte(key))))
		if key == "" || os.Mkdir(dir, 0o700) != nil {
			if dir, err = os.MkdirTemp(temp, Prefix); err != nil {
				return nil, err
			}
		}
		if s := lock(dir); s != nil {
			for _, name := range folders {
				if err := os.Mkdir(s.Path(name), 0o700); err != nil {
					s.Remove()
					return nil, err
				}
			}
			return s, nil
		}
	}
	return nil, errors.New("no folder in " + temp + " can be locked; set TMPDIR to one on a local disk")
}

func lock(dir string) *Folder {
	s := &Folder{dir: dir, lock: flock.New(filepath.Join(dir, "lock"))}
	if locked, _ := s.lock.TryLock(); !locked || !s.lockIsInPlace() {
		_ = s.lock.Close()
		return nil
	}
	return s
}

// lockIsInPlace reports whether the file that was locked is still the one in the folder of that name.
func (s *Folder) lockIsInPlace() bool {
	held, errHeld := s.lock.Stat()
	present, errPresent := os.Stat(s.lock.Path())
	return errHeld == nil && errPresent == nil && os.SameFile(held, present)
}

// Remove deletes the folder. What it can't delete is left to a later Sweep.
func (s *Folder) Remove() {
	// Another call may take the name as soon as it is free, so nothing is deleted under that name.
	if aside := fmt.Sprint(s.dir, rand.Uint32()); os.Rename(s.dir, aside) == nil {
		s.dir = aside
	}
	if info, err := os.Lstat(s.Path("tree")); err == nil && info.IsDir() {
		var workers errgroup.Group
		workers.SetLimit(Workers)
		entries, _ := os.ReadDir(s.Path("tree"))
		for _, e := range entries {
			workers.Go(func() error { return os.RemoveAll(filepath.Join(s.Path("tree"), e.Name())) })
		}
		_ = workers.Wait() // What is left is tried again below.
	}
	err := sandbox.Remove(s.dir)
	_ = s.lock.Close()
	if err != nil {
		_ = os.RemoveAll(s.dir) // Windows keeps a file while it is open.
	}
}

var firstSweep sync.Once

// Sweep removes the folders of this user's calls that were killed.
func Sweep() {
	entries, _ := os.ReadDir(os.TempDir())
	for _, e := range entries {
		dir := filepath.Join(os.TempDir(), e.Name())
		if strings.HasPrefix(e.Name(), Prefix) && e.IsDir() && ownedByUser(dir) {
			if s := lock(dir); s != nil {
				s.Remove()
			}
		}
	}
}
