package gateway_test

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/runner/token"
	"github.com/pawl/pawl/internal/serve/gateway"
	"github.com/pawl/pawl/internal/testing/must"
)

const (
	stateless = "2026-07-28"
	stateful  = "2025-11-25"
)

var roomy = gateway.Limits{Sessions: 10, Idle: time.Hour}

// site is a desk that is served over HTTP.
type site struct {
	*desk
	url    string
	tokens token.Keeper
	stop   func()
}

func (d *desk) listen(limits gateway.Limits) *site {
	ctx, cancel := context.WithCancel(d.t.Context())
	handler := d.Handler(ctx, limits, slog.New(slog.DiscardHandler))
	server := httptest.NewServer(handler)
	s := &site{desk: d, url: server.URL + gateway.Path, tokens: token.Keeper{Store: d.Runner.Store}, stop: sync.OnceFunc(func() {
		cancel()
		server.Close()
		must.NoError(d.t, handler.Wait())
	})}
	d.t.Cleanup(s.stop)
	return s
}

// bearer is a token, and sends requests with it.
type bearer string

func (b bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+string(b))
	return http.DefaultTransport.RoundTrip(r)
}

func (s *site) token(name, role string) bearer {
	secret, err := s.tokens.Create(s.t.Context(), name, []string{role})
	must.NoError(s.t, err)
	return bearer(secret)
}

func (s *site) dial(b bearer, version string) (*client, error) {
	return dial(s.t, &mcp.StreamableClientTransport{Endpoint: s.url, HTTPClient: &http.Client{Transport: b}, MaxRetries: -1}, version)
}

func (s *site) connect(b bearer, version string) *client {
	s.t.Helper()
	c, err := s.dial(b, version)
	must.NoError(s.t, err)
	return c
}

const (
	initialize = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}`
	pay        = `{"jsonrpc":"2.0","id":"x","method":"tools/call","params":{"name":"pay"}}`
)

// send takes the names and values of headers in turn.
func (s *site) send(ctx context.Context, b bearer, method, body string, headers ...string) (status int, session string) {
	r, _ := http.NewRequestWithContext(ctx, method, s.url, strings.NewReader(body))
	r.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	for ; len(headers) > 0; headers = headers[2:] {
		r.Header.Set(headers[0], headers[1])
	}
	r.Host = r.Header.Get("Host")
	answer, err := b.RoundTrip(r)
	if err != nil {
		return 0, ""
	}
	defer answer.Body.Close()
	_, _ = io.Copy(io.Discard, answer.Body)
	return answer.StatusCode, answer.Header.Get("Mcp-Session-Id")
}

func TestEveryVersionOverHTTP(t *testing.T) {
	for _, version := range mcp.SupportedProtocolVersions() {
		for _, id := range []journal.RunID{"", "named"} {
			t.Run(version+"/"+string(id), func(t *testing.T) {
				s := newDesk(t, id).listen(roomy)
				c, want := s.connect(s.token("app", token.Starter), version), version
				if id == "" && version == stateless {
					want = stateful
				}
				if got := c.InitializeResult().ProtocolVersion; got != want {
					t.Fatalf("it speaks %s, want %s", got, want)
				}
				c.want("mine", `{}`, `{"text":"app"}`)
				c.followStates()
				s.stop()
				s.wantClosed(core.Succeeded)
				if len(s.opened) != 1 {
					t.Errorf("it made %d runs", len(s.opened))
				}
			})
		}
	}
}

func TestWhatIsRefusedOverHTTP(t *testing.T) {
	s := newDesk(t, "").listen(gateway.Limits{Sessions: 1, Idle: time.Hour})
	app, other := s.token("app", token.Starter), s.token("other", token.Admin)
	c := s.connect(app, "")
	for name, r := range map[string]struct {
		status       int
		token        bearer
		method, body string
		headers      []string
	}{
		"no token":              {401, "", "POST", initialize, nil},
		"a wrong token":         {401, app + "X", "POST", initialize, nil},
		"the wrong role":        {403, s.token("viewer", token.Viewer), "POST", initialize, nil},
		"another origin":        {403, app, "POST", initialize, []string{"Origin", "https://other.example"}},
		"another host":          {403, app, "POST", initialize, []string{"Host", "other.example"}},
		"a large body":          {413, app, "POST", strings.Repeat(" ", core.MaxProposalBytes+65<<10) + initialize, nil},
		"another's session":     {403, other, "POST", pay, []string{"Mcp-Session-Id", c.ID()}},
		"to end another's":      {403, other, "DELETE", "", []string{"Mcp-Session-Id", c.ID()}},
		"an unknown session":    {404, app, "POST", pay, []string{"Mcp-Session-Id", "none"}},
		"no session and no run": {400, app, "POST", pay, []string{"Mcp-Protocol-Version", stateless}},
	} {
		if status, _ := s.send(t.Context(), r.token, r.method, r.body, r.headers...); status != r.status {
			t.Errorf("%s gave %d, want %d", name, status, r.status)
		}
	}
	if _, err := s.dial(other, ""); err == nil || !strings.Contains(err.Error(), "limit of 1 session") || len(s.opened) != 1 {
		t.Fatalf("%v, with %d runs", err, len(s.opened))
	}
	s.wantCalls(0)
	must.NoError(t, c.Close())
	s.wantClosed(core.Succeeded)
	s.connect(other, "").want("mine", `{}`, `{"text":"other"}`)
}

func TestANamedRunIsSharedByItsStartersSessions(t *testing.T) {
	d := newDesk(t, "r")
	s := d.listen(roomy)
	app, other := s.token("app", token.Starter), s.token("other", token.Starter)
	first, second := s.connect(app, stateful), s.connect(app, stateful)
	first.want("last", `{}`, "last page")
	receive(t, second.changes)
	for range 2 {
		if _, err := s.dial(other, stateful); err == nil || !strings.Contains(err.Error(), "started by someone else") {
			t.Fatal(err)
		}
		s.connect(app, stateless).wantTools("echo")
		s.stop()
		s.wantClosed(core.Waiting)
		s = d.listen(roomy)
	}
}

func TestNothingRunsForAClientThatHasGone(t *testing.T) {
	for _, how := range []string{"disconnected", "revoked", "deleted"} {
		t.Run(how, func(t *testing.T) {
			s := newDesk(t, "r").listen(roomy)
			app := s.token("app", token.Starter)
			_, session := s.send(t.Context(), app, "POST", initialize)
			ctx, disconnect := context.WithCancel(t.Context())
			defer disconnect()
			over := make(chan struct{})
			go func() {
				defer close(over)
				s.send(ctx, app, "POST", pay, "Mcp-Session-Id", session)
			}()
			request := receive(t, s.held).Request
			switch how {
			case "disconnected":
				disconnect()
				s.awaitEvent("r", core.EventSetAside)
			case "revoked":
				must.NoError(t, s.tokens.Revoke(t.Context(), "app"))
				app = s.token("app", token.Starter)
			case "deleted":
				s.send(ctx, app, "DELETE", "", "Mcp-Session-Id", session)
			}
			s.decide("r", core.Input{Kind: core.InputApprove, ID: request})
			receive(t, over)
			c := s.connect(app, stateless)
			s.wantNothingDispatched(c, "r")
			c.want("pay", `{}`, written)
		})
	}
}

func TestIdleAndRevokedSessionsEnd(t *testing.T) {
	s := newDesk(t, "").listen(gateway.Limits{Sessions: 2, Idle: time.Second})
	app := s.token("app", token.Starter)
	listening := s.connect(app, "")
	receive(t, s.opened)
	_, idle := s.send(t.Context(), app, "POST", initialize)
	if s.wantClosed(core.Succeeded).ID() != receive(t, s.opened) {
		t.Fatal("the session with a stream open was ended")
	} else if status, _ := s.send(t.Context(), app, "POST", pay, "Mcp-Session-Id", idle); status != 404 {
		t.Errorf("the idle session gave %d", status)
	}
	listening.want("echo", `{}`, `{}`)
	must.NoError(t, s.tokens.Revoke(t.Context(), "app"))
	listening.want("echo", `{}`, "failure: *")
	s.wantClosed(core.Succeeded)
}
