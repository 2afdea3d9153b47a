package sqlite

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/gofrs/flock"
)

const (
	ownerInfix     = "-owner-"
	ownerNameChars = 16
)

var ownerName = regexp.MustCompile(`^[A-Z2-7]{16}$`)

// owners tells which holders of leases are alive. An owner is an open store. It
// keeps a file of its own locked, and the system unlocks that when the process
// ends, however it ends. Child processes do not inherit the lock.
//
// All but close must be called under the store's write lock, so that nobody sees
// a file between its making and its locking.
type owners struct {
	store storeFile
	name  string // ours, once we have one
	lock  *flock.Flock
}

func (o *owners) path(name string) string { return o.store.path + ownerInfix + name }

// self gives this store's name, and on first use makes its file.
func (o *owners) self() (string, error) {
	if o.lock != nil {
		return o.name, nil
	}
	o.sweep()
	name := rand.Text()[:ownerNameChars]
	lock := flock.New(o.path(name), flock.SetPermissions(o.store.perm))
	if err := lock.Lock(); err != nil {
		return "", err
	}
	o.name, o.lock = name, lock
	return name, nil
}

// alive reports whether the owner of that name still has the store open. The
// empty name is nobody's.
func (o *owners) alive(name string) (bool, error) {
	switch {
	case o.lock != nil && name == o.name:
		return true, nil
	case !ownerName.MatchString(name):
		return false, nil
	}
	probe := flock.New(o.path(name), flock.SetFlag(os.O_RDONLY))
	free, err := probe.TryRLock()
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return !free, errors.Join(err, probe.Unlock())
}

// sweep removes the files of dead owners. One that stays does no harm.
func (o *owners) sweep() {
	folder, prefix := filepath.Split(o.path(""))
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		name, ok := strings.CutPrefix(entry.Name(), prefix)
		if !ok || !ownerName.MatchString(name) {
			continue
		}
		if alive, err := o.alive(name); err == nil && !alive {
			_ = os.Remove(o.path(name))
		}
	}
}

// close frees all of this store's leases at once, with no write that could fail.
func (o *owners) close() error {
	if o.lock == nil {
		return nil
	}
	err := o.lock.Unlock()
	_ = os.Remove(o.lock.Path()) // a sweep may have come first, or will follow
	return err
}
