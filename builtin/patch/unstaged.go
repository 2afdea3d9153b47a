package patch

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/backend/sandbox"
	"github.com/pawl/pawl/internal/data/lazy"
)

var (
	deniedAccess = lazy.Regexp(`(?i)permission denied|EACCES|unable to access|cannot open|error opening`)
	// A word is quoted, or else ends at a space or a punctuation mark.
	wordInMessage  = lazy.Regexp(`'(/[^']+)'|"(/[^"]+)"|([^\s'":,‘’]+)`)
	missingLibrary = lazy.Regexp(`(?:find (?:library )?-l|: lib)([\w+-]+)(?:\.so\S*: cannot open|:|$|\s)`)
	missingModule  = lazy.Regexp(`No module named '?([\w.]+)`)
)

// whyNotStaged looks in a failed check's output for a sign that it went after other code than the
// staged. No edit could mend that, so the call fails with the cause that this gives.
func (a *attempt) whyNotStaged(output string) string {
	for line := range strings.Lines(output) {
		if missing := missingModule().FindStringSubmatch(line); missing != nil && slices.Contains(a.redirected, missing[1]) {
			return fmt.Sprintf("did not find %s, since it drops the PYTHONPATH that leads to the staged code; "+
				"run Python without -I or -E, and add to that variable rather than replace it", missing[1])
		} else if library := a.doubtedLibraryIn(line); library != "" {
			return a.usedProgram(library)
		} else if !deniedAccess().MatchString(line) {
			continue
		}
		for _, match := range wordInMessage().FindAllStringSubmatch(line, -1) {
			word := match[1] + match[2] + match[3]
			if program, installed := a.installedProgram(word); installed {
				return a.usedProgram(program)
			} else if a.isDoubted(word) {
				return a.usedProgram(word)
			} else if filepath.IsAbs(word) && a.isOtherCode(word) {
				return fmt.Sprintf("tried to use %s, which is not the staged code; "+
					"have it find the code from the folder that it runs in, through PYTHONPATH, or through a workspace", word)
			}
		}
	}
	return ""
}

// doubtedLibraryIn finds the library that a linker or a loader says it lacks. Neither gives its path.
func (a *attempt) doubtedLibraryIn(line string) string {
	if match := missingLibrary().FindStringSubmatch(line); match != nil {
		for _, file := range a.doubted {
			if strings.HasPrefix(filepath.Base(file), "lib"+match[1]+".") {
				return file
			}
		}
	}
	return ""
}

func (a *attempt) isDoubted(path string) bool {
	return filepath.IsAbs(path) && slices.ContainsFunc(a.doubted, func(doubted string) bool { return within(resolved(path), doubted) })
}

// isOtherCode reports whether a path is in an installed copy, or is a tracked file of the working tree.
func (a *attempt) isOtherCode(path string) bool {
	name, _ := a.repo.relative(path)
	return !a.tracked[filepath.ToSlash(name)].absent() || slices.ContainsFunc(a.installed, func(folder string) bool { return within(path, folder) })
}

// installedProgram reports whether a command's name or path leads to a program that was built from other code.
func (a *attempt) installedProgram(name string) (program string, installed bool) {
	candidates := []string{name}
	if filepath.Base(name) == name {
		candidates = nil
		for _, dir := range filepath.SplitList(sandbox.Getenv(a.command.Env, "PATH")) {
			candidates = append(candidates, filepath.Join(absolute(a.command.Dir, dir), name))
		}
	}
	for _, candidate := range candidates {
		if real, err := filepath.EvalSymlinks(candidate); err == nil && filepath.IsAbs(candidate) {
			return real, slices.Contains(a.programs, real) || a.isDoubted(real)
		}
	}
	return "", false
}

func (a *attempt) usedProgram(program string) string {
	if a.isDoubted(program) {
		return fmt.Sprintf("tried to use %s, which was not built from the staged code, and may hold older code of the repository; "+
			"have the checks build what they run, or name it in read if it is another project's", program)
	}
	return fmt.Sprintf("tried to run %s, which was not built from the staged code; have the checks build what they run", program)
}
