//go:build unix

package mcptool_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pawl/pawl/internal/backend/process"
	"github.com/pawl/pawl/internal/backend/tool/mcptool"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/testing/must"
	"github.com/pawl/pawl/internal/testing/testenv"
)

func official(t *testing.T, name string, args ...string) mcptool.Server {
	return mcptool.Server{Argv: append([]string{testenv.Program(t, name)}, args...), Env: []string{"PATH=" + os.Getenv("PATH")}}
}

func TestTheFilesystemServer(t *testing.T) {
	dir := t.TempDir()
	allowed := filepath.Join(dir, "allowed")
	if err := os.Mkdir(allowed, 0o700); err != nil {
		t.Fatal(err)
	}
	p := pin(t, official(t, "mcp-server-filesystem", allowed))
	file := filepath.Join(allowed, "note.txt")
	wantEnd(t, p.call("write_file", fmt.Sprintf(`{"path":%q,"content":"a\u0000é"}`, file)), tool.Answered)
	wantValue(t, p.call("read_text_file", fmt.Sprintf(`{"path":%q}`, file)), `{"content":"a\u0000é"}`)

	got := p.call("write_file", fmt.Sprintf(`{"path":%q,"content":""}`, filepath.Join(dir, "outside.txt")))
	if wantEnd(t, got, tool.Answered, "Access denied"); !got.IsError {
		t.Errorf("got %+v", got)
	}
}

func exerciseEverything(t *testing.T, p pinned) {
	wantValue(t, p.call("echo", `{"message":"a\u0000b"}`), `"Echo: a\u0000b"`)
	for _, c := range []struct{ tool, args, holds string }{
		{"get-structured-content", `{"location":"Chicago"}`, `"temperature":`},
		{"get-tiny-image", `{}`, `"type":"image"`},
	} {
		if got := p.call(c.tool, c.args); !strings.Contains(string(value.Canonical(got.Value)), c.holds) {
			t.Errorf("%s: got %+v", c.tool, got)
		}
	}
	if got := p.call("get-sum", `{"a":"one"}`); got.End != tool.Answered || !got.IsError {
		t.Errorf("bad arguments: got %+v", got)
	}
	wantEnd(t, p.callUntil(within(t, time.Second), "trigger-long-running-operation", `{"duration":600,"steps":1}`), tool.TimedOut)
	wantValue(t, p.call("echo", `{"message":"again"}`), `"Echo: again"`)
}

func TestTheEverythingServerOverStdio(t *testing.T) {
	exerciseEverything(t, pin(t, official(t, "mcp-server-everything", "stdio")))
}

// Given a port, this server listens on every interface. So it is given the path
// of a socket instead, behind a proxy on loopback.
func TestTheEverythingServerOverHTTP(t *testing.T) {
	server := official(t, "mcp-server-everything", "streamableHttp")
	dir, err := os.MkdirTemp("", "mcp") // The path of a socket must be short.
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	socket := filepath.Join(dir, "socket")
	start := func() (stop func()) {
		_ = os.Remove(socket)
		ctx, cancel := context.WithCancel(context.Background())
		var running sync.WaitGroup
		running.Go(func() {
			_, _ = process.Run(ctx, process.Command{Argv: server.Argv, Env: append(server.Env, "PORT="+socket)})
		})
		stop = func() { cancel(); running.Wait() }
		t.Cleanup(stop)
		must.Eventually(t, "the server listens", func() bool { _, err := os.Stat(socket); return err == nil })
		return stop
	}
	proxy := &httputil.ReverseProxy{
		Rewrite:  func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = "http", "localhost" },
		ErrorLog: log.New(io.Discard, "", 0),
		Transport: &http.Transport{
			DisableKeepAlives: true,
			DialContext:       func(context.Context, string, string) (net.Conn, error) { return net.Dial("unix", socket) },
		},
	}

	stop := start()
	at := serve(t, proxy.ServeHTTP)
	at.URL += "/mcp"
	p := pin(t, at)
	exerciseEverything(t, p)
	stop()
	start()
	wantValue(t, p.call("echo", `{"message":"restarted"}`), `"Echo: restarted"`)
}
