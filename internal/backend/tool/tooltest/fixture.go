package tooltest

import (
	"context"
	"fmt"
	"os"
	"sync/atomic"
	"testing"

	"github.com/pawl/pawl/internal/backend/tool/adapter"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/testing/must"
)

// fixture is one test with its tool, which is a write.
type fixture struct {
	*testing.T
	newBackend func(*adapter.Host) adapter.Backend
	kind       Kind

	backend adapter.Backend
	tool    *machine.Tool
	pinned  tool.Listing
	// calls counts those that have reached the tool.
	calls atomic.Int64
}

func (f *fixture) load(definition string, funcs map[string]tool.Func) {
	f.Helper()
	source := fmt.Sprintf(
		"{pawl: 1, name: m, tools: {subject: {%s, max_output_bytes: %d}}, start: s, states: {s: {call: subject, next: done}, done: {end: success}}}",
		definition, maxOutputBytes)
	m, err := machine.Load("m.yaml", []byte(source), funcs)
	must.NoError(f, err)
	f.tool = m.Tools["subject"]
	f.backend = f.newBackend(&adapter.Host{Dir: f.TempDir(), Funcs: funcs, LookupEnv: os.LookupEnv})
	f.Cleanup(f.backend.Close)
}

// start makes a working tool, and checks and pins it as the start of a run does.
func (f *fixture) start(work Work) {
	f.Helper()
	counted := func(ctx context.Context, callID string, args []byte) ([]byte, error) {
		f.calls.Add(1)
		return work(ctx, callID, args)
	}
	funcs := map[string]tool.Func{}
	f.load(f.kind.Working(f.T, counted, funcs), funcs)
	must.NoError(f, f.backend.Check(f.tool))
	listing, err := f.backend.Listing(f.Context(), f.tool)
	must.NoError(f, err)
	if listing != nil {
		f.pinned = *listing
	}
}

// call waits for the result as the runner does: Call itself may not have returned.
func (f *fixture) call(ctx context.Context, args string) tool.Result {
	call := adapter.Call{ID: callID, Run: "run", Tool: f.tool, Pinned: f.pinned, Args: must.Value(value.Parse([]byte(args))).(map[string]any)}
	results := make(chan tool.Result, 1)
	go f.backend.Call(ctx, call, func(r tool.Result) {
		results <- r
		close(results) // A second result would panic.
	})
	return <-results
}

func reportsFailure(r tool.Result) bool {
	return r.Exit != 0 || r.IsError || r.Status != 0 && r.Status/100 != 2
}

func (f *fixture) wantValue(got tool.Result, want string) {
	f.Helper()
	if got.End != tool.Answered || reportsFailure(got) || got.Unfit != "" || string(value.Canonical(got.Value)) != want {
		f.Errorf("got %+v, want the value %s", got, want)
	}
}

func (f *fixture) wantCalls(want int64) {
	f.Helper()
	if got := f.calls.Load(); got != want {
		f.Errorf("the tool received %d calls, want %d", got, want)
	}
}
