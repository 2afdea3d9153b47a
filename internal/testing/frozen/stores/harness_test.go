// Package stores_test carries on the stores that package frozen holds. It uses only the
// command line and the HTTP API, as someone who had upgraded would. It is apart from that
// package's tests so that they need not link the whole program.
package stores_test

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pawl/pawl/cli"
	"github.com/pawl/pawl/internal/testing/frozen"
	"github.com/pawl/pawl/internal/testing/must"
	"github.com/pawl/pawl/internal/testing/testenv"
)

// asPawl names the variable that makes the test binary act as the pawl command.
const asPawl = "FROZEN_TEST_AS_PAWL"

func TestMain(m *testing.M) {
	if os.Getenv(asPawl) != "" {
		os.Exit(cli.Main())
	}
	m.Run()
}

// store is a copy of one frozen store.
type store struct {
	// kind is "sqlite" or "postgres", and names the store's folder in both archives.
	kind string
	// dir holds the files of stores.tar.gz. Commands run there.
	dir string
	env []string
}

func open(t *testing.T, kind string) *store {
	testenv.Program(t, "sh")
	s := &store{kind: kind, dir: t.TempDir()}
	must.NoError(t, os.CopyFS(s.dir, frozen.Archive(t, "stores.tar.gz")))
	for _, key := range []string{"key", "approver"} {
		must.NoError(t, os.Chmod(filepath.Join(s.dir, key), 0o600))
	}
	model := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"choices": [{"message": {"content": "ok"}, "finish_reason": "stop"}], "usage": {"prompt_tokens": 5, "completion_tokens": 2}}`)
	}))
	t.Cleanup(model.Close)
	s.env = []string{
		asPawl + "=1", "PATH=" + os.Getenv("PATH"), "PAWL_KEY=" + filepath.Join(s.dir, "key"), "OPENAI_BASE_URL=" + model.URL,
		"PAWL_WEBHOOK_SECRET=whsec_" + base64.StdEncoding.EncodeToString(make([]byte, 32)),
		// The frozen machines' tools read these two.
		"LEDGER=" + s.path("ledger"), "FAULT=none",
	}
	if kind == "sqlite" {
		s.env = append(s.env, "PAWL_STORE="+s.path("pawl.db"))
	} else {
		s.env = append(s.env, "PAWL_STORE="+s.loadDump(t))
		s.pawl(t, 0, "migrate")
	}
	return s
}

// loadDump starts PostgreSQL with the store in it, and returns its URL.
func (s *store) loadDump(t *testing.T) string {
	url := testenv.Postgres(t)
	conn, err := pgconn.Connect(t.Context(), url)
	must.NoError(t, err)
	defer conn.Close(t.Context())
	// The leases of the killed processes would hold until a date, and for a term after the
	// server starts. This lets that time pass.
	const expireLeases = `UPDATE pawl.writers SET expires = '2020-01-02', term = '0';`
	_, err = conn.Exec(t.Context(), string(s.read("dump.sql"))+expireLeases).ReadAll()
	must.NoError(t, err)
	return url
}

func (s *store) path(name string) string { return filepath.Join(s.dir, s.kind, name) }

func (s *store) read(name string) []byte { return must.Value(os.ReadFile(s.path(name))) }

func (s *store) command(t *testing.T, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(t.Context(), 2*patience)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, must.Value(os.Executable()), args...)
	cmd.Dir, cmd.Env, cmd.Stderr = s.dir, s.env, t.Output()
	return cmd
}

// pawl runs a command that must give an exit code, and returns its output.
func (s *store) pawl(t *testing.T, exit int, args ...string) []byte {
	t.Helper()
	cmd := s.command(t, args...)
	out, err := cmd.Output()
	if cmd.ProcessState.ExitCode() != exit {
		t.Fatalf("pawl %s: %v, want the exit code %d\n%s", strings.Join(args, " "), err, exit, out)
	}
	return out
}

// run is what the tests read of a run's JSON.
type run struct {
	Run, Status, Cause, Error, Denied string

	ForkOf string `json:"fork_of"`
}

func decode[T any](t *testing.T, data []byte) (v T) {
	t.Helper()
	if err := json.Unmarshal(data, &v); err != nil {
		t.Fatalf("%v in %s", err, data)
	}
	return v
}

// start runs one of the archive's machines under a new id. The key is JSON.
func (s *store) start(t *testing.T, exit int, machine, id, key string) run {
	t.Helper()
	input := filepath.Join(t.TempDir(), "input.json")
	must.NoError(t, os.WriteFile(input, fmt.Appendf(nil, `{"id": %q, "key": %s}`, id, key), 0o600))
	return decode[run](t, s.pawl(t, exit, "run", "machines/"+machine+".json", "--id", id, "--input", input, "--json"))
}

// wantWrites checks all that the tools have done for an input's id, before the store was
// frozen and since. A line of the ledger is "ID/WRITE CALL".
func (s *store) wantWrites(t *testing.T, id, want string) {
	t.Helper()
	var got []string
	for line := range strings.Lines(string(s.read("ledger"))) {
		if write, ok := strings.CutPrefix(strings.Fields(line)[0], id+"/"); ok {
			got = append(got, write)
		}
	}
	if !slices.Equal(got, strings.Fields(want)) {
		t.Errorf("the writes of %s are %v, want [%s]", id, got, want)
	}
}

// wantSoundEvidence checks that a run's evidence is complete, and sealed with the store's key.
func (s *store) wantSoundEvidence(t *testing.T, id string) {
	t.Helper()
	file := filepath.Join(t.TempDir(), "run.jsonl")
	s.pawl(t, 0, "export", id, "-o", file)
	verdict := s.pawl(t, 0, "verify", file, "--key", "key.pub", "--json")
	if v := decode[struct{ Pinned, Rederived bool }](t, verdict); !v.Pinned || !v.Rederived {
		t.Errorf("the verdict on %s is %s", id, verdict)
	}
}

// server is `pawl serve`, which lasts until its test ends.
type server struct {
	url    string
	tokens map[string]string
}

func (s *store) serve(t *testing.T, args ...string) server {
	cmd := s.command(t, append([]string{"serve", "--listen", "127.0.0.1:0", "--until-eof", "--json"}, args...)...)
	cmd.Cancel = must.Value(cmd.StdinPipe()).Close
	out := must.Value(cmd.StdoutPipe())
	must.NoError(t, cmd.Start())
	t.Cleanup(func() {
		if err := cmd.Wait(); !cmd.ProcessState.Success() {
			t.Errorf("pawl serve: %v", err)
		}
	})
	var started struct{ URL string }
	must.NoError(t, json.NewDecoder(out).Decode(&started))
	return server{started.URL, decode[map[string]string](t, s.read("tokens.json"))}
}

// request sends a request with the token of a name, and returns the body of an answer that must have a status.
func (s server) request(t *testing.T, status int, name, method, route, body string) []byte {
	t.Helper()
	request := must.Value(http.NewRequestWithContext(t.Context(), method, s.url+"/api/v1/"+route, strings.NewReader(body)))
	request.Header.Set("Authorization", "Bearer "+s.tokens[name])
	response, err := (&http.Client{Timeout: patience}).Do(request)
	must.NoError(t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	must.NoError(t, err)
	if response.StatusCode != status {
		t.Fatalf("%s %s as %s: %s, want %d\n%s", method, route, name, response.Status, status, answer)
	}
	return answer
}
