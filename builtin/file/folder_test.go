package file

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/testing/must"
)

type args = map[string]any

// project is a machine's folder. The tools are confined to its subfolder, files.
type project struct {
	t   *testing.T
	dir string
}

// newProject takes each file's name, from the machine's folder, and then its text.
func newProject(t *testing.T, files ...string) *project {
	p := &project{t, t.TempDir()}
	must.NoError(p.t, os.Mkdir(p.path("files"), 0o755))
	for pair := range slices.Chunk(files, 2) {
		must.NoError(p.t, os.MkdirAll(filepath.Dir(p.path(pair[0])), 0o755))
		must.NoError(p.t, os.WriteFile(p.path(pair[0]), []byte(pair[1]), 0o644))
	}
	return p
}

func (p *project) path(name string) string { return filepath.Join(p.dir, name) }

func (p *project) link(target, name string) {
	p.t.Helper()
	if err := os.Symlink(target, p.path(name)); err != nil {
		p.t.Skipf("this system makes no links: %v", err)
	}
}

func (p *project) holds(name, want string) {
	p.t.Helper()
	if got, err := os.ReadFile(p.path(name)); err != nil || string(got) != want {
		p.t.Errorf("%s holds %q (%v), want %q", name, got, err, want)
	}
}

func (p *project) try(name string, a args) (json.RawMessage, error) {
	if a["dir"] == nil {
		a["dir"] = "files"
	}
	encoded, _ := json.Marshal(a)
	f := Funcs()[slices.IndexFunc(Funcs(), func(f pawl.Func) bool { return f.Name == "file."+name })]
	result, err := f.Run(p.t.Context(), pawl.Call{Args: encoded, Dir: p.dir})
	raw, _ := result.(json.RawMessage)
	return raw, err
}

func result[R any](p *project, name string, a args) (r R) {
	p.t.Helper()
	raw, err := p.try(name, a)
	must.NoError(p.t, err)
	must.NoError(p.t, json.Unmarshal(raw, &r))
	return r
}

func (p *project) gives(name string, a args, want string) {
	p.t.Helper()
	if got, err := p.try(name, a); err != nil || string(got) != want {
		p.t.Errorf("%s %v gave %s (%v), want %s", name, a, got, err, want)
	}
}

// fails also checks that the error is fit for a model, and that a write says that
// it did nothing.
func (p *project) fails(name string, a args, why string) {
	p.t.Helper()
	got, err := p.try(name, a)
	if err == nil || !strings.Contains(err.Error(), why) {
		p.t.Errorf("%s %.80v gave %.80s (%v), want an error with %q", name, a, got, err, why)
		return
	}
	if given, _ := a["path"].(string); strings.Contains(err.Error(), p.dir) && !strings.Contains(given, p.dir) {
		p.t.Errorf("%s's error has the host's path: %v", name, err)
	}
	if _, refused := errors.AsType[*tool.Refusal](err); name == "write" && !refused {
		p.t.Errorf("write's error is no refusal: %v", err)
	}
}

func TestNothingLeadsOutOfTheFolder(t *testing.T) {
	p := newProject(t, "private/note.txt", "private", "files/a.txt", "a", "files/.env", "private", "files/.git/config", "private")
	p.link("../private", "files/up")
	p.link(p.path("private"), "files/absolute")
	p.link("../private/note.txt", "files/note.txt")
	p.link("../private/new.txt", "files/dangling")
	p.link("loop", "files/loop")
	for path, why := range map[string]string{
		"../private/note.txt":      "not a path inside",
		"sub/../a.txt":             "not a path inside",
		p.path("private/note.txt"): "",
		`..\private\note.txt`:      "backslash",
		"up/note.txt":              "escapes",
		"up/new/new.txt":           "escapes",
		"absolute/note.txt":        "escapes",
		"note.txt":                 "",
		"dangling":                 "",
		"loop":                     "",
		"a\x00.txt":                "",
		".env":                     "hidden",
		"./.git/config":            "hidden",
		strings.Repeat("a/", 600):  "limit of 1024 bytes",
	} {
		for _, name := range []string{"list", "read", "search", "write"} {
			p.fails(name, args{"path": path, "text": "private"}, why)
		}
	}
	p.gives("search", args{"text": "private"}, `{"found":{"private":{".":{"matches":[],"more":false,"skipped":5}}}}`)
	p.holds("private/note.txt", "private")
	p.holds("files/.env", "private")
	if entries, _ := os.ReadDir(p.path("private")); len(entries) != 1 {
		t.Errorf("the folder outside now has %v", entries)
	}

	p.link("a.txt", "files/inside")
	p.gives("read", args{"path": "inside"}, `{"read":{"inside":{"text":"a","offset":0,"next":null}}}`)
}

func TestDirIsBelowTheMachinesFolder(t *testing.T) {
	p, elsewhere := newProject(t, "machine.yaml", "mine", ".pawl/pawl.db", "mine"), t.TempDir()
	p.link(elsewhere, "linked")
	for _, dir := range []string{"", ".", "./", "..", "files/..", ".pawl", elsewhere} {
		p.fails("write", args{"dir": dir, "path": "machine.yaml", "text": "x"}, "dir must name a folder below")
	}
	for _, dir := range []string{"linked", "missing", "machine.yaml"} {
		p.fails("write", args{"dir": dir, "path": "machine.yaml", "text": "x"}, "the folder given as dir")
	}
	p.holds("machine.yaml", "mine")
	p.gives("list", args{"dir": "./files/"}, `{"listed":{".":{"names":[],"next":null}}}`)
}
