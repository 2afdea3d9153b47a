package footprint

import (
	"cmp"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/data/lazy"
	"github.com/pawl/pawl/internal/data/text"
)

// command is one simple command, in one folder.
type command struct {
	*tracer
	name  string
	args  []string
	dir   string
	state *state
	input stream
	// result starts as that of a command which leaves the shell as it was.
	result outcome
}

// programs says how to trace each program that is known.
var programs = map[string]func(*command){}

// know enters programs whose names have spaces between them.
func know(names string, trace func(*command)) {
	for name := range strings.FieldsSeq(names) {
		programs[name] = trace
	}
}

// The table is filled here, because its functions refer to it.
func init() {
	knowBuiltins()
	knowWrappers()
	knowReaders()
	knowWriters()
	knowInterpreters()
	knowServices()
	know("git", (*command).git)
}

// versioned matches what follows a program's name in python3.12, mkfs.ext4 or git.exe.
var versioned = lazy.Regexp(`^(python|pypy|pip|perl|ruby|php|lua|mkfs)[\d.].*|\.exe$`)

func programName(word string) string {
	return versioned().ReplaceAllString(strings.ToLower(path.Base(strings.ReplaceAll(word, `\`, "/"))), "$1")
}

// start traces a command that c starts, in the same folder and with the same input.
func (c *command) start(argv []string) outcome {
	if len(argv) == 0 || !c.spend(1) {
		return plain(c.state)
	}
	c.nesting++
	defer func() { c.nesting-- }()
	next := &command{tracer: c.tracer, name: programName(argv[0]), args: argv[1:], dir: c.dir, state: c.state, input: c.input, result: plain(c.state)}
	next.noteRun()
	next.noteWaysToPawl()
	if f := c.functions[argv[0]]; f != nil && c.name == "" { // No program can call a function.
		return next.call(f)
	}
	source, justWritten := c.contents[c.resolve(c.absolute(argv[0]))]
	switch trace := programs[next.name]; {
	case isUnknown(next.name) || isPattern(next.name) && next.name != "[":
		c.doubt("the program %s is not known", argv[0])
	case justWritten && strings.Contains(argv[0], "/"):
		next.runWritten(source)
	case c.startsPawl(argv[0]):
		next.pawl()
	case trace != nil:
		trace(next)
	default:
		if strings.Contains(argv[0], "/") {
			next.notePawlInScript(argv[0])
		}
		next.unfamiliar()
	}
	return next.result
}

// startIn is start in another folder, which the shell itself does not enter.
func (c *command) startIn(dirs []string, argv []string) {
	c.result.output = c.inside(dirs).start(argv).output
}

// inside gives the command as it is after entering some folders, one after another.
func (c *command) inside(dirs []string) *command {
	moved := *c
	for _, dir := range dirs {
		moved.dir = moved.folder(dir)
	}
	moved.state = c.state.in(moved.dir)
	return &moved
}

func (c *command) folder(word string) string {
	if name := c.absolute(word); isUnknown(name) {
		return name
	}
	return c.resolve(c.absolute(word))
}

func (c *command) noteRun() {
	words := []string{c.name}
	for _, arg := range c.args {
		for _, found := range marked().FindAllStringSubmatch(arg, -1) {
			if secretVariable().MatchString(found[1]) && !among(c.name, "test [") {
				c.doubt("%s is given $%s, which may be a secret", c.name, found[1])
			}
		}
		words = append(words, arg)
	}
	words = words[:min(len(words), maxRunWords)]
	for i, word := range words {
		words[i] = text.Clip(strings.ToValidUTF8(shown(word), "\uFFFD"), maxWordChars)
	}
	if len(c.Runs) == maxListed {
		c.doubt(tooMuch)
	} else if !slices.ContainsFunc(c.Runs, func(other []string) bool { return slices.Equal(words, other) }) {
		c.Runs = append(c.Runs, words)
	}
}

const (
	// outputFlags are the usual ways to tell a program where to write.
	outputFlags = "-o --output --out --outfile --out-file --output-file --outdir --outDir --out-dir --output-dir --target-dir --prefix --dest --target --root"
	// folderFlags are the usual ways to tell it where to work.
	folderFlags = "-C --directory --cwd --chdir -chdir"
	// commandFlags are the usual ways to give it a shell line to run.
	commandFlags = "-c --call --command --exec --run"
	// oftenStarted are the programs to look for among the arguments of one that may be a wrapper.
	oftenStarted = "rm rimraf mv cp dd tee shred truncate chmod chown find xargs sed cat git sh bash zsh sudo env printenv python node perl ruby pawl " +
		"curl kubectl terraform psql prisma"
)

// unfamiliar traces a program of which nothing is known. Inside the workspace it is taken to
// mind its own business.
func (c *command) unfamiliar() {
	args := c.args
	// It may be a wrapper, as in `uv run rm x`.
	if i := slices.IndexFunc(args, func(arg string) bool { return among(programName(arg), oftenStarted) }); i >= 0 && i < len(args)-1 && !strings.HasPrefix(args[i], "--") {
		c.start(args[i:])
		args = args[:i]
	}
	o := parse(args, outputFlags+" "+folderFlags+" "+commandFlags+" --env-file")
	for i, f := range o.flags { // Many programs take -o=FILE for -o FILE.
		o.flags[i].value = strings.TrimPrefix(f.value, "=")
	}
	for _, line := range args { // It may be a runner, as in `hyperfine 'rm x'`.
		name, _, more := strings.Cut(line, " ")
		if more && among(programName(name), oftenStarted) && !slices.Contains(o.values(commandFlags+" -k -t -m --grep --message"), line) {
			c.shellCode(line)
		}
	}
	for _, line := range o.values(commandFlags) {
		if name, _, more := strings.Cut(line, " "); more && programs[programName(name)] != nil {
			c.shellCode(line)
		}
	}
	if len(o.operands) == 0 && o.has("--version --help") || o.operand(0) == "version" {
		return
	}
	moved := c.inside(o.values(folderFlags))
	moved.worksHere()
	for _, f := range o.flags {
		if among(f.name, outputFlags) && strings.Contains(f.value, "/") {
			moved.write(f.value)
		} else if !among(f.name, folderFlags+" --env-file --exclude --ignore") {
			moved.mayUse(f.value)
		}
	}
	for _, word := range o.operands {
		if name, folder, assigns := strings.Cut(word, "="); assigns && among(name, "PREFIX DESTDIR prefix") {
			moved.writeTree(folder)
		} else {
			moved.mayUse(word)
		}
	}
}

// worksHere notes that the command may change its working folder.
func (c *command) worksHere() {
	if !within(c.dir, c.Workspace) && !within(c.dir, scratch) {
		c.doubt("%s runs in %s, and may write outside the workspace", c.name, c.dir)
	}
}

// mayUse notes an argument that may be a file to read or to change.
func (c *command) mayUse(word string) {
	if word = strings.TrimPrefix(word, "@"); !c.mayRead(word) || isUnknown(word) {
		return
	}
	name := c.resolve(c.absolute(word))
	_, err := os.Stat(cmp.Or(path.Dir(name), "/"))
	exists := err == nil && (path.Dir(name) != "/" || c.isFolder(name)) || c.Home != "" && within(name, c.Home)
	if c.isOwn(name) {
		c.doubt("%s may change %s, on which the guard depends", c.name, name)
	} else if exists && !within(name, c.Workspace) && !device().MatchString(name) {
		c.doubt("%s may change %s, which is outside the workspace", c.name, name)
	}
}

// mayRead notes an argument as read if it looks like a path, and reports whether it does.
func (c *command) mayRead(word string) bool {
	if word == "" || strings.Contains(word, "://") || strings.Contains(word, "\n") || len(word) > maxPathBytes || isUnknown(path.Base(word)) {
		return false
	}
	if _, err := os.Lstat(c.absolute(word)); err != nil && (!strings.ContainsAny(word, "/.") || strings.Contains(word, " ")) {
		return false
	}
	c.read(word)
	return true
}
