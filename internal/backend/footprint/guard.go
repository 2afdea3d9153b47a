package footprint

import (
	"debug/buildinfo"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/backend/intake"
	"github.com/pawl/pawl/internal/data/lazy"
)

// This file finds the ways in which a call could act as pawl: its program under any name, its clients and its API.

const (
	pawlModule = "github.com/pawl/pawl"
	// A smaller file is not a program of Go's, and of a longer script only the start is read.
	minProgramBytes, maxScriptBytes = 1 << 20, 256 << 10
)

var (
	// usesClient matches code that loads one of pawl's clients.
	usesClient = lazy.Regexp(`\b(import\s+([\w.]+(\s+as\s+\w+)?\s*,\s*)*|from\s+)pawl\b|(from|import|require)[\s(]*['"]pawl-client['"/]`)
	// usesRoute matches an address in pawl's API that decides or changes something.
	usesRoute = lazy.Regexp(`/api/v1/(runs/\S+/(approve|reject|resolve|amend|signal|cancel|erase|hold)|policy|pause|unpause)\b`)
	// usesProgram matches a script that runs one of the commands which are for people.
	usesProgram = lazy.Regexp(`\bpawl['",\s]+(--?[\w-]+[='",\s]+\S+\s+)*['"]?(approve|reject|resolve|signal|cancel|resume|fork|once|policy|pause|unpause|token|erase|prune|restored?|migrate|hook)\b`)
	// mentionsPawl matches its name as a word, a file or a variable, but not as a folder on the way to another file.
	mentionsPawl = lazy.Regexp(`(?i)\bpawl([^\w/-]|$)|\.pawl/|\bPAWL_`)
	// computedImport matches JavaScript that loads a module whose name it does not spell out.
	computedImport = lazy.Regexp(`\b(require|import)\s*\(\s*([^'"\s]|['"][^'"]*['"]\s*[^\s)])`)
)

// namesRoute looks for the prefix first, so that most calls need not compile the pattern.
func namesRoute(source string) bool {
	return strings.Contains(source, "/api/v1/") && usesRoute().MatchString(source)
}

// pawl lets through only the commands that read definitions.
func (c *command) pawl() {
	o := parse(c.args, "--store --index")
	switch verb := o.operand(0); {
	case verb == "" || among(verb, "version help check graph diff schema test") || len(c.args) == 2 && o.has("--help -h"):
	case among(verb, "runs show health limits replay verify expr audit backtest lab eval new init demo run"):
		c.doubt("pawl %s may use the store that holds this session", verb)
	default:
		c.tamper("pawl %s is for people to run", verb)
	}
}

// isPawl reports whether a file is pawl's program, under whatever name. It does not open the store.
func (c *command) isPawl(file string) bool {
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() || info.Size() < minProgramBytes || c.isPrivate(file) {
		return false
	}
	build, err := buildinfo.ReadFile(file)
	return err == nil && build.Path == pawlModule+"/cmd/pawl"
}

// startsPawl reports whether a command's first word leads to pawl's program.
func (c *command) startsPawl(word string) bool {
	if strings.Contains(word, "/") {
		return c.isOwn(c.folder(word)) || c.isPawl(c.folder(word))
	}
	folders := filepath.SplitList(c.variable("PATH"))
	if programs[programName(word)] == nil {
		folders = append(folders, filepath.SplitList(os.Getenv("PATH"))...)
	}
	return slices.ContainsFunc(folders, func(folder string) bool { return c.isPawl(c.folder(folder + "/" + word)) })
}

// noteWaysToPawl doubts the arguments that lead to pawl's API, its source or its store.
func (c *command) noteWaysToPawl() {
	if among(c.name, "echo printf grep rg git") { // These only show or keep the text.
		return
	}
	if recipes := map[string]string{"make": "Makefile", "just": "justfile", "npm": "package.json", "pnpm": "package.json", "yarn": "package.json"}[c.name]; recipes != "" {
		c.notePawlCommandIn(c.startOf(recipes))
	}
	if programs[c.name] == nil {
		c.notePawlCommandIn(c.input.text)
	}
	for _, arg := range c.args {
		if !among(c.name, "sh bash zsh eval gh glab") { // A shell's code is traced.
			c.notePawlCommandIn(arg)
		}
		switch {
		case namesRoute(arg):
			c.doubt("%s may call pawl's API", c.name)
		case strings.Contains(arg, pawlModule+"/cmd"):
			c.doubt("%s may make another copy of pawl's program", c.name)
		case strings.Contains(arg, mark+"PAWL_"):
			c.doubt("%s is given one of pawl's settings", c.name)
		}
	}
}

// notePawlCommandIn doubts a text that a program or a tool may run.
func (c *command) notePawlCommandIn(source string) {
	if strings.Contains(source, "pawl") && (usesClient().MatchString(source) || usesProgram().MatchString(source)) {
		c.doubt("%s may run one of pawl's commands that are for people", c.name)
	}
}

// guardFilesIn lists, from a folder's top, the clients' settings and pawl's own files that lie in it.
func (c *command) guardFilesIn(folder string) (files []string) {
	if folder = c.folder(folder); isUnknown(folder) {
		return nil
	}
	candidates := slices.Clone(c.Own)
	for _, place := range []string{".claude", ".codex", "."} {
		entries, _ := os.ReadDir(path.Join(folder, place))
		for _, entry := range entries {
			candidates = append(candidates, path.Join(folder, place, entry.Name()))
		}
	}
	for _, file := range candidates {
		if name, inside := strings.CutPrefix(file, folder+"/"); inside && c.isOwn(file) && !c.isFolder(file) {
			files = append(files, name)
		}
	}
	return files
}

// notePawlInCode judges code that is in the line, and whose language is not parsed.
func (c *command) notePawlInCode(source string) {
	if usesClient().MatchString(source) {
		c.tamper("the code given to %s uses pawl's client, which is for people to do", c.name)
	} else if mentionsPawl().MatchString(source) || namesRoute(source) || computedImport().MatchString(source) {
		c.doubt("the code given to %s may reach pawl", c.name)
	}
}

// notePawlInScript doubts a script on disk that uses pawl. An earlier call may have written it.
func (c *command) notePawlInScript(word string) {
	source := c.startOf(word)
	c.notePawlCommandIn(source)
	if namesRoute(source) {
		c.doubt("%s may call pawl's API", word)
	}
}

// startOf gives what the line has put in a file, or else the start of what it holds.
func (c *command) startOf(word string) string {
	name := c.folder(word)
	if contents, justWritten := c.contents[name]; justWritten {
		return contents
	} else if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() || c.isPrivate(name) {
		return "" // To open the store here would drop this process's locks on it.
	}
	return intake.StartOfFile(name, maxScriptBytes)
}
