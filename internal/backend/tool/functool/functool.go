// Package functool performs a call by running a Go function.
package functool

import (
	"context"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/pawl/pawl/internal/backend/room"
	"github.com/pawl/pawl/internal/backend/tool/capture"
	"github.com/pawl/pawl/internal/data/file"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/effect/tool"
)

// grace is how long a function has to return once its context has ended.
const grace = 500 * time.Millisecond

// Run calls f on the caller's goroutine, and calls done once with a result of up to
// maxOutput bytes of JSON.
//
// done is called soon after ctx ends even if f does not return, and then from another
// goroutine. A goroutine can't be killed, so f runs on, and late, unless nil, is given its
// result, possibly before done has returned.
//
// An error from f after ctx's end is TimedOut or Broken, not an answer: it may
// only mean that f was stopped half-way.
func Run(ctx context.Context, f tool.Func, call tool.Call, maxOutput int, done, late func(tool.Result)) {
	if err := ctx.Err(); err != nil {
		done(capture.Refused(err))
		return
	}
	var delivered atomic.Bool
	stop := context.AfterFunc(ctx, func() {
		time.AfterFunc(grace, func() {
			if !delivered.Swap(true) {
				done(capture.Interrupted(ctx, ctx.Err()))
			}
		})
	})
	perform(ctx, f, call, maxOutput, stop, func(result tool.Result) {
		stop()
		if !delivered.Swap(true) {
			done(result)
		} else if late != nil {
			late(result)
		}
	})
}

// perform delivers one result, however f ends. Errors and results have methods
// of their own, so reading those is covered too. disarm is called once none of those is left to run, so
// that a result which waits for memory is not taken for an interrupted call.
func perform(ctx context.Context, f tool.Func, call tool.Call, maxOutput int, disarm func() bool, deliver func(tool.Result)) {
	result := tool.Result{End: tool.Broken, Error: f.Name + " ended its goroutine without returning"}
	defer func() {
		if p := recover(); p != nil {
			result.Error = capture.Message(fmt.Errorf("%s panicked: %v", f.Name, p))
			result.Log = string(debug.Stack())
		}
		deliver(result)
	}()
	v, err := f.Run(ctx, call)
	_, refused := errors.AsType[*tool.Refusal](err)
	switch {
	case refused:
		result = capture.Refused(err)
	case err != nil && ctx.Err() != nil:
		result = capture.Interrupted(ctx, err)
	case err != nil:
		result = tool.Result{End: tool.Answered, IsError: true, Error: capture.Message(err)}
	default:
		result = answer(ctx, v, maxOutput, disarm)
	}
}

func answer(ctx context.Context, v any, maxOutput int, disarm func() bool) tool.Result {
	result, output := tool.Result{End: tool.Answered}, capture.NewOutput(maxOutput)
	// Typed functions give JSON, which need not be written again unless it may be unfit.
	if raw, ok := v.(stdjson.RawMessage); ok && len(raw) <= output.MaxBytes() {
		disarm()
		room.TakeForResult(ctx, raw)
		if parsed, err := value.Parse(raw); err == nil {
			result.Value = parsed
			return result
		}
	}
	if err := json.MarshalWrite(output, v); err != nil {
		result.Unfit = "the result is not JSON: " + capture.Message(err)
		return result
	}
	disarm()
	output.AwaitRoom(ctx)
	result.Value, result.Unfit = output.Decode()
	result.Value = file.Restore(result.Value, file.Within(v))
	return result
}
