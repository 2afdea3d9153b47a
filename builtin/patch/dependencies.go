package patch

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"golang.org/x/sync/errgroup"

	"github.com/pawl/pawl/internal/backend/sandbox"
	"github.com/pawl/pawl/internal/backend/scratch"
)

// nodeCaches are the folders of node_modules in which tools keep what they made of the working tree's code.
var nodeCaches = []string{".cache", ".tmp", ".vite", ".vite-temp", ".vitest"}

// addDependencies gives the copy what is installed in the working tree and not tracked.
// Other untracked files, such as dist, stay out, since they may have been built from other code.
//
// Python's environments are linked. node_modules and Composer's vendor are copied, as their
// programs find the project from their own real path, which would be the working tree.
func (a *attempt) addDependencies() error {
	trackedFolders := map[string]bool{".": true}
	for name, e := range a.tracked {
		for dir := range folders(name) {
			if trackedFolders[dir] {
				break
			}
			trackedFolders[dir] = true
		}
		if e.mode == symlinkMode {
			if err := a.redirectTrackedLink(name); err != nil {
				return err
			}
		}
	}
	toLink := a.fromMachine(a.args.Read)
	for _, bin := range filepath.SplitList(sandbox.Getenv(a.call.Env, "PATH")) {
		if filepath.IsAbs(bin) && sandbox.IsPythonEnvironment(filepath.Dir(bin)) {
			toLink = append(toLink, filepath.Dir(bin))
		}
	}
	for _, dir := range slices.Sorted(maps.Keys(trackedFolders)) {
		entries, _ := os.ReadDir(filepath.Join(a.repo.dir, dir)) // A sparse checkout lacks some folders.
		for _, entry := range entries {
			name := path.Join(dir, entry.Name())
			source := filepath.Join(a.repo.dir, name)
			switch {
			case entry.Type().IsRegular() || trackedFolders[name] || !a.tracked[name].absent():
			case entry.Name() == "node_modules" || entry.Name() == "vendor" && exists(filepath.Join(source, "autoload.php")):
				if err := a.copyPackages(name); err != nil {
					return fmt.Errorf("copying %s for the checks: %w", source, err)
				}
			case sandbox.IsPythonEnvironment(source):
				toLink = append(toLink, source)
			}
		}
	}
	slices.Sort(toLink) // A folder comes before what is in it.
	for _, source := range toLink {
		if err := a.linkUntracked(source); err != nil {
			return err
		}
	}
	return nil
}

// linkUntracked links the copy to a path, if that is in the working tree and holds nothing tracked.
func (a *attempt) linkUntracked(source string) error {
	name, inside := a.repo.relative(source)
	if !inside || !exists(source) || !a.isUntracked(name) {
		return nil
	} else if target, inside := a.repo.relative(resolved(source)); inside && !a.isUntracked(target) {
		return nil
	}
	link := filepath.Join(a.Path("tree"), name)
	if exists(link) {
		return nil
	}
	a.linked = append(a.linked, source)
	return errors.Join(os.MkdirAll(filepath.Dir(link), 0o700), os.Symlink(source, link))
}

// isUntracked reports whether a path from the top is apart from .git and from every tracked file.
func (a *attempt) isUntracked(name string) bool {
	name = filepath.ToSlash(name)
	return checkPath(name) == nil && checkPlace(name, a.tracked) == nil
}

// redirectTrackedLink turns a committed link to the copy, if it leaves the repository only to come back.
func (a *attempt) redirectTrackedLink(name string) error {
	link := filepath.Join(a.Path("tree"), name)
	target, err := os.Readlink(link)
	if err != nil || !filepath.IsAbs(target) && filepath.IsLocal(filepath.Join(path.Dir(name), target)) {
		return nil //nolint:nilerr // Under core.symlinks=false it is a plain file.
	}
	staged, inside := a.inCopy(absolute(filepath.Join(a.repo.dir, path.Dir(name)), target))
	if !inside {
		return nil
	}
	return errors.Join(os.Remove(link), os.Symlink(staged, link))
}

// copyPackages copies a folder of installed packages. A link into the working tree, and
// an installed copy of one of the repository's own packages, become links to the staged code.
func (a *attempt) copyPackages(name string) error {
	from, err := filepath.EvalSymlinks(filepath.Join(a.repo.dir, name))
	if err != nil {
		return nil //nolint:nilerr // A link that leads nowhere holds no packages.
	}
	to, own := filepath.Join(a.Path("tree"), name), a.nodePackages()
	var workers errgroup.Group
	workers.SetLimit(scratch.Workers)
	err = filepath.WalkDir(from, func(source string, entry fs.DirEntry, err error) error {
		target := to + strings.TrimPrefix(source, from)
		switch {
		case err != nil:
			return err
		case entry.Type().IsRegular():
			workers.Go(func() error { return copyFile(source, target) })
		case entry.Type()&fs.ModeSymlink != 0:
			return a.copyLink(source, target, from, to)
		case !entry.IsDir():
		case filepath.Dir(source) == from && slices.Contains(nodeCaches, entry.Name()):
			return fs.SkipDir
		default:
			staged, isOwn := own.sourceOf(source)
			if !isOwn && own.standsInForEdited(source, from) {
				// The sandbox keeps this unreadable, so a check that would load it fails.
				staged, a.installed = source, append(a.installed, source)
			} else if !isOwn {
				return os.MkdirAll(target, 0o700)
			}
			if err := os.Symlink(staged, target); err != nil {
				return err
			}
			return fs.SkipDir
		}
		return nil
	})
	return errors.Join(err, workers.Wait())
}

// copyLink copies a link in the folder from, which is being copied to the folder to.
func (a *attempt) copyLink(source, target, from, to string) error {
	destination, err := os.Readlink(source)
	if err != nil {
		return err
	}
	destination = absolute(filepath.Dir(source), destination)
	if rest, inside := strings.CutPrefix(destination, from+string(filepath.Separator)); inside {
		destination = filepath.Join(to, rest)
	} else if staged, inside := a.inCopy(destination); inside {
		destination = staged
	}
	return os.Symlink(destination, target)
}

// manifest is a package.json.
type manifest struct {
	Name                 string            `json:"name"`
	Version              string            `json:"version"`
	Dependencies         map[string]string `json:"dependencies"`
	DevDependencies      map[string]string `json:"devDependencies"`
	OptionalDependencies map[string]string `json:"optionalDependencies"`
}

// readManifest gives as much of a folder's package.json as can be read.
func readManifest(dir string) (m manifest) {
	data, _ := os.ReadFile(filepath.Join(dir, "package.json"))
	_ = json.Unmarshal([]byte(strings.TrimPrefix(string(data), "\ufeff")), &m)
	return m
}

// nodePackages are the repository's own packages. Each map gives a folder of the copy.
type nodePackages struct {
	// byPath is by the name under which some package depends on a folder.
	byPath map[string]string
	// byVersion is by name, and then by version.
	byVersion map[string]map[string]string
	// edited and wanted have the names of those that hold an edit, and of all that the repository depends on.
	edited, wanted map[string]bool
}

func (a *attempt) nodePackages() nodePackages {
	own := nodePackages{map[string]string{}, map[string]map[string]string{}, map[string]bool{}, map[string]bool{}}
	for _, name := range slices.Sorted(maps.Keys(a.tracked)) {
		if path.Base(name) != "package.json" {
			continue
		}
		dir := filepath.Join(a.Path("tree"), path.Dir(name))
		working := filepath.Join(a.repo.dir, path.Dir(name))
		// What is installed came from the working tree, whose version the edits may change.
		m := readManifest(working)
		if own.byVersion[m.Name] == nil {
			own.byVersion[m.Name] = map[string]string{}
		}
		own.byVersion[m.Name][m.Version] = dir
		own.edited[m.Name] = own.edited[m.Name] || a.holdsEdit(name)
		for _, dependencies := range []map[string]string{m.Dependencies, m.DevDependencies, m.OptionalDependencies} {
			for dependency, wanted := range dependencies {
				own.wanted[dependency] = true
				folder := strings.TrimPrefix(strings.TrimPrefix(wanted, "file:"), "link:")
				if staged, inside := a.inCopy(absolute(working, folder)); inside && exists(filepath.Join(staged, "package.json")) &&
					(folder != wanted || strings.HasPrefix(wanted, ".")) {
					own.byPath[dependency] = staged
				}
			}
		}
	}
	return own
}

// sourceOf gives the staged source of an installed package, if that is one of the repository's
// own. Another version under the same name is a published one, which some dependency asked for.
func (own nodePackages) sourceOf(installed string) (staged string, found bool) {
	const marker = "/node_modules/"
	slashed := filepath.ToSlash(installed)
	at := strings.LastIndex(slashed, marker)
	if at < 0 {
		return "", false
	}
	name := slashed[at+len(marker):]
	if staged, found = own.byPath[name]; !found && own.byVersion[name] != nil {
		staged, found = own.byVersion[name][readManifest(installed).Version]
	}
	return staged, found
}

// standsInForEdited reports whether a package at the top of a node_modules is a published
// version of one that the edits change, and that another of the repository's depends on.
func (own nodePackages) standsInForEdited(installed, nodeModules string) bool {
	name := filepath.ToSlash(strings.TrimPrefix(installed, nodeModules+string(filepath.Separator)))
	return own.edited[name] && own.wanted[name]
}
