package patch

import (
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
)

// addBuildsIn notes the code that pip built from an edited project and installed under other names.
func (p *pythonInstalls) addBuildsIn(a *attempt, site string, projects []string) {
	for _, info := range glob(site, "*.dist-info") {
		if !a.isEditedProject(info, projects) {
			continue
		}
		record, _ := os.ReadFile(filepath.Join(info, "RECORD"))
		for line := range strings.Lines(string(record)) {
			name, _, _ := strings.Cut(line, ",")
			installed := filepath.Join(site, name)
			isCode := filepath.IsLocal(name) && slices.Contains([]string{".py", ".so", ".pyd"}, path.Ext(name))
			if isCode && !slices.ContainsFunc(p.copies, func(folder string) bool { return within(installed, folder) }) {
				p.copies, p.unmatched = append(p.copies, withBytecode(installed)...), append(p.unmatched, installed)
			}
		}
	}
}

// editedPythonProjects has the name of each project that holds an edit, as a dist-info folder spells it.
func (a *attempt) editedPythonProjects() (names []string) {
	for name := range a.tracked {
		if slices.Contains(projectFiles, path.Base(name)) && a.holdsEdit(name) {
			content, _ := os.ReadFile(filepath.Join(a.repo.dir, name))
			if match := projectName().FindSubmatch(content); match != nil {
				names = append(names, normalProjectName(string(match[1])))
			}
		}
	}
	return names
}

func normalProjectName(name string) string {
	return strings.NewReplacer("-", "_", ".", "_").Replace(strings.ToLower(name))
}

// isEditedProject reports whether a dist-info folder is that of an ordinary install
// of one of the projects, or from a folder that holds an edit.
func (a *attempt) isEditedProject(info string, projects []string) bool {
	var origin struct {
		URL  string `json:"url"`
		Info struct {
			Editable bool `json:"editable"`
		} `json:"dir_info"`
	}
	content, _ := os.ReadFile(filepath.Join(info, "direct_url.json"))
	_ = json.Unmarshal(content, &origin) // What came from an index has no such file.
	if name, _, _ := strings.Cut(filepath.Base(info), "-"); origin.Info.Editable || slices.Contains(projects, normalProjectName(name)) {
		return !origin.Info.Editable
	}
	address, err := url.Parse(origin.URL)
	if err != nil || address.Scheme != "file" {
		return false
	}
	project, inside := a.repo.relative(address.Path)
	return inside && slices.ContainsFunc(a.edited, func(name string) bool {
		return project == "." || strings.HasPrefix(name, filepath.ToSlash(project)+"/")
	})
}
