package patch

import (
	"fmt"
	"os"
	"path"
	"path/filepath"

	"golang.org/x/mod/modfile"
)

// followGoModules sees that Go takes the repository's modules from the copy. It refuses a
// committed file that would lead Go to the working tree, since the copy must have that file unchanged.
func (a *attempt) followGoModules() error {
	hasModules := false
	for name := range a.tracked {
		if base := path.Base(name); base != "go.mod" && base != "go.work" {
			continue
		}
		hasModules = true
		dir := path.Dir(name)
		for _, folder := range moduleFolders(filepath.Join(a.Path("tree"), name)) {
			leaves := filepath.IsAbs(folder) || !filepath.IsLocal(filepath.Join(dir, folder))
			if leaves && within(absolute(filepath.Join(a.repo.dir, dir), folder), a.repo.dir) {
				return fmt.Errorf("%s names %s, so Go would test the working tree and not the staged code; commit a relative path that stays inside the repository", name, folder)
			}
		}
	}
	if !hasModules {
		return nil
	}
	return a.copyGoWorkspace()
}

// moduleFolders lists the folders that a go.mod or go.work uses. If it can't be parsed, Go will say so.
func moduleFolders(file string) (found []string) {
	data, _ := os.ReadFile(file)
	var replacements []*modfile.Replace
	if work, err := modfile.ParseWork(file, data, nil); err == nil {
		replacements = work.Replace
		for _, use := range work.Use {
			found = append(found, use.Path)
		}
	} else if module, err := modfile.Parse(file, data, nil); err == nil {
		replacements = module.Replace
	}
	for _, r := range replacements {
		if r.New.Version == "" {
			found = append(found, r.New.Path)
		}
	}
	return found
}

// copyGoWorkspace gives the copy the part of an uncommitted go.work that is about this
// repository. Without it, one of its modules would be tested against a published version of another.
func (a *attempt) copyGoWorkspace() error {
	if !a.tracked["go.work"].absent() {
		return nil
	}
	dir := a.repo.dir
	for !exists(filepath.Join(dir, "go.work")) {
		if dir == filepath.Dir(dir) {
			return nil
		}
		dir = filepath.Dir(dir)
	}
	file := filepath.Join(dir, "go.work")
	data, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	work, err := modfile.ParseWork(file, data, nil)
	if err != nil {
		return err
	}
	var uses []*modfile.Use
	for _, use := range work.Use {
		if staged, inside := a.inCopy(absolute(dir, use.Path)); inside && exists(filepath.Join(staged, "go.mod")) {
			uses = append(uses, &modfile.Use{Path: staged})
		}
	}
	if len(uses) == 0 {
		return nil
	}
	work.SetUse(uses)
	for _, r := range work.Replace {
		if r.New.Version != "" {
			continue
		}
		if staged, inside := a.inCopy(absolute(dir, r.New.Path)); inside {
			err = work.AddReplace(r.Old.Path, r.Old.Version, staged, "")
		} else {
			err = work.DropReplace(r.Old.Path, r.Old.Version)
		}
		if err != nil {
			return err
		}
	}
	work.Cleanup()
	if sums := filepath.Join(a.Path("tree"), "go.work.sum"); exists(file+".sum") && !exists(sums) {
		if err := copyFile(file+".sum", sums); err != nil {
			return err
		}
	}
	// If read names the user's file, the copy has a link to it, which must not be written through.
	staged := filepath.Join(a.Path("tree"), "go.work")
	if err := os.RemoveAll(staged); err != nil {
		return err
	}
	return os.WriteFile(staged, modfile.Format(work.Syntax), 0o600)
}
