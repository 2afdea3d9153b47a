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
			case sandbox.IsPythonEnvironment(source) || path.Ext(name) == ".egg-info":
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
			if !isOwn {
				return os.MkdirAll(target, 0o700)
			}
			if err := os.Symlink(staged, target); err != nil {
				return err
			}
			return fs.SkipDir
		}
		return nil
	})
	if err := errors.Join(err, workers.Wait()); err != nil {
		return err
	}
	return a.displacePublished(own, from, to)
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
