package capture

import (
	"context"
	"errors"
	"strings"

	"github.com/pawl/pawl/internal/effect/tool"
)

// Refused is the result of an attempt that is known to have done nothing.
func Refused(err error) tool.Result { return tool.Result{End: tool.Refused, Error: Message(err)} }

// Interrupted is the result of an attempt that err ended in mid-call.
func Interrupted(ctx context.Context, err error) tool.Result {
	result := tool.Result{End: tool.Broken, Error: Message(err)}
	timedOut := errors.Is(ctx.Err(), context.DeadlineExceeded)
	if timedOut {
		result.End = tool.TimedOut
	}
	switch {
	case ctx.Err() == nil || result.Error != ctx.Err().Error():
	case timedOut:
		result.Error = "it did not finish in time"
	default:
		result.Error = "it was interrupted"
	}
	return result
}

// Message gives an error's text in a form that can be recorded.
func Message(err error) string { return strings.ToValidUTF8(err.Error(), "\uFFFD") }
