package footprint

import (
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/pawl/pawl/internal/data/lazy"
)

// maxSearchedBytes is the size of the largest file that pawl searches itself.
const maxSearchedBytes = 1 << 20

// knowReaders enters the programs that show what files hold.
func knowReaders() {
	for names, valued := range map[string]string{
		"cat tac less more bat nl rev strings od hexdump base32 zcat cmp comm paste join column fold fmt expand": "",
		"head tail": "-n -c --lines --bytes",
		"cut":       "-d -f -c -b",
	} {
		know(names, func(c *command) {
			files := slices.DeleteFunc(parse(c.args, valued).operands, func(word string) bool { return word == "-" })
			each(files, c.readTree)
			if len(files) == 0 && among(c.name, "cat head tail") {
				c.result.output = c.input.text
			}
		})
	}
	know("diff", func(c *command) {
		o := parse(c.args, "-x -I -U --exclude")
		files := slices.DeleteFunc(o.operands, func(word string) bool { return word == "-" })
		each(files, c.readTree)
		if o.has("-r --recursive") && !o.has("-q --brief") {
			c.showTrees(files, o.values("-x --exclude"))
		}
	})
	know("sort shuf base64 iconv", func(c *command) {
		o := parse(c.args, "-o -k -t -T -S -w --output")
		each(o.operands, c.read)
		each(o.values("-o --output"), c.write)
		if len(o.operands) == 0 && c.name == "sort" {
			c.result.output = c.input.text
		}
	})
	know("uniq xxd", func(c *command) {
		o := parse(c.args, "-f -s -w -l -g")
		c.read(o.operand(0))
		c.write(o.operand(1))
	})
	know("jq yq", func(c *command) {
		o := parse(c.args, "--indent --arg --argjson")
		files := o.from(1 + len(o.values("--arg --argjson")))
		each(files, c.read)
		if o.has("-i --inplace --in-place") {
			each(files, c.write)
		} else if wholeEnvironment().MatchString(o.operand(0)) {
			c.doubt(showsEnvironment, c.name)
		}
	})
	know("grep egrep fgrep zgrep rg ag ack", (*command).grep)
	know("sed gsed", (*command).sed)
	know("awk gawk mawk nawk", (*command).awk)
}

var (
	wholeEnvironment = lazy.Regexp(`^(env|\$ENV)$`)
	// basicOperators turns a basic regular expression into one that matches at least as much.
	basicOperators = strings.NewReplacer(`\|`, "|", `\(`, "(", `\)`, ")", `\+`, "+", `\?`, "?", `\{`, "{", `\}`, "}", `\<`, "", `\>`, "", "(", `\(`, ")", `\)`, "+", `\+`, "?", `\?`)
	// sedEffect matches the commands of sed that run a program or use another file.
	sedEffect = lazy.Regexp(`(?m)(^|[;{])\s*([\d$,]*|/[^/]*/)\s*([ewWrR] |e$)|[/|#,][gpiI\d]*(e[gp]*\s*($|[;}])|w\s+\S+$)`)
	// awkEffect matches the ways in which awk does either.
	awkEffect = lazy.Regexp(`system\s*\(|getline|ENVIRON|\bprintf?\b("[^"]*"|[^;}"])*(>>?|\|)\s*("|[A-Za-z_$(])`)
)

func (c *command) grep() {
	valued := "-e -f -m -A -B -C -d --regexp --file --include --exclude --exclude-dir --max-count --context"
	if c.name == "rg" {
		valued += " -g -t -T -r -j -M --glob --iglob --type --type-not --replace --max-depth --pre --sort"
	}
	o := parse(c.args, valued)
	patterns, files := o.values("-e --regexp"), o.operands
	if len(patterns) == 0 && !o.has("-f --file --files") {
		patterns, files = []string{o.operand(0)}, o.from(1)
	}
	each(o.values("-f --file"), c.read)
	each(o.values("--pre"), c.shellCode)
	searchesTrees := !strings.Contains(c.name, "grep") && c.input.text == "" || o.has("-r -R --recursive --dereference-recursive")
	if len(files) == 0 && !searchesTrees {
		if !o.has("-o -c -n --only-matching") {
			c.result.output = c.input.text
		}
		return
	}
	searchesHidden := strings.Contains(c.name, "grep") || o.has("-u --hidden -. --unrestricted")
	if o.has("-l -L -q -c --files --files-with-matches --quiet --count") { // It shows no line, but could test guesses at one.
		each(slices.DeleteFunc(slices.Clone(files), isPattern), func(word string) { c.mayRead(word) })
		if len(files) <= 1 && !o.has("-q -c") {
			c.result.output = path.Join(orHere(files)[0], "**", "found") + "\n"
			shows := c.wouldShow(o, patterns)
			for _, name := range c.guardFilesIn(orHere(files)[0]) {
				if file := path.Join(orHere(files)[0], name); (searchesHidden || name[0] != '.') && shows(c.absolute(file)) != o.has("-L") {
					c.result.output += file + "\n"
				}
			}
		}
		return
	}
	shows := c.wouldShow(o, patterns)
	only := o.values("--include -g --glob --iglob")
	for _, file := range orHere(files) {
		if isPattern(file) {
			c.readIf(file, shows)
			continue
		}
		c.readTree(file)
		if !searchesTrees || !searchesHidden && len(only) == 0 {
			continue
		}
		for _, name := range c.settingsIn(file, o.values("--exclude")) {
			if (len(only) == 0 || matchesAny(only, name)) && shows(name) {
				c.noteRead(name)
			}
		}
	}
}

// settingsIn lists the .env files at the top of a folder and one level down, where a project keeps its secrets.
func (c *command) settingsIn(folder string, excluded []string) (files []string) {
	if isUnknown(c.absolute(folder)) {
		return nil
	}
	for _, pattern := range []string{"/.env*", "/*/.env*"} {
		if names := c.named(folder + pattern); len(names) > 0 {
			files = append(files, names[1:]...)
		}
	}
	return slices.DeleteFunc(files, func(file string) bool { return matchesAny(excluded, file) })
}

// showTrees notes that the command prints all that some folders hold.
func (c *command) showTrees(folders, excluded []string) {
	for _, folder := range folders {
		each(c.settingsIn(folder, excluded), c.noteRead)
	}
}

func matchesAny(patterns []string, file string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		return doublestar.MatchUnvalidated(strings.TrimPrefix(pattern, "./"), path.Base(file)) || strings.HasPrefix(pattern, "!")
	})
}

// wouldShow gives a test of whether a search would show any line of a file. Most searches of
// a whole project pass over its .env, and only those that would quote it read it.
func (c *command) wouldShow(o options, patterns []string) func(file string) bool {
	source := strings.Join(patterns, "|")
	if c.name == "fgrep" || o.has("-F --fixed-strings") {
		source = strings.ReplaceAll(regexp.QuoteMeta(source), `\|`, "|")
	} else if c.name == "grep" && !o.has("-E -P --extended-regexp --perl-regexp") {
		source = basicOperators.Replace(source)
	}
	flags := "(?m)"
	if o.has("-i -S --ignore-case --smart-case") {
		flags = "(?mi)"
	}
	sought, unreadable := regexp.Compile(flags + source)
	return func(file string) bool {
		info, err := os.Stat(file)
		// To open the store here would drop this process's locks on it.
		if err != nil || !info.Mode().IsRegular() || c.isPrivate(c.resolve(file)) {
			return false
		} else if unreadable != nil || isUnknown(source) || o.has("-v --invert-match") || info.Size() > maxSearchedBytes {
			return true
		}
		contents, err := os.ReadFile(file)
		return err == nil && sought.Match(contents)
	}
}

func (c *command) sed() {
	// BSD's -i takes a suffix, which is usually empty. GNU's takes one only when it is joined.
	var args []string
	for _, arg := range c.args {
		if strings.HasPrefix(arg, "-i.") {
			arg = "-i"
		}
		if arg != "" {
			args = append(args, arg)
		}
	}
	o := parse(args, "-e -f -l --expression --file")
	c.edit(o, "-e --expression", sedEffect(), o.mayHave("-i -I --in-place"))
}

func (c *command) awk() {
	o := parse(c.args, "-F -v -f -i -e --file --source")
	c.edit(o, "-e --source", awkEffect(), o.has("-i"))
}

// edit traces a program that applies a script to files.
func (c *command) edit(o options, scriptFlags string, effect *regexp.Regexp, inPlace bool) {
	scripts, files := o.values(scriptFlags), o.operands
	if len(scripts) == 0 && !o.has("-f --file") {
		scripts, files = []string{o.operand(0)}, o.from(1)
	}
	if slices.ContainsFunc(scripts, effect.MatchString) {
		c.doubt("the script of %s may run programs or use other files", c.name)
	}
	each(files, c.read)
	if inPlace {
		each(files, c.write)
	}
}
