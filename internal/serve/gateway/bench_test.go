package gateway_test

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"os/exec"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/testing/must"
)

// timedStore counts its commits, and the time that they take.
type timedStore struct {
	journal.Store
	commits, spent atomic.Int64
}

func (s *timedStore) Append(ctx context.Context, c journal.Commit) error {
	began := time.Now()
	defer func() {
		s.commits.Add(1)
		s.spent.Add(int64(time.Since(began)))
	}()
	return s.Store.Append(ctx, c)
}

// direct connects to another copy of the desk's MCP server.
func (d *desk) direct() *client {
	argv := d.server.Argv()
	server := exec.CommandContext(d.t.Context(), argv[0], argv[1:]...)
	in, err := server.StdinPipe()
	must.NoError(d.t, err)
	out, err := server.StdoutPipe()
	must.NoError(d.t, err)
	must.NoError(d.t, server.Start())
	d.t.Cleanup(func() { _ = server.Wait() })
	lines := bufio.NewReader(out)
	_, err = lines.ReadString('\n') // its banner, which the SDK would not pass over
	must.NoError(d.t, err)
	c, err := dial(d.t, &mcp.IOTransport{Reader: io.NopCloser(lines), Writer: in}, stateful)
	must.NoError(d.t, err)
	return c
}

// BenchmarkCall makes each call twice, over pipes: straight to an MCP server, and
// through a gateway with a rule to check. It reports medians. beyond-ms is what the
// gateway adds, apart from the time in its commits.
func BenchmarkCall(b *testing.B) {
	b.Run("small", func(b *testing.B) { benchmarkCall(b, "echo", `{"text":"hello","n":1}`) })
	b.Run("100kB", func(b *testing.B) { benchmarkCall(b, "big", `{"bytes":100000}`) })
}

func benchmarkCall(b *testing.B, tool, args string) {
	d := newDesk(b, "", "raw", "big")
	store := &timedStore{Store: d.Runner.Store}
	d.Runner.Store = store
	direct, through := d.direct(), d.connect(stateful)
	call := func(c *client) time.Duration {
		began := time.Now()
		result, err := c.CallTool(b.Context(), &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(args)})
		if err != nil || result.IsError {
			b.Fatal(result, err)
		}
		return time.Since(began)
	}
	times := map[string][]time.Duration{}
	for b.Loop() {
		straight, guarded := call(direct), call(through)
		commits := time.Duration(store.spent.Swap(0))
		for unit, took := range map[string]time.Duration{"direct-ms": straight, "through-ms": guarded, "commits-ms": commits, "beyond-ms": guarded - straight - commits} {
			times[unit] = append(times[unit], took)
		}
	}
	for unit, all := range times {
		slices.Sort(all)
		b.ReportMetric(all[len(all)/2].Seconds()*1000, unit)
	}
	b.ReportMetric(float64(store.commits.Load())/float64(b.N), "commits/call")
	b.ReportMetric(0, "ns/op")
}
