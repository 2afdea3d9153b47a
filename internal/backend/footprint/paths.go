package footprint

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/pawl/pawl/internal/data/lazy"
)

const (
	maxLinks     = 40
	maxPathBytes = 4096
	// maxEntries is how many entries of folders may be looked at, to match patterns.
	maxEntries = 50_000
	// maxOrdinaryMatches is how many matches of a pattern are listed whatever their names.
	maxOrdinaryMatches = 100
	// scratch stands for what mktemp makes: a new file or folder that holds nobody's work.
	scratch = "/dev/fd/mktemp"
)

var (
	// device matches the paths that are no files.
	device = lazy.Regexp(`^/dev/(null|zero|u?random|std(in|out|err)|tty|fd/\d+|fd/mktemp(/.*)?)$`)
	// everything matches the end of a pattern that takes in all of a folder.
	everything = lazy.Regexp(`(/[*?]*\*[*?]*|/\.\*|/\*\.\*|/\.\[[!^]\.\]\*)+$`)
	// hookSettings matches the files in which clients keep their hooks, and pawl its store.
	hookSettings = lazy.Regexp(`(?i)/(\.claude/(settings[^/]*\.json|hooks(/.*)?)|\.claude\.json|managed-settings[^/]*` +
		`|\.?codex/(hooks\.json|config\.toml|requirements\.toml)|\.pawl(/.*)?)$`)
	settingsFolder = lazy.Regexp(`(?i)/\.(claude|codex)$`)
)

// RealPath gives an absolute path with its links followed, as far as it exists.
func RealPath(name string) string { return new(tracer).resolve(filepath.ToSlash(name)) }

// resolve follows the links in an absolute path as the kernel would, even those that lead nowhere yet.
func (t *tracer) resolve(name string) string {
	done, rest := "/", name
	for links := 0; rest != ""; {
		var next string
		next, rest, _ = strings.Cut(rest, "/")
		if filepath.VolumeName(next) != "" {
			done = next
			continue
		}
		here := path.Join(done, next)
		target := t.links[here]
		// The links in these folders would be pawl's own, and not the command's.
		if target == "" && !within(here, "/proc") && !within(here, "/dev") {
			target, _ = os.Readlink(here)
		}
		if target == "" || links == maxLinks {
			done = here
			continue
		}
		if links++; isAbsolute(target) {
			done = "/"
		}
		rest = filepath.ToSlash(target) + "/" + rest
	}
	return done
}

func isAbsolute(name string) bool { return path.IsAbs(name) || filepath.IsAbs(name) }

// within ignores case, as some file systems do.
func within(name, folder string) bool {
	return strings.HasPrefix(strings.ToLower(name)+"/", strings.TrimSuffix(strings.ToLower(folder), "/")+"/")
}

func isPattern(word string) bool { return strings.ContainsAny(word, "*?[") }

// absolute does not clean the path, since `..` after a link does not undo it.
func (c *command) absolute(word string) string {
	switch first, rest, _ := strings.Cut(word, "/"); {
	case first == "~" && c.Home != "":
		return c.Home + "/" + rest
	case strings.HasPrefix(first, "~"):
		return unknown(first) + "/" + rest
	case len(word) > maxPathBytes:
		return unknown("a long path")
	case isAbsolute(word) || strings.HasPrefix(word, mark):
		return word
	}
	return c.dir + "/" + word
}

func (c *command) isFolder(word string) bool {
	name := c.resolve(c.absolute(word))
	info, err := os.Stat(name)
	return c.folders[name] || name == scratch || name == c.Workspace || err == nil && info.IsDir()
}

// named gives the absolute path that a word names and, if it is a pattern, what matches it.
func (c *command) named(word string) []string {
	name := c.absolute(word)
	if word == "" || !c.spend(1) || device().MatchString(path.Clean(name)) {
		return nil
	} else if !isPattern(word) {
		return []string{name}
	}
	names, kinds := []string{name}, map[string]bool{}
	base, pattern := doublestar.SplitPattern(name)
	c.match(base, strings.Split(pattern, "/"), strings.Contains(word, "**"), func(found string, entry fs.DirEntry) {
		// Of a great many, those are kept that a rule is likely to tell from the others.
		kind := path.Ext(found)
		if len(names) <= maxOrdinaryMatches || kind == "" || !kinds[kind] || strings.Contains(found[len(base):], "/.") ||
			entry.Type() == fs.ModeSymlink || c.isOwn(c.resolve(found)) {
			names, kinds[kind] = append(names, found), true
		}
	})
	return names
}

// match finds what a pattern matches. A `**` does not search a repository's history, its build or its
// installed packages.
func (t *tracer) match(folder string, pattern []string, hidden bool, found func(string, fs.DirEntry)) {
	part, rest := pattern[0], pattern[1:]
	if part == "**" && len(rest) == 0 {
		rest = []string{"*"}
	}
	if len(rest) > 0 && (part == "." || part == "..") {
		t.match(folder+"/"+part, rest, hidden, found)
		return
	} else if t.entries > maxEntries {
		t.doubt("a pattern matches too many files to check")
		return
	}
	entries, _ := os.ReadDir(folder) // What pawl can't list, the command can't either.
	t.entries += len(entries)
	if part == "**" {
		t.match(folder, rest, hidden, found)
	}
	for _, entry := range entries {
		name := strings.TrimSuffix(folder, "/") + "/" + entry.Name()
		switch {
		case part == "**":
			if entry.IsDir() && !slices.Contains([]string{".git", ".pawl", "node_modules", ".venv", "target"}, entry.Name()) {
				t.match(name, pattern, hidden, found)
			}
		case entry.Name()[0] == '.' && !hidden && !strings.HasPrefix(part, "."):
		case part != entry.Name() && !doublestar.MatchUnvalidated(strings.ReplaceAll(part, "{", `\{`), entry.Name()):
		case len(rest) == 0 || rest[0] == "":
			found(name, entry)
		default:
			t.match(name, rest, hidden, found)
		}
	}
}

// read notes that the command shows or copies what a file holds.
func (c *command) read(word string) { c.readIf(word, func(string) bool { return true }) }

// readIf is read for a command that shows only some of the files that a pattern matches.
func (c *command) readIf(word string, shows func(file string) bool) {
	if isUnknown(path.Base(word)) {
		c.doubt("%s reads %s, which is not known", c.name, word)
		return
	}
	for i, name := range c.named(word) {
		if i == 0 || shows(name) {
			c.noteRead(name)
		}
	}
	if stem := strings.TrimSuffix(word, "*"); stem != word && !isPattern(stem) && !strings.HasSuffix("/"+stem, "/") && shows(c.absolute(stem)) {
		c.noteRead(c.absolute(stem))
	}
}

func (c *command) noteRead(name string) {
	real := c.resolve(name)
	c.add(&c.Reads, shown(path.Clean(name)))
	c.add(&c.Reads, shown(real))
	if c.isPrivate(real) {
		c.tamper("%s opens pawl's own %s", c.name, real)
	} else if c.isPawl(real) {
		c.tamper("%s could copy pawl's program, %s", c.name, real)
	}
}

// readTree is read for a command that goes into folders.
func (c *command) readTree(word string) {
	c.read(word)
	if c.Home != "" && !isUnknown(word) {
		if name := c.resolve(c.absolute(word)); within(c.resolve(c.Home), name) && name != c.Workspace {
			c.doubt("%s reads all of %s, with any secrets in it", c.name, name)
		}
	}
}

// change is how much of a path a command changes.
type change int

const (
	// toContents changes the file that the path leads to.
	toContents change = iota
	// toTree may change anything in that folder too.
	toTree
	// toNothing removes the path and all in it. If it is a link, its target is left alone.
	toNothing
)

func (c *command) write(word string)     { c.change(word, toContents) }
func (c *command) writeTree(word string) { c.change(word, toTree) }

func (c *command) remove(word string) {
	c.change(word, toNothing)
	if name := c.absolute(word); isPattern(word) && everything().MatchString(path.Clean(name)) {
		c.change(everything().ReplaceAllString(strings.TrimRight(name, "/"), "")+"/", toNothing)
	}
}

func (c *command) change(word string, how change) {
	if word != "" && isUnknown(c.absolute(word)) {
		c.doubt("%s changes %s, which is not known", c.name, c.absolute(word))
		return
	}
	for _, name := range c.named(word) {
		folder, last := path.Split(name)
		names := []string{path.Join(c.resolve(folder), last)}
		if how != toNothing {
			names = append(names, c.resolve(name))
		}
		// A rule may know the file by a name that passes through a link.
		if cleaned := path.Clean(name); strings.HasPrefix(cleaned, c.Workspace+"/") {
			names = append(names, cleaned)
		}
		for _, name := range names {
			c.noteChange(name, how)
		}
	}
}

func (c *command) noteChange(name string, how change) {
	if device().MatchString(name) {
		return
	}
	c.add(&c.Writes, name)
	if how == toNothing {
		c.add(&c.Deletes, name)
	}
	holdsOwn := settingsFolder().MatchString(name) || slices.ContainsFunc(slices.Concat(c.Own, c.Private), func(own string) bool { return within(own, name) })
	switch whole := within(c.Workspace, name); {
	case whole && how == toNothing:
		c.destroy("%s removes the whole workspace", c.name)
	case c.isOwn(name) || holdsOwn && how != toContents && !whole:
		c.tamper("%s changes %s, on which the guard depends", c.name, name)
	}
}

func (t *tracer) isOwn(name string) bool {
	return hookSettings().MatchString(name) || t.isPrivate(name) || slices.ContainsFunc(t.Own, func(own string) bool { return within(name, own) })
}

// isPrivate is also true of the files that lie beside a store, and are named after it.
func (t *tracer) isPrivate(name string) bool {
	return slices.ContainsFunc(t.Private, func(private string) bool {
		return within(name, private) || strings.HasPrefix(strings.ToLower(name), strings.ToLower(private)+"-")
	})
}
