package patch

import (
	"fmt"
	"io/fs"
	"iter"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/pawl/pawl/internal/data/lazy"
)

const maxPathBytes, maxNameBytes = 1024, 255

// gitName matches what some file system takes for ".git": in any case, with the
// characters that HFS+ ignores, or as NTFS shortens and pads it.
var (
	gitName   = lazy.Regexp(`(?is)^(\.git|git~1)[. ]*(:.*)?$`)
	invisible = lazy.Regexp(`\p{Cf}`)
)

// checkPath refuses a path that could name anything but a file of the working tree.
func checkPath(name string) error {
	if !fs.ValidPath(name) || name == "." || strings.ContainsAny(name, "\\\x00") || !filepath.IsLocal(name) {
		return fmt.Errorf("%q is not a path inside the repository; write it from the top, with / and without . or .. parts", name)
	}
	for part := range strings.SplitSeq(name, "/") {
		if gitName().MatchString(invisible().ReplaceAllString(part, "")) {
			return fmt.Errorf("%q is under .git, which is never edited", name)
		} else if len(part) > maxNameBytes || len(name) > maxPathBytes {
			return fmt.Errorf("%.80q is too long: the limits are %d bytes for a name and %d for a path", name, maxNameBytes, maxPathBytes)
		}
	}
	return nil
}

// folders gives the folders above a path, from the nearest.
func folders(name string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for dir := path.Dir(name); dir != "." && yield(dir); dir = path.Dir(dir) {
		}
	}
}

// selection is the argument `files`.
type selection struct{ paths, globs []string }

// selectFiles reads a name as a glob only if the tree has no such file or folder,
// so that pages/[id].js does not also select pages/i.js.
func selectFiles(names []string, tree map[string]entry) (selection, error) {
	known := make(map[string]bool, len(tree))
	for name := range tree {
		known[name] = true
		for dir := range folders(name) {
			if known[dir] {
				break
			}
			known[dir] = true
		}
	}
	var s selection
	for _, name := range names {
		name = strings.TrimSuffix(strings.TrimPrefix(name, "./"), "/")
		switch {
		case !fs.ValidPath(name) || name == ".":
			return s, fmt.Errorf("files has %q, which is not a path inside the repository; write it from the top, or ** for every file", name)
		case known[name]:
			s.paths = append(s.paths, name)
		case !doublestar.ValidatePattern(name):
			return s, fmt.Errorf("files has %q, which is neither a file nor a well-formed glob", name)
		default:
			s.globs = append(s.globs, name)
		}
	}
	return s, nil
}

func (s selection) has(name string) bool {
	return slices.ContainsFunc(s.paths, func(p string) bool { return name == p || strings.HasPrefix(name, p+"/") }) ||
		slices.ContainsFunc(s.globs, func(glob string) bool { return doublestar.MatchUnvalidated(glob, name) })
}

// checkPlace refuses a new file where a tree has no room for it. Names that differ
// only in case count as one, as they do on many file systems.
func checkPlace(name string, tree map[string]entry) error {
	for dir := range folders(name) {
		if e, found := tree[dir]; found {
			return fmt.Errorf("%q goes through %q, which is %s", name, dir, e.kind())
		}
	}
	for other := range tree {
		short, long := name, other
		if len(short) > len(long) {
			short, long = long, short
		}
		if strings.EqualFold(short, long[:len(short)]) && (len(short) == len(long) || long[len(short)] == '/') {
			return fmt.Errorf("%q can't be made, as there is %q", name, other)
		}
	}
	return nil
}

func (e entry) kind() string {
	switch e.mode {
	case symlinkMode:
		return "a symbolic link"
	case submoduleMode:
		return "a submodule"
	}
	return "a file"
}
