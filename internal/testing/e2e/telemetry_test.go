package e2e

import (
	"encoding/json"
	"io"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/pawl/pawl/internal/serve/telemetry/otlptest"
	"github.com/pawl/pawl/internal/serve/webhook/webhooktest"
	"github.com/pawl/pawl/internal/testing/must"
)

const (
	// privateText is in a run's input, its subject, its model's reply and the name of a made-up tool.
	privateText = "zebra7marker"
	toolSecret  = "s3cret-t0ken-value"
)

// observedProject sends its spans to the receiver.
func observedProject(t *testing.T) (*project, *otlptest.Receiver) {
	p, receiver := newProject(t), otlptest.New(t)
	p.machine("observed")
	p.write("input.json", `{"note": "`+privateText+" "+toolSecret+`", "text": "`+privateText+`"}`)
	p.write("script.jsonl", `{"text": "`+privateText+`", "calls": [{"tool": "`+privateText+`", "args": {}}], "usage": {"input": 120, "output": 15}}`)
	p.env = []string{"TOKEN=" + toolSecret, "OTEL_EXPORTER_OTLP_ENDPOINT=" + receiver.URL, "OTEL_SERVICE_NAME=shop", "PAWL_WEBHOOK_SECRET=" + webhooktest.Secret}
	return p, receiver
}

func (p *project) runObserved(id string) *process {
	p.t.Helper()
	return p.pawl(3, "run", "machine.yaml", "--id", id, "--input", "input.json", "--subject", privateText, "--model", "script:script.jsonl", "--json")
}

func (p *project) serveObserved(hook string) (c *process, url string) {
	p.t.Helper()
	c = p.start("serve", "machine.yaml", "--listen", "127.0.0.1:0", "--model", "script:script.jsonl", "--json", "--log-level", "debug", "--webhook", hook)
	var said struct{ URL string }
	if !must.Poll(func() bool { return json.Unmarshal([]byte(c.stdout.String()), &said) == nil }) {
		p.t.Fatalf("the server never started:\n%s", &c.stderr)
	}
	return c, said.URL
}

func wantNoPrivateText(t *testing.T, what, text string, more ...string) {
	t.Helper()
	for _, private := range append(more, privateText, toolSecret) {
		if text == "" || strings.Contains(text, private) {
			t.Errorf("%s is empty, or holds %s:\n%s", what, private, text)
		}
	}
}

func TestThreeCommandsMakeOneTrace(t *testing.T) {
	p, receiver := observedProject(t)
	p.runObserved("one")
	p.pawl(0, "approve", "one", "--as", privateText)
	p.pawl(0, "resume", "one")
	const run, drive = "invoke_agent observed", "invoke_agent observed > drive observed"
	if got := receiver.Paths(); !slices.Equal(got, []string{
		run, run + " > approval approved", run + " > approval requested", drive, drive,
		drive + " > chat script", drive + " > execute_tool login", drive + " > execute_tool send", run + " > gate denied",
	}) {
		t.Errorf("the spans are:\n%s", strings.Join(got, "\n"))
	}
	want := map[string]map[string]string{
		run:                  {"gen_ai.operation.name": "invoke_agent", "pawl.run.status": "succeeded", "service.name": "shop"},
		"chat script":        {"gen_ai.usage.input_tokens": "120", "gen_ai.usage.output_tokens": "15", "gen_ai.response.finish_reasons": "[tool_call]"},
		"execute_tool login": {"gen_ai.tool.name": "login", "error.type": "error"},
		"gate denied":        {"gen_ai.tool.name": "(undeclared)"},
		"approval requested": {"pawl.rules": "[careful]"},
	}
	for _, s := range receiver.Spans() {
		if s.Attributes["gen_ai.conversation.id"] != "one" || s.Failed != (s.Name == "execute_tool login") {
			t.Errorf("a span is %+v", s)
		}
		for key, value := range want[s.Name] {
			if s.Attributes[key] != value {
				t.Errorf("%s has %s = %q, want %q", s.Name, key, s.Attributes[key], value)
			}
		}
	}
	wantNoPrivateText(t, "what was exported", receiver.Raw(), "bad token", p.dir)
}

func TestContentIsOptInAndHoldsNoSecret(t *testing.T) {
	p, receiver := observedProject(t)
	p.env = append(p.env, "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=true")
	p.runObserved("one")
	found := map[string]string{}
	for _, s := range receiver.Spans() {
		for key, value := range s.Attributes {
			found[key] += value
		}
	}
	for _, key := range []string{"gen_ai.input.messages", "gen_ai.output.messages", "gen_ai.tool.call.arguments"} {
		if !strings.Contains(found[key], privateText) || !json.Valid([]byte(found[key])) {
			t.Errorf("%s is %q", key, found[key])
		}
	}
	if raw := receiver.Raw(); strings.Contains(raw, toolSecret) || !strings.Contains(raw, "[secret TOKEN]") {
		t.Errorf("the secret is not hidden in %q", raw)
	}
}

func TestACollectorThatRefusesFailsNoCommand(t *testing.T) {
	p, _ := observedProject(t)
	p.env = append(p.env, "OTEL_EXPORTER_OTLP_ENDPOINT="+absentProvider.URL)
	p.runObserved("one").stderr.mentions(t, "spans can't be sent", "404")
}

func TestAServersTelemetryHoldsNoRunText(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("it needs SIGTERM")
	}
	p, receiver := observedProject(t)
	hook := webhooktest.New(t, nil)
	token := func(role string) string {
		return strings.TrimSpace(p.pawl(0, "token", "create", role, "--role", role).stdout.String())
	}
	starter, approver := token("starter"), token("approver")
	server, url := p.serveObserved(hook.URL)
	ask := func(status int, token, method, path, body string) string {
		t.Helper()
		request, err := http.NewRequestWithContext(t.Context(), method, url+path, strings.NewReader(body))
		must.NoError(t, err)
		request.Header.Set("Authorization", "Bearer "+token)
		answer, err := http.DefaultClient.Do(request)
		must.NoError(t, err)
		defer answer.Body.Close()
		data, err := io.ReadAll(answer.Body)
		if must.NoError(t, err); answer.StatusCode != status {
			t.Fatalf("%s %s gave %d, want %d: %s", method, path, answer.StatusCode, status, data)
		}
		return string(data)
	}
	ask(201, starter, "POST", "/api/v1/runs", `{"machine": "observed", "id": "run-17", "subject": "`+privateText+`", "input": {"note": "`+privateText+`", "text": "`+privateText+`"}}`)
	ask(200, approver, "POST", "/api/v1/runs/run-17/approve", `{"id": "`+hook.Await(1)[0].Data.Waiting[0].ID+`"}`)
	for _, d := range hook.Await(2) {
		wantNoPrivateText(t, "a notice", d.Body)
	}
	ask(401, "", "GET", "/metrics", "")
	ask(403, starter, "GET", "/metrics", "")
	var page output
	must.Poll(func() bool {
		page.text = []byte(ask(200, approver, "GET", "/metrics", ""))
		return strings.Contains(page.String(), `{outcome="delivered"} 2`) && strings.Contains(page.String(), `pawl_health_runs{machine="observed"} 1`)
	})
	page.mentions(t, `pawl_webhook_deliveries_total{outcome="delivered"} 2`,
		`pawl_gate_decisions_total{decision="denied",machine="observed",tool="(undeclared)"} 1`,
		`pawl_model_tokens_total{machine="observed",model="script",provider="script",type="input"} 120`,
		`pawl_health_alert{figure="rule_violation_rate",machine="observed"} 1`,
		`pawl_http_requests_total{code="200",route="POST /api/v1/runs/{run}/approve"} 1`)
	must.NoError(t, server.Process.Signal(syscall.SIGTERM))
	server.exits(0).stderr.mentions(t, `"run needs a person","run":"run-17"`, `"run ended","run":"run-17"`)
	wantNoPrivateText(t, "the page of metrics", page.String(), "run-17")
	wantNoPrivateText(t, "the log", server.stderr.String(), webhooktest.Secret)
	wantNoPrivateText(t, "what was exported", receiver.Raw())
	if paths := receiver.Paths(); !slices.Contains(paths, "invoke_agent observed > drive observed > execute_tool send") {
		t.Errorf("the spans are %q", paths)
	}
}

func TestANoticeSurvivesSIGKILL(t *testing.T) {
	p, _ := observedProject(t)
	var up atomic.Bool
	hook := webhooktest.New(t, func(w http.ResponseWriter, _ *http.Request) {
		if !up.Load() {
			// Long enough that the kill does not find it held by a second attempt.
			w.Header().Set("Retry-After", "2")
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	url := strings.Replace(hook.URL, "//", "//user:hush@", 1) + "/hush?key=hush"
	server, _ := p.serveObserved(url)
	p.runObserved("one")
	must.Poll(func() bool { return strings.Contains(server.stderr.String(), "will be tried again") })
	must.NoError(t, server.Process.Kill())
	server.wait()
	wantNoPrivateText(t, "the log", server.stderr.String(), "hush")

	p.pawl(0, "cancel", "one") // with no server up
	refused := hook.Await(1)
	up.Store(true)
	p.serveObserved(url)
	got := hook.Await(len(refused) + 2)[len(refused):]
	slices.SortFunc(got, func(a, b webhooktest.Delivery) int { return strings.Compare(a.Type, b.Type) })
	if got[0].Data.Status != "cancelled" || got[1].Type != "run.needs_person" || got[1].ID != refused[0].ID || got[1].Body != refused[0].Body {
		t.Errorf("after %v came %v", refused, got)
	}
}

func TestAWebhookNeedsASecret(t *testing.T) {
	p := newProject(t)
	p.machine("observed")
	p.pawl(2, "serve", "machine.yaml", "--listen", "127.0.0.1:0", "--webhook", absentProvider.URL).stderr.mentions(t, "needs a secret in PAWL_WEBHOOK_SECRET")
}
