package patch

import (
	"debug/buildinfo"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/backend/sandbox"
	"github.com/pawl/pawl/internal/data/lazy"
)

// This file finds what `make install` or a plain copy leaves, of which nothing keeps a record.

var (
	toolchainProgram = lazy.Regexp(`^(\w+-\w+-\w+-)?(gcc|g\+\+|cc|cpp|c\+\+|gcov|gfortran|clang.*|llvm-.*|lld|ld(\..*)?|mold|ar|as|nm|ranlib|strip|objcopy|` +
		`g?make|cmake|ctest|ninja|bazel|just|ccache|pkg-?conf(ig)?|git|(ba|da|z)?sh|shellcheck|python|pypy|uvx?|ruff|node|deno|bunx?|pnpm|` +
		`ruby|perl|php|lua(c|jit)?|zig|ghc|cabal|swiftc?|dotnet)[-\d.]*$`)
	toolchainLibrary = lazy.Regexp(`^lib(python|ruby|perl|node|LLVM|clang|stdc\+\+|c\+\+|gcc|gomp|[atu]b?san)`)
	pythonLauncher   = lazy.Regexp(`(?m)^from [\w.]+ import \w+\nif __name__ == .__main__.:\n(.*\n){0,3}? +sys\.argv\[0\] = `)
)

// unrecordedBuilds lists the compiled programs in PATH, and the libraries beside them, whose origin
// nothing tells. Any of them could have been built from the repository. Naming one in read vouches for it.
func (a *attempt) unrecordedBuilds() (found []string) {
	vouched := a.fromMachine(a.args.Read)
	for _, file := range a.programsAndLibraries() {
		real, name := resolved(file), filepath.Base(file)
		if toolchainProgram().MatchString(name) || toolchainProgram().MatchString(filepath.Base(real)) || toolchainLibrary().MatchString(name) ||
			slices.ContainsFunc(vouched, func(path string) bool { return within(real, resolved(path)) }) ||
			hasInstaller(real) || !isCompiled(real) {
			continue
		}
		if _, err := buildinfo.ReadFile(real); err != nil { // A program of Go's names its own modules.
			found = append(found, real)
		}
	}
	return found
}

func (a *attempt) programsAndLibraries() []string {
	files := a.programsInReach()
	for _, bin := range a.programFolders() {
		files = slices.Concat(files, glob(filepath.Dir(bin), "lib*/lib*.so*"), glob(filepath.Dir(bin), "lib*/lib*.a"))
	}
	return files
}

// hasInstaller reports whether a file lies where a package manager or a toolchain's installer put it.
func hasInstaller(file string) bool {
	root := filepath.Dir(filepath.Dir(file))
	return sandbox.IsSystemPath(file) || sandbox.IsInstallation(root) || exists(filepath.Join(root, "bin", "rustup")) ||
		strings.Contains(file, "/Cellar/") || strings.Contains(file, "/node_modules/") || strings.Contains(file, "/site-packages/")
}

func startOf(path string, size int64) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, size))
	return string(start)
}

// isCompiled also holds for an archive, and for a script that has one appended.
func isCompiled(path string) bool { return strings.Contains(startOf(path, 4096), "\x00") }

func isScript(path string) bool { return startOf(path, 2) == "#!" }

func stem(name string) string { return strings.TrimSuffix(filepath.Base(name), filepath.Ext(name)) }

// isNamesake reports whether a program is named as the repository is, or is a script named as an edited one.
// It leaves out the launchers that Python's installers write, which import the staged code.
func (a *attempt) isNamesake(program string) bool {
	if filepath.Base(program) == filepath.Base(a.repo.dir) && isCompiled(program) {
		return !sandbox.IsSystemPath(program)
	}
	return slices.ContainsFunc(a.edited, func(name string) bool {
		return stem(name) == stem(program) && isScript(filepath.Join(a.repo.dir, name)) && isScript(program) &&
			!sandbox.IsSystemPath(program) && !pythonLauncher().MatchString(startOf(program, 4096))
	})
}
