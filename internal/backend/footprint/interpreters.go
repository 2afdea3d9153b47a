package footprint

import (
	"strings"

	"github.com/pawl/pawl/internal/data/lazy"
)

// knowInterpreters enters the programs that run code. Code in a file of the project is the
// project's own, and is not looked at. Code in the line is.
func knowInterpreters() {
	know("sh bash zsh dash ksh ash", (*command).shell)
	for names, flags := range map[string]struct{ code, valued string }{
		"python pypy":             {"-c", "-m -W -X"},
		"node nodejs tsx ts-node": {"-e -p -pe --eval --print", "-r --require --import --loader"},
		"perl ruby":               {"-e -E", "-I -r -M"},
		"php":                     {"-r", "-d -S -t"},
		"lua rscript":             {"-e", ""},
	} {
		know(names, func(c *command) { c.interpret(flags.code, flags.valued) })
	}
	know("deno bun", func(c *command) {
		if o := parse(c.args, ""); o.operand(0) == "eval" || o.has("-e --eval") {
			each(o.operands, c.otherCode)
		} else {
			c.unfamiliar()
		}
	})
}

func (c *command) shell() {
	o := parseLeading(c.args, "-o -O --rcfile --init-file")
	switch {
	case o.has("-n --version"):
	case o.has("-c"):
		inner := c.state.inherited().with("@", o.from(2)...).with("0", o.operand(1))
		c.result.output = c.evaluate(o.operand(0), inner).output
	case len(o.operands) == 0 || o.has("-s") || o.operand(0) == "-":
		c.runInput((*command).shellCode)
	default:
		c.runFile(o.operand(0), (*command).shellCode)
		c.worksHere()
		each(o.from(1), c.mayUse)
	}
}

func (c *command) interpret(codeFlags, valued string) {
	if len(c.args) > 1 && c.args[0] == "-m" && c.name == "python" {
		c.start(c.args[1:])
		return
	}
	o := parseLeading(c.args, codeFlags+" "+valued)
	arguments := o.from(1)
	switch code := o.values(codeFlags); {
	case len(code) > 0:
		each(code, c.otherCode)
		arguments = o.operands
	case o.operand(0) == "-" || len(c.args) == 0:
		c.runInput((*command).otherCode)
	case len(o.operands) > 0:
		c.runFile(o.operand(0), (*command).otherCode)
		c.worksHere()
	case c.input.text != "":
		c.runInput((*command).otherCode)
	}
	if among(c.name, "perl ruby") && o.has("-i") {
		each(arguments, c.write)
	}
	c.args = arguments
	if len(arguments) > 0 {
		c.unfamiliar()
	}
}

// runInput traces code that comes on standard input.
func (c *command) runInput(trace func(*command, string)) {
	if c.input.text == "" || c.input.piped {
		c.doubt("%s runs whatever it is sent", c.name)
	}
	code := c.input.text
	c.input = stream{}
	trace(c, code)
}

// runFile traces a script, if the line itself supplies it.
func (c *command) runFile(word string, trace func(*command, string)) {
	if code, justWritten := c.contents[c.folder(word)]; justWritten {
		trace(c, code)
	} else if word == "/dev/stdin" {
		c.runInput(trace)
	} else if strings.HasPrefix(word, "/dev/fd/") {
		c.doubt("%s runs what another command prints", c.name)
	} else {
		c.read(word)
		c.notePawlInScript(word)
	}
}

// runWritten traces a program that the line has just written.
func (c *command) runWritten(source string) {
	if first, _, _ := strings.Cut(source, "\n"); strings.HasPrefix(first, "#!") && !strings.HasSuffix(first, "sh") {
		c.otherCode(source)
	} else {
		c.shellCode(source)
	}
}

// shellCode traces text that another shell runs.
func (c *command) shellCode(source string) { c.evaluate(source, c.state.inherited()) }

var (
	// codeEffect matches the usual ways in which code starts programs, changes files, reads the
	// environment or hides what it does.
	codeEffect = lazy.Regexp(`\b(subprocess|child_process|shutil|ctypes|pty|socket|__import__|importlib|getattr|FileUtils|environ|getenv|process\.env|ENV|qx|unlink|rmtree)\b` +
		`|\b(system|popen|spawn\w*|exec[A-Zlv]?\w*|shell_exec|passthru|eval|rm|rmSync|rmdir\w*|unlinkSync|remove(dirs)?|rename\w*|truncate\w*|chmod\w*|symlink\w*|delete` +
		`|copyFile\w*|(write|append)File\w*|createWriteStream|write_(text|bytes)|file_put_contents|File\.write|os\.replace)\s*[("']` +
		`|\bopen\s*\(.*(,\s*(mode\s*=\s*)?['"]([wax]|r\+|>)|O_WRONLY|O_RDWR)|\.open\(['"][wa]`)
	// namedOutput matches Python that opens a file for writing, and spells its name out.
	namedOutput = lazy.Regexp(`(?:^|[^.\w])open\(['"]([\w./-]+)['"],\s*['"][wa]b?['"]`)
	quotedPath  = lazy.Regexp(`['"]([\w~./-]*[./][\w./-]*)['"]`)
	opensFiles  = lazy.Regexp(`(?i)open|read|load|contents|connect|database`)
)

// followWrites traces the writes that code spells out, and gives the code without them.
func (c *command) followWrites(source string) string {
	if c.name != "python" || strings.Contains(source, "chdir") {
		return source
	}
	for _, found := range namedOutput().FindAllStringSubmatch(source, -1) {
		c.fill(found[1], unknown("output"))
	}
	return namedOutput().ReplaceAllString(source, " ")
}

// otherCode traces code in a language that is not parsed, by what it mentions.
func (c *command) otherCode(source string) {
	if effect := codeEffect().FindString(c.followWrites(source)); effect != "" {
		c.doubt("the code given to %s has %q, whose effect can't be followed", c.name, effect)
	} else if strings.Contains(source, unknown("output")) || strings.Contains(source, unknown("download")) || strings.Contains(source, unknown("input")) {
		c.doubt("%s runs text that is not known", c.name)
	} else if among(c.name, "perl ruby php") && strings.Contains(source, "`") {
		c.doubt("the code given to %s may run a command", c.name)
	}
	c.notePawlInCode(source)
	if opensFiles().MatchString(source) {
		for _, found := range quotedPath().FindAllStringSubmatch(source, -1) {
			c.read(found[1])
		}
	}
}
