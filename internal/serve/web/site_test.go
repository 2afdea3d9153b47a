package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/serve/api"
	"github.com/pawl/pawl/internal/serve/service/servicetest"
	"github.com/pawl/pawl/internal/testing/must"
)

// fixture is a site on a real service, which drives its runs.
type fixture struct {
	*servicetest.Fixture
	t       *testing.T
	site    *Site
	reports string
	// losing makes each payment end with no answer.
	losing atomic.Bool
	link   sync.Mutex
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{Fixture: servicetest.New(t), t: t, reports: t.TempDir()}
	f.site = New(f.Service, api.New(f.Service, "test", 0).Spec(), f.reports)
	f.Ledger.Before = func(context.Context) error {
		if f.losing.Load() {
			return errors.New("the line dropped")
		}
		return nil
	}
	f.Drive()
	return f
}

// session makes a token, and signs in with it.
func (f *fixture) session(name string, roles ...string) string {
	return must.Value(f.Tokens.SignIn(f.t.Context(), must.Value(f.Tokens.Create(f.t.Context(), name, roles))))
}

type reply struct {
	*http.Response
	html string
}

// send makes a request, with a form unless that is nil. headers are names and values in turn.
func (f *fixture) send(session, path string, form url.Values, headers ...string) reply {
	r := httptest.NewRequest(http.MethodGet, path, nil)
	if form != nil {
		r = httptest.NewRequest(http.MethodPost, path, strings.NewReader(form.Encode()))
		r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	if session != "" {
		r.AddCookie(&http.Cookie{Name: sessionCookie, Value: session})
	}
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	w := httptest.NewRecorder()
	f.site.ServeHTTP(w, r)
	return reply{w.Result(), string(must.Value(io.ReadAll(w.Body)))}
}

var tags = regexp.MustCompile(`<[^>]*>`)

// expect checks a status, and a page's text. A phrase that begins with ! must be absent.
func (f *fixture) expect(r reply, status int, phrases ...string) {
	f.t.Helper()
	words := html.UnescapeString(tags.ReplaceAllString(r.html, ""))
	if r.StatusCode != status {
		f.t.Errorf("the status is %d, not %d: %s", r.StatusCode, status, strings.Join(strings.Fields(words), " "))
	}
	for _, phrase := range phrases {
		if bare, absent := strings.CutPrefix(phrase, "!"); strings.Contains(words, bare) == absent {
			f.t.Errorf("the page fails on %q: %s", phrase, strings.Join(strings.Fields(words), " "))
		}
	}
}

// link gives the address of the link with some text, or nothing.
func (r reply) link(text string) string {
	found := regexp.MustCompile(`href="([^"#]*)[^>]*>` + text).FindStringSubmatch(r.html)
	if found == nil {
		return ""
	}
	return html.UnescapeString(found[1])
}

// waiting starts a payment that needs a person, and gives its run and its request.
func (f *fixture) waiting(cents int) (journal.RunID, string) {
	id := f.Begin("pay", fmt.Sprintf(`{"cents": %d}`, cents))
	return id, f.Await(id, core.Waiting).Waiting[0].ID
}

func (f *fixture) records(id journal.RunID) int64 {
	return must.Value(f.Runner.Load(f.t.Context(), id, nil)).Records()
}

// foreign runs a machine that the service was not given, until it ends or waits.
func (f *fixture) foreign(source, input, script string) *runner.Run {
	m := must.Value(machine.Load("m.yaml", []byte(source), f.Runner.Host.Funcs))
	o := runner.Options{Input: must.Value(value.Parse([]byte(cmp.Or(input, "{}")))), Dir: f.t.TempDir(), Subject: "customer-1", Principal: servicetest.App}
	if script != "" {
		o.Model = "script:" + f.write(filepath.Join(o.Dir, "script.jsonl"), []byte(script))
	}
	return must.Value(f.Runner.Start(f.t.Context(), m, o))
}

// judged runs testdata/judge.yaml, in which a model's reply becomes a call that waits.
func (f *fixture) judged(script string) *runner.Run {
	const input = `{"message": "Please pay.", "name": "Zoë", "town": "Strelsau", "id_number": "ZZ4471902X"}`
	return f.foreign(string(must.Value(os.ReadFile("testdata/judge.yaml"))), input, script)
}

func (f *fixture) write(file string, data []byte) string {
	if err := os.WriteFile(file, data, 0o600); err != nil {
		f.t.Fatal(err)
	}
	return file
}
