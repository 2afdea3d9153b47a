//go:build unix

package e2e

import (
	"crypto/x509"
	"database/sql"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/pawl/pawl/internal/testing/must"
	"github.com/pawl/pawl/internal/testing/testenv"
)

// servedMachine pays at once unless n is negative. Its tool is given by each test.
const servedMachine = `
pawl: 1
name: %s
input: {type: object, required: [n], properties: {n: {type: integer}}}
signals: {poke: {type: object}}
tools:
  put: {%s}
  find: {effect: read, exec: [stub, find]}
rules:
  negative: {tools: [put], require: args.n >= 0, else: approve}
start: put
states:
  put: {call: put, args: {n: input.n}, retry: {attempts: 9, backoff: 1ms}, next: done}
  done: {end: success}
`

func startBody(machine string, n int) string {
	return fmt.Sprintf(`{"machine": %q, "id": "r%d", "input": {"n": %[2]d}}`, machine, n)
}

// Four writes are cut off before they take effect and four after, half of each
// with a reconcile tool. Eight more runs are queued, and eight wait for a person.
func TestAKilledServerCarriesOn(t *testing.T) {
	p := newProject(t)
	early, late := "exec: [stub, mark=begun, await=open, record]", "exec: [stub, record, mark=begun, await=open]"
	names := []string{"early", "late", "early-found", "late-found"}
	args := []string{"--concurrency", "8"}
	for i, tool := range []string{early, late, early + ", reconcile: find, settle: 0s", late + ", reconcile: find"} {
		p.write(names[i]+".yaml", fmt.Sprintf(servedMachine, names[i], tool))
		args = append(args, names[i]+".yaml")
	}
	app, ann := p.token("app", "starter"), p.token("ann", "approver")
	descendants, theirs, err := os.Pipe()
	must.NoError(t, err)
	defer descendants.Close()
	p.inherited = append(make([]*os.File, 100), theirs)
	s := p.serve(args...)
	p.inherited = nil
	must.NoError(t, theirs.Close())
	for n := -8; n < 16; n++ {
		if s.call(201, app, "POST /runs", startBody(names[(n+8)%4], n)); n < 0 {
			s.await(app, fmt.Sprint("r", n), "waiting")
		}
	}
	p.awaitLines("begun", 8)
	must.NoError(t, s.Process.Kill())
	s.wait()
	_, err = io.Copy(io.Discard, descendants) // until the last tool has gone
	must.NoError(t, err)
	p.write("open", "")
	p.pawl(0, "approve", "r-1")

	s = p.serve(args...)
	p.pawl(0, "approve", "r-2")
	var unknown, want []string
	for n := -8; n < 16; n++ {
		id := fmt.Sprint("r", n)
		if want = append(want, fmt.Sprintf(`{"n":%d}`, n)); n < -2 {
			s.call(200, ann, "POST /runs/"+id+"/approve", "")
		}
		for _, w := range s.await(app, id, "waiting succeeded").Waiting {
			unknown = append(unknown, id+" "+w.Kind)
			outcome := map[bool]string{true: "succeeded", false: "failed"}[slices.ContainsFunc(p.ledger(), func(e entry) bool { return e.Call == w.ID })]
			s.call(200, ann, "POST /runs/"+id+"/resolve", `{"outcome": "`+outcome+`"}`)
		}
		s.await(app, id, "succeeded")
		if verdict := s.call(200, app, "GET /runs/"+id+"/replay", ""); !strings.Contains(verdict, `"complete":true,"rederived":true`) {
			t.Error(verdict)
		}
	}
	var got []string
	for _, e := range p.ledger() {
		got = append(got, string(e.Args))
	}
	slices.Sort(got)
	if slices.Sort(want); !slices.Equal(got, want) {
		t.Errorf("a write was lost or repeated: %s", got)
	}
	if fmt.Sprint(unknown) != "[r0 unknown r1 unknown r4 unknown r5 unknown]" {
		t.Errorf("these needed a person: %s", unknown)
	}
}

func TestAStartIsRefusedWhileTheStoreIsLocked(t *testing.T) {
	testenv.Slow(t)
	p := newProject(t)
	p.write("m.yaml", fmt.Sprintf(servedMachine, "m", "exec: [stub, record]"))
	app, s := p.token("app", "starter"), p.serve("m.yaml")
	db := must.Value(sql.Open("sqlite", "file:"+p.path(".pawl/pawl.db")+"?_txlock=immediate&_pragma=busy_timeout(10000)"))
	defer db.Close()
	lock := must.Value(db.BeginTx(t.Context(), nil))
	if answer := s.call(503, app, "POST /runs", startBody("m", 1)); !strings.Contains(answer, "the store can't be used") {
		t.Error(answer)
	}
	must.NoError(t, lock.Rollback())
	must.Eventually(t, "a start is taken", func() bool {
		_, err := s.try(201, app, "POST /runs", startBody("m", 1))
		return err == nil
	})
}

func TestASignalsKeyIsTheSameInQuotes(t *testing.T) {
	p := newProject(t)
	p.write("m.yaml", fmt.Sprintf(servedMachine, "m", "exec: [stub, record]"))
	app, s := p.token("app", "starter"), p.serve("m.yaml")
	s.call(201, app, "POST /runs", startBody("m", -1))
	r := must.Value(http.NewRequestWithContext(t.Context(), http.MethodPost, s.URL+"/api/v1/runs/r-1/signal", strings.NewReader(`{"name": "poke", "payload": {}}`)))
	r.Header = http.Header{"Authorization": {"Bearer " + app}, "Idempotency-Key": {`"k"`}}
	must.NoError(t, must.Value(s.client.Do(r)).Body.Close())
	s.call(409, app, "POST /runs/r-1/signal", `{"name": "poke", "payload": {"n": 2}, "id": "k"}`)
}

func TestAServerOnARestoredStoreWaitsForItsOperator(t *testing.T) {
	p := newProject(t)
	p.write("m.yaml", fmt.Sprintf(servedMachine, "m", "exec: [stub, record]"))
	app := p.token("app", "starter")
	backup := must.Value(os.ReadFile(p.path(".pawl/pawl.db")))
	p.write("in.json", `{"n": 1}`)
	p.pawl(0, "run", "m.yaml", "--input", "in.json")
	p.write(".pawl/pawl.db", string(backup))

	s := p.serve("m.yaml")
	if health := s.call(503, "", "GET /health", ""); !strings.Contains(health, "put back from a copy") {
		t.Errorf("health says %s", health)
	}
	s.call(503, app, "POST /runs", startBody("m", 2))
	must.Eventually(t, "the log gives the cause", func() bool { return strings.Contains(s.stderr.String(), "no run is driven") })
	p.pawl(0, "restored", "--accept")
	s.call(200, "", "GET /health", "")
	s.call(201, app, "POST /runs", startBody("m", 2))
	s.await(app, "r2", "succeeded")
}

func TestSIGTERMDrains(t *testing.T) {
	p := newProject(t)
	p.write("m.yaml", fmt.Sprintf(servedMachine, "m", "exec: [stub, mark=begun, await=open, record]"))
	app := p.token("app", "starter")
	s := p.serve("m.yaml", "--concurrency", "1", "--drain", "2m")
	s.call(201, app, "POST /runs", startBody("m", 1))
	s.call(201, app, "POST /runs", startBody("m", 2))
	p.awaitLines("begun", 1)
	must.NoError(t, s.Process.Signal(syscall.SIGTERM))
	if !must.Poll(func() bool { _, err := s.try(200, "", "GET /health", ""); return err != nil }) {
		t.Fatal("it still takes requests")
	}
	p.write("open", "")
	s.exits(0)
	p.wantLedger(`{"n":1}`)
	p.pawl(0, "show", "r1", "--json").stdout.mentions(t, `"status":"succeeded"`)
	p.serve("m.yaml").await(app, "r2", "succeeded")
	p.wantLedger(`{"n":1}`, `{"n":2}`)
}

func TestServingOverTLS(t *testing.T) {
	p := newProject(t)
	lender := httptest.NewTLSServer(http.NotFoundHandler())
	defer lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	must.NoError(t, err)
	p.write("cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw})))
	p.write("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	p.write("m.yaml", fmt.Sprintf(servedMachine, "m", "exec: [stub]"))
	s := p.serve("m.yaml", "--tls-cert", "cert.pem", "--tls-key", "key.pem")
	s.client = lender.Client()
	if s.call(200, "", "GET /health", ""); !strings.HasPrefix(s.SignIn, s.URL+"/signin?code=") || !strings.HasPrefix(s.URL, "https://") {
		t.Errorf("it serves at %s, with the link %q", s.URL, s.SignIn)
	}
	secret := p.token("v", "viewer")
	s.call(200, secret, "GET /runs", "")
	if again := p.serve("m.yaml"); again.SignIn != "" {
		t.Error("a link is printed although there is a token")
	}
	p.pawl(0, "token", "revoke", "v")
	s.call(401, secret, "GET /runs", "")
}

func TestSchemathesisFindsNoFault(t *testing.T) {
	schemathesis := testenv.Program(t, "schemathesis")
	p := newProject(t)
	p.timeLimit = 10 * time.Minute
	p.write("m.yaml", fmt.Sprintf(servedMachine, "refund", "exec: [stub]"))
	app, root := p.token("app", "starter"), p.token("root", "admin")
	s := p.serve("m.yaml", "--rate", "0", "--log-level", "warn")
	s.call(201, app, "POST /runs", startBody("refund", -1))
	// With real names, requests get past the look-up. A stream that stays open could not
	// be judged, so the first pass follows no run, and the second only one that has ended.
	p.write("schemathesis.toml", "[parameters]\n\"path.run\" = \"r-1\"\n\"path.machine\" = \"refund\"\n")
	for _, config := range [][]string{{"run", "--exclude-operation-id", "follow"}, {"run", "--include-operation-id", "follow"}} {
		cmd := exec.CommandContext(t.Context(), schemathesis, append(config, s.URL+"/api/v1/openapi.json", "-H", "Authorization: Bearer "+root,
			"--checks", "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance",
			"--phases", "examples,coverage,fuzzing", "--max-examples", "15", "--seed", "1")...)
		cmd.Dir = p.dir
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v:\n%s\n%s", err, out, &s.stderr)
		}
		_, _ = s.try(200, root, "POST /runs/r-1/cancel", "") // it may have ended already
	}
}
