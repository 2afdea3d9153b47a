// Package tooltest holds any [adapter.Backend] to its contract.
package tooltest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/backend/tool/adapter"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/effect/tool"
)

// Work is what a tool does with a call: it takes JSON, and gives JSON or an error.
type Work func(ctx context.Context, callID string, args []byte) ([]byte, error)

// Kind makes real tools of one kind. Each function gives a tool's key for that kind as a
// machine file would, such as "exec: [./pay]".
type Kind struct {
	// Working makes a tool that does work. A Go function that it needs goes in funcs.
	Working func(t *testing.T, work Work, funcs map[string]tool.Func) string
	// Missing makes a tool that needs something which this host does not have. funcs are
	// then known to the machine, and not to the host.
	Missing func(t *testing.T, funcs map[string]tool.Func) string
}

const (
	callID         = "call-7"
	maxOutputBytes = 100
)

// Run runs the suite on the back ends that newBackend makes.
func Run(t *testing.T, newBackend func(*adapter.Host) adapter.Backend, kind Kind) {
	for name, test := range map[string]func(*fixture){
		"a result":               testResult,
		"exact big numbers":      testExactNumbers,
		"the call id":            testCallID,
		"an error":               testError,
		"the output limit":       testOutputLimit,
		"a missing tool":         testMissing,
		"cancelled before start": testCancelledBeforeStart,
		"a time-out":             func(f *fixture) { testInterrupted(f, context.DeadlineExceeded, tool.TimedOut) },
		"cancelled in mid-call":  func(f *fixture) { testInterrupted(f, context.Canceled, tool.Broken) },
	} {
		t.Run(name, func(t *testing.T) { test(&fixture{T: t, newBackend: newBackend, kind: kind}) })
	}
}

func echo(_ context.Context, _ string, args []byte) ([]byte, error) { return args, nil }

func testResult(f *fixture) {
	const args = `{"list":[true,null,1.5],"text":"é\n"}`
	f.start(echo)
	f.wantValue(f.call(f.Context(), args), args)
	f.wantCalls(1)
}

func testExactNumbers(f *fixture) {
	const args = `{"above":9007199254740993,"below":-9223372036854775807,"unsigned":18446744073709551615}`
	f.start(echo)
	f.wantValue(f.call(f.Context(), args), args)
}

func testCallID(f *fixture) {
	f.start(func(_ context.Context, id string, _ []byte) ([]byte, error) {
		return value.Canonical(map[string]any{"id": id}), nil
	})
	f.wantValue(f.call(f.Context(), "{}"), `{"id":"`+callID+`"}`)
}

// An error is an answer. It must not be a refusal, as the tool may have done its work.
func testError(f *fixture) {
	f.start(func(context.Context, string, []byte) ([]byte, error) { return nil, errors.New("the disk is full") })
	got := f.call(f.Context(), "{}")
	if got.End != tool.Answered || !reportsFailure(got) || !strings.Contains(got.Error+got.Log, "the disk is full") {
		f.Errorf("got %+v", got)
	}
	f.wantCalls(1)
}

func testOutputLimit(f *fixture) {
	f.start(echo)
	ofSize := func(bytes int) string { return `{"a":"` + strings.Repeat("x", bytes-len(`{"a":""}`)) + `"}` }
	// A program's output may end with a line feed.
	f.wantValue(f.call(f.Context(), ofSize(maxOutputBytes-1)), ofSize(maxOutputBytes-1))
	got := f.call(f.Context(), ofSize(maxOutputBytes+1))
	if got.End != tool.Answered || got.Value != nil || !strings.Contains(got.Unfit, fmt.Sprintf("limit of %d bytes", maxOutputBytes)) {
		f.Errorf("got %+v", got)
	}
}

func testMissing(f *fixture) {
	funcs := map[string]tool.Func{}
	f.load(f.kind.Missing(f.T, funcs), funcs)
	clear(funcs)
	if err := cmp.Or(f.backend.Check(f.tool), f.backend.Locate(f.tool)); err == nil || !strings.Contains(err.Error(), "the tool subject") {
		f.Errorf("the check gave %v", err)
	}
	if got := f.call(f.Context(), "{}"); got.End != tool.Refused || got.Error == "" {
		f.Errorf("got %+v", got)
	}
}

func testCancelledBeforeStart(f *fixture) {
	f.start(echo)
	ctx, cancel := context.WithCancel(f.Context())
	cancel()
	if got := f.call(ctx, "{}"); got.End != tool.Refused {
		f.Errorf("got %+v", got)
	}
	f.wantCalls(0)
}

// The context ends only once the tool has the call, so no clock is involved. The tool
// takes no notice, and the back end must not wait for it.
func testInterrupted(f *fixture, cause error, want tool.End) {
	ctx := &endingContext{Context: context.Background(), done: make(chan struct{}), cause: cause}
	f.start(func(context.Context, string, []byte) ([]byte, error) {
		close(ctx.done)
		<-f.Context().Done()
		return nil, errors.New("the test is over")
	})
	if got := f.call(ctx, "{}"); got.End != want || got.Value != nil {
		f.Errorf("got %+v, want it %s", got, want)
	}
	f.wantCalls(1)
}

// endingContext ends with any cause, when done is closed.
type endingContext struct {
	context.Context
	done  chan struct{}
	cause error
}

func (c *endingContext) Done() <-chan struct{} { return c.done }

func (c *endingContext) Err() error {
	select {
	case <-c.done:
		return c.cause
	default:
		return nil
	}
}
