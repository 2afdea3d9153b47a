// Package footprint works out what a coding agent's call would do: which files it reads and
// changes, which programs it runs, and what about it can't be known. It runs nothing.
//
// It looks at the disk, for links and patterns, and its knowledge of programs grows from one
// release to the next. So it is no function of expressions: a footprint is recorded among a
// call's arguments, and the gate judges that.
//
// It sees a line, and not the inside of the programs and scripts that the line starts.
package footprint

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/data/lazy"
	"github.com/pawl/pawl/internal/data/text"
)

// Place is where a call is made. Its paths are absolute.
type Place struct {
	// Dir is the folder from which relative paths start. Workspace has no links in it.
	Dir, Workspace, Home string
	// Own are the files that a call must not change, and Private those that it must not read either.
	Own, Private []string
}

// Footprint is what a call would do. A path is absolute, and is listed both as it was named
// and as its links lead.
type Footprint struct {
	Reads []string
	// Writes include Deletes, each of which goes with all that lies in it.
	Writes  []string
	Deletes []string
	// Runs has the words of each command, and of each that another starts.
	Runs [][]string
	// These hold sentences: on work or history that would be lost, on changes to pawl or the
	// client's hooks, and on what can't be worked out.
	Destroys []string
	Tampers  []string
	Doubts   []string
}

// Limits on the work for one call, and on the size of its footprint. Passing one is a doubt.
const (
	maxLineBytes = 1 << 20
	maxSteps     = 20_000
	maxNesting   = 50
	maxListed    = 1000
	maxWordChars = 200
	maxRunWords  = 50
)

// tracer gathers one call's footprint.
type tracer struct {
	Place
	Footprint
	// links, folders and contents are what earlier commands of the line have made.
	links, contents map[string]string
	folders         map[string]bool
	functions       map[string]*function

	steps, nesting, entries int
}

var (
	// pathArgument matches the names that tools give to arguments which hold paths.
	pathArgument = lazy.Regexp(`(?i)(path|file|filename|dir|directory|folder|source|destination|uri|url)s?$`)
	// changingTool matches the names of tools that change the files which they are given.
	changingTool = lazy.Regexp(`(?i)write|edit|patch|replace|append|save|create_(file|dir)|mkdir|copy|download`)
	deletingTool = lazy.Regexp(`(?i)delete|remove|move|rename`)
	// patchHeader matches a line of Codex's patch format that names a file.
	patchHeader = lazy.Regexp(`(?m)^\s*\*\*\* (Add File|Update File|Delete File|Move to):(.*)$`)
)

// Of gives the footprint of a call of one of a client's tools. For a tool that it does not
// know, such as an MCP server's, it goes by the names of the tool and its arguments.
func Of(tool string, args map[string]any, place Place) Footprint {
	t := &tracer{Place: place, links: map[string]string{}, contents: map[string]string{}, folders: map[string]bool{}, functions: map[string]*function{}}
	c := &command{tracer: t, name: tool, dir: place.Dir}
	word := func(name string) string {
		s, _ := args[name].(string)
		return s
	}
	if workdir := word("workdir"); workdir != "" {
		c.dir = t.resolve(c.absolute(workdir))
	}
	line := cmp.Or(args["command"], args["cmd"])
	if words, listed := args["args"].([]any); listed && word("command") != "" && !strings.Contains(word("command"), " ") {
		line = append([]any{word("command")}, words...)
	}
	if strings.HasPrefix(tool, "mcp__") && !changingTool().MatchString(verbOf(tool)) {
		for _, name := range slices.Sorted(maps.Keys(args)) {
			c.notePawlCommandIn(strings.Join(texts(args[name]), " "))
		}
	}
	switch {
	case tool == "apply_patch":
		c.patch(cmp.Or(word("command"), word("patch"), word("input")))
	case tool == "Glob":
	case tool == "Grep":
		c.search(word("pattern"), cmp.Or(word("path"), "."), word("glob"), word("output_mode") == "content")
	case tool == "PowerShell":
		t.doubt("PowerShell is not understood")
	case line != nil || tool == "Bash":
		c.line(line)
		fallthrough
	default:
		c.pathArguments(args)
	}
	t.judgeUncalledFunctions(c.dir)
	return t.Footprint
}

// line traces a shell line, or a list of words.
func (c *command) line(line any) {
	c.state = &state{dirs: []string{c.dir}}
	if source, isText := line.(string); isText {
		c.script(source, c.state, stream{})
	} else if argv := texts(line); len(argv) > 0 {
		c.start(argv)
	} else {
		c.doubt("the call has no command")
	}
}

// verbOf leaves an MCP server's own name out of a tool's, as it says nothing of what the tool does.
func verbOf(tool string) string { return tool[max(strings.LastIndex(tool, "__"), 0):] }

func (c *command) pathArguments(args map[string]any) {
	verb := verbOf(c.name)
	named := false
	for _, name := range slices.Sorted(maps.Keys(args)) {
		if !pathArgument().MatchString(name) {
			continue
		}
		for _, word := range texts(args[name]) {
			word, local := strings.CutPrefix(filepath.ToSlash(word), "file://")
			if word == "" || strings.Contains(word, "://") || !local && strings.Contains(strings.ToLower(name), "url") {
				continue
			}
			named = true
			// Some tools clean a path before they follow its links, and some don't.
			for _, word := range []string{word, path.Clean(word)} {
				switch {
				case deletingTool().MatchString(verb):
					c.remove(word)
				case changingTool().MatchString(verb):
					c.write(word)
				}
				if c.name != "Write" {
					c.read(word)
				}
			}
		}
	}
	if !named && slices.Contains([]string{"Read", "Write", "Edit", "MultiEdit", "NotebookEdit"}, c.name) {
		c.doubt("the call names no file")
	}
}

// search traces Claude Code's Grep, which passes over the files that git ignores.
func (c *command) search(pattern, root, only string, showsLines bool) {
	c.readTree(root)
	shows := c.wouldShow(options{flags: []flag{{name: "-i"}}}, []string{pattern})
	overrides := only != "" && !strings.HasPrefix(only, "!") // A file that it matches is searched even if git ignores it.
	if overrides {
		c.readIf(root+"/"+only, shows)
	}
	ignored, _ := os.ReadFile(c.Workspace + "/.gitignore")
	if !showsLines || !overrides && bytes.Contains(ignored, []byte(".env")) {
		return
	}
	for _, name := range c.settingsIn(root, nil) {
		if (!overrides || matchesAny([]string{strings.TrimPrefix(only, "**/")}, name)) && shows(name) {
			c.noteRead(name)
		}
	}
}

func (c *command) patch(patch string) {
	headers := patchHeader().FindAllStringSubmatch(patch, -1)
	if len(headers) == 0 {
		c.doubt("the patch names no file")
	}
	for _, header := range headers {
		switch name := strings.TrimSpace(header[2]); header[1] {
		case "Delete File":
			c.remove(name)
		case "Update File": // It may be moved, and so read under another name.
			c.read(name)
			fallthrough
		default:
			c.write(name)
			c.write(path.Clean(name))
		}
	}
}

// texts gives a string, or the strings of a list.
func texts(v any) (found []string) {
	items, isList := v.([]any)
	if !isList {
		items = []any{v}
	}
	for _, item := range items {
		if s, isText := item.(string); isText {
			found = append(found, s)
		}
	}
	return found
}

func (t *tracer) doubt(format string, args ...any)   { t.say(&t.Doubts, format, args...) }
func (t *tracer) destroy(format string, args ...any) { t.say(&t.Destroys, format, args...) }
func (t *tracer) tamper(format string, args ...any)  { t.say(&t.Tampers, format, args...) }

func (t *tracer) say(list *[]string, format string, args ...any) {
	t.add(list, text.Clip(shown(fmt.Sprintf(format, args...)), maxWordChars))
}

const tooMuch = "it does too much to follow"

func (t *tracer) add(list *[]string, item string) {
	switch item = strings.ToValidUTF8(item, "\uFFFD"); {
	case slices.Contains(*list, item):
	case len(*list) < maxListed:
		*list = append(*list, item)
	case list != &t.Doubts:
		t.doubt(tooMuch)
	}
}

// spend counts some work, and reports whether there is room for it.
func (t *tracer) spend(steps int) bool {
	if t.steps += steps; t.steps > maxSteps || t.nesting > maxNesting {
		t.steps = maxSteps
		t.doubt(tooMuch)
		return false
	}
	return true
}
