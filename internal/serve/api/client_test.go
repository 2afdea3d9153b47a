package api_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/serve/api"
	"github.com/pawl/pawl/internal/serve/service/servicetest"
	"github.com/pawl/pawl/internal/testing/must"
)

type world struct {
	*servicetest.Fixture
	t   *testing.T
	api *api.API
	url string
}

func serve(t *testing.T, perSecond int) *world {
	t.Parallel()
	w := &world{Fixture: servicetest.New(t), t: t}
	w.api = api.New(w.Service, "test", perSecond)
	server := httptest.NewServer(w.api)
	t.Cleanup(server.Close)
	t.Cleanup(w.Close)
	w.url = server.URL + api.Prefix
	return w
}

// token gives an Authorization header.
func (w *world) token(name string, roles ...string) string {
	secret, err := w.Tokens.Create(w.t.Context(), name, roles)
	must.NoError(w.t, err)
	return "Bearer " + secret
}

// open sends "METHOD PATH", and any more headers as names and values.
func (w *world) open(auth, route, body string, headers ...string) *http.Response {
	w.t.Helper()
	method, path, _ := strings.Cut(route, " ")
	r, err := http.NewRequestWithContext(w.t.Context(), method, w.url+path, strings.NewReader(body))
	must.NoError(w.t, err)
	r.Header.Set("Authorization", auth)
	for ; len(headers) > 0; headers = headers[2:] {
		r.Header.Set(headers[0], headers[1])
	}
	answer, err := http.DefaultClient.Do(r)
	must.NoError(w.t, err)
	w.t.Cleanup(func() { answer.Body.Close() })
	return answer
}

// expect gives an answer's body, having checked its status, and the form of an error.
func (w *world) expect(status int, auth, route, body string, headers ...string) string {
	w.t.Helper()
	answer := w.open(auth, route, body, headers...)
	data, err := io.ReadAll(answer.Body)
	must.NoError(w.t, err)
	if answer.StatusCode != status {
		w.t.Errorf("%s %.80s: %d, not %d: %.300s", route, body, answer.StatusCode, status, data)
	} else if status >= 400 && (answer.Header.Get("Content-Type") != "application/problem+json" || w.object(string(data))["status"] != int64(status)) {
		w.t.Errorf("%s: the error is not problem JSON: %s", route, data)
	} else if status == 429 && answer.Header.Get("Retry-After") == "" {
		w.t.Errorf("%s: 429 with no Retry-After", route)
	}
	return string(data)
}

func (w *world) object(text string) map[string]any {
	w.t.Helper()
	v, err := value.Parse([]byte(text))
	must.NoError(w.t, err)
	return v.(map[string]any)
}

func (w *world) has(text string, parts ...string) {
	w.t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			w.t.Errorf("%q is not in %.600s", part, text)
		}
	}
}
