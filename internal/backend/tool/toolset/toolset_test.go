package toolset_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/pawl/pawl/internal/backend/tool/adapter"
	"github.com/pawl/pawl/internal/backend/tool/mcptool"
	"github.com/pawl/pawl/internal/backend/tool/toolset"
	"github.com/pawl/pawl/internal/backend/tool/tooltest"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/testing/must"
)

type funcs = map[string]tool.Func

// kinds makes tools of each kind, in each way that it can be reached.
var kinds = map[machine.ToolKind]map[string]tooltest.Kind{
	machine.ExecTool: {"program": {
		Working: func(t *testing.T, work tooltest.Work, _ funcs) string {
			return "exec: " + relayCommand(t, "exec", work)
		},
		Missing: func(*testing.T, funcs) string { return "exec: [./no-such-program]" },
	}},
	machine.HTTPTool: {"server": {
		Working: func(t *testing.T, work tooltest.Work, _ funcs) string {
			return fmt.Sprintf("http: {url: %q}", serve(t, overHTTP(work)))
		},
		Missing: func(*testing.T, funcs) string { return "http: {" + unreachable() + "}" },
	}},
	machine.MCPTool: {
		"program": {
			Working: func(t *testing.T, work tooltest.Work, _ funcs) string {
				return "mcp: {command: " + relayCommand(t, "mcp", work) + "}"
			},
			Missing: func(*testing.T, funcs) string { return "mcp: {command: [./no-such-program]}" },
		},
		"server": {
			Working: func(t *testing.T, work tooltest.Work, _ funcs) string {
				handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return overMCP(work) }, nil)
				return fmt.Sprintf("mcp: {url: %q}", serve(t, handler))
			},
			Missing: func(*testing.T, funcs) string { return "mcp: {" + unreachable() + "}" },
		},
	},
	machine.FuncTool: {"function": {
		Working: func(_ *testing.T, work tooltest.Work, known funcs) string {
			known["work"] = tool.Func{Name: "work", Run: func(ctx context.Context, c tool.Call) (any, error) {
				out, err := work(ctx, c.ID, c.Args)
				return json.RawMessage(out), err
			}}
			return "func: work"
		},
		Missing: func(_ *testing.T, known funcs) string {
			known["gone"] = tool.Func{Name: "gone"}
			return "func: gone"
		},
	}},
}

func TestEveryKindKeepsTheContract(t *testing.T) {
	for _, kind := range machine.ToolKinds() {
		if len(kinds[kind]) == 0 && kind != machine.MachineTool && kind != machine.ExternalTool {
			t.Errorf("the suite is not run on the kind %s", kind)
		}
		for way, tools := range kinds[kind] {
			t.Run(string(kind)+" "+way, func(t *testing.T) {
				t.Parallel()
				tooltest.Run(t, func(host *adapter.Host) adapter.Backend { return toolset.New(host) }, tools)
			})
		}
	}
}

func serve(t *testing.T, handler http.Handler) (url string) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// unreachable gives the keys for a server that has gone, and that needs a secret which is not set.
func unreachable() string {
	server := httptest.NewServer(nil)
	server.Close()
	return fmt.Sprintf("url: %q, headers: {X-Key: {env: TOOLSET_TEST_UNSET}}", server.URL)
}

func overHTTP(work tooltest.Work) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		args, _ := io.ReadAll(r.Body)
		out, err := work(r.Context(), r.Header.Get("Idempotency-Key"), args)
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		_, _ = w.Write(out)
	}
}

func overMCP(work tooltest.Work) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "test"}, nil)
	server.AddTool(&mcp.Tool{Name: "subject", InputSchema: json.RawMessage(`{"type":"object"}`)},
		func(ctx context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			out, err := work(ctx, fmt.Sprint(r.Params.Meta[mcptool.CallIDKey]), r.Params.Arguments)
			if err != nil {
				return &mcp.CallToolResult{IsError: true, Content: []mcp.Content{&mcp.TextContent{Text: err.Error()}}}, nil
			}
			return &mcp.CallToolResult{StructuredContent: json.RawMessage(out)}, nil
		})
	return server
}

// relayCommand starts this test binary as an exec tool or an MCP server, which passes
// each call back to work in the test's own process.
func relayCommand(t *testing.T, as string, work tooltest.Work) string {
	return fmt.Sprintf("[%q, relay, %s, %q]", must.Value(os.Executable()), as, serve(t, overHTTP(work)))
}

func TestMain(m *testing.M) {
	if len(os.Args) != 4 || os.Args[1] != "relay" {
		m.Run()
		return
	}
	if err := relay(os.Args[2], workAt(os.Args[3])); err != nil {
		log.Fatal(err)
	}
}

func relay(as string, work tooltest.Work) error {
	if as == "mcp" {
		return overMCP(work).Run(context.Background(), &mcp.StdioTransport{})
	}
	out, err := work(context.Background(), os.Getenv(adapter.CallIDVariable), must.Value(io.ReadAll(os.Stdin)))
	_, _ = os.Stdout.Write(out)
	return err
}

// workAt is the client of overHTTP.
func workAt(url string) tooltest.Work {
	return func(ctx context.Context, callID string, args []byte) ([]byte, error) {
		request := must.Value(http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(args)))
		request.Header.Set("Idempotency-Key", callID)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return nil, err
		}
		defer response.Body.Close()
		out, err := io.ReadAll(response.Body)
		if response.StatusCode != http.StatusOK {
			return nil, errors.New(string(out))
		}
		return out, err
	}
}
