package footprint

import (
	"bytes"
	"cmp"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/data/lazy"
)

const (
	// gitQueries change nothing.
	gitQueries = `status log show diff blame annotate grep shortlog describe rev-parse rev-list ls-files ls-tree ls-remote cat-file show-ref
		for-each-ref merge-base name-rev check-ignore count-objects diff-tree diff-index range-diff whatchanged cherry fsck var version help verify-commit verify-tag`
	// gitOrdinary are the other subcommands that are known to lose nothing, unless gitLoss says so.
	gitOrdinary = `add am apply archive bisect branch bundle checkout cherry-pick clean clone commit config fetch format-patch gc hash-object init lfs merge mv
		notes pull push rebase reflog remote reset restore revert rm sparse-checkout stash submodule switch symbolic-ref tag update-index worktree`
)

// gitValued has the flags that take a value, for the subcommands whose operands matter. Under
// another subcommand the same letter may take none, and would hide the flag after it.
var gitValued = map[string]string{
	"commit":   "-m -F -c -C --message --file --author --date",
	"checkout": "-b -B --orphan --conflict --pathspec-from-file",
	"switch":   "-c -C --orphan --conflict",
	"restore":  "-s --source --conflict --pathspec-from-file",
	"clone":    "-b -o -c --branch --origin --depth --filter",
	"init":     "-b --initial-branch",
	"worktree": "-b -B",
	"config":   "-f --file",
	"clean":    "-e --exclude",
	"push":     "-o --push-option",
	"stash":    "-m --message",
	"tag":      "-m --message",
	"log":      "-S -G --grep",
	"archive":  "-o", "format-patch": "-o",
}

// gitSteering matches the settings that make git run a program, or push by force.
var gitSteering = lazy.Regexp(`(?i)^(alias\.|include|filter\.|credential\.|clean\.requireforce|diff\.external|core\.(hookspath|sshcommand|fsmonitor|worktree)|remote\..*\.(push|mirror)\b)`)

func (c *command) git() {
	global := parseLeading(c.args, "-C -c --git-dir --work-tree --namespace --config-env")
	for _, setting := range global.values("-c --config-env") {
		name, value, _ := strings.Cut(setting, "=")
		c.checkGitSetting(name, value)
	}
	each(global.values("--git-dir --work-tree"), func(word string) { c.inside([]string{word}).worksHere() })
	moved, verb := c.inside(global.values("-C")), global.operand(0)
	o := parse(global.from(1), gitValued[verb]+" --output")
	moved.name = "git " + verb
	switch loss := moved.gitLoss(verb, o); {
	case verb == "" || o.has("--help -h"):
	case loss != "":
		c.destroy("git %s %s", verb, loss)
	case verb == "grep" && o.has("--no-index --no-exclude-standard") && !o.has("--exclude-standard"): // It searches ignored files too.
		moved.name, moved.args = "grep", append([]string{"-r"}, global.from(1)...)
		moved.grep()
	case among(verb, gitQueries):
		c.result.output = cmp.Or(moved.gitQuery(verb, o), c.result.output)
	case among(verb, gitOrdinary):
		moved.gitChange(verb, o)
		if verb == "branch" && o.has("--show-current") {
			c.result.output = "branch\n"
		}
	default:
		c.doubt("what git %s does is not known", verb)
	}
}

func (c *command) checkGitSetting(name, value string) {
	if gitSteering().MatchString(name) {
		c.doubt("the setting %s changes what git does", name)
	} else if among(strings.ToLower(name), "core.pager core.editor sequence.editor") {
		c.shellCode(value)
	}
}

// gitLoss says what work or history a subcommand loses, if any.
func (c *command) gitLoss(verb string, o options) string {
	const uncommitted, rewrites, unreachable = "throws away uncommitted work", "rewrites history", "deletes commits that nothing else may hold"
	forced, action := o.mayHave("-f --force"), o.operand(0)
	everywhere := slices.ContainsFunc(o.operands, func(word string) bool {
		return among(word, ":/ * :") || within(c.Workspace, c.folder(word)) || path.Clean(word) == "."
	})
	switch {
	case verb == "push" && o.has("-n --dry-run"):
	case verb == "push" && (o.mayHave("-f -d --force-with-lease --mirror --delete --prune") ||
		slices.ContainsFunc(o.operands, func(ref string) bool { return strings.HasPrefix(ref, "+") || strings.HasPrefix(ref, ":") })):
		return "overwrites or deletes what the remote has"
	case verb == "reset" && o.mayHave("--hard --merge"),
		verb == "clean" && !o.has("-n --dry-run"),
		verb == "checkout" && (forced || everywhere),
		verb == "switch" && (forced || o.mayHave("--discard-changes")),
		verb == "restore" && everywhere && changesWorkTree(o),
		verb == "stash" && among(action, "drop clear"),
		verb == "worktree" && action == "remove" && forced,
		verb == "read-tree" && o.has("--reset"),
		verb == "checkout-index" && forced:
		return uncommitted
	case verb == "commit" && o.mayHave("--amend"),
		verb == "rebase" && !o.has("--abort --continue --quit --show-current-patch"),
		among(verb, "filter-branch filter-repo replace update-ref"):
		return rewrites
	case verb == "branch" && (o.has("-D -M -C") || forced),
		verb == "reflog" && among(action, "expire delete drop"),
		verb == "gc" && o.mayHave("--prune"),
		verb == "prune" && !o.has("-n --dry-run"):
		return unreachable
	}
	return ""
}

func changesWorkTree(restore options) bool {
	return !restore.has("-S --staged") || restore.has("-W --worktree")
}

// trackedFiles stands for the names in a list that git prints.
const trackedFiles = "**/tracked"

// gitQuery gives what a query prints, if that is known.
func (c *command) gitQuery(verb string, o options) string {
	each(o.values("--output"), c.write)
	files := o.operands
	if verb == "grep" {
		files = o.from(1)
	}
	if among(verb, "show diff blame annotate cat-file grep") || verb == "log" && o.has("-p --patch") {
		for _, word := range files {
			if revision, file, found := strings.Cut(word, ":"); !found || revision != "" || !strings.ContainsAny(file, "!^(") {
				c.mayRead(cmp.Or(file, word))
			}
		}
	}
	switch {
	case verb == "rev-parse" && o.has("--show-toplevel"):
		for dir := c.dir; path.Dir(dir) != dir; dir = path.Dir(dir) {
			if _, err := os.Stat(dir + "/.git"); err == nil || dir == c.Workspace && !c.isFolder(path.Dir(dir)+"/.git") {
				return dir + "\n"
			}
		}
	case verb == "rev-parse" && o.has("--short --abbrev-ref"), verb == "describe", verb == "merge-base":
		return "revision\n"
	case verb == "ls-files" && !o.has("-o --others") && len(files) == 1 && isPattern(files[0]):
		return "**/" + files[0] + "\n"
	case verb == "ls-files" && !o.has("-o --others"), verb == "diff" && o.has("--name-only"):
		return trackedFiles + "\n"
	}
	return ""
}

// gitChange traces a subcommand that changes a repository.
func (c *command) gitChange(verb string, o options) {
	action := o.operand(0)
	switch {
	case verb == "clone":
		made := cmp.Or(o.operand(1), strings.TrimSuffix(path.Base(action), ".git"))
		c.writeTree(made)
		c.folders[c.folder(made)] = true
		return
	case verb == "init":
		c.write(cmp.Or(action, "."))
		return
	case verb == "config":
		c.gitConfig(o)
		return
	case among(verb, "branch tag remote reflog") && action == "" || among(action, "list show get-url") || o.has("--list"):
		return
	case verb == "worktree" && among(action, "add remove move"):
		each(o.from(1)[:min(1, len(o.from(1)))], c.writeTree)
	case verb == "rm" && !o.has("--cached"):
		each(o.operands, c.remove)
	case verb == "mv":
		each(o.operands, c.read)
		each(o.operands, c.writeTree)
	case among(verb, "add hash-object"): // What is in the repository can be shown under no name.
		each(o.operands, func(word string) { c.mayRead(word) })
	case among(verb, "archive format-patch"):
		each(o.values("-o --output"), c.write)
	case verb == "apply":
		if c.applyDiff(o.operands); o.mayHave("-R --reverse") && len(o.operands) == 0 && !o.has("--check --cached") {
			c.doubt("git apply takes back changes that may be nowhere else")
		}
	case verb == "stash" && o.mayHave("-a --all") && len(c.guardFilesIn(c.Workspace)) > 0:
		c.tamper("git stash --all takes away ignored files, such as those on which the guard depends")
	case verb == "stash" && o.mayHave("-u --include-untracked") && action != "show" && slices.ContainsFunc(c.guardFilesIn(c.Workspace), c.isUntracked):
		c.doubt("git stash takes away untracked files, and the guard may depend on some")
	case verb == "bisect" && action == "run":
		c.start(o.from(1))
	case verb == "submodule" && action == "foreach":
		c.shellCode(strings.Join(c.args[slices.Index(c.args, action)+1:], " "))
	case verb == "restore" && changesWorkTree(o), verb == "checkout" && c.checksOutFiles(o):
		each(o.operands, c.writeTree)
		c.doubt("git %s throws away any uncommitted changes to %s", verb, cmp.Or(strings.Join(o.operands, " "), "some files"))
	case verb == "reset" && movesBranch().MatchString(action) && len(o.operands) == 1 && o.afterDashes == 0,
		verb == "checkout" && o.has("-B"), verb == "switch" && o.has("-C --force-create"), verb == "tag" && o.mayHave("-d -f --delete --force"),
		among(verb, "fetch pull") && slices.ContainsFunc(o.from(1), func(ref string) bool {
			return strings.Contains(ref, ":") && !strings.Contains(ref, ":refs/remotes/") && (strings.HasPrefix(ref, "+") || o.mayHave("-f --force"))
		}):
		c.doubt("git %s moves or deletes a name, which may leave commits behind", verb)
	case among(verb, "push reset checkout") && slices.ContainsFunc(o.operands, isUnknown):
		c.doubt("an argument of git %s is not known", verb)
	}
	c.worksHere()
}

// movesBranch matches the revisions that are usually given to `git reset`, and are not HEAD.
var movesBranch = lazy.Regexp(`[~^@]|^[0-9a-f]{7,40}$|^(origin|upstream)/|^(main|master|ORIG_HEAD)$`)

// checksOutFiles tells `git checkout FILE` from `git checkout BRANCH`.
func (c *command) checksOutFiles(o options) bool {
	if o.afterDashes > 0 || len(o.operands) > 1 || o.mayHave("--pathspec-from-file") {
		return true
	}
	info, err := os.Stat(c.absolute(o.operand(0)))
	return !o.has("-b -B") && (err == nil && !info.IsDir() || isPattern(o.operand(0)) || strings.HasSuffix(o.operand(0), "/"))
}

// builtFolders are the usual names of folders that a build makes again.
const builtFolders = "build dist out bin obj target tmp coverage vendor node_modules"

// isUntracked reports whether a path from the workspace's top is neither in git's index nor named by a .gitignore there.
// Claude Code has git ignore its local settings.
func (c *command) isUntracked(name string) bool {
	index, _ := os.ReadFile(c.Workspace + "/.git/index")
	ignored, _ := os.ReadFile(c.Workspace + "/.gitignore")
	top, _, _ := strings.Cut(name, "/")
	return path.Base(name) != "settings.local.json" && !bytes.Contains(index, []byte(name+"\x00")) && !bytes.Contains(ignored, []byte(top))
}

// holdsSource reports whether a word names a folder, or all in one, in which the workspace's
// repository tracks files. It looks for the name in git's index, where each path follows two
// bytes that give its length.
func (c *command) holdsSource(word string) bool {
	word = everything().ReplaceAllString(word, "")
	folder, inside := strings.CutPrefix(c.folder(word), c.Workspace+"/")
	if !inside || among(path.Base(folder), builtFolders) || !c.isFolder(word) {
		return false
	}
	index, _ := os.ReadFile(c.Workspace + "/.git/index")
	parts := bytes.Split(index, []byte(folder+"/"))
	return slices.ContainsFunc(parts[:len(parts)-1], func(before []byte) bool { return len(before) > 1 && before[len(before)-2] == 0 })
}

func (c *command) gitConfig(o options) {
	setting := o.operands
	if among(o.operand(0), "set unset") {
		setting = append(o.from(1), "")
	}
	if len(setting) < 2 && !o.has("--unset --unset-all --edit") || o.has("--get --get-all --get-regexp") || o.operand(0) == "get" {
		return
	}
	switch {
	case o.has("--global"):
		c.write("~/.gitconfig")
	case o.has("--system"):
		c.write("/etc/gitconfig")
	default:
		each(o.values("-f --file"), c.write)
		c.worksHere()
	}
	if len(setting) >= 2 {
		c.checkGitSetting(setting[0], setting[1])
	}
}
