package patch

import (
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

func (r *repository) index() string { return filepath.Join(r.gitDir, "index") }

// maxListedPaths keeps a command line short.
const maxListedPaths = 20

// indexed lists as much of g's index as bears on the changes: all of it, if a new
// file needs room. An entry in conflict, or marked as assume-unchanged or
// skip-worktree, is equal to none in a tree.
func (g git) indexed(ctx context.Context, changes []change) (map[string]entry, error) {
	args := []string{"ls-files", "-z", "--stage", "-v", "--"}
	if len(changes) <= maxListedPaths && !slices.ContainsFunc(changes, func(c change) bool { return c.old.absent() }) {
		args = append(args, pathsOf(changes)...)
	}
	out, err := g.run(ctx, "", args...)
	if err != nil {
		return nil, err
	}
	entries := map[string]entry{}
	for _, record := range records(out) {
		about, name, _ := strings.Cut(record, "\t")
		if f := strings.Fields(about); f[0] == "H" && f[3] == "0" {
			entries[name] = entry{f[1], f[2]}
		} else {
			entries[name] = flagged
		}
	}
	return entries, nil
}

var flagged = entry{mode: "flagged"}

// checkUnmodified fails if the user's index or files differ from the base at a changed
// path.
func (s *stage) checkUnmodified(ctx context.Context, changes []change) error {
	index, err := s.git.with("GIT_INDEX_FILE="+s.repo.index()).indexed(ctx, changes)
	if err != nil {
		return err
	}
	for _, c := range changes {
		if index[c.path] == flagged {
			return fmt.Errorf("%q is in conflict, outside the sparse checkout, or marked assume-unchanged or skip-worktree; mend that, then start a new run", c.path)
		}
		same, err := s.repo.hasOnDisk(ctx, c.path, c.old)
		if err != nil {
			return err
		} else if !same && c.old.absent() && c.startsFrom(index) {
			return fmt.Errorf("something untracked or ignored is in the way of the new file %q; move it, then start a new run", c.path)
		} else if !same || !c.startsFrom(index) {
			return fmt.Errorf("there are uncommitted changes at %q; commit or stash them, then start a new run", c.path)
		}
	}
	return nil
}

func (c change) startsFrom(index map[string]entry) bool {
	return index[c.path] == c.old && (!c.old.absent() || checkPlace(c.path, index) == nil)
}

// hasOnDisk reports whether a path of the working tree holds an entry. It compares
// contents, never times. A path through a link, a file or another repository holds none.
func (r *repository) hasOnDisk(ctx context.Context, name string, e entry) (bool, error) {
	for dir := range folders(name) {
		dir = filepath.Join(r.dir, dir)
		if info, err := os.Lstat(dir); err == nil && (!info.IsDir() || exists(filepath.Join(dir, ".git"))) {
			return false, nil
		}
	}
	info, err := os.Lstat(filepath.Join(r.dir, name))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return e.absent(), nil
	case err != nil:
		return false, err
	case e.absent() || !info.Mode().IsRegular() || r.fileMode && (info.Mode()&0o100 != 0) != (e.mode == executableMode):
		return false, nil
	}
	// A file that was committed with CRLF matches only when it is not converted.
	if same, err := isBlob(filepath.Join(r.dir, name), info.Size(), e.id); same || err != nil {
		return same, err
	}
	id, err := r.line(ctx, "", "hash-object", "--path="+name, "--", name)
	return err == nil && id == e.id, err
}

// isBlob reports whether a file's bytes are those of an object. To ask git would
// take a process for each file, four times in a change.
func isBlob(path string, size int64, id string) (bool, error) {
	file, err := os.Open(path)
	if err != nil {
		return false, err
	}
	defer file.Close()
	sum := sha1.New()
	if len(id) == hex.EncodedLen(sha256.Size) {
		sum = sha256.New()
	}
	fmt.Fprintf(sum, "blob %d\x00", size)
	_, err = io.Copy(sum, file)
	return err == nil && hex.EncodeToString(sum.Sum(nil)) == id, err
}

// updateFile brings one working file up to date, by way of a temporary one. It may
// be repeated. It reports false, and leaves the file, if that holds neither side of
// the change.
func (r *repository) updateFile(ctx context.Context, root *os.Root, c change, temporary string) (bool, error) {
	isOld, err := r.hasOnDisk(ctx, c.path, c.old)
	if err != nil {
		return false, err
	}
	switch {
	case !isOld:
		if isNew, err := r.hasOnDisk(ctx, c.path, c.new); !isNew {
			return false, err
		}
	case c.new.absent():
		err = root.Remove(c.path)
	default:
		err = r.replaceFile(ctx, root, c, temporary)
	}
	for dir := range folders(c.path) {
		if err != nil || !c.new.absent() || root.Remove(dir) != nil {
			break
		}
	}
	return err == nil, err
}

func (r *repository) replaceFile(ctx context.Context, root *os.Root, c change, temporary string) error {
	content, err := r.workingContent(ctx, root, c)
	if err != nil {
		return err
	} else if err := root.MkdirAll(path.Dir(c.path), 0o777); err != nil {
		return err
	}
	file, err := root.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	if info, missing := root.Lstat(c.path); missing == nil {
		err = file.Chmod(info.Mode().Perm())
	}
	if err := errors.Join(err, writeAndClose(file, content)); err != nil {
		return errors.Join(err, root.Remove(temporary))
	}
	return errors.Join(root.Rename(temporary, c.path), flushFolder(filepath.Join(r.dir, path.Dir(c.path))))
}

// workingContent keeps a file's line ends as they are on disk. A new file gets those
// that git would check out.
func (r *repository) workingContent(ctx context.Context, root *os.Root, c change) (string, error) {
	if c.old.absent() {
		return r.run(ctx, "", "cat-file", "--filters", "--path="+c.path, c.new.id)
	}
	present, err := root.ReadFile(c.path)
	if err != nil {
		return "", err
	}
	sides, err := r.contents(ctx, c.old.id, c.new.id)
	if err != nil {
		return "", err
	} else if sides[0] != string(present) {
		return endLines(sides[1], "\r\n"), nil
	}
	return sides[1], nil
}

// writeAndClose writes a file durably, and closes it.
func writeAndClose(file *os.File, content string) error {
	_, err := file.WriteString(content)
	return errors.Join(err, file.Sync(), file.Close())
}

// flushFolder makes the names in a folder durable.
func flushFolder(dir string) error {
	file, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(syncFolder(file), file.Close())
}
