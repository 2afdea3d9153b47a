package patch

import (
	"archive/zip"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/backend/sandbox"
	"github.com/pawl/pawl/internal/data/lazy"
)

// pythonInstalls says where Python could find the repository's code, other than in the copy.
//
// It is worked out from files, for every installation that a check can read. To ask an
// interpreter would miss those that a check starts through a script or a Makefile.
type pythonInstalls struct {
	// roots are the folders of the copy that PYTHONPATH must list, so that they come first.
	roots []string
	// modules are the names that can be imported from those roots.
	modules []string
	// copies are the files and folders that would be imported otherwise.
	copies []string
	// unmatched are the copies that no root stands in for, as they were renamed or compiled.
	unmatched []string
	// renamed gives the place in the copy of each module that an editable install imports under another name.
	renamed map[string]string
}

var (
	// siteFolders are where packages are installed, from an installation, its lib, or a version manager's folder.
	siteFolders = []string{
		"python*/*-packages", "lib*/python*/*-packages", "Lib/site-packages", "*/lib/python*/*-packages",
		"versions/*/lib/python*/*-packages", "envs/*/lib/python*/*-packages", "installs/python/*/lib/python*/*-packages",
	}
	projectFiles = []string{"pyproject.toml", "setup.py", "setup.cfg"}
	// projectName matches where any of those files gives its project's name.
	projectName = lazy.Regexp(`(?m)(?:^\s*|setup\(\s*)name\s*=\s*["']?([\w.-]+)`)
	// editableModule matches a module's name and its path, in the import hook of an editable install.
	editableModule = lazy.Regexp(`['"]([\w.]+)['"][:,] ['"](/[^'"]+)['"]`)
)

func (a *attempt) findPythonInstalls(readable []string) (found pythonInstalls, err error) {
	modules := a.pythonModules()
	if len(modules) == 0 {
		return found, nil
	}
	found.renamed = map[string]string{}
	var searched []string
	for _, site := range a.siteFolders(readable) {
		searched = append(append(searched, site), found.editableFolders(a, site)...)
	}
	searched = append(searched, filepath.SplitList(sandbox.Getenv(a.call.Env, "PYTHONPATH"))...)
	projects := a.editedPythonProjects()
	for _, folder := range searched {
		if staged, inside := a.inCopy(folder); filepath.IsAbs(folder) && inside && a.isUnstagedCode(folder) && isFolder(staged) {
			found.roots = append(found.roots, staged)
		} else if filepath.IsAbs(folder) {
			found.addCopiesIn(a, folder, modules)
			found.addBuildsIn(a, folder, projects)
		}
	}
	if a.call.NoSandbox && len(found.unmatched) > 0 {
		return found, fmt.Errorf("with no sandbox the checks could import %s in place of the staged code; uninstall it", found.unmatched[0])
	}
	slices.Sort(found.roots)
	found.roots = slices.Compact(found.roots)
	for _, m := range modules {
		if slices.Contains(found.roots, filepath.Join(a.Path("tree"), m.root)) {
			found.modules = append(found.modules, strings.ReplaceAll(strings.TrimSuffix(m.name, ".py"), "/", "."))
		}
	}
	return found, found.linkRenamed(filepath.Join(a.Path("home"), ".modules"))
}

// linkRenamed makes a root that has each renamed module under the name that it is imported by.
func (p *pythonInstalls) linkRenamed(root string) error {
	for _, name := range slices.Sorted(maps.Keys(p.renamed)) {
		staged, link := p.renamed[name], filepath.Join(root, strings.ReplaceAll(name, ".", "/"))
		if !isFolder(staged) {
			staged, link = staged+".py", link+".py"
		}
		if exists(link) {
			continue // It is inside a package that has been linked.
		} else if err := errors.Join(os.MkdirAll(filepath.Dir(link), 0o700), os.Symlink(staged, link)); err != nil {
			return err
		}
		p.modules = append(p.modules, name)
	}
	if len(p.renamed) > 0 {
		p.roots = append(p.roots, root)
	}
	return nil
}

// pythonModule is a top-level package or module, and a folder of the repository from which it may be imported.
type pythonModule struct{ root, name string }

// pythonModules lists the modules under each project's folder, its src, and each folder above an edit.
func (a *attempt) pythonModules() []pythonModule {
	isRoot := map[string]bool{".": true, "src": true}
	for _, name := range a.edited {
		for dir := range folders(name) {
			isRoot[dir] = true
		}
	}
	outermost := map[string]bool{}
	for name := range a.tracked {
		if slices.Contains(projectFiles, path.Base(name)) {
			isRoot[path.Dir(name)], isRoot[path.Join(path.Dir(name), "src")] = true, true
		} else if path.Ext(name) == ".py" {
			module := name
			for dir := range folders(name) {
				if !a.tracked[dir+"/__init__.py"].absent() {
					module = dir
				}
			}
			outermost[module] = true
		}
	}
	var modules []pythonModule
	for _, name := range slices.Sorted(maps.Keys(outermost)) {
		// The folders between a root and the module are namespace packages.
		modules = append(modules, pythonModule{".", name})
		for dir := range folders(name) {
			if isRoot[dir] {
				modules = append(modules, pythonModule{dir, name[len(dir)+1:]})
			}
		}
	}
	return modules
}

// siteFolders lists the folders of installed packages under the readable paths, and behind the checks' programs.
func (a *attempt) siteFolders(readable []string) (sites []string) {
	installations := slices.Clone(readable)
	for _, argv := range a.args.Checks {
		if filepath.IsAbs(argv[0]) {
			installations = append(installations, filepath.Dir(filepath.Dir(argv[0])))
		}
	}
	for _, dir := range installations {
		if strings.HasSuffix(dir, "-packages") {
			sites = append(sites, dir)
		} else if dir == "/proc" || strings.HasPrefix(dir, "/sys/") || !isFolder(dir) {
			continue
		}
		for _, pattern := range siteFolders {
			for _, site := range glob(dir, pattern) {
				if real, err := filepath.EvalSymlinks(site); err == nil {
					sites = append(sites, real)
				}
			}
		}
	}
	slices.Sort(sites)
	return slices.Compact(sites)
}

// editableFolders lists the folders that a site's .pth files and import hooks add to Python's search.
func (p *pythonInstalls) editableFolders(a *attempt, site string) (added []string) {
	for _, file := range glob(site, "*.pth") {
		content, _ := os.ReadFile(file)
		for line := range strings.Lines(string(content)) {
			if line = strings.TrimSpace(line); line != "" && exists(absolute(site, line)) {
				added = append(added, absolute(site, line))
			}
		}
	}
	for _, file := range glob(site, "_*editable*.py") {
		content, _ := os.ReadFile(file)
		for _, match := range editableModule().FindAllStringSubmatch(string(content), -1) {
			source := strings.TrimSuffix(strings.TrimSuffix(match[2], "/__init__.py"), ".py")
			if root, sameName := strings.CutSuffix(source, "/"+strings.ReplaceAll(match[1], ".", "/")); sameName {
				added = append(added, root)
			} else if staged, inside := a.inCopy(source); inside && a.isUnstagedCode(source) {
				p.renamed[match[1]] = staged
			}
		}
	}
	return added
}

// addCopiesIn notes the modules that a folder or a zipped egg has under the same names as the repository.
func (p *pythonInstalls) addCopiesIn(a *attempt, folder string, modules []pythonModule) {
	files, zipped := os.DirFS(folder), false
	if egg, err := zip.OpenReader(folder); err == nil {
		defer egg.Close()
		files, zipped = egg, true
	}
	for _, m := range modules {
		if _, err := fs.Stat(files, m.name); err != nil {
			continue
		}
		p.roots = append(p.roots, filepath.Join(a.Path("tree"), m.root))
		if zipped {
			p.copies = append(p.copies, folder)
		} else {
			p.copies = append(p.copies, withBytecode(filepath.Join(folder, m.name))...)
		}
	}
}

// withBytecode adds a module's cached bytecode, which Python runs without reading the source.
func withBytecode(module string) []string {
	stem := strings.TrimSuffix(filepath.Base(module), ".py")
	return append(glob(filepath.Dir(module), "__pycache__/"+stem+".*.pyc"), module)
}

// glob matches a pattern under dir, whose own name is no pattern.
func glob(dir, pattern string) (paths []string) {
	names, _ := fs.Glob(os.DirFS(dir), pattern)
	for _, name := range names {
		paths = append(paths, filepath.Join(dir, name))
	}
	return paths
}
