package mcptool

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/pawl/pawl/internal/backend/tool/capture"
)

// maxQuotedBytes is how much of a log is quoted in an error.
const maxQuotedBytes = 2000

// serverLogError carries the server's own words beside an error.
type serverLogError struct {
	error
	log string
}

func (e *serverLogError) Unwrap() error { return e.error }

func explained(err error, log string) error { return &serverLogError{err, tailOf(log)} }

func logOf(err error) string {
	if e, ok := errors.AsType[*serverLogError](err); ok {
		return e.log
	}
	return ""
}

func tailOf(text string) string {
	var tail capture.Tail
	_, _ = tail.Write([]byte(text))
	return tail.String()
}

// withLastLines puts the end of an error's log in its text. It cuts only between
// lines, since half a secret would not be recognised.
func withLastLines(err error) error {
	log := strings.TrimSpace(logOf(err))
	for len(log) > maxQuotedBytes {
		_, log, _ = strings.Cut(log, "\n")
	}
	if log == "" {
		return err
	}
	return fmt.Errorf("%w: %s", err, strings.ToValidUTF8(log, "\uFFFD"))
}

// contextError is a context's error, in words for a person.
type contextError struct{ cause error }

func (e contextError) Unwrap() error { return e.cause }

func (e contextError) Error() string {
	if errors.Is(e.cause, context.DeadlineExceeded) {
		return "it did not answer in time"
	}
	return "the wait for it was interrupted"
}

func describeContextError(ctx context.Context, err error) error {
	if ctx.Err() != nil && errors.Is(err, ctx.Err()) {
		return contextError{ctx.Err()}
	}
	return err
}
