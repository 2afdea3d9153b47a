package pawl_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pawl/pawl"
	builtinfile "github.com/pawl/pawl/builtin/file"
	"github.com/pawl/pawl/internal/testing/must"
)

func pdf(mark string) string { return "%PDF-1.7\n\x00\xff" + mark }
func png(mark string) string { return "\x89PNG\r\n\x1a\n" + mark }

func encoded(content string) string { return base64.StdEncoding.EncodeToString([]byte(content)) }

func fileOf(t *testing.T, content string) pawl.File {
	f, err := pawl.NewFile(strings.NewReader(content))
	must.NoError(t, err)
	return f
}

// desk runs machines on a model that notes the files of each request, and gives its replies in turn.
type desk struct {
	*pawl.Runtime
	t       *testing.T
	dir     string
	replies []pawl.Reply
	given   [][]string
	texts   string
}

func newDesk(t *testing.T, funcs ...pawl.Func) *desk {
	d := &desk{t: t, dir: t.TempDir()}
	ask := func(_ context.Context, request pawl.Request) (pawl.Reply, error) {
		var contents []string
		for _, m := range request.Messages {
			d.texts += m.Text
			for _, f := range m.Files {
				contents = append(contents, f.Content())
			}
		}
		if d.given = append(d.given, contents); len(d.given) <= len(d.replies) {
			return d.replies[len(d.given)-1], nil
		}
		return pawl.Reply{Text: "read"}, nil
	}
	var err error
	d.Runtime, err = pawl.Open(t.Context(), pawl.Config{Store: filepath.Join(d.dir, "pawl.db"), Funcs: funcs, Models: map[string]pawl.Model{"go/eyes": ask}})
	must.NoError(t, err)
	t.Cleanup(func() { must.NoError(t, d.Close()) })
	return d
}

func (d *desk) write(name, content string) string {
	name = filepath.Join(d.dir, name)
	must.NoError(d.t, os.MkdirAll(filepath.Dir(name), 0o700))
	must.NoError(d.t, os.WriteFile(name, []byte(content), 0o600))
	return name
}

const machineTop = "pawl: 1\nname: m\nmodel: go/eyes\nstart: first\n"

func (d *desk) start(source string, input any) (*pawl.Run, error) {
	m, err := d.Load(d.write("m.yaml", machineTop+source))
	if err != nil {
		return nil, err
	}
	return d.Run(d.t.Context(), m, pawl.Options{Input: input})
}

func (d *desk) run(source string, input any) *pawl.Run {
	d.t.Helper()
	run, err := d.start(source, input)
	must.NoError(d.t, err)
	return run
}

func (d *desk) wantGiven(run *pawl.Run, want ...[]string) {
	d.t.Helper()
	if run.Status != pawl.Succeeded || fmt.Sprintf("%q", d.given) != fmt.Sprintf("%q", want) {
		d.t.Fatalf("the run %s (%s), and the model was given %.200q, want %.200q", run.Status, run.Error, d.given, want)
	}
}

const readsInput = `
input: {properties: {doc: {type: file}}}
states:
  first: {ask: Read it., attach: input.doc, next: done}
  done: {end: success, result: input.doc}
`

func TestAFileInTheInputReachesTheModelInEverySpelling(t *testing.T) {
	content := pdf(strings.Repeat("\xfb\xff?", 40))
	plain := encoded(content)
	for name, given := range map[string]any{
		"a File": fileOf(t, content), "base64": plain, "bytes": []byte(content), "a data URL that lies": "data:image/png;base64," + plain,
		"lines": plain[:76] + "\r\n" + plain[76:] + "\r\n", "base64url": base64.RawURLEncoding.EncodeToString([]byte(content)),
	} {
		t.Run(name, func(t *testing.T) {
			d := newDesk(t)
			run := d.run(readsInput, map[string]any{"doc": given})
			d.wantGiven(run, []string{content})
			want := fmt.Sprintf(`{"digest":"%x","media_type":"application/pdf","size":%d}`, sha256.Sum256([]byte(content)), len(content))
			if string(run.Result) != want {
				t.Errorf("the run has %s, want %s", run.Result, want)
			}
		})
	}
}

func TestWhatIsNoFileStartsNoRun(t *testing.T) {
	d := newDesk(t)
	another := fileOf(t, pdf("another's"))
	d.run(readsInput, map[string]any{"doc": another})
	onHost := d.write("private.pdf", pdf("private"))
	for _, c := range []struct {
		given any
		cause string
	}{
		{onHost, "No path or URL is opened"},
		{map[string]any{"path": onHost}, "No path or URL is opened"},
		{another.Reference(), "no upload of yours"},
		{encoded("<html><body>Sign in"), "doc: it begins as text/html does"},
		{"", "it is empty"},
		{encoded(pdf(strings.Repeat("x", 32<<20))), "32 MiB"},
	} {
		if run, err := d.start(readsInput, map[string]any{"doc": c.given}); run != nil || !strings.Contains(fmt.Sprint(err), c.cause) {
			t.Errorf("%.60v gave %v, want %q", c.given, err, c.cause)
		}
	}
	// With no schema, nothing looks at the reference until it is attached.
	run := d.run(strings.Replace(readsInput, "{type: file}", "{}", 1), map[string]any{"doc": another.Reference()})
	if run.Cause != "invalid" || !strings.Contains(run.Error, "no file with that digest") || len(d.given) != 1 {
		t.Errorf("a run that knew only the digest ended with %q, after %d requests", run.Error, len(d.given))
	}
}

func TestToolsGiveFiles(t *testing.T) {
	large := pdf(strings.Repeat("x", 5<<20)) // past the default max_output_bytes
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json") // The bytes say what they are.
		fmt.Fprint(w, map[string]string{"/whole": large, "/field": `{"pages": ["` + encoded(large) + `"]}`, "/page": "<html>"}[r.URL.Path])
	}))
	defer server.Close()
	type scanned struct {
		Pages []pawl.File `json:"pages"`
	}
	scan := pawl.NewFunc("scan", pawl.Read, func(context.Context, pawl.Call, struct{}) (scanned, error) {
		return scanned{[]pawl.File{fileOf(t, large)}}, nil
	})
	const states = "\nstates:\n  first: {call: get, save: got, next: read}\n  read: {ask: Read it., attach: %s, next: done}\n  done: {end: success}\n"
	get := func(path, result string) string {
		return "tools: {get: {http: {method: GET, url: '" + server.URL + path + "'}, effect: read, result: " + result + "}}"
	}
	for name, source := range map[string]string{
		"a response": get("/whole", "{type: file}") + fmt.Sprintf(states, "data.got"),
		"a field":    get("/field", "{properties: {pages: {type: array, items: {type: file}}}}") + fmt.Sprintf(states, "data.got.pages"),
		"a function": "tools: {get: {func: scan}}" + fmt.Sprintf(states, "data.got.pages"),
		"file.open":  `tools: {get: {func: file.open, bind: {dir: "'in'", path: "'a.pdf'"}}}` + fmt.Sprintf(states, "data.got"),
		"a child's":  "tools: {get: {machine: child.yaml}}" + fmt.Sprintf(states, "data.got"),
	} {
		t.Run(name, func(t *testing.T) {
			d := newDesk(t, append(builtinfile.Funcs(), scan)...)
			d.write("in/a.pdf", large)
			d.write("child.yaml", machineTop+"tools: {get: {func: scan}}\nstates:\n  first: {call: get, next: done}\n  done: {end: success, result: 'last.result.pages[0]'}")
			d.wantGiven(d.run(source, nil), []string{large})
		})
	}
	if run := newDesk(t).run(get("/page", "{type: file}")+fmt.Sprintf(states, "data.got"), nil); run.Cause != "invalid" || !strings.Contains(run.Error, "text/html") {
		t.Errorf("a page in the place of a file gave %s: %s", run.Cause, run.Error)
	}
}

func TestAThreadGetsEachFileOnceAndNoneFromOutsideItsFolder(t *testing.T) {
	d := newDesk(t, builtinfile.Funcs()...)
	d.write("in/a.png", png("inside"))
	must.NoError(t, os.Symlink(d.write("private.png", png("private")), filepath.Join(d.dir, "in", "link.png")))
	d.replies = []pawl.Reply{{}}
	for _, path := range []string{"../private.png", filepath.ToSlash(filepath.Join(d.dir, "private.png")), "link.png", "a.png"} {
		d.replies[0].Calls = append(d.replies[0].Calls, pawl.ProposedCall{Name: "open", Args: fmt.Sprintf(`{"path": %q}`, path)})
	}
	run := d.run(`
tools: {open: {func: file.open, bind: {dir: "'in'"}}}
states:
  first: {ask: Look., attach: [input.doc, input.doc], thread: t, tools: [open], next: [{if: size(last.calls) > 0, to: look}, done]}
  look: {act: t, next: first}
  done: {end: success}
`, struct {
		Doc *pawl.File `json:"doc"`
	}{new(fileOf(t, pdf("a")))})
	d.wantGiven(run, []string{pdf("a")}, []string{pdf("a"), png("inside")})
}

func TestARunKeepsTheFilesThatItsMachineHadAndThoseOfItsSignals(t *testing.T) {
	d := newDesk(t)
	d.write("sub/rules.pdf", pdf("old rules"))
	d.write("sub/child.yaml", machineTop+strings.Replace(readsInput, "attach: input.doc", "attach: [{file: rules.pdf}, input.doc]", 1))
	run := d.run(`
signals: {scan: {type: file}}
tools: {read: {machine: sub/child.yaml}}
states:
  first: {wait: scan, save: scan, next: read}
  read: {call: read, args: {doc: data.scan}, next: done}
  done: {end: success}
`, nil)
	d.write("sub/rules.pdf", pdf("new rules"))
	must.NoError(t, d.Signal(t.Context(), run.ID, pawl.Decision{ID: "scan", By: pawl.Person{Name: "ada"}}, fileOf(t, png("scan"))))

	// Another runtime has nothing but the store.
	other, err := pawl.Open(t.Context(), pawl.Config{Store: filepath.Join(d.dir, "pawl.db"), Models: map[string]pawl.Model{
		"go/eyes": func(_ context.Context, request pawl.Request) (pawl.Reply, error) {
			files := request.Messages[0].Files
			d.given = append(d.given, []string{files[0].Content(), files[1].Content()})
			return pawl.Reply{Text: "read"}, nil
		},
	}})
	must.NoError(t, err)
	defer other.Close()
	run, err = other.Resume(t.Context(), run.ID)
	must.NoError(t, err)
	d.wantGiven(run, []string{pdf("old rules"), png("scan")})
}

func TestMistakesWithFilesAreFoundAtLoad(t *testing.T) {
	for _, c := range [][3]string{
		{"{type: file}", "{type: string}", "give it `type: file`"},
		{"attach: input.doc", "attach: rules.pdf", "write {file: rules.pdf}"},
		{"attach: input.doc", "attach: {file: none.pdf}", `the file "none.pdf" can't be attached`},
		{"attach: input.doc", "attach: {file: m.yaml}", "must be a PDF"},
		{"attach: input.doc", "attach: {file: a.pdf, digest: x}", `unknown key "digest"`},
		{"attach: input.doc", "output: {type: file}", "reply can't hold a file"},
		{"{type: file}", "{anyOf: [{type: file}]}", "can't stand under anyOf"},
		{"{type: file}", "{type: [file, string]}", `only "null"`},
		{"states:", "claims: {private: {hide: input.doc}}\nstates:", "input.doc reaches the model in first"},
	} {
		if _, err := newDesk(t).start(strings.Replace(readsInput, c[0], c[1], 1), nil); !strings.Contains(fmt.Sprint(err), c[2]) {
			t.Errorf("%s gave %v, want %q", c[1], err, c[2])
		}
	}
}

func TestAFileThatHoldsASecretIsNotStored(t *testing.T) {
	const secret = "sk-0123456789abcdef"
	t.Setenv("ERP_KEY", secret)
	d := newDesk(t)
	tools := "tools: {erp: {http: {url: 'http://127.0.0.1:1/', headers: {Authorization: {env: ERP_KEY}}}}}"
	_, err := d.start(tools+readsInput, map[string]any{"doc": fileOf(t, pdf(string(bytes.Repeat([]byte{1}, 1<<20-20))+secret))})
	if !strings.Contains(fmt.Sprint(err), "holds one of the machine's secrets") {
		t.Errorf("got %v", err)
	}
}
