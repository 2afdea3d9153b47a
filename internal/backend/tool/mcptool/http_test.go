package mcptool_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/pawl/pawl/internal/backend/tool/mcptool"
	"github.com/pawl/pawl/internal/backend/tool/mcptool/mcptest"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/testing/must"
)

func serve(t *testing.T, handler http.HandlerFunc) mcptool.Server {
	web := httptest.NewServer(handler)
	t.Cleanup(web.Close)
	return mcptool.Server{URL: web.URL}
}

// peek returns a request's body, and leaves it to be read again.
func peek(r *http.Request) string {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	return string(body)
}

func TestALostSessionCostsNoCall(t *testing.T) {
	server := mcptest.Server{Dir: t.TempDir()}
	var handler atomic.Value
	handler.Store(server.Handler())
	p := pin(t, serve(t, func(w http.ResponseWriter, r *http.Request) { handler.Load().(http.Handler).ServeHTTP(w, r) }))
	handler.Store(server.Handler())
	wantValue(t, p.call("write", "{}"), `{"written":true}`)
	wantCalls(t, server, "write c1")
}

func TestAServerOutOfReachRefuses(t *testing.T) {
	web := httptest.NewServer(mcptest.Server{Dir: t.TempDir()}.Handler())
	p := pin(t, mcptool.Server{URL: web.URL + "?key=hush"})
	web.Close()
	got := p.call("write", "{}")
	if wantEnd(t, got, tool.Refused, "can't reach"); strings.Contains(got.Error, "hush") {
		t.Errorf("the query is in %q", got.Error)
	}
}

func TestAStatusEndsOnlyItsOwnCall(t *testing.T) {
	for status, end := range map[int]tool.End{
		200: tool.Broken, 202: tool.Broken, 307: tool.Broken, 408: tool.Broken, 409: tool.Broken, 500: tool.Broken, 503: tool.Broken,
		401: tool.Refused, 404: tool.Refused, 429: tool.Refused,
	} {
		t.Run(fmt.Sprint(status), func(t *testing.T) {
			server := mcptest.Server{Dir: t.TempDir()}
			handler := server.Handler()
			var received atomic.Int64
			p := pin(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
				if !strings.Contains(peek(r), `"name":"last"`) {
					handler.ServeHTTP(w, r)
					return
				}
				received.Add(1)
				w.Header().Set("Location", "/elsewhere")
				http.Error(w, "not today", status)
			}))
			other := make(chan tool.Result)
			go func() { other <- p.call("write", `{"then":"wait"}`) }()
			must.Eventually(t, "the other call arrives", func() bool { return len(server.Calls()) == 1 })

			wantEnd(t, p.call("last", "{}"), end, "not today")
			server.Release()
			wantValue(t, <-other, `{"written":true}`)
			if received.Load() != 1 {
				t.Errorf("the call was sent %d times", received.Load())
			}
		})
	}
}

func TestHeadersGoWithEveryRequest(t *testing.T) {
	handler := mcptest.Server{Dir: t.TempDir()}.Handler()
	var ended atomic.Bool
	at := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer t" {
			http.Error(w, "who are you?", http.StatusUnauthorized)
			return
		}
		ended.Store(r.Method == http.MethodDelete)
		handler.ServeHTTP(w, r)
	})
	if _, err := open(t, at).Tools(within(t, patience)); err == nil || !strings.Contains(err.Error(), "401 Unauthorized: who are you?") {
		t.Error(err)
	}
	at.Header = http.Header{"Authorization": {"Bearer t"}}
	p := pin(t, at)
	wantValue(t, p.call("echo", "{}"), "{}")
	if p.Close(); !ended.Load() {
		t.Error("the session was not ended")
	}
}

func TestASilentServerHoldsNobody(t *testing.T) {
	client := open(t, serve(t, func(_ http.ResponseWriter, r *http.Request) {
		if strings.Contains(peek(r), `"id"`) {
			<-r.Context().Done()
		}
	}))
	wantEnd(t, client.Call(within(t, 100*time.Millisecond), mcptool.Call{Tool: "echo"}), tool.Refused, "did not answer in time")
}

func TestAnAnswerIsTakenUpWhereItsStreamBrokeOff(t *testing.T) {
	for _, resumable := range []bool{true, false} {
		handler := mcptest.Server{Dir: t.TempDir()}.Handler()
		var calls atomic.Int64
		var id atomic.Value
		p := pin(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
			switch body := peek(r); {
			case strings.Contains(body, "tools/call"):
				var call struct{ ID int }
				_ = json.Unmarshal([]byte(body), &call)
				id.Store(call.ID)
				calls.Add(1)
				w.Header().Set("Content-Type", "text/event-stream")
				fmt.Fprint(w, "id: 1\nretry: 1\ndata:\n\nid: 2\ndata: {\"jsonrpc\":")
			case resumable && r.Header.Get("Last-Event-ID") == "1":
				w.Header().Set("Content-Type", "text/event-stream")
				fmt.Fprintf(w, "id: 2\ndata: {\"jsonrpc\":\"2.0\",\"id\":%d,\ndata: %s}\n\n", id.Load(), structured("9007199254740993"))
			case r.Method == http.MethodGet:
				http.NotFound(w, r)
			default:
				handler.ServeHTTP(w, r)
			}
		}))
		if got := p.call("write", "{}"); resumable {
			wantValue(t, got, "9007199254740993")
		} else {
			wantEnd(t, got, tool.Broken, "404")
		}
		if calls.Load() != 1 {
			t.Errorf("the call was sent %d times", calls.Load())
		}
	}
}

func TestTheSDKsOwnServer(t *testing.T) {
	const schema = `{"type":"object","properties":{"region":{"type":"string","x-mcp-header":"Region"}}}`
	for _, kind := range []string{"stateful", "stateless", "newest only"} {
		t.Run(kind, func(t *testing.T) {
			server := mcp.NewServer(&mcp.Implementation{Name: "sdk"}, nil)
			add := func(schema string) {
				server.AddTool(&mcp.Tool{Name: "echo", InputSchema: json.RawMessage(schema)},
					func(_ context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
						return &mcp.CallToolResult{StructuredContent: r.Params.Arguments}, nil
					})
			}
			add(schema)
			server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
				return func(ctx context.Context, method string, r mcp.Request) (mcp.Result, error) {
					result, err := next(ctx, method, r)
					if list, ok := result.(*mcp.ListToolsResult); ok {
						list.TTLMs = 3_600_000
					}
					return result, err
				}
			})
			handler := mcp.NewStreamableHTTPHandler(
				func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: kind != "stateful"})
			p := pin(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
				if kind == "newest only" && r.Header.Get("Mcp-Protocol-Version") != "2026-07-28" {
					http.Error(w, "too old", http.StatusBadRequest)
					return
				}
				handler.ServeHTTP(w, r)
			}))
			const args = `{"n":9007199254740993,"region":"north"}`
			wantValue(t, p.call("echo", args), args)
			add(`{"type":"object"}`)
			wantEnd(t, p.call("echo", args), tool.Refused, "has changed")
		})
	}
}

func TestAnAnswerThatBreaksOffIsNoAnswer(t *testing.T) {
	for contentType, prefix := range map[string]string{"application/json": "", "text/event-stream": "data: "} {
		handler := mcptest.Server{Dir: t.TempDir()}.Handler()
		const answer = `{"jsonrpc":"2.0","id":%3d,"result":{"content":[],"structuredContent":{"a":[1]}}}`
		p := pin(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
			var call struct {
				ID     int
				Params struct{ Arguments struct{ Cut *int } }
			}
			if json.Unmarshal([]byte(peek(r)), &call) != nil || call.Params.Arguments.Cut == nil {
				handler.ServeHTTP(w, r)
				return
			}
			w.Header().Set("Content-Type", contentType)
			fmt.Fprint(w, prefix, fmt.Sprintf(answer, call.ID)[:*call.Params.Arguments.Cut])
		}))
		whole := len(fmt.Sprintf(answer, 0))
		for cut := range whole {
			wantEnd(t, p.call("write", fmt.Sprintf(`{"cut": %d}`, cut)), tool.Broken)
		}
		wantValue(t, p.call("write", fmt.Sprintf(`{"cut": %d}`, whole)), `{"a":[1]}`)
	}
}
