package patch

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/backend/sandbox"
)

// maxCacheBytes bounds what each attempt copies. A larger cache starts afresh.
const maxCacheBytes = 1 << 30

// buildCache is the folder in which a repository's build cache lasts between runs.
//
//	kept/          what the checks of the last commit left
//	passed-TREE/   what those of a tree left that is not committed yet
//
// Code under check can forge what a compiler or a test runner caches. So each
// attempt works on a copy, which later ones get only if its code is committed, and
// so would run in them anyway. A cache only saves time: its errors are ignored,
// and the empty buildCache keeps nothing.
type buildCache string

func (r *repository) cache(call pawl.Call) buildCache {
	if call.Cache == "" || r.holds(call.Cache) {
		return ""
	}
	return buildCache(filepath.Join(call.Cache, "patch", shortHash(r.commonDir)))
}

func (c buildCache) path(name string) string { return filepath.Join(string(c), name) }

// lend fills an attempt's empty folder.
func (c buildCache) lend(dir string) {
	if c != "" && copyCache(c.path("kept"), dir) != nil {
		_ = sandbox.Remove(dir)
		_ = os.Mkdir(dir, 0o700)
	}
}

// offer sets an attempt's folder aside, in place of any earlier offer.
func (c buildCache) offer(dir, tree string) {
	if c == "" || os.MkdirAll(string(c), 0o700) != nil {
		return
	}
	entries, _ := os.ReadDir(string(c))
	for _, e := range entries {
		if strings.HasPrefix(e.Name(), "passed-") {
			_ = sandbox.Remove(c.path(e.Name()))
		}
	}
	offered := c.path("passed-" + tree)
	if os.Rename(dir, offered) == nil {
		return
	}
	// It is on another file system. Only a whole copy takes the tree's name.
	if draft, err := os.MkdirTemp(string(c), "passed-"); err == nil && (copyCache(dir, draft) != nil || os.Rename(draft, offered) != nil) {
		_ = sandbox.Remove(draft)
	}
}

// keep accepts the offer of a tree that has been committed.
func (c buildCache) keep(tree string) {
	if c != "" && exists(c.path("passed-"+tree)) {
		_ = sandbox.Remove(c.path("kept"))
		_ = os.Rename(c.path("passed-"+tree), c.path("kept"))
	}
}

// copyCache leaves out all but folders and regular files. It keeps the files' times,
// by which caches expire what is unused.
func copyCache(from, to string) error {
	var total int64
	return filepath.WalkDir(from, func(path string, e fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		target := to + strings.TrimPrefix(path, from)
		if e.IsDir() {
			return os.MkdirAll(target, 0o700)
		}
		info, err := e.Info()
		if err != nil || !info.Mode().IsRegular() {
			return err
		} else if total += info.Size(); total > maxCacheBytes {
			return errors.New("the cache is too large")
		}
		return copyFile(path, target)
	})
}

// copyFile makes a new file with another's content, permissions and modification time.
func copyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil {
		return err
	}
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close(), os.Chtimes(to, info.ModTime(), info.ModTime()))
}

func shortHash(s string) string {
	sum := sha256.Sum256([]byte(s))
	return hex.EncodeToString(sum[:8])
}
