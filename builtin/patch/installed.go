package patch

import (
	"debug/buildinfo"
	"maps"
	"os"
	"path"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"

	"github.com/pawl/pawl/internal/backend/sandbox"
	"github.com/pawl/pawl/internal/data/lazy"
)

// holdsEdit reports whether an edited file belongs to the project of a manifest, such as a
// go.mod: it is under that folder, with no other manifest of that name between.
func (a *attempt) holdsEdit(manifest string) bool {
	return slices.ContainsFunc(a.edited, func(name string) bool {
		for dir := path.Dir(name); ; dir = path.Dir(dir) {
			if nearest := path.Join(dir, path.Base(manifest)); !a.tracked[nearest].absent() || dir == "." {
				return nearest == manifest
			}
		}
	})
}

// editedGoModules lists the paths of the Go modules that hold an edit.
func (a *attempt) editedGoModules() (modules []string) {
	for name := range maps.Keys(a.tracked) {
		if path.Base(name) == "go.mod" && a.holdsEdit(name) {
			content, _ := os.ReadFile(filepath.Join(a.Path("tree"), name))
			modules = append(modules, modfile.ModulePath(content))
		}
	}
	return modules
}

// publishedGoModules lists the downloaded versions of the edited modules.
func (a *attempt) publishedGoModules(readable []string) (found []string) {
	for _, name := range a.editedGoModules() {
		escaped, err := module.EscapePath(name)
		if err != nil {
			continue // No proxy could have served it.
		}
		for _, dir := range readable {
			for _, cache := range []string{".", "pkg/mod", "go/pkg/mod"} {
				found = append(found, glob(dir, path.Join(cache, escaped+"@v*"))...)
			}
		}
	}
	return found
}

func (a *attempt) programFolders() []string {
	return slices.DeleteFunc(filepath.SplitList(sandbox.Getenv(a.call.Env, "PATH")), func(dir string) bool { return !filepath.IsAbs(dir) })
}

// programsInReach lists the programs that a check could start by name, or does by its path.
func (a *attempt) programsInReach() (programs []string) {
	for _, dir := range a.programFolders() {
		programs = append(programs, glob(dir, "*")...)
	}
	return append(programs, slices.DeleteFunc(slices.Concat(a.args.Checks...), func(word string) bool { return !filepath.IsAbs(word) })...)
}

// installedPrograms lists those that are known to be built from the repository's code before the edits.
func (a *attempt) installedPrograms() (found []string) {
	for _, dir := range a.programFolders() {
		found = append(found, a.cargoInstalls(dir)...)
	}
	modules, packages, seen := a.editedGoModules(), a.nodePackages().edited, map[string]bool{}
	for _, program := range a.programsInReach() {
		real, err := filepath.EvalSymlinks(program)
		if err != nil || seen[real] || within(real, a.repo.dir) && a.isUnstagedCode(real) || isFolder(real) {
			continue
		}
		seen[real] = true
		isOfPackage := func(name string) bool {
			return strings.Contains(filepath.ToSlash(real), "/node_modules/"+name+"/")
		}
		if a.isNamesake(real) || isBuiltFrom(real, modules) || slices.ContainsFunc(slices.Collect(maps.Keys(packages)), isOfPackage) {
			found = append(found, real)
		}
	}
	return found
}

// isBuiltFrom reports whether a program is one of Go's whose main package is in one of the modules,
// or that took one of them from a folder.
func isBuiltFrom(program string, modules []string) bool {
	if len(modules) == 0 {
		return false
	}
	info, err := buildinfo.ReadFile(program)
	return err == nil && (slices.Contains(modules, info.Main.Path) || slices.ContainsFunc(info.Deps, func(m *debug.Module) bool {
		return slices.Contains(modules, m.Path) && (m.Replace != nil || m.Version == "(devel)")
	}))
}

var (
	// cargoInstall matches the source folder and the programs of one entry in Cargo's list of what it has installed.
	cargoInstall = lazy.Regexp(`\(path\+file://([^)]+)\)" = \[([^\]]*)\]`)
	cargoProgram = lazy.Regexp(`"([^"]+)"`)
)

func (a *attempt) cargoInstalls(bin string) (found []string) {
	list, _ := os.ReadFile(filepath.Join(filepath.Dir(bin), ".crates.toml"))
	for _, entry := range cargoInstall().FindAllStringSubmatch(string(list), -1) {
		for _, name := range cargoProgram().FindAllStringSubmatch(entry[2], -1) {
			if within(entry[1], a.repo.dir) {
				found = append(found, filepath.Join(bin, name[1]))
			}
		}
	}
	return found
}
