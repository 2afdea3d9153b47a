package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const separator = string(filepath.Separator)

type access int

const (
	list access = iota // the names in a folder, and in those under it
	read
	write
)

// grant allows access to a path, which is free of symbolic links.
type grant struct {
	path   string
	access access
}

// Check says why the policy can't be enforced as the files now stand.
func (p Policy) Check() error {
	_, err := p.grants()
	return err
}

// grants restates the policy with nothing to deny, as Landlock can only allow.
func (p Policy) grants() ([]grant, error) {
	for _, path := range slices.Concat(p.Read, p.Write, p.Hide) {
		if !filepath.IsAbs(path) {
			return nil, fmt.Errorf("the sandbox's path %q is not absolute", path)
		}
	}
	var grants []grant
	hide := newHidden(p.Hide)
	for _, path := range p.Write {
		if p.isInsideWritable(path) {
			continue
		}
		target, err := filepath.EvalSymlinks(path)
		if err != nil {
			return nil, fmt.Errorf("the sandbox can't allow writing to %s: %w; make it first", path, withoutPath(err))
		}
		if hide.covers(target) || hide.liesUnder(target) {
			return nil, fmt.Errorf("the sandbox can't allow writing to %s, where pawl's store or key lies; name a folder apart from them", path)
		}
		grants = append(grants, grant{target, write})
	}
	for _, path := range p.Read {
		if target, err := filepath.EvalSymlinks(path); err == nil && !p.isInsideWritable(path) {
			grants = hide.grantsAround(grants, target)
		}
	}
	return grants, nil
}

// isInsideWritable reports whether path is inside a Write folder. If so it needs no
// grant, and gets none: an earlier program could have made it a link to anywhere.
func (p Policy) isInsideWritable(path string) bool {
	return slices.ContainsFunc(p.Write, func(folder string) bool {
		return inside(filepath.Clean(path), filepath.Clean(folder))
	})
}

// hidden is a policy's Hide.
type hidden struct {
	paths, prefixes []string
	files           []fs.FileInfo
}

func newHidden(paths []string) hidden {
	var h hidden
	for _, path := range paths {
		// A link is hidden along with its target, so that it can't be replaced.
		itself := filepath.Join(resolve(filepath.Dir(path)), filepath.Base(path))
		if prefix, ok := strings.CutSuffix(itself, "*"); ok {
			h.prefixes = append(h.prefixes, prefix)
			continue
		}
		h.paths = append(h.paths, itself, resolve(path))
		if info, err := os.Stat(path); err == nil {
			h.files = append(h.files, info)
		}
	}
	return h
}

// covers reports whether path is hidden. A rule holds for a file under all its
// names, so a hard link to a hidden file is hidden too.
func (h hidden) covers(path string) bool {
	info, err := os.Lstat(path)
	return slices.ContainsFunc(h.paths, func(p string) bool { return p == path || inside(path, p) }) ||
		slices.ContainsFunc(h.prefixes, func(p string) bool { return strings.HasPrefix(path, p) }) ||
		err == nil && slices.ContainsFunc(h.files, func(f fs.FileInfo) bool { return os.SameFile(f, info) })
}

// liesUnder reports whether something hidden lies, or may come to lie, in folder.
func (h hidden) liesUnder(folder string) bool {
	in := func(p string) bool { return inside(p, folder) }
	return slices.ContainsFunc(h.paths, in) || slices.ContainsFunc(h.prefixes, in)
}

// grantsAround allows path to be read, except for what is hidden. A folder that holds
// something hidden is granted entry by entry, so what is made in it later is unreadable.
func (h hidden) grantsAround(grants []grant, path string) []grant {
	if h.covers(path) {
		return grants
	}
	if !h.liesUnder(path) {
		return append(grants, grant{path, read})
	}
	grants = append(grants, grant{path, list})
	entries, _ := os.ReadDir(path) // What can't be listed is not granted.
	for _, entry := range entries {
		if entry.Type()&fs.ModeSymlink == 0 {
			grants = h.grantsAround(grants, filepath.Join(path, entry.Name()))
		}
	}
	return grants
}

// inside reports whether path lies strictly under folder.
func inside(path, folder string) bool {
	return path != folder && strings.HasPrefix(path, strings.TrimSuffix(folder, separator)+separator)
}

// resolve follows the links in as much of an absolute path as exists.
func resolve(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(resolve(parent), filepath.Base(path))
	}
	return path
}

func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}
