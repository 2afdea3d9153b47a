package patch

import (
	"debug/buildinfo"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/backend/intake"
	"github.com/pawl/pawl/internal/backend/sandbox"
	"github.com/pawl/pawl/internal/data/lazy"
)

// This file finds what `make install` or a plain copy leaves, of which nothing keeps a record.

var (
	toolchainProgram = lazy.Regexp(`^(\w+-\w+-\w+-)?(gcc|g\+\+|cc|cpp|c\+\+|gcov|gfortran|clang.*|llvm-.*|lld|ld(\..*)?|mold|ar|as|nm|ranlib|strip|objcopy|` +
		`g?make|cmake|ctest|ninja|bazel|just|ccache|pkg-?conf(ig)?|git|(ba|da|z)?sh|shellcheck|python|pypy|uvx?|ruff|node|deno|bunx?|pnpm|` +
		`ruby|perl|php|lua(c|jit)?|zig|ghc|cabal|swiftc?|dotnet)[-\d.]*$`)
	toolchainFiles = lazy.Regexp(`(?i)^(lib)?(python|pypy|ruby|gems|perl|site_perl|php|lua|node|llvm|clang|stdc\+\+|c\+\+|gcc|gomp|[atu]b?san|rust|zig|ghc|jvm|` +
		`cmake|pkgconfig|aclocal|git-core|ca-certificates|fonts|locale|(x86_64|aarch64)-)`)
	// toolchainFolder matches where a toolchain's archive was unpacked.
	toolchainFolder = lazy.Regexp(`/(apache-)?(maven|ant|gradle|sbt|kotlinc?|scala|elixir|erlang|node|ruby|llvm|gcc|cmake|swift|zig|ghc)([-/]v?\d[^/]*)?$`)
	pythonLauncher  = lazy.Regexp(`(?m)^from [\w.]+ import \w+\nif __name__ == .__main__.:\n(.*\n){0,3}? +sys\.argv\[0\] = `)
)

// unrecordedFiles lists what was installed by hand in PATH, and in the folders beside it. Nothing tells
// its origin, so it could hold the repository's code. Naming a file or a folder in read vouches for it.
func (a *attempt) unrecordedFiles() (found []string) {
	edited := map[string]map[string]bool{}
	for _, name := range a.edited {
		edited[name] = linesOf(filepath.Join(a.repo.dir, name))
	}
	for _, program := range a.programsInReach() {
		real := resolved(program)
		if !hasInstaller(real) && !isFolder(real) && !toolchainProgram().MatchString(filepath.Base(program)) &&
			!toolchainProgram().MatchString(filepath.Base(real)) && mayHoldCode(real, edited) {
			found = append(found, real)
		}
	}
	for _, bin := range a.programFolders() {
		for _, folder := range []string{"lib", "lib64", "lib/*-linux-*", "libexec", "include", "share"} {
			for _, entry := range glob(filepath.Dir(resolved(bin)), folder+"/*") {
				if real := resolved(entry); !hasInstaller(real) && !toolchainFiles().MatchString(filepath.Base(entry)) && !holdsInstallation(real) {
					found = append(found, real)
				}
			}
		}
	}
	slices.Sort(found)
	return slices.DeleteFunc(slices.Compact(found), func(file string) bool {
		return within(file, a.repo.dir) || slices.ContainsFunc(a.fromMachine(a.args.Read), func(path string) bool { return within(file, resolved(path)) })
	})
}

// mayHoldCode is false for a program of Go's, which names its own modules, and for a script that has no edited file in it.
func mayHoldCode(program string, edited map[string]map[string]bool) bool {
	if isCompiled(program) {
		_, err := buildinfo.ReadFile(program)
		return err != nil
	}
	lines := linesOf(program)
	return slices.ContainsFunc(slices.Collect(maps.Values(edited)), func(other map[string]bool) bool { return isVersionOf(lines, other) })
}

// holdsInstallation reports whether a folder has toolchains or environments in it, as those of uv, pipx and mise do.
func holdsInstallation(folder string) bool {
	return slices.Contains([]string{"uv", "pipx", "mise", "pnpm", "fnm", "virtualenvs", "pypoetry"}, filepath.Base(folder)) || sandbox.IsInstallation(folder)
}

// hasInstaller reports whether a file lies where a package manager or a toolchain's installer put it.
func hasInstaller(file string) bool {
	root := filepath.Dir(filepath.Dir(file))
	return sandbox.IsSystemPath(file) || sandbox.IsInstallation(root) || toolchainFolder().MatchString(root) || exists(filepath.Join(root, "bin", "rustup")) ||
		strings.Contains(file, "/Cellar/") || strings.Contains(file, "/node_modules/") || strings.Contains(file, "/site-packages/")
}

// isCompiled also holds for an archive, and for a script that has one appended.
func isCompiled(path string) bool { return strings.Contains(intake.StartOfFile(path, 4096), "\x00") }

func isScript(path string) bool { return intake.StartOfFile(path, 2) == "#!" }

func stem(name string) string { return strings.TrimSuffix(filepath.Base(name), filepath.Ext(name)) }

// isNamesake reports whether a program is named as the repository is, or is a script named as an edited one.
// It leaves out the launchers that Python's installers write, which import the staged code.
func (a *attempt) isNamesake(program string) bool {
	if filepath.Base(program) == filepath.Base(a.repo.dir) && isCompiled(program) {
		return !sandbox.IsSystemPath(program)
	}
	return slices.ContainsFunc(a.edited, func(name string) bool {
		return stem(name) == stem(program) && isScript(filepath.Join(a.repo.dir, name)) && isScript(program) &&
			!sandbox.IsSystemPath(program) && !pythonLauncher().MatchString(intake.StartOfFile(program, 4096))
	})
}
