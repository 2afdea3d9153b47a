package patch

import (
	"debug/elf"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/data/lazy"
)

// This file recognises what `make install` or a plain copy leaves, of which nothing keeps a record.

var cExtensions = []string{".c", ".cc", ".cpp", ".cxx", ".h", ".hh", ".hpp"}

func isC(name string) bool { return slices.Contains(cExtensions, path.Ext(name)) }

func isSystemFolder(dir string) bool {
	return slices.Contains([]string{"/bin", "/sbin", "/usr/bin", "/usr/sbin"}, dir)
}

func stem(name string) string { return strings.TrimSuffix(filepath.Base(name), filepath.Ext(name)) }

func isScript(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, 2))
	return string(start) == "#!"
}

// isCopiedScript leaves out the launchers that Python's installers write, which import the staged code.
func isCopiedScript(path string) bool {
	if !isScript(path) {
		return false
	}
	content, _ := os.ReadFile(path)
	return !pythonLauncher().Match(content)
}

var pythonLauncher = lazy.Regexp(`(?m)^from [\w.]+ import \w+\nif __name__ == .__main__.:\n(.*\n){0,3}? +sys\.argv\[0\] = `)

// isNamedForRepository leaves out a script, which finds its code as the checks do.
func (a *attempt) isNamedForRepository(program string) bool {
	return filepath.Base(program) == filepath.Base(a.repo.dir) && !isScript(program)
}

// editedScripts has the name of each script that the edits change, without its extension.
func (a *attempt) editedScripts() map[string]bool {
	scripts := map[string]bool{}
	for _, name := range a.edited {
		if isScript(filepath.Join(a.repo.dir, name)) {
			scripts[stem(name)] = true
		}
	}
	return scripts
}

func (a *attempt) editsC() bool { return slices.ContainsFunc(a.edited, isC) }

// cSources has the names of the repository's files of C and C++, if the edits change any of them.
func (a *attempt) cSources() map[string]bool {
	sources := map[string]bool{}
	if a.editsC() {
		for name := range a.tracked {
			sources[path.Base(name)] = isC(name)
		}
	}
	return sources
}

// isCompiledFrom reports whether most of the files that a program's or a library's symbols name are among sources.
func isCompiledFrom(program string, sources map[string]bool) bool {
	if len(sources) == 0 {
		return false
	}
	file, err := elf.Open(program)
	if err != nil {
		return false
	}
	defer file.Close()
	symbols, _ := file.Symbols()
	named, ours := 0, 0
	for _, symbol := range symbols {
		// Every program gets crtstuff.c from its compiler.
		if name := path.Base(symbol.Name); elf.ST_TYPE(symbol.Info) == elf.STT_FILE && isC(name) && name != "crtstuff.c" {
			named++
			if sources[name] {
				ours++
			}
		}
	}
	return 2*ours > named
}
