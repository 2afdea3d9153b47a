// Package functool performs a call by running a Go function.
package functool

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/pawl/pawl/internal/tool"
	"github.com/pawl/pawl/internal/tool/capture"
)

// grace is how long a function has to return once its context has ended.
const grace = 500 * time.Millisecond

// Run calls f, and keeps a result of up to maxOutput bytes of JSON.
//
// It returns soon after ctx ends even if f does not. A goroutine can't be killed,
// so f then runs on, and late, unless nil, is called once with its result, from
// another goroutine and possibly before Run's caller has dealt with its own.
//
// An error from f after ctx's end is TimedOut or Broken, not an answer: it may
// only mean that f was stopped half-way.
func Run(ctx context.Context, f tool.Func, call tool.Call, maxOutput int, late func(tool.Result)) tool.Result {
	if err := ctx.Err(); err != nil {
		return capture.Refused(err)
	}
	results, abandoned := make(chan tool.Result), make(chan struct{})
	go perform(ctx, f, call, maxOutput, func(result tool.Result) {
		select {
		case results <- result:
		case <-abandoned:
			if late != nil {
				late(result)
			}
		}
	})
	select {
	case result := <-results:
		return result
	case <-ctx.Done():
	}
	select {
	case result := <-results:
		return result
	case <-time.After(grace):
		close(abandoned)
		return capture.Interrupted(ctx, ctx.Err())
	}
}

// perform delivers one result, however f ends. Errors and results have methods
// of their own, so reading those is covered too.
func perform(ctx context.Context, f tool.Func, call tool.Call, maxOutput int, deliver func(tool.Result)) {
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
		result = answer(v, maxOutput)
	}
}

func answer(v any, maxOutput int) tool.Result {
	result, output := tool.Result{End: tool.Answered}, capture.NewOutput(maxOutput)
	if err := json.MarshalWrite(output, v); err != nil {
		result.Unfit = "the result is not JSON: " + capture.Message(err)
		return result
	}
	result.Value, result.Unfit = output.Decode()
	return result
}
