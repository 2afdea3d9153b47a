package footprint

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"unicode"
)

// knowWrappers enters the programs that start another.
func knowWrappers() {
	// Each has its flags that take a value, and how many operands come before the command.
	for names, w := range map[string]struct {
		valued string
		skip   int
	}{
		"nohup setsid busybox unbuffer chronic noglob caffeinate": {},
		"exec":                  {valued: "-a"},
		"nice ionice":           {valued: "-n -c --adjustment --class --classdata"},
		"stdbuf":                {valued: "-i -o -e"},
		"time strace ltrace":    {valued: "-f -o -e -p -s --format --output"},
		"timeout gtimeout":      {valued: "-s -k --signal --kill-after", skip: 1},
		"taskset chrt faketime": {skip: 1},
	} {
		know(names, func(c *command) {
			o := parseLeading(c.args, w.valued)
			if among(c.name, "time strace ltrace") {
				each(o.values("-o --output"), c.write)
			}
			c.startIn(nil, o.from(w.skip))
		})
	}
	know("command builtin", func(c *command) {
		if o := parseLeading(c.args, ""); !o.has("-v -V") {
			c.result = c.start(o.operands)
		}
	})
	know("sudo doas pkexec run0 su runuser chroot nsenter unshare", func(c *command) {
		c.doubt("%s acts with other rights than the session's", c.name)
		o := parseLeading(c.args, "-u -g -h -p -C -D -R -T -U -c --user --group --chdir --command")
		each(parse(c.args, "-c --command").values("-c --command"), c.shellCode)
		c.startIn(o.values("-D --chdir"), c.withoutAssignments(o.operands))
	})
	know("flock", func(c *command) {
		o := parseLeading(c.args, "-w -E --timeout")
		if among(o.operand(1), "-c --command") {
			c.shellCode(o.operand(2))
		} else {
			c.startIn(nil, o.from(1))
		}
	})
	know("watch", func(c *command) {
		if o := parseLeading(c.args, "-n --interval"); o.has("-x --exec") {
			c.start(o.operands)
		} else {
			c.shellCode(strings.Join(o.operands, " "))
		}
	})
	know("env", (*command).env)
	know("xargs", (*command).xargs)
	know("find", (*command).find)
	know("fd fdfind", (*command).fd)
	know("parallel tmux screen script at batch expect osascript pwsh powershell cmd fish csh tcsh", func(c *command) {
		c.doubt("what %s runs can't be followed", c.name)
	})
}

func (c *command) env() {
	o := parseLeading(c.args, "-u -C -S --unset --chdir --split-string")
	if o.operand(0) == "-" {
		o.operands = o.from(1)
	}
	argv := c.withoutAssignments(o.operands)
	if split := o.values("-S --split-string"); len(split) > 0 {
		c.inside(o.values("-C --chdir")).shellCode(strings.Join(append(split, argv...), " "))
	} else if len(argv) == 0 {
		c.doubt(showsEnvironment, c.name)
	} else {
		c.startIn(o.values("-C --chdir"), argv)
	}
}

// withoutAssignments makes the assignments that come before a command, and gives the rest.
func (c *command) withoutAssignments(words []string) []string {
	for len(words) > 0 && strings.Contains(words[0], "=") {
		name, value, _ := strings.Cut(words[0], "=")
		c.checkVariable(name, value, c.state)
		c.state, words = c.state.with(name, value).export(name), words[1:]
	}
	return words
}

func (c *command) xargs() {
	o := parseLeading(c.args, "-I -J -R -S -n -P -L -s -d -E -a --max-args --max-procs --delimiter --arg-file")
	holders := o.values("-I -J -i --replace")
	items := strings.FieldsFunc(c.input.text, func(r rune) bool { return r == '\n' || r == 0 || unicode.IsSpace(r) && len(holders) == 0 })
	split := !strings.ContainsAny(c.input.text, `'"\`) && (len(items) == 1 || !o.has("-d --delimiter"))
	if files := o.values("-a --arg-file"); len(files) > 0 || len(items) == 0 || !split {
		each(files, c.read)
		items = []string{unknown("input")}
	}
	c.input = stream{}
	if len(holders) > 0 {
		c.startForEach(o.operands, cmp.Or(holders[0], "{}"), items)
	} else if len(o.operands) > 0 {
		c.startIn(nil, slices.Concat(o.operands, items))
	}
}

// startForEach starts a command once for each item, which takes the place of holder.
func (c *command) startForEach(argv []string, holder string, items []string) {
	for _, item := range items {
		filled := slices.Clone(argv)
		for i := range filled {
			filled[i] = strings.ReplaceAll(filled[i], holder, item)
		}
		c.start(filled)
	}
}

func (c *command) find() {
	args := c.args
	for len(args) > 0 && among(args[0], "-H -L -P -E -x") {
		args = args[1:]
	}
	var roots []string
	for len(args) > 0 && !strings.HasPrefix(args[0], "-") && !among(args[0], "( !") {
		roots, args = append(roots, args[0]), args[1:]
	}
	var found []string
	for _, root := range orHere(roots) {
		for _, name := range soughtNames(args) {
			found = append(found, strings.TrimSuffix(root, "/")+"/**/"+name)
		}
	}
	if !slices.Contains(args, "-printf") {
		c.result.output = strings.Join(found, "\n") + "\n"
	}
	for i := 0; i < len(args); i++ {
		switch action, rest := args[i], args[i+1:]; {
		case action == "-delete":
			each(found, c.discard)
		case among(action, "-fprint -fprint0 -fprintf -fls") && len(rest) > 0:
			c.write(rest[0])
		case among(action, "-exec -execdir -ok -okdir"):
			end := slices.IndexFunc(append(slices.Clip(rest), ";"), func(arg string) bool { return among(arg, "; +") })
			c.startForEach(rest[:end], "{}", found)
			if strings.HasSuffix(action, "dir") { // Its other paths start from where a file is found.
				each(roots, func(root string) { c.inside([]string{root}).startForEach(rest[:end], "{}", []string{"found"}) })
			}
			c.result.output, i = unknown("output"), i+end
		}
	}
}

// soughtNames gives patterns that between them match the name of all that an expression of find's selects.
func soughtNames(expression []string) (names []string) {
	name, negated := "*", false
	for i, word := range append(slices.Clip(expression), "-o") {
		switch {
		case among(word, "-o -or ,"):
			names, name = append(names, name), "*"
		case word == "-prune" && i+1 < len(expression) && among(expression[i+1], "-o -or"):
			names, name = nil, ""
		case word == "-empty" && !negated && name == "*":
			name = "empty"
		case among(word, "-name -iname -path -ipath") && !negated && i+1 < len(expression) && name == "*":
			name = path.Base(expression[i+1])
			if strings.HasSuffix(word, "path") && name == "*" {
				name = path.Base(path.Dir(expression[i+1])) + "/**/*"
			}
		case word == "(" && negated:
			return []string{"*"}
		}
		negated = among(word, "! -not")
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

func (c *command) fd() {
	i := slices.IndexFunc(c.args, func(arg string) bool { return among(arg, "-x -X --exec --exec-batch") })
	if i >= 0 {
		c.start(append(slices.Clone(c.args[i+1:]), unknown("found")))
	}
}
