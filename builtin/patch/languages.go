package patch

import (
	"bytes"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// This file keeps a check from passing on other code in a language whose installers pawl doesn't know.

var (
	// Go, Python and Node keep records of what they install.
	recordedExtensions = strings.Fields(".go .mod .sum .work .py .js .mjs .cjs .jsx .ts .mts .cts .tsx .vue .svelte")
	proseExtensions    = strings.Fields(".md .mdx .rst .adoc .tex")
	// dataExtensions are those of settings and data, which a check need not read.
	dataExtensions = strings.Fields(`.txt .json .jsonl .yaml .yml .toml .ini .cfg .conf .properties .lock .in
		.csv .tsv .xml .html .css .scss .svg .po .pyi .snap .golden .example .1`)
)

// editedBut lists the edited files that have none of some extensions.
func (a *attempt) editedBut(extensions ...[]string) []string {
	return slices.DeleteFunc(slices.Clone(a.edited), func(name string) bool {
		return slices.Contains(slices.Concat(extensions...), strings.ToLower(path.Ext(name)))
	})
}

// otherSources lists the edited files that hold code in any other language. One with no extension does if it is a script.
func (a *attempt) otherSources() []string {
	return slices.DeleteFunc(a.editedBut(recordedExtensions, proseExtensions, dataExtensions), func(name string) bool {
		return path.Ext(strings.TrimPrefix(path.Base(name), ".")) == "" && !isScript(filepath.Join(a.repo.dir, name))
	})
}

// installedSources lists the readable files that are named as one of sources is, and have half of its lines.
func (a *attempt) installedSources(readable, sources []string) (found []string) {
	names := map[string]bool{}
	for _, name := range sources {
		names[path.Base(name)] = true
	}
	for _, file := range filesNamed(readable, names) {
		if slices.ContainsFunc(sources, func(name string) bool {
			return path.Base(name) == filepath.Base(file) && isVersionOf(linesOf(file), linesOf(filepath.Join(a.repo.dir, name)))
		}) {
			found = append(found, file)
		}
	}
	return found
}

// isVersionOf reports whether half or more of the shorter file's lines are in the other.
func isVersionOf(these, those map[string]bool) bool {
	shared := 0
	for line := range these {
		if those[line] {
			shared++
		}
	}
	return shared > 0 && 2*shared >= min(len(these), len(those))
}

// linesOf leaves out the lines that any script has.
func linesOf(file string) map[string]bool {
	content, _ := os.ReadFile(file)
	lines := map[string]bool{}
	for line := range bytes.Lines(content) {
		if line = bytes.TrimSpace(line); len(line) > len("esac") && !bytes.HasPrefix(line, []byte("#!")) && !bytes.HasPrefix(line, []byte("set -")) {
			lines[string(line)] = true
		}
	}
	return lines
}

// installedProducts lists the readable files that are named as a program or a library which the checks built.
func (a *attempt) installedProducts() []string {
	built := map[string]bool{}
	_ = filepath.WalkDir(a.Path("tree"), func(file string, e fs.DirEntry, err error) error {
		if err != nil || e.Name() == "node_modules" || e.Name() == "__pycache__" {
			return fs.SkipDir
		}
		name, _ := filepath.Rel(a.Path("tree"), file)
		if e.Type().IsRegular() && a.tracked[filepath.ToSlash(name)].absent() && isCompiled(file) {
			built[e.Name()] = true
		}
		return nil
	})
	return slices.DeleteFunc(filesNamed(a.command.Sandbox.Read, built), func(file string) bool { return a.isUnstagedCode(file) || !isCompiled(file) })
}

// filesNamed gives the real path of each file under folders that has one of the names.
func filesNamed(folders []string, names map[string]bool) (found []string) {
	if len(names) == 0 {
		return nil
	}
	var roots []string
	for _, folder := range folders {
		roots = append(roots, resolved(folder))
	}
	slices.Sort(roots)
	searched := []string{"/proc", "/sys"}
	for _, root := range roots {
		if slices.ContainsFunc(searched, func(folder string) bool { return within(root, folder) }) {
			continue
		}
		searched = append(searched, root)
		_ = filepath.WalkDir(root, func(file string, e fs.DirEntry, err error) error {
			if err == nil && names[e.Name()] && !isFolder(file) {
				found = append(found, resolved(file))
			}
			return nil
		})
	}
	return found
}
