//go:build unix

package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/testing/must"
	"github.com/pawl/pawl/internal/testing/testenv"
)

const passAll = "resources,prompts,elicitation,sampling"

// draftWithNoApprovals writes machine.yaml, in which no write needs approval.
func (p *project) draftWithNoApprovals(args ...string) {
	draft := p.pawl(0, append([]string{"draft", "--pass", passAll}, args...)...).stdout.String()
	p.write("machine.yaml", strings.Replace(draft, "else: approve", `require: "true"`, 1))
}

// conformanceCheck is one check of the official suite.
type conformanceCheck struct {
	ID, Status, ErrorMessage string
	Details                  map[string]any
}

// conformance runs the suite's server scenarios, and gives their checks by id.
func conformance(t *testing.T, address string) map[string]conformanceCheck {
	t.Helper()
	dir := t.TempDir()
	suite := exec.CommandContext(t.Context(), testenv.Program(t, "mcp-conformance"), "server", "--url", address, "--output-dir", dir)
	if out, err := suite.CombinedOutput(); err != nil {
		t.Errorf("the suite failed at %s: %v\n%s", address, err, out)
	}
	files, err := filepath.Glob(filepath.Join(dir, "*", "checks.json"))
	if err != nil || len(files) != 30 {
		t.Fatalf("%d scenarios ran: %v", len(files), err)
	}
	byID := map[string]conformanceCheck{}
	for _, file := range files {
		data, err := os.ReadFile(file)
		must.NoError(t, err)
		var checks []conformanceCheck
		must.NoError(t, json.Unmarshal(data, &checks))
		for _, check := range checks {
			byID[check.ID] = check
		}
	}
	return byID
}

// serveConformance starts the Go SDK's server for the suite, and gives its URL.
func serveConformance(t *testing.T) string {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	must.NoError(t, err)
	address := free.Addr().String()
	must.NoError(t, free.Close())
	server := exec.CommandContext(t.Context(), program("everything-server"), "-http", address, "-stateless=false")
	must.NoError(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() })
	must.Eventually(t, "the server listens", func() bool {
		connection, err := net.Dial("tcp", address)
		return err == nil && connection.Close() == nil
	})
	return "http://" + address + "/mcp"
}

// withToken is a proxy for the suite, which sends no token. It keeps the Host that the suite chose.
func withToken(t *testing.T, address, token string) string {
	target, err := url.Parse(address)
	must.NoError(t, err)
	proxy := httptest.NewServer(&httputil.ReverseProxy{FlushInterval: -1, ErrorLog: log.New(io.Discard, "", 0), Rewrite: func(r *httputil.ProxyRequest) {
		r.Out.URL.Scheme, r.Out.URL.Host = target.Scheme, target.Host
		// Go's server closes a request's body once the answer starts. If the proxy has yet to read
		// to its end, it then breaks the answer off.
		if r.Out.Body != nil {
			body, _ := io.ReadAll(r.Out.Body)
			r.Out.Body = io.NopCloser(bytes.NewReader(body))
		}
		r.Out.Header.Set("Authorization", "Bearer "+token)
	}})
	t.Cleanup(proxy.Close)
	return proxy.URL + target.Path
}

// ofTheConnection are the checks that note an address, or a list of tools with the machine's hints.
var ofTheConnection = []string{"server-initialize", "localhost-host-valid-accepted", "server-sse-streams-functional"}

// Some scenarios pass on an empty list or on an error's text, so what each saw is compared too.
func TestConformanceThroughTheGateway(t *testing.T) {
	testenv.Program(t, "mcp-conformance")
	newProject(t) // It builds the programs.
	upstream := serveConformance(t)
	direct := conformance(t, upstream)
	for name, server := range map[string][]string{"stdio": {"--", "everything-server"}, "http": {"--url", upstream}} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t)
			p.draftWithNoApprovals(append([]string{"--read", "test_error_handling"}, server...)...)
			through := conformance(t, withToken(t, p.listen("gateway", "machine.yaml").URL, p.token("agent", "agent")))
			for id, want := range direct {
				got := through[id]
				if got.Status != want.Status {
					t.Errorf("%s is %s, and directly %s: %s", id, got.Status, want.Status, got.ErrorMessage)
				} else if saw, sawDirectly := fmt.Sprint(got.Details), fmt.Sprint(want.Details); saw != sawDirectly && !slices.Contains(ofTheConnection, id) {
					t.Errorf("%s saw %.300s, and directly %.300s", id, saw, sawDirectly)
				}
			}
		})
	}
}
