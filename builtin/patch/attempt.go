package patch

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/backend/process"
	"github.com/pawl/pawl/internal/backend/sandbox"
)

// attempt is a copy of a staged tree, and the way to run checks on it.
//
// A check must not pass on other code than the staged. Two things see to that. Whatever
// leads to the working tree, or to an installed copy of its code, is turned to the staged
// copy. And the sandbox keeps both unreadable, so a way that was missed fails.
type attempt struct {
	*stage
	call pawl.Call
	args checkArgs
	// edited has the paths that the edits change.
	edited []string
	// doubted are files that could hold the repository's code, and so are unreadable too.
	doubted []string

	// The rest is set by prepare. command is all of a check but its argv and streams.
	command process.Command
	// linked are the untracked paths of the working tree that the copy has links to.
	linked []string
	// installed are the paths of installed or published copies of the repository's code. Among
	// them are programs, which were built from it.
	installed, programs []string
	// redirected are the Python modules that only PYTHONPATH leads to the copy.
	redirected []string
	// repoPath matches the working tree's path in a text, between the characters around it.
	repoPath *regexp.Regexp
}

// prepare writes the copy with its dependencies, and works out how checks run in it.
func (a *attempt) prepare(ctx context.Context) error {
	if err := a.checkOut(ctx); err != nil {
		return err
	}
	spellings := regexp.QuoteMeta(a.repo.dir) + "|" + regexp.QuoteMeta(filepath.Clean(absolute(a.call.Dir, a.args.Repo)))
	repoPath, err := regexp.Compile(`(^|[\s"'=:;,(])(?:` + spellings + `)($|[\s"':;,)/\\])`)
	if err != nil {
		return fmt.Errorf("the path %q is not UTF-8; move the repository", a.repo.dir)
	}
	a.repoPath = repoPath
	if err := a.addDependencies(); err != nil {
		return err
	} else if err := a.followGoModules(); err != nil {
		return err
	}

	tree, home, cache := a.Path("tree"), a.Path("home"), a.Path("cache")
	readable := slices.Concat(sandbox.ForPrograms(a.call.Env, tree), a.fromMachine(a.args.Read), a.linked)
	for _, dir := range a.linked {
		if sandbox.IsPythonEnvironment(dir) { // Its interpreter is installed elsewhere.
			readable = append(readable, sandbox.ForPrograms([]string{"PATH=" + filepath.Join(dir, "bin")}, "")...)
		}
	}
	slices.Sort(readable)
	readable = slices.Compact(readable)
	python, err := a.findPythonInstalls(readable)
	if err != nil {
		return err
	}
	a.programs = a.installedPrograms()
	a.installed = slices.Concat(a.installed, python.copies, a.programs, a.publishedGoModules(readable))
	if len(a.editedBut(proseExtensions)) > 0 && !a.call.NoSandbox {
		a.installed = append(a.installed, a.installedSources(readable, a.otherSources())...)
		a.doubted = append(a.doubted, a.unrecordedFiles()...)
	}
	a.installed = append(a.installed, a.doubted...)
	a.redirected = python.modules
	env := override(
		[]string{"XDG_CACHE_HOME=" + cache, "GOCACHE=" + filepath.Join(cache, goCacheName), "GIT_CEILING_DIRECTORIES=" + a.Path("")},
		a.redirect(a.call.Env))
	if len(python.roots) > 0 {
		searched := append(python.roots, filepath.SplitList(sandbox.Getenv(env, "PYTHONPATH"))...)
		env = override(env, []string{"PYTHONPATH=" + strings.Join(searched, string(filepath.ListSeparator))})
	}
	if linked, err := a.linkPrograms(filepath.Join(home, ".programs")); err != nil {
		return err
	} else if linked != "" {
		env = override(env, []string{"PATH=" + linked + string(filepath.ListSeparator) + sandbox.Getenv(env, "PATH")})
	}
	a.command = process.Command{Dir: tree, Env: sandbox.Environment(env, home)}
	if !a.call.NoSandbox {
		a.command.Sandbox = &sandbox.Policy{
			Read:  slices.DeleteFunc(readable, a.isUnstagedCode),
			Write: append([]string{tree, home, cache}, a.fromMachine(a.args.Write)...),
			Omit:  append([]string{a.repo.dir}, a.installed...),
			Hide:  a.call.Hide, MachineDir: a.call.Dir,
		}
	}
	return nil
}

// linkPrograms makes a folder for PATH, with a link to the copy for each program that links into
// the working tree, as `npm link` leaves them. It gives "" if there is none.
func (a *attempt) linkPrograms(folder string) (made string, err error) {
	seen := map[string]bool{}
	for _, bin := range a.programFolders() {
		entries, _ := os.ReadDir(bin)
		for _, entry := range entries {
			hidden, program := seen[entry.Name()], filepath.Join(bin, entry.Name())
			if seen[entry.Name()] = true; hidden || entry.Type() != os.ModeSymlink || sandbox.IsSystemPath(program) || within(bin, a.repo.dir) {
				continue
			} else if staged, inside := a.inCopy(resolved(program)); inside && a.isUnstagedCode(resolved(program)) {
				made, err = folder, errors.Join(err, os.MkdirAll(folder, 0o700), os.Symlink(staged, filepath.Join(folder, entry.Name())))
			}
		}
	}
	return made, err
}

// emptyFolders removes all that checks have left.
func (a *attempt) emptyFolders() error {
	for _, dir := range []string{a.Path("tree"), a.Path("home"), a.Path("cache")} {
		if err := errors.Join(sandbox.Remove(dir), os.Mkdir(dir, 0o700)); err != nil {
			return err
		}
	}
	return nil
}

func (a *attempt) commandFor(argv []string) process.Command {
	command := a.command
	command.Argv = a.redirect(argv)
	return command
}

func (a *attempt) fromMachine(paths []string) (found []string) {
	for _, path := range paths {
		found = append(found, absolute(a.call.Dir, path))
	}
	return found
}

// redirect replaces the working tree's path with the copy's, in arguments or variables.
func (a *attempt) redirect(texts []string) (redirected []string) {
	replacement := "${1}" + strings.ReplaceAll(a.Path("tree"), "$", "$$") + "${2}"
	for _, text := range texts {
		// In a list of paths, one pass takes only every other, as neighbours share a separator.
		redirected = append(redirected, a.repoPath.ReplaceAllString(a.repoPath.ReplaceAllString(text, replacement), replacement))
	}
	return redirected
}

// inCopy gives the place in the copy that stands for a path of the working tree.
func (a *attempt) inCopy(path string) (string, bool) {
	name, inside := a.repo.relative(path)
	return filepath.Join(a.Path("tree"), name), inside
}

// isUnstagedCode reports whether a path leads to an installed copy, or into the
// working tree but for what the copy links to.
func (a *attempt) isUnstagedCode(path string) bool {
	holds := func(folder string) bool { return within(path, folder) }
	return slices.ContainsFunc(a.installed, holds) || holds(a.repo.dir) && !slices.ContainsFunc(a.linked, holds)
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
