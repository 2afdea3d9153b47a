package patch

import (
	"errors"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
)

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
	// edited is by name, and has only those that hold an edit.
	edited map[string]string
	// wanted has the names of all that the repository depends on.
	wanted map[string]bool
}

func (a *attempt) nodePackages() nodePackages {
	own := nodePackages{map[string]string{}, map[string]map[string]string{}, map[string]string{}, map[string]bool{}}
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
		if filepath.IsLocal(m.Name) && a.holdsEdit(name) {
			own.edited[m.Name] = dir
		}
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

// displacePublished keeps the repository's code from loading another version of an edited
// package, at the top of the node_modules that was copied from one folder to another.
func (a *attempt) displacePublished(own nodePackages, from, to string) error {
	for name, staged := range own.edited {
		top := filepath.Join(to, name)
		if !isFolder(top) || !within(resolved(top), to) {
			continue
		}
		published := filepath.Join(to, ".published", name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(published), 0o700), os.Rename(top, published)); err != nil {
			return err
		}
		if own.wanted[name] {
			// The repository asked for that version, so the staged one can't stand in. The
			// sandbox keeps the original unreadable, and a check that would load it fails.
			staged = resolved(filepath.Join(from, name))
			a.installed = append(a.installed, staged)
		}
		if err := os.Symlink(staged, top); err != nil {
			return err
		}
		// Other people's packages, such as a test runner, keep the version that they were installed with.
		for _, other := range slices.Concat(glob(to, "[^.@]*"), glob(to, "@*/*")) {
			link := filepath.Join(other, "node_modules", name)
			if info, err := os.Lstat(other); err != nil || !info.IsDir() || exists(link) {
				continue
			} else if err := errors.Join(os.MkdirAll(filepath.Dir(link), 0o700), os.Symlink(published, link)); err != nil {
				return err
			}
		}
	}
	return nil
}
