package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/pawl/pawl/internal/testing/must"
)

// runningServer is a running `pawl serve`.
type runningServer struct {
	*process
	URL    string
	SignIn string `json:"sign_in"`
	client *http.Client
}

func (p *project) serve(args ...string) *runningServer {
	p.t.Helper()
	return p.listen(append([]string{"serve"}, args...)...)
}

// listen starts a command that serves.
func (p *project) listen(args ...string) *runningServer {
	p.t.Helper()
	s := &runningServer{process: p.start(append([]string{args[0], "--listen", "127.0.0.1:0", "--json"}, args[1:]...)...)}
	if !must.Poll(func() bool {
		return strings.HasSuffix(s.stdout.String(), "\n") || strings.Contains(s.stderr.String(), "pawl: ")
	}) ||
		json.Unmarshal([]byte(s.stdout.String()), s) != nil {
		p.t.Fatalf("the server did not start:\n%s%s", &s.stdout, &s.stderr)
	}
	s.client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 100}}
	p.t.Cleanup(s.client.CloseIdleConnections)
	return s
}

func (p *project) token(name, roles string) string {
	p.t.Helper()
	return strings.TrimSuffix(p.pawl(0, "token", "create", name, "--role", roles).stdout.String(), "\n")
}

// try sends "METHOD PATH", and fails unless the answer has the status.
func (s *runningServer) try(want int, token, route, body string) (string, error) {
	method, path, _ := strings.Cut(route, " ")
	r, err := http.NewRequestWithContext(s.t.Context(), method, s.URL+"/api/v1"+path, strings.NewReader(body))
	if err != nil {
		return "", err
	}
	r.Header.Set("Authorization", "Bearer "+token)
	answer, err := s.client.Do(r)
	if err != nil {
		return "", err
	}
	defer answer.Body.Close()
	data, err := io.ReadAll(answer.Body)
	if err == nil && answer.StatusCode != want {
		err = fmt.Errorf("%s gave %d, want %d: %s", route, answer.StatusCode, want, data)
	}
	return string(data), err
}

func (s *runningServer) call(want int, token, route, body string) string {
	s.t.Helper()
	text, err := s.try(want, token, route, body)
	must.NoError(s.t, err)
	return text
}

// await gives a run once it has one of some statuses.
func (s *runningServer) await(token, id, statuses string) (run status) {
	s.t.Helper()
	if !must.Poll(func() bool {
		must.NoError(s.t, json.Unmarshal([]byte(s.call(200, token, "GET /runs/"+id, "")), &run))
		return strings.Contains(statuses, run.Status)
	}) {
		s.t.Fatalf("the run %s is %+v, and never %s:\n%s", id, run, statuses, &s.stderr)
	}
	return run
}
