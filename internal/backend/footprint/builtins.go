package footprint

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"

	"github.com/pawl/pawl/internal/data/lazy"
)

const showsEnvironment = "%s shows the environment, which may hold secrets"

var wide = lazy.Regexp(`%\D?(\d{4}|\*)|\.\d{4}`)

func knowBuiltins() {
	// These show no file's contents, and change nothing.
	know(`: true false test [ sleep wait type which whereis whoami id groups uname hostname nproc arch uptime free df du stat file wc
		ps pgrep lsof top jobs history help man hash umask ulimit tput clear tty locale getconf expr tr yes cal sync tree
		md5 md5sum sha1sum sha256sum sha512sum shasum cksum ping dig nslookup host netstat ss sw_vers break continue disown`, func(*command) {})
	know("cd pushd", (*command).changeFolder)
	know("popd", func(c *command) { c.enter(c.variable("OLDPWD")) })
	know("exit return", func(c *command) { c.result = outcome{} })
	know("eval", func(c *command) { c.result = c.evaluate(strings.Join(c.args, " "), c.state) })
	know("trap", func(c *command) { c.script(parse(c.args, "").operand(0), c.state, stream{}) })
	know("source .", func(c *command) { c.runFile(parseLeading(c.args, "").operand(0), (*command).shellCode) })
	know("read", (*command).readVariables)
	know("unset mapfile readarray getopts", func(c *command) { each(parse(c.args, "").operands, c.forget) })
	know("shift", func(c *command) { c.forget("@") })
	know("set", func(c *command) {
		if len(c.args) == 0 {
			c.doubt(showsEnvironment, c.name)
		}
		c.forget("@")
	})
	know("alias shopt enable", func(c *command) {
		if slices.ContainsFunc(c.args, func(arg string) bool { return strings.Contains(arg, "=") || among(arg, "dotglob -f") }) {
			c.doubt("%s changes what later commands mean", c.name)
		}
	})
	know("printenv", func(c *command) {
		if names := parse(c.args, "").operands; len(names) == 0 || slices.ContainsFunc(names, secretVariable().MatchString) {
			c.doubt(showsEnvironment, c.name)
		}
	})
	knowPrinters()
}

// knowPrinters enters the programs whose output is known, and so can be followed into other commands.
func knowPrinters() {
	prints := func(names string, output func(*command, options) string) {
		know(names, func(c *command) { c.result.output = output(c, parseLeading(c.args, "")) + "\n" })
	}
	prints("pwd", func(c *command, _ options) string { return c.dir })
	prints("dirname", func(_ *command, o options) string {
		if isUnknown(o.operand(0)) {
			return unknown("output")
		}
		return path.Dir(o.operand(0))
	})
	prints("basename", func(_ *command, o options) string { return strings.TrimSuffix(path.Base(o.operand(0)), o.operand(1)) })
	prints("realpath readlink", func(c *command, o options) string { return c.folder(o.operand(0)) })
	prints("seq", func(*command, options) string { return "1" })
	prints("date", func(c *command, _ options) string {
		return cmp.Or(strings.TrimPrefix(parse(c.args, "-d -r -v").operand(0), "+"), "date")
	})
	prints("ls", func(c *command, _ options) string {
		o := parse(c.args, "")
		if o.has("-l -R -a -A") || len(o.operands) > 1 || len(o.operands) == 1 && !isPattern(o.operand(0)) {
			return unknown("output")
		}
		return cmp.Or(o.operand(0), "*")
	})
	prints("mktemp", func(c *command, _ options) string {
		o := parse(c.args, "-p -t --suffix")
		each(slices.Concat(o.values("-p --tmpdir"), o.operands), c.write)
		return scratch
	})
	prints("echo", func(_ *command, o options) string {
		line := strings.Join(o.operands, " ")
		if strings.Contains(line, `\`) { // Whether it is an escape depends on the shell.
			return line + unknown("escape")
		}
		return line
	})
	know("printf", func(c *command) {
		o := parseLeading(c.args, "-v")
		each(o.values("-v"), c.forget)
		// A great width would take as much memory.
		if wide().MatchString(o.operand(0)) {
			return
		}
		var all strings.Builder
		for values := o.from(1); all.Len() < maxValueBytes; { // The format is used again until the values run out.
			output, used, err := expand.Format(&expand.Config{}, o.operand(0), values)
			if all.WriteString(output); err != nil {
				return
			} else if values = values[used:]; used == 0 || len(values) == 0 {
				c.result.output = all.String()
				return
			}
		}
	})
}

func (c *command) variable(name string) string {
	return environment{c.state, c.Home}.Get(name).String()
}

func (c *command) forget(name string) {
	c.result = plain(c.result.ok.with(name, unknown(name)))
}

func (c *command) changeFolder() {
	switch target := parse(c.args, "").operand(0); {
	case target == "-":
		c.enter(c.variable("OLDPWD"))
	case c.name == "pushd" && (target == "" || target[0] == '+'):
		c.enter(unknown("PWD"))
	default:
		c.enter(cmp.Or(target, c.variable("HOME")))
	}
}

// enter moves the shell. If the folder may not be there, the shell may stay where it is.
func (c *command) enter(word string) {
	inside := c.state.with("OLDPWD", c.dir)
	c.result = outcome{ok: inside.in(c.folder(word))}
	if strings.Contains(word, "..") && !isUnknown(c.absolute(word)) { // A shell takes `..` off the name before it follows links.
		c.result.ok = either(c.result.ok, inside.in(c.folder(path.Clean(c.absolute(word)))))
	}
	if !c.isFolder(word) {
		c.result.failed = c.state
	}
}

// readVariables follows `find … | while read name`, whose input is one pattern.
func (c *command) readVariables() {
	names := parse(c.args, "-d -n -N -p -t -u").operands
	each(names, c.forget)
	if lines := strings.Fields(c.input.text); len(names) == 1 && len(lines) == 1 {
		c.result = plain(c.state.with(names[0], lines[0]))
	}
}

// evaluate traces text that is run as shell code.
func (c *command) evaluate(source string, s *state) outcome {
	if isUnknown(source) {
		c.doubt("%s runs text that is not known", c.name)
	}
	return c.script(source, s, c.input)
}
