package tofu

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"github.com/pawl/pawl/internal/data/value"
)

// shelf is the folder of a module's saved plans. Plans and logs hold secrets in
// plain text, so only their owner can read them, and git ignores them.
//
//	DIGEST        a plan, named by its SHA-256
//	DIGEST.spent  exists once an apply of that plan may have started
//	DIGEST.log    what that apply printed
//	plan.log      what the last failed plan printed
//	tmp-*/        the files of a call in progress
type shelf string

func shelfOf(dir string) shelf { return shelf(filepath.Join(dir, ".pawl", "plans")) }

func (s shelf) path(name string) string { return filepath.Join(string(s), name) }

// scratch makes the shelf if need be, and a private folder in it for the caller to remove.
func (s shelf) scratch() (string, error) {
	if err := os.MkdirAll(string(s), 0o700); err != nil {
		return "", err
	}
	if err := writeNew(s.path(".gitignore"), []byte("*\n")); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	return os.MkdirTemp(string(s), "tmp-")
}

// save keeps a plan, whole and durably, by way of a scratch folder.
func (s shelf) save(scratch string, digest value.Digest, plan []byte) error {
	draft := filepath.Join(scratch, "draft")
	if err := writeNew(draft, plan); err != nil {
		return err
	}
	if err := os.Rename(draft, s.path(digest.String())); err != nil {
		return err
	}
	return s.sync()
}

// load returns the bytes of an unspent plan, having checked them against digest.
func (s shelf) load(digest value.Digest) ([]byte, error) {
	if s.spent(digest) {
		return nil, errSpent(digest)
	}
	plan, err := os.ReadFile(s.path(digest.String()))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("there is no saved plan %s; plan again", digest)
	case err != nil:
		return nil, err
	case sha256.Sum256(plan) != digest:
		return nil, fmt.Errorf("the saved plan %s has changed since it was made; plan again", digest)
	}
	return plan, nil
}

func (s shelf) spent(digest value.Digest) bool {
	_, err := os.Lstat(s.path(digest.String() + ".spent"))
	return err == nil
}

// spend durably marks a plan as used by a call. Of callers that race, one succeeds.
func (s shelf) spend(digest value.Digest, callID string) error {
	err := writeNew(s.path(digest.String()+".spent"), []byte(callID+"\n"))
	if errors.Is(err, fs.ErrExist) {
		return errSpent(digest)
	}
	if err != nil {
		return err
	}
	return s.sync()
}

func errSpent(digest value.Digest) error {
	return fmt.Errorf("the plan %s is spent: an earlier call began to apply it; check what that did, then plan again", digest)
}

// sync makes the shelf's names durable, and its own name within the module.
func (s shelf) sync() error {
	if runtime.GOOS == "windows" {
		return nil // It can't flush a folder.
	}
	parent := filepath.Dir(string(s))
	for _, dir := range []string{string(s), parent, filepath.Dir(parent)} {
		f, err := os.Open(dir)
		if err != nil {
			return err
		}
		if err := errors.Join(f.Sync(), f.Close()); err != nil {
			return err
		}
	}
	return nil
}

// writeNew makes a private file that must not exist yet, and flushes it to disk.
func writeNew(path string, data []byte) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	return errors.Join(err, f.Sync(), f.Close())
}
