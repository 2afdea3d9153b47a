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
	_, err := p.writeGrants(newHidden(p.Hide))
	return err
}

// grants restates the policy with nothing to deny, as Landlock can only allow.
func (p Policy) grants() ([]grant, error) {
	hide := newHidden(p.Hide)
	grants, err := p.writeGrants(hide)
	if err != nil {
		return nil, err
	}
	var readable []string
	for _, path := range p.Read {
		if target, err := filepath.EvalSymlinks(path); err == nil && !p.isInsideWritable(path) {
			readable = append(readable, target)
		}
	}
	omit := slices.Clone(p.Omit)
	if p.MachineDir != "" {
		dir, err := filepath.Abs(p.MachineDir)
		if err != nil {
			return nil, err
		}
		dir = Resolve(dir)
		if slices.ContainsFunc(readable, func(path string) bool { return path == dir || inside(dir, path) }) {
			omit = append(omit, sensitiveFiles(dir, readable, hide)...)
		}
	}
	left := exclusions{hidden: hide, omitted: map[string]bool{}, aboveOmitted: map[string]bool{}}
	for _, path := range omit {
		left.omit(Resolve(path))
	}
	for _, path := range readable {
		grants = left.grantsAround(grants, path)
	}
	return grants, nil
}

// writeGrants finds every fault that a policy can have, and grants its Write paths.
func (p Policy) writeGrants(hide hidden) (grants []grant, err error) {
	for _, path := range slices.Concat(p.Read, p.Write, p.Hide, p.Omit) {
		if !filepath.IsAbs(path) {
			return nil, fmt.Errorf("the sandbox's path %q is not absolute", path)
		}
	}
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
	return grants, nil
}

// isInsideWritable reports whether path is inside a Write folder. If so it needs no
// grant, and gets none: an earlier program could have made it a link to anywhere.
func (p Policy) isInsideWritable(path string) bool {
	return slices.ContainsFunc(p.Write, func(folder string) bool {
		return inside(filepath.Clean(path), filepath.Clean(folder))
	})
}

// hidden is a policy's Hide, with its links resolved.
type hidden struct {
	paths, prefixes []string
	files           []fs.FileInfo
}

func newHidden(paths []string) hidden {
	var h hidden
	for _, path := range paths {
		// A link is hidden along with its target, so that it can't be replaced.
		itself := filepath.Join(Resolve(filepath.Dir(path)), filepath.Base(path))
		if prefix, ok := strings.CutSuffix(itself, "*"); ok {
			h.prefixes = append(h.prefixes, prefix)
			continue
		}
		h.paths = append(h.paths, itself, Resolve(path))
		if info, err := os.Stat(path); err == nil {
			h.files = append(h.files, info)
		}
	}
	return h
}

// covers reports whether path is hidden. A rule holds for a file under all its
// names, so a hard link to a hidden file is hidden too.
func (h hidden) covers(path string) bool {
	return slices.ContainsFunc(h.paths, func(p string) bool { return p == path || inside(path, p) }) ||
		slices.ContainsFunc(h.prefixes, func(p string) bool { return strings.HasPrefix(path, p) }) || h.isSameFile(path)
}

func (h hidden) isSameFile(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && slices.ContainsFunc(h.files, func(f fs.FileInfo) bool { return os.SameFile(f, info) })
}

// liesUnder reports whether something hidden lies, or may come to lie, in folder.
func (h hidden) liesUnder(folder string) bool {
	in := func(p string) bool { return inside(p, folder) }
	return slices.ContainsFunc(h.paths, in) || slices.ContainsFunc(h.prefixes, in)
}

// exclusions are all that a policy takes out of its Read paths.
type exclusions struct {
	hidden
	omitted, aboveOmitted map[string]bool
}

func (e exclusions) omit(path string) {
	e.omitted[path] = true
	for dir := filepath.Dir(path); !e.aboveOmitted[dir]; dir = filepath.Dir(dir) {
		e.aboveOmitted[dir] = true
	}
}

// grantsAround allows path to be read, except for what is excluded under it. A folder that
// holds an exclusion is granted entry by entry, so what is made in it later is unreadable.
func (e exclusions) grantsAround(grants []grant, path string) []grant {
	if e.covers(path) {
		return grants
	}
	if !e.liesUnder(path) && !e.aboveOmitted[path] {
		return append(grants, grant{path, read})
	}
	grants = append(grants, grant{path, list})
	entries, _ := os.ReadDir(path) // What can't be listed is not granted.
	for _, entry := range entries {
		if child := filepath.Join(path, entry.Name()); entry.Type()&fs.ModeSymlink == 0 && !e.omitted[child] {
			grants = e.grantsAround(grants, child)
		}
	}
	return grants
}

// inside reports whether path lies strictly under folder.
func inside(path, folder string) bool {
	return path != folder && strings.HasPrefix(path, strings.TrimSuffix(folder, separator)+separator)
}

// Resolve follows the links in as much of an absolute path as exists.
func Resolve(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(Resolve(parent), filepath.Base(path))
	}
	return path
}

func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}
