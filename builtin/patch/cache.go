package patch

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/backend/process"
	"github.com/pawl/pawl/internal/backend/sandbox"
)

const (
	// maxCacheBytes bounds what each attempt copies.
	maxCacheBytes = 1 << 30
	// maxWarmingTime bounds the checks of the base commit, which may be the very code that hangs.
	maxWarmingTime = 5 * time.Minute
	// goCacheName is the folder of a cache that is GOCACHE.
	goCacheName = "go-build"
)

// buildCache is the folder in which a working tree's build cache lasts between calls.
//
//	files/   what the checks left when they ran on a base commit
//	warmed   that commit, and then a hash of each list of checks that ran on it
//	lock     held while the others are read or written
//
// Code under check can forge what a compiler or a test runner caches. So only committed
// code writes here, and each attempt works on a copy that is thrown away.
type buildCache string

func (c buildCache) path(name string) string { return filepath.Join(string(c), name) }

// cacheFolder holds the build caches of all repositories.
func cacheFolder(call pawl.Call) string { return filepath.Join(call.Cache, "patch") }

// fillCache gives an attempt that is not yet prepared a copy of the build cache, which it first warms
// on the base commit if need be. A cache only saves time, so if it can't be had the attempt goes without.
func (a *attempt) fillCache(ctx context.Context) error {
	c := buildCache(filepath.Join(cacheFolder(a.call), shortHash(a.repo.dir)))
	if a.call.Cache == "" || a.repo.holds(a.call.Cache) || os.MkdirAll(string(c), 0o700) != nil {
		return nil //nolint:nilerr // The attempt goes without.
	}
	limit := maxWarmingTime
	if deadline, set := ctx.Deadline(); set {
		limit = min(limit, time.Until(deadline)/3)
	}
	stop := time.Now().Add(limit)
	waiting, cancel := context.WithDeadline(ctx, stop)
	defer cancel()
	lock := flock.New(c.path("lock"))
	defer lock.Close()
	if locked, _ := lock.TryLockContext(waiting, lockPollInterval); !locked {
		return nil
	}
	isWarm := c.warm(ctx, a, stop) == nil
	if err := a.emptyFolders(); err != nil { // Warming used them.
		return err
	}
	if isWarm {
		copyCacheOrNothing(c.path("files"), a.Path("cache"), maxCacheBytes)
	}
	return expireGoTestResults(a.Path("cache"))
}

// expireGoTestResults does what `go clean -testcache` does. Go does not know all that a test
// depends on, such as a program that it runs, so it could answer with the base commit's result.
func expireGoTestResults(cache string) error {
	dir := filepath.Join(cache, goCacheName)
	if !isFolder(dir) {
		return nil
	}
	file := filepath.Join(dir, "testexpire.txt")
	return errors.Join(os.RemoveAll(file), os.WriteFile(file, fmt.Appendln(nil, time.Now().UnixNano()), 0o600))
}

// warm brings the cache up to an attempt's base commit and checks.
func (c buildCache) warm(ctx context.Context, a *attempt, stop time.Time) error {
	record, _ := os.ReadFile(c.path("warmed"))
	commit, rest, _ := strings.Cut(string(record), " ")
	warmedFor, checks := strings.Fields(rest), shortHash(fmt.Sprintf("%q", a.args.Checks))
	if commit == a.base.Commit && slices.Contains(warmedFor, checks) {
		return nil
	}
	// The code of another branch is not to be trusted by this one.
	inherited := commit != "" && a.repo.isAncestor(ctx, commit, a.base.Commit)
	if left, _ := os.ReadDir(c.path("files")); inherited && len(left) == 0 && slices.Contains(warmedFor, checks) {
		return nil // These checks cache nothing, so they need not run twice.
	}
	base, err := a.onBase(ctx)
	if err != nil {
		return err
	}
	limit := int64(maxCacheBytes)
	if commit != a.base.Commit {
		warmedFor, limit = nil, limit/2 // A cache that has grown past half the limit starts afresh.
	}
	if inherited {
		copyCacheOrNothing(c.path("files"), base.Path("cache"), limit)
	}
	before := countFiles(base.Path("cache"))
	if err := base.runEveryCheck(ctx, stop); err != nil {
		return err
	}
	// A build that ran out of time goes on before the next attempt. A check that hangs adds nothing, and is left.
	if time.Now().Before(stop) || countFiles(base.Path("cache")) == before {
		warmedFor = append(warmedFor, checks)
	}
	return c.replace(base.Path("cache"), a.base.Commit+" "+strings.Join(warmedFor, " "))
}

func countFiles(dir string) (count int) {
	_ = filepath.WalkDir(dir, func(string, fs.DirEntry, error) error {
		count++
		return nil
	})
	return count
}

// replace makes a folder the cache's files. The record is written last, so a crash leaves no half-made cache in use.
func (c buildCache) replace(files, record string) error {
	if err := errors.Join(os.RemoveAll(c.path("warmed")), sandbox.Remove(c.path("files"))); err != nil {
		return err
	}
	if os.Rename(files, c.path("files")) != nil { // It is on another file system.
		copyCacheOrNothing(files, c.path("files"), maxCacheBytes)
	}
	return os.WriteFile(c.path("warmed"), []byte(record), 0o600)
}

// onBase prepares an attempt in the same folders as a, but with no edits. It can't write to the user's folders.
func (a *attempt) onBase(ctx context.Context) (*attempt, error) {
	unedited := *a.stage
	unedited.git = a.git.with("GIT_INDEX_FILE=" + a.Path("base-index"))
	if _, err := unedited.git.run(ctx, "", "read-tree", a.base.Commit); err != nil {
		return nil, err
	}
	base := &attempt{stage: &unedited, call: a.call, args: a.args, edited: a.edited}
	base.args.Read, base.args.Write = slices.Concat(a.args.Read, a.args.Write), nil
	return base, base.prepare(ctx)
}

// runEveryCheck runs the checks only for what they cache, so it goes on after one that
// fails. It ends them at stop, and keeps what they have done by then.
func (a *attempt) runEveryCheck(ctx context.Context, stop time.Time) error {
	limited, cancel := context.WithDeadline(ctx, stop)
	defer cancel()
	for _, argv := range a.args.Checks {
		_, err := process.Run(limited, a.commandFor(argv))
		if _, notStarted := errors.AsType[*process.StartError](err); notStarted && limited.Err() == nil {
			return err
		}
	}
	return ctx.Err()
}

func (r *repository) isAncestor(ctx context.Context, ancestor, commit string) bool {
	_, err := r.run(ctx, "", "merge-base", "--is-ancestor", ancestor, commit)
	return err == nil
}

// copyCacheOrNothing leaves the folder to empty if the cache can't be copied whole, or is over
// limit. It copies only folders and regular files, with the times by which caches expire them.
func copyCacheOrNothing(from, to string, limit int64) {
	var total int64
	err := filepath.WalkDir(from, func(path string, e fs.DirEntry, err error) error {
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
		}
		total += info.Size()
		if total > limit {
			return errors.New("the cache is too large")
		}
		return copyFile(path, target)
	})
	if err != nil {
		_ = sandbox.Remove(to)
		_ = os.Mkdir(to, 0o700)
	}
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
