// Package model says what pawl asks of a language model and what comes back.
// Each provider has a folder under backend/model. None retries, repairs or judges a reply: the
// core does that, from the record.
package model

import (
	"context"
	"io"

	"github.com/pawl/pawl/internal/data/file"
)

// Model answers requests. It is safe for use by many goroutines.
type Model interface {
	// Ask makes at most one request. Whatever goes wrong is in the Reply.
	Ask(ctx context.Context, request Request) Reply
}

// Request is all that a model receives.
type Request struct {
	// Instructions is the state's constant text.
	Instructions string
	// See is the state's data as JSON, or nil. It is sent as data, in a user
	// message, and never joined to the instructions.
	See []byte
	// Files go with See, and ahead of it.
	Files []file.File
	// CopyFile writes the bytes of one of those, or of a message's.
	CopyFile func(to io.Writer, f file.File) error
	// Thread, in place of See, is a conversation so far. It is shared, and is not
	// to be changed.
	Thread []Message
	// Tools are those that the reply may call.
	Tools []Tool
	// Output is the JSON Schema that a reply without calls must fit, with its keys
	// in the author's order, or nil for text.
	Output []byte
	// MaxTokens is the most that the reply may use. It is positive.
	MaxTokens int64
	// Effort is one of [Efforts], and Temperature is a JSON number. Each is empty if
	// the state leaves it to the model.
	Effort, Temperature string
	// Correction follows See or Thread when the last reply could not be used. It has that
	// reply, and a user message that says what was wrong. It never joins the thread.
	Correction []Message

	// Threaded says that the reply will join a thread, so its thinking is needed.
	Threaded bool

	// State and Replies place the request in a script, and go to no provider.
	// Replies counts the run's replies so far, by state.
	State   string
	Replies map[string]int
}

// NoEffort asks a model not to reason before it answers.
const NoEffort = "none"

// Efforts are how much a model can be asked to reason, from least to most.
var Efforts = []string{NoEffort, "minimal", "low", "medium", "high", "xhigh", "max"}

// Stop is how a request ended.
type Stop string

// The ways in which a request ends. Only Done carries a reply that may be used.
const (
	Done      Stop = "done"
	CutOff    Stop = "cut_off"   // by a limit on tokens or context
	Refused   Stop = "refused"   // by the model or a content filter
	Malformed Stop = "malformed" // an unknown stop reason, or text that is not Unicode
	Failed    Stop = "failed"    // no reply: an HTTP error, a lost connection
	TimedOut  Stop = "timeout"   // the context's deadline passed
)

// Reply is how a model answered. It is recorded as it stands, so its strings are
// valid UTF-8.
type Reply struct {
	Stop Stop `json:"stop"`
	// Text is what the model said, without its thinking.
	Text string `json:"text,omitzero"`
	// Calls are those that it proposed, in order. Only a Done reply has any.
	Calls []Call `json:"calls,omitzero"`
	// Thinking is what the provider wants back with this reply, later in a thread.
	// Only its adapter reads it. It repeats nothing of Text or Calls.
	Thinking string `json:"thinking,omitzero"`
	Usage    Usage  `json:"usage,omitzero"`
	// Error says more about any Stop but Done.
	Error string `json:"error,omitzero"`
	// Permanent marks a failure that another attempt would meet again.
	Permanent bool `json:"permanent,omitzero"`
	// RetryAfterMS is how long the provider asked to be left alone.
	RetryAfterMS int64 `json:"retry_after_ms,omitzero"`
}

// Usage counts every token that a provider bills.
type Usage struct {
	// Input includes cached tokens, and Output includes thinking.
	Input  int64 `json:"input"`
	Output int64 `json:"output"`
	// CacheRead and CacheWritten are the parts of Input that came from the provider's
	// cache, and that were added to it. Together they are at most Input.
	CacheRead    int64 `json:"cache_read,omitzero"`
	CacheWritten int64 `json:"cache_written,omitzero"`
	// Estimated says that the server reported none. See [Estimate].
	Estimated bool `json:"estimated,omitzero"`
}
