package runner_test

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/pawl/pawl/internal/backend/store"
	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/effect/model"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/testing/must"
)

// proposer is a scripted model that proposes some calls.
type proposer []model.Call

func (p proposer) Ask(context.Context, model.Request) model.Reply {
	return model.Reply{Stop: model.Done, Calls: p}
}

// No validator takes this schema as it is, and Go has no lookahead.
const looseSchema = `{"type":"object","properties":{"to":{"pattern":"^(?!\\.)","required":true},"reply":{"type":"any"}}}`

func TestAModelGetsWhatTheToolGave(t *testing.T) {
	server := mcp.NewServer(&mcp.Implementation{Name: "s"}, nil)
	server.AddTool(&mcp.Tool{Name: "say", InputSchema: json.RawMessage(looseSchema)}, func(_ context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		var args struct{ Reply *mcp.CallToolResult }
		err := json.Unmarshal(r.Params.Arguments, &args)
		return args.Reply, err
	})
	listening := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))
	defer listening.Close()
	m, err := machine.Open("m.yaml", func(string) ([]byte, error) {
		return []byte(`
pawl: 1
name: m
tools:
  say: {effect: read, mcp: {url: "` + listening.URL + `"}}
  checked: {effect: read, mcp: {url: "` + listening.URL + `", tool: say}, result: {type: integer}}
  version: {effect: read, exec: [echo, "3.10"]}
start: think
states:
  think: {ask: Work., thread: t, tools: [say, checked, version], next: do}
  do: {act: t, next: done}
  done: {end: success, result: last.result}`), nil
	}, nil)
	must.NoError(t, err)
	var calls proposer
	var want []string
	for _, c := range [][3]string{
		{"version", `{}`, "3.10\n"},
		{"say", `{"to":"a","reply":{"content":[{"type":"text","text":"2 rows"}],"structuredContent":{"rows":2}}}`, "2 rows\n{\"rows\":2}"},
		{"say", `{"reply":{"content":[{"type":"text","text":"{\"a\": 1, \"a\": 2}"}]}}`, `{"a": 1, "a": 2}`},
		{"say", `{"reply":{"content":[{"type":"text","text":" gone\n"}],"isError":true}}`, "Error:  gone\n"},
		{"say", `{"reply":{"content":[{"type":"text","text":""}]}}`, ""},
		{"checked", `{"reply":{"content":[{"type":"text","text":"unchecked"}]}}`, "Error: the call took effect, but the result does not fit"},
		{"say", `{"to":".a"}`, "Error: bad arguments"},
	} {
		calls, want = append(calls, model.Call{Name: c[0], Args: c[1]}), append(want, c[2])
	}
	opened, err := store.Open(t.Context(), filepath.Join(t.TempDir(), "pawl.db"))
	must.NoError(t, err)
	defer opened.Close()
	r := &runner.Runner{Store: opened, Host: &runner.Host{
		LookupEnv: os.LookupEnv, OpenModel: func(model.Ref, func(string) string) (model.Model, error) { return calls, nil },
	}}
	_, err = r.Start(t.Context(), m, runner.Options{ID: "r", Input: map[string]any{}, Model: "openai/m"})
	must.NoError(t, err)
	run, err := r.Load(t.Context(), "r", nil)
	must.NoError(t, err)

	thread := run.Thread("t")
	for i, message := range thread[len(thread)-len(want):] {
		if message.Text != want[i] && (i < 4 || !strings.HasPrefix(message.Text, want[i])) {
			t.Errorf("%s gave %q, want %q", calls[i].Args, message.Text, want[i])
		}
	}
	const views = `[3.1,{"rows":2},"{\"a\": 1, \"a\": 2}",null,null,null,null]`
	if got := string(value.Canonical(run.View().Result)); run.Status() != core.Succeeded || got != views {
		t.Errorf("the run is %s, and the machine read %s", run.Status(), got)
	}
}
