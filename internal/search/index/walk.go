package index

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"
)

// file is a file or folder by two names.
type file struct {
	// name is the path as it was given, and source is absolute and free of links.
	name, source string
}

// resolve follows links as far as the path exists.
func resolve(path string) (string, error) {
	real, err := filepath.EvalSymlinks(path)
	if errors.Is(err, fs.ErrNotExist) && filepath.Dir(path) != path {
		real, err = resolve(filepath.Dir(path))
		real = filepath.Join(real, filepath.Base(path))
	}
	return real, err
}

func locate(dir, path string) (file, error) {
	f := file{name: filepath.ToSlash(filepath.Clean(path))}
	if !filepath.IsAbs(path) {
		here, err := filepath.Abs(dir)
		if err == nil {
			here, err = resolve(here)
		}
		if err != nil {
			return f, err
		}
		path = filepath.Join(here, path)
	}
	var err error
	f.source, err = resolve(path)
	return f, err
}

func within(folders []string, source string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool {
		rest, ok := strings.CutPrefix(source, strings.TrimSuffix(folder, string(filepath.Separator)))
		return ok && (rest == "" || os.IsPathSeparator(rest[0]))
	})
}

// walk visits, in order, each file at or under root, and each thing that it passes
// over with the reason. It follows no link, so it can't loop or leave the folder.
// It stops when visit gives false.
func walk(root file, visit func(f file, skip error) bool) {
	_ = filepath.WalkDir(root.source, func(source string, entry fs.DirEntry, err error) error {
		f := file{filepath.ToSlash(filepath.Join(root.name, source[len(root.source):])), source}
		k, _, _ := kindOf(f.name)
		var skip error
		switch {
		case err != nil:
			skip = unreadable{err}
		case source != root.source && strings.HasPrefix(entry.Name(), "."):
			skip = errors.New("it is hidden")
		case !utf8.ValidString(f.name):
			skip = errors.New("its name is not UTF-8")
		case entry.IsDir():
			return nil
		case entry.Type()&fs.ModeSymlink != 0:
			skip = errors.New("it is a link; name it on the command line to follow it")
		case !entry.Type().IsRegular():
			skip = errors.New("it is not an ordinary file")
		case k == unsupported:
			skip = errors.New("it is not " + extensions)
		}
		if !visit(f, skip) {
			return filepath.SkipAll
		} else if entry != nil && entry.IsDir() {
			return filepath.SkipDir
		}
		return nil
	})
}
