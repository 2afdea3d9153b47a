package runner_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strconv"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/testing/must"
	"github.com/pawl/pawl/internal/testing/sim/memstore"
)

func TestAnAgentsCallsShareOneSessionUnderAScheduler(t *testing.T) {
	var sessions []*mcp.ServerSession
	server := mcp.NewServer(&mcp.Implementation{Name: "s"}, nil)
	server.AddTool(&mcp.Tool{Name: "say", InputSchema: map[string]any{"type": "object"}}, func(_ context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		sessions = append(sessions, r.Session)
		return &mcp.CallToolResult{}, nil
	})
	listening := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))
	defer listening.Close()
	source := "{pawl: 1, name: m, tools: {say: {mcp: {url: '" + listening.URL + "'}}}, start: a, states: {a: {listen: [say]}}}"
	m := must.Value(machine.Open("m.yaml", func(string) ([]byte, error) { return []byte(source), nil }, nil))
	r := newBank(t, memstore.New(0).Connect()).Runner
	r.Scheduled = true
	defer r.CloseKept()
	call := func(run *runner.Run) {
		must.Value(run.Propose(t.Context(), runner.Proposal{Key: strconv.Itoa(len(sessions)), Tool: "say", Args: "{}"}))
		must.NoError(t, run.Resume(t.Context()))
	}

	one := must.Value(r.Start(t.Context(), m, runner.Options{Input: map[string]any{}}))
	other := must.Value(r.Start(t.Context(), m, runner.Options{Input: map[string]any{}}))
	call(one)
	call(other)
	call(one)
	r.CloseKept()
	call(one)
	if len(sessions) != 4 || sessions[0] != sessions[2] || sessions[0] == sessions[1] || sessions[0] == sessions[3] {
		t.Errorf("the calls had the sessions %v, and only the first and the third should share one", sessions)
	}
}
