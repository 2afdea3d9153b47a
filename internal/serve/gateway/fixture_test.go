package gateway_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/pawl/pawl/internal/backend/store"
	"github.com/pawl/pawl/internal/backend/tool/mcptool/mcptest"
	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/serve/gateway"
	"github.com/pawl/pawl/internal/testing/must"
)

const patience = time.Minute

func receive[T any](t testing.TB, from <-chan T) (v T) {
	t.Helper()
	select {
	case v = <-from:
	case <-time.After(patience):
		t.Fatal("it never came")
	}
	return v
}

// desk is a gateway for testdata/desk.yaml, on a real store and a real MCP server.
type desk struct {
	*gateway.Gateway
	t      testing.TB
	server mcptest.Server
	opened chan journal.RunID
	held   chan core.Answer
	closed chan *runner.Run
}

func (d *desk) Opened(c *runner.Conversation)                 { d.opened <- c.ID() }
func (d *desk) Held(_ journal.RunID, _ string, a core.Answer) { d.held <- a }
func (d *desk) Closed(run *runner.Run)                        { d.closed <- run }

// newDesk takes pairs of texts to replace in the machine.
func newDesk(t testing.TB, id journal.RunID, edits ...string) *desk {
	t.Helper()
	if t, ok := t.(*testing.T); ok {
		t.Parallel()
	}
	dir := t.TempDir()
	d := &desk{t: t, server: mcptest.Server{Dir: dir}, opened: make(chan journal.RunID, 100), held: make(chan core.Answer, 100), closed: make(chan *runner.Run, 100)}
	opened, err := store.Open(t.Context(), filepath.Join(dir, "pawl.db"))
	must.NoError(t, err)
	t.Cleanup(func() { must.NoError(t, opened.Close()) })
	text, err := os.ReadFile("testdata/desk.yaml")
	must.NoError(t, err)
	d.Gateway = &gateway.Gateway{
		Runner:  &runner.Runner{Store: opened, Host: &runner.Host{LookupEnv: os.LookupEnv}},
		Machine: load(t, strings.NewReplacer(append(edits, "SERVER", string(value.Canonical(d.server.Argv())))...).Replace(string(text))),
		Options: runner.Options{ID: id, Input: map[string]any{}, Dir: dir, Subject: "kim", Principal: core.Person{ID: "ada", Via: core.Asserted}},
		Version: "1", Watcher: d,
	}
	return d
}

func load(t testing.TB, text string) *machine.Machine {
	t.Helper()
	m, err := machine.Open("machine.yaml", func(string) ([]byte, error) { return []byte(text), nil }, nil)
	must.NoError(t, err)
	return m
}

func (d *desk) decide(run journal.RunID, in core.Input) {
	d.t.Helper()
	in.By = &core.Person{ID: "bob", Via: core.Asserted}
	_, err := d.Runner.Decide(d.t.Context(), run, in)
	must.NoError(d.t, err)
}

func (d *desk) wantCalls(n int) {
	d.t.Helper()
	if calls := d.server.Calls(); len(calls) != n {
		d.t.Fatalf("the server has had the calls %q, want %d", calls, n)
	}
}

// wantClosed waits for the gateway to let go of a run, which must replay.
func (d *desk) wantClosed(status core.Status) *runner.Run {
	d.t.Helper()
	run := receive(d.t, d.closed)
	verdict, err := d.Runner.Replay(d.t.Context(), run.ID())
	must.NoError(d.t, err)
	if run.Status() != status || !verdict.Valid {
		d.t.Fatalf("the run is %s, want %s; its replay gave %+v", run.Status(), status, verdict)
	}
	return run
}

// client is the Go SDK's.
type client struct {
	*mcp.ClientSession
	t        testing.TB
	changes  chan struct{}
	progress chan *mcp.ProgressNotificationParams
	logs     chan any
	// served gives what Serve returned.
	served func() error
}

func dial(t testing.TB, transport mcp.Transport, version string) (c *client, err error) {
	c = &client{t: t, changes: make(chan struct{}, 100), progress: make(chan *mcp.ProgressNotificationParams, 100), logs: make(chan any, 10_000)}
	c.ClientSession, err = mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, &mcp.ClientOptions{
		ToolListChangedHandler:      func(context.Context, *mcp.ToolListChangedRequest) { c.changes <- struct{}{} },
		ProgressNotificationHandler: func(_ context.Context, r *mcp.ProgressNotificationClientRequest) { c.progress <- r.Params },
		LoggingMessageHandler:       func(_ context.Context, r *mcp.LoggingMessageRequest) { c.logs <- r.Params.Data },
		CreateMessageHandler: func(_ context.Context, r *mcp.CreateMessageRequest) (*mcp.CreateMessageResult, error) {
			return &mcp.CreateMessageResult{Role: "assistant", Model: "scripted", Content: &mcp.TextContent{Text: fmt.Sprint(r.Params.MaxTokens)}}, nil
		},
		ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			return &mcp.ElicitResult{Action: "accept"}, nil
		},
	}).Connect(t.Context(), transport, &mcp.ClientSessionOptions{ProtocolVersion: version})
	if err == nil {
		t.Cleanup(func() { _ = c.Close() })
	}
	return c, err
}

// connect serves a client over pipes. An empty version is the latest.
func (d *desk) connect(version string) *client {
	d.t.Helper()
	in, requests, err := os.Pipe()
	must.NoError(d.t, err)
	answers, out, err := os.Pipe()
	must.NoError(d.t, err)
	served := make(chan error, 1)
	go func() {
		defer out.Close()
		served <- d.Serve(d.t.Context(), in, out)
	}()
	wait := sync.OnceValue(func() error { return receive(d.t, served) })
	d.t.Cleanup(func() { _ = wait() })
	c, err := dial(d.t, &mcp.IOTransport{Reader: answers, Writer: requests}, version)
	if err != nil {
		d.t.Fatal(err, wait())
	}
	c.served = wait
	return c
}

func (c *client) leave() {
	c.t.Helper()
	_ = c.Close()
	must.NoError(c.t, c.served())
}

// begin starts a call. Its answer is given as text, after "error: " or "failure: " if it is one.
func (c *client) begin(ctx context.Context, tool, args string) <-chan string {
	answer := make(chan string, 1)
	go func() {
		params := &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(args)}
		params.SetProgressToken("p")
		switch result, err := c.CallTool(ctx, params); {
		case err != nil:
			answer <- "failure: " + err.Error()
		case result.IsError:
			answer <- "error: " + textOf(result)
		default:
			answer <- textOf(result)
		}
	}()
	return answer
}

func textOf(result *mcp.CallToolResult) string {
	var texts []string
	for _, block := range result.Content {
		texts = append(texts, block.(*mcp.TextContent).Text)
	}
	return strings.Join(texts, "\n")
}

func (c *client) want(tool, args, want string) {
	c.t.Helper()
	wantAnswer(c.t, c.begin(c.t.Context(), tool, args), want)
}

// wantAnswer takes * for any text, once.
func wantAnswer(t testing.TB, answer <-chan string, want string) {
	t.Helper()
	got := receive(t, answer)
	if before, after, loose := strings.Cut(want, "*"); got != want && (!loose || !strings.HasPrefix(got, before) || !strings.Contains(got, after)) {
		t.Fatalf("got %q, want %q", got, want)
	}
}

func (c *client) wantTools(want string) []*mcp.Tool {
	c.t.Helper()
	list, err := c.ListTools(c.t.Context(), nil)
	must.NoError(c.t, err)
	var names []string
	for _, tool := range list.Tools {
		names = append(names, tool.Name)
	}
	if got := strings.Join(names, " "); got != want {
		c.t.Fatalf("the tools are %q, want %q", got, want)
	}
	return list.Tools
}

// followStates takes a fresh run of the desk to its end.
func (c *client) followStates() {
	c.t.Helper()
	c.wantTools("echo mine raw write pay last")
	c.want("nothing", `{}`, `error: no tool "nothing" is offered here`)
	c.want("last", `{}`, "last page")
	c.wantTools("echo")
	receive(c.t, c.changes)
	c.want("write", `{}`, `error: no tool "write" is offered here`)
	c.want("echo", `{"n":9007199254740993,"rate":0.1234567890123456789012345678}`, `{"n":9007199254740993,"rate":0.1234567890123456789012345678}`)
	c.wantTools("")
	receive(c.t, c.changes)
	c.want("echo", `{}`, "error: the run has ended, and takes no more calls")
}
