package mcptool_test

import (
	"context"
	"fmt"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pawl/pawl/internal/backend/tool/mcptool"
	"github.com/pawl/pawl/internal/backend/tool/mcptool/mcptest"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/testing/must"
	"github.com/pawl/pawl/internal/testing/testenv"
)

const patience = time.Minute

// pinned is a client with the catalogue that a run would have pinned.
type pinned struct {
	*mcptool.Client
	t     testing.TB
	tools map[string]tool.Listing
}

func open(t testing.TB, server mcptool.Server) *mcptool.Client {
	client := mcptool.New(server)
	t.Cleanup(client.Close)
	return client
}

func pin(t testing.TB, server mcptool.Server) pinned {
	t.Helper()
	client := open(t, server)
	tools, err := client.Tools(within(t, patience))
	if err != nil {
		t.Fatal(err)
	}
	return pinned{client, t, tools}
}

func (p pinned) call(name, args string) tool.Result {
	return p.callUntil(within(p.t, patience), name, args)
}

func (p pinned) callUntil(ctx context.Context, name, args string) tool.Result {
	return p.Call(ctx, mcptool.Call{ID: "c1", Tool: name, Args: []byte(args), Pinned: p.tools[name].Args})
}

func within(t testing.TB, d time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), d)
	t.Cleanup(cancel)
	return ctx
}

// wantEnd checks how a call ended, and that its error, log or unfitness says something.
func wantEnd(t *testing.T, got tool.Result, end tool.End, says ...string) {
	t.Helper()
	if got.End != end {
		t.Fatalf("got %+v, want it %s", got, end)
	}
	for _, text := range says {
		if !strings.Contains(got.Error+"\n"+got.Log+"\n"+got.Unfit, text) {
			t.Errorf("got %+v, want it to say %q", got, text)
		}
	}
}

func wantValue(t *testing.T, got tool.Result, want string) {
	t.Helper()
	if got.End != tool.Answered || got.IsError || got.Unfit != "" || string(value.Canonical(got.Value)) != want {
		t.Fatalf("got %+v, want the value %s", got, want)
	}
}

func wantCalls(t *testing.T, server mcptest.Server, want ...string) {
	t.Helper()
	if got := server.Calls(); !slices.Equal(got, want) {
		t.Errorf("the server received %q, want %q", got, want)
	}
}

func overEach(t *testing.T, server mcptest.Server, test func(*testing.T, mcptest.Server, mcptool.Server)) {
	for _, transport := range []string{"stdio", "json", "events"} {
		t.Run(transport, func(t *testing.T) {
			server.Dir, server.Stream = t.TempDir(), transport == "events"
			if transport == "stdio" {
				test(t, server, mcptool.Server{Argv: server.Argv()})
				return
			}
			web := httptest.NewServer(server.Handler())
			t.Cleanup(web.Close)
			test(t, server, mcptool.Server{URL: web.URL})
		})
	}
}

func TestEveryPageIsRead(t *testing.T) {
	overEach(t, mcptest.Server{}, func(t *testing.T, server mcptest.Server, at mcptool.Server) {
		p := pin(t, at)
		if want := (tool.Listing{Description: "The echo tool.", Args: mcptest.EchoSchema, SaysReadOnly: true}); len(p.tools) != 8 || p.tools["echo"] != want {
			t.Errorf("got %v", p.tools)
		}
		wantValue(t, p.call("last", ""), `"last page"`)
		wantCalls(t, server, "last c1")
	})
}

func TestAnEndlessListIsCutOff(t *testing.T) {
	testenv.Slow(t)
	server := mcptest.Server{Dir: t.TempDir(), Endless: true}
	_, err := open(t, mcptool.Server{Argv: server.Argv()}).Tools(within(t, patience))
	if err == nil || !strings.Contains(err.Error(), "limit of 1000 pages") {
		t.Fatal(err)
	}
}

func TestValuesAreExactBothWays(t *testing.T) {
	overEach(t, mcptest.Server{}, func(t *testing.T, _ mcptest.Server, at mcptool.Server) {
		const args = `{"big":123456789012345678901234567890,"n":9007199254740993,"text":"a\u0000<é😀"}`
		wantValue(t, pin(t, at).call("echo", args), args)
	})
}

func TestAChangedSchemaIsRefused(t *testing.T) {
	for _, quiet := range []bool{false, true} {
		t.Run(fmt.Sprint("quiet=", quiet), func(t *testing.T) {
			overEach(t, mcptest.Server{Quiet: quiet}, func(t *testing.T, server mcptest.Server, at mcptool.Server) {
				p := pin(t, at)
				wantEnd(t, p.call("change", "{}"), tool.Answered)
				wantEnd(t, p.call("write", "{}"), tool.Refused, `"write" has changed`)
				wantEnd(t, p.call("last", "{}"), tool.Refused, `no longer lists the tool "last"`)
				wantValue(t, p.call("echo", "{}"), "{}") // Only its order has changed.
				wantCalls(t, server, "change c1", "echo c1")
			})
		})
	}
}

func TestAPinThatDiffersInItsLastDigitIsRefused(t *testing.T) {
	server := mcptest.Server{Dir: t.TempDir()}
	call := mcptool.Call{Tool: "echo", Pinned: strings.Replace(mcptest.EchoSchema, "993", "992", 1)}
	wantEnd(t, open(t, mcptool.Server{Argv: server.Argv()}).Call(within(t, patience), call), tool.Refused, "has changed")
	wantCalls(t, server)
}

func TestDeathInMidCallIsBrokenAndNotRepeated(t *testing.T) {
	overEach(t, mcptest.Server{}, func(t *testing.T, server mcptest.Server, at mcptool.Server) {
		p := pin(t, at)
		got := p.call("write", `{"then":"die"}`)
		if wantEnd(t, got, tool.Broken); at.URL == "" {
			wantEnd(t, got, tool.Broken, "exited with status 3", mcptest.LastWords)
		}
		wantValue(t, p.call("echo", "{}"), "{}")
		wantCalls(t, server, "write c1", "echo c1")
	})
}

func TestACallThatHangsTimesOut(t *testing.T) {
	overEach(t, mcptest.Server{}, func(t *testing.T, server mcptest.Server, at mcptool.Server) {
		p := pin(t, at)
		wantEnd(t, p.callUntil(within(t, time.Second), "write", `{"then":"hang"}`), tool.TimedOut)
		wantValue(t, p.call("echo", "{}"), "{}")
		wantCalls(t, server, "write c1", "echo c1")
	})
}

func TestCloseEndsCallsInFlight(t *testing.T) {
	overEach(t, mcptest.Server{}, func(t *testing.T, server mcptest.Server, at mcptool.Server) {
		p, result := pin(t, at), make(chan tool.Result)
		go func() { result <- p.call("write", `{"then":"hang"}`) }()
		must.Eventually(t, "the call arrives", func() bool { return len(server.Calls()) == 1 })
		p.Close()
		wantEnd(t, <-result, tool.Broken, "has been closed")
		wantEnd(t, p.call("echo", "{}"), tool.Refused, "closed")
	})
}

func TestConcurrentCallsGetTheirOwnAnswers(t *testing.T) {
	overEach(t, mcptest.Server{}, func(t *testing.T, server mcptest.Server, at mcptool.Server) {
		p := pinned{open(t, at), t, map[string]tool.Listing{"echo": {Args: mcptest.EchoSchema}}}
		results := make([]tool.Result, 40)
		var calls sync.WaitGroup
		for i := range results {
			calls.Go(func() { results[i] = p.call("echo", fmt.Sprintf(`{"n":%d}`, i)) })
		}
		calls.Wait()
		for i, got := range results {
			wantValue(t, got, fmt.Sprintf(`{"n":%d}`, i))
		}
		if len(server.Calls()) != len(results) || len(server.Pids()) > 1 {
			t.Errorf("%d calls reached %d processes", len(server.Calls()), len(server.Pids()))
		}
	})
}

func BenchmarkCallOverStdio(b *testing.B) {
	p := pin(b, mcptool.Server{Argv: mcptest.Server{Dir: b.TempDir()}.Argv()})
	for b.Loop() {
		if got := p.callUntil(b.Context(), "echo", `{"n":1}`); got.End != tool.Answered {
			b.Fatal(got)
		}
	}
}
