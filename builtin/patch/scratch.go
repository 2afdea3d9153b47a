package patch

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
	"golang.org/x/sync/errgroup"

	"github.com/pawl/pawl/internal/backend/sandbox"
)

const (
	scratchPrefix = "pawl-patch-"
	// removers is how many remove a copy's files at once.
	removers = 8
)

// scratch is a private temporary folder for one call. Its owner holds a file lock
// in it, so one that a dead process left can be told from one in use.
type scratch struct {
	dir  string
	lock *flock.Flock
}

func (s *scratch) path(name string) string { return filepath.Join(s.dir, name) }

func newScratch(folders ...string) (*scratch, error) {
	temp, err := filepath.Abs(os.TempDir())
	if err == nil {
		temp, err = filepath.EvalSymlinks(temp)
	}
	if err != nil {
		return nil, err
	}
	// Another process may sweep a folder away before it is locked.
	for range 10 {
		dir, err := os.MkdirTemp(temp, scratchPrefix)
		if err != nil {
			return nil, err
		}
		if s := claim(dir); s != nil {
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

func claim(dir string) *scratch {
	s := &scratch{dir: dir, lock: flock.New(filepath.Join(dir, "lock"))}
	if locked, _ := s.lock.TryLock(); !locked || !exists(s.lock.Path()) {
		_ = s.lock.Close()
		return nil
	}
	return s
}

// remove leaves what it can't remove to a later sweep.
func (s *scratch) remove() {
	if info, err := os.Lstat(s.path("tree")); err == nil && info.IsDir() {
		var workers errgroup.Group
		workers.SetLimit(removers)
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

// sweep removes the folders of this user's calls that were killed.
func sweep() {
	entries, _ := os.ReadDir(os.TempDir())
	for _, e := range entries {
		dir := filepath.Join(os.TempDir(), e.Name())
		number, ours := strings.CutPrefix(e.Name(), scratchPrefix)
		if ours && number != "" && strings.Trim(number, "0123456789") == "" && e.IsDir() && owned(dir) {
			if s := claim(dir); s != nil {
				s.remove()
			}
		}
	}
}
