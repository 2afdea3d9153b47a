package patch

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const (
	// maxLockWait is how long another git's lock is waited for. An editor's
	// `git status` holds the index for moments.
	maxLockWait      = time.Second
	lockPollInterval = 20 * time.Millisecond
	// refWindow is the longest that git is taken to need between pawl's note that
	// the ref will move and its own locking of the ref.
	refWindow = 10 * time.Second
	ownerMark = "pawl is committing for the run "
)

// commitLock is the folder .git/pawl-HASH, which exists while one call commits.
//
//	owner   the text of index.lock, by which the call knows that lock as its own
//	moving  the commit's id, while git may be holding the ref's locks
//	index   the next index, which is renamed into place
//
// index.lock is held from before the ref moves until the index and files follow,
// so git won't commit on a half-done change, even after a crash.
type commitLock struct {
	repo        *repository
	name, owner string
}

func (r *repository) commitLock(run, callID string) commitLock {
	return commitLock{r, "pawl-" + shortHash(callID), fmt.Sprintf("%s%s\ncall %s\n", ownerMark, run, callID)}
}

func (l commitLock) path(name string) string { return filepath.Join(l.repo.gitDir, l.name, name) }
func (l commitLock) indexLock() string       { return l.repo.index() + ".lock" }

func (l commitLock) write(name, content string) error {
	file, err := os.Create(l.path(name))
	if err != nil {
		return err
	}
	return errors.Join(writeAndClose(file, content), flushFolder(l.path("")))
}

func (l commitLock) locked() bool {
	content, _ := os.ReadFile(l.indexLock())
	return string(content) == l.owner
}

// lock takes index.lock, unless this call has it. It is linked into place, so it
// never exists without its owner's name.
func (l commitLock) lock() error {
	if err := os.MkdirAll(l.path(""), 0o777); err != nil || l.locked() {
		return err
	} else if err := l.write("owner", l.owner); err != nil {
		return err
	}
	waitForRemoval(l.indexLock())
	err := os.Link(l.path("owner"), l.indexLock())
	if err != nil && !errors.Is(err, fs.ErrExist) { // The file system has no hard links.
		var file *os.File
		if file, err = os.OpenFile(l.indexLock(), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666); err == nil {
			err = writeAndClose(file, l.owner)
		}
	}
	if !errors.Is(err, fs.ErrExist) {
		return errors.Join(err, flushFolder(l.repo.gitDir))
	}
	content, _ := os.ReadFile(l.indexLock())
	if rest, found := strings.CutPrefix(string(content), ownerMark); found {
		run, _, _ := strings.Cut(rest, "\n")
		return fmt.Errorf("the run %s holds %s; if it has stopped, resume it", run, l.indexLock())
	}
	return fmt.Errorf("another git process holds %s; if none is running, remove that file", l.indexLock())
}

// close gives up the lock, and then removes the call's folder.
func (l commitLock) close() error {
	if l.locked() {
		if err := os.Remove(l.indexLock()); err != nil {
			return err
		}
	}
	return os.RemoveAll(l.path(""))
}

// clearRefLocks removes what this call's `git update-ref` left when it was killed:
// a lock that was made just after the note, names no other commit, and stays.
func (l commitLock) clearRefLocks(ref string) error {
	note, err := os.Stat(l.path("moving"))
	if err != nil {
		return nil
	}
	commit, _ := os.ReadFile(l.path("moving"))
	r := l.repo
	locks := []string{
		filepath.Join(r.gitDir, "HEAD.lock"),
		filepath.Join(r.gitDir, "reftable", "tables.list.lock"), filepath.Join(r.commonDir, "reftable", "tables.list.lock"),
	}
	if ref != "HEAD" && filepath.IsLocal(ref) {
		locks = append(locks, filepath.Join(r.commonDir, ref+".lock"))
	}
	for _, lock := range locks {
		if waitForRemoval(lock) {
			continue
		}
		info, err := os.Stat(lock)
		if err != nil {
			continue
		}
		content, _ := os.ReadFile(lock)
		if age := info.ModTime().Sub(note.ModTime()); age >= 0 && age < refWindow && strings.HasPrefix(string(commit)+"\n", string(content)) {
			if err := os.Remove(lock); err != nil {
				return err
			}
		}
	}
	return l.clearMoving()
}

// clearMoving notes that git holds no lock on the ref for this call.
func (l commitLock) clearMoving() error { return os.Remove(l.path("moving")) }

// waitForRemoval waits a little for a lock to go.
func waitForRemoval(lock string) bool {
	for start := time.Now(); exists(lock); time.Sleep(lockPollInterval) {
		if time.Since(start) > maxLockWait {
			return false
		}
	}
	return true
}
