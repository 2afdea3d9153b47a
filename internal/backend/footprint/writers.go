package footprint

import (
	"cmp"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/data/lazy"
)

var (
	// attachedFile matches an argument by which curl sends a file.
	attachedFile = lazy.Regexp(`^(?:[\w-]+=?)?[@<]([^;]+)`)
	loopback     = lazy.Regexp(`^(\w+://)?(localhost|127\.0\.0\.1|\[::1\])(:\d+)?(/|$)`)
)

// knowWriters enters the programs that change files.
func knowWriters() {
	know("rm unlink rimraf trash del-cli", func(c *command) {
		each(parse(c.args, "").operands, c.discard)
	})
	know("rmdir", func(c *command) { each(parse(c.args, "").operands, c.write) })
	know("touch truncate mkfifo fallocate", func(c *command) {
		each(parse(c.args, "-s -d -t -r -l -m --size --date --reference").operands, c.write)
	})
	know("vi vim nvim nano emacs ed ex sponge dos2unix unix2dos gzip gunzip bzip2 bunzip2 xz unxz zstd", func(c *command) {
		o := parse(c.args, "")
		each(o.operands, c.read)
		if o.has("-r --recursive") && !o.has("-c --stdout") {
			each(o.operands, c.writeAll)
		} else if !o.has("-c --stdout") || among(c.name, "vi vim nvim ex") {
			each(o.operands, c.write)
		}
	})
	know("mkdir", func(c *command) {
		for _, word := range parse(c.args, "-m --mode").operands {
			c.write(word)
			for name := c.folder(word); path.Dir(name) != name; name = path.Dir(name) {
				c.folders[name] = true
			}
		}
	})
	know("tee", func(c *command) {
		each(parse(c.args, "").operands, func(word string) { c.fill(word, c.input.text) })
		c.result.output = c.input.text
	})
	know("dd", func(c *command) {
		for _, arg := range c.args {
			if name, word, _ := strings.Cut(arg, "="); name == "if" {
				c.read(word)
			} else if name == "of" {
				c.write(word)
			}
		}
	})
	know("chmod chown chgrp chattr setfacl", (*command).changeMode)
	know("cp mv ln install rsync scp", (*command).copy)
	know("tar", (*command).tar)
	know("zip", func(c *command) {
		o := parse(c.args, "-x -P")
		c.write(o.operand(0))
		each(o.from(1), c.readTree)
		if o.has("-m --move") {
			each(o.from(1), c.remove)
		}
	})
	know("rename", func(c *command) { each(parse(c.args, "").from(1), c.remove) })
	know("go", func(c *command) {
		if bin := c.variable("GOBIN"); slices.Contains(c.args, "install") && bin != "" && !isUnknown(bin) {
			c.writeTree(bin)
		} else if slices.Contains(c.args, "install") && slices.ContainsFunc(c.args, func(arg string) bool { return programName(strings.Split(arg, "@")[0]) == "pawl" }) {
			c.doubt("go install may replace pawl's program")
		}
		c.unfamiliar()
	})
	know("unzip", func(c *command) {
		if o := parse(c.args, "-d -P"); !o.has("-l -p -t") {
			each(orHere(o.values("-d")), c.writeTree)
		}
	})
	know("patch", func(c *command) {
		o := parse(c.args, "-p -d -i -o --directory --input --output")
		moved := c.inside(o.values("-d --directory"))
		each(append(o.values("-o --output"), cmp.Or(o.operand(0), ".")), moved.write)
		moved.applyDiff(append(o.values("-i --input"), o.from(1)...))
	})
	know("apply_patch applypatch", func(c *command) { c.patch(cmp.Or(parse(c.args, "").operand(0), c.input.text)) })
	know("curl", (*command).curl)
	know("wget", (*command).wget)
}

// fill notes what a command puts in a file, which a later one may run.
func (c *command) fill(word, contents string) {
	if word != "" && word != "-" {
		c.write(word)
		c.contents[c.folder(word)] = contents
	}
}

// writeAll is for a command that changes every file in a folder.
func (c *command) writeAll(folder string) {
	c.writeTree(folder)
	each(c.guardFilesIn(folder), func(name string) { c.write(folder + "/" + name) })
}

// applyDiff notes the files that a unified diff names, on standard input or in one of some files.
func (c *command) applyDiff(files []string) {
	diff := c.input.text
	for _, file := range files {
		diff += "\n" + c.startOf(file)
	}
	if isUnknown(diff) && len(c.guardFilesIn(c.Workspace)) > 0 {
		c.doubt("%s applies a diff that is not known, which could change the guard", c.name)
	}
	for line := range strings.Lines(diff) {
		if words := strings.Fields(line); len(words) > 1 && among(words[0], "+++ ---") {
			c.write(strings.TrimPrefix(strings.TrimPrefix(words[1], "a/"), "b/"))
		}
	}
}

// discard removes files, and doubts that if they may be the project's own.
func (c *command) discard(word string) {
	c.remove(word)
	if word == trackedFiles {
		c.doubt("%s removes the files that git lists, with any uncommitted work in them", c.name)
	} else if c.holdsSource(word) {
		c.doubt("%s removes %s, a folder that git tracks, with any uncommitted work in it", c.name, word)
	}
}

func (c *command) changeMode() {
	o := parse(c.args, "")
	files := o.from(1)
	if o.has("-r -w -x -i --reference") { // The mode looked like a flag.
		files = o.operands
	}
	each(files, c.writeTree) // Even with no -R, a folder's mode can close all that is in it.
	if o.mayHave("-R --recursive") && slices.ContainsFunc(files, func(word string) bool { return c.folder(word) == c.Workspace }) {
		c.doubt("%s changes every file of the workspace, the repository's own included", c.name)
	}
}

// copy traces the programs that take sources and then a destination.
func (c *command) copy() {
	valued := map[string]string{"install": "-m -o -g -t --target-directory", "rsync": "-e -f --exclude --include --filter --rsh", "scp": "-i -P -o -F -J"}
	o := parse(c.args, cmp.Or(valued[c.name], "-t -S --target-directory"))
	sources, target := o.operands, "."
	folders := o.values("-t --target-directory")
	switch {
	case c.name == "install" && o.has("-d"):
		each(sources, c.write)
		return
	case len(folders) > 0 && folders[0] != "":
		target = folders[0] + "/"
	case len(sources) > 1:
		sources, target = sources[:len(sources)-1], sources[len(sources)-1]
	}
	if among(c.name, "rsync scp") && slices.ContainsFunc(o.operands, func(word string) bool { return strings.Contains(word, ":") }) {
		c.doubt("%s reaches another host", c.name)
	}
	if slices.ContainsFunc(o.flags, func(f flag) bool { return strings.HasPrefix(f.name, "--del") }) {
		c.remove(target)
	}
	intoFolder := !o.has("-T -n") && c.isFolder(target) || strings.HasSuffix(target, "/") || len(sources) > 1
	for _, source := range sources {
		made := target
		if intoFolder && (c.name != "rsync" || !strings.HasSuffix(source, "/")) {
			made += "/" + path.Base(source)
		}
		c.copyOne(o, source, made)
	}
}

func (c *command) copyOne(o options, source, made string) {
	switch {
	case c.name == "ln" && o.has("-s --symbolic"):
		folder, name := path.Split(c.absolute(made))
		c.change(made, toNothing) // It replaces a link, and does not follow it.
		c.links[path.Join(c.resolve(folder), name)] = source
		if isUnknown(source) {
			c.doubt("ln makes a link to %s, which is not known", source)
		}
		return
	case c.name == "mv" || o.has("--remove-source-files"):
		c.remove(source)
		if device().MatchString(c.absolute(made)) {
			c.doubt("%s puts %s in the place of the device %s", c.name, source, made)
		}
	case c.name == "ln" || c.name == "cp" && o.has("-l -s --link --symbolic-link"): // The new name is as good as the old.
		c.write(source)
	}
	c.readTree(source)
	c.writeTree(made)
	if target := c.folder(made); !isUnknown(target) && !isPattern(source) {
		// The workspace may be copied into, but not so that a client's settings or pawl's files are.
		for _, name := range slices.Concat(c.guardFilesIn(source), c.guardFilesIn(made)) {
			if _, err := os.Lstat(c.folder(source) + "/" + name); err == nil {
				c.write(target + "/" + name)
			}
		}
	}
	if isPattern(source) {
		for _, found := range c.named(source) {
			c.writeTree(path.Dir(made) + "/" + path.Base(found))
		}
	}
}

func (c *command) tar() {
	args := slices.Clone(c.args)
	if len(args) > 0 && !strings.HasPrefix(args[0], "-") { // In `tar cfz`, letters after the f are flags too.
		args[0] = "-" + strings.ReplaceAll(args[0], "f", "") + strings.Repeat("f", strings.Count(args[0], "f"))
	}
	o := parse(args, "-f -C -T -X -I --file --directory --exclude --files-from --to-command --use-compress-program")
	archives := slices.DeleteFunc(o.values("-f --file"), func(word string) bool { return word == "-" })
	moved := c.inside(o.values("-C --directory"))
	each(o.values("-I --to-command --use-compress-program"), c.shellCode)
	switch {
	case o.has("-P --absolute-names --checkpoint-action"):
		c.doubt("tar may write anywhere")
	case o.has("-x --extract --get"):
		moved.writeTree(".")
	case o.has("-c -r -u --create --append --update"):
		each(archives, c.write)
		each(o.operands, moved.readTree)
		if len(archives) == 0 {
			moved.showTrees(o.operands, o.values("--exclude"))
		}
	}
	if o.has("--remove-files") {
		each(o.operands, moved.remove)
	}
}

func (c *command) curl() {
	const (
		sends  = "-d -F -H --data --data-binary --data-urlencode --data-ascii --json --form --header"
		reads  = "-T -K --upload-file --config"
		writes = "-o -D -c --output --dump-header --cookie-jar"
	)
	o := parse(c.args, sends+" "+reads+" "+writes+" -X -u -A -e -m -w -x -b --request --output-dir")
	for _, value := range o.values(sends) {
		if found := attachedFile().FindStringSubmatch(value); found != nil {
			c.read(found[1])
		}
	}
	each(o.values(reads), c.read)
	moved := c.inside(o.values("--output-dir"))
	each(o.values(writes), func(word string) { moved.fill(word, unknown("download")) })
	for _, address := range o.operands {
		if file, isFile := strings.CutPrefix(address, "file://"); isFile {
			c.read(file)
		} else if o.has("-O --remote-name") {
			moved.fill(path.Base(address), unknown("download"))
		}
	}
	if slices.ContainsFunc(o.values("-X --request"), func(method string) bool { return strings.EqualFold(method, "DELETE") }) &&
		!slices.ContainsFunc(o.operands, loopback().MatchString) {
		c.doubt("curl deletes something on another host")
	}
}

func (c *command) wget() {
	o := parse(c.args, "-O -o -P -i -t -T -U --output-document --output-file --directory-prefix --post-file --body-file --input-file")
	each(o.values("-i --input-file --post-file --body-file"), c.read)
	each(o.values("-o --output-file"), c.write)
	files := o.values("-O --output-document")
	if len(files) == 0 {
		each(o.operands, func(address string) { files = append(files, path.Base(address)) })
	}
	moved := c.inside(o.values("-P --directory-prefix"))
	each(files, func(word string) { moved.fill(word, unknown("download")) })
}
