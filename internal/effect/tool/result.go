// Package tool says what a tool is given and what it reports. Each kind of tool
// has a folder under backend/tool. They report only what they saw: whether that is success,
// failure or unknown is for the core to decide, from the record.
package tool

import (
	"slices"
	"time"

	"github.com/pawl/pawl/internal/data/file"
)

// End is how an attempt at a call ended.
type End string

// The ways in which an attempt ends.
const (
	// Answered means that the tool finished, well or badly: see Exit, Status and
	// IsError.
	Answered End = "answered"
	// Refused means that the tool is known to have done nothing: it never
	// started, no byte of the request left, or a function said so.
	Refused End = "refused"
	// TimedOut means that the context's deadline passed in mid-call.
	TimedOut End = "timeout"
	// Broken is any other end in mid-call: a signal, a lost connection, a panic,
	// a cancelled context.
	Broken End = "broken"
)

// Result is what was seen of one attempt. It is recorded once its secrets are out.
type Result struct {
	End     End  `json:"end"`
	Exit    int  `json:"exit,omitzero"`     // of a program
	Status  int  `json:"status,omitzero"`   // of an HTTP response
	IsError bool `json:"is_error,omitzero"` // a function returned an error
	// Value is the tool's output, in the form of package value.
	Value any `json:"value,omitzero"`
	// Raw is that output as the tool gave it. Only a proposed call's is recorded.
	Raw *Raw `json:"raw,omitzero"`
	// Files are those that Value and Raw refer to. A back end leaves this empty, and may put a
	// [file.File] in Value, which the runner takes out.
	Files []file.File `json:"files,omitzero"`
	// Unfit says why the output could not be kept as Value.
	Unfit string `json:"unfit,omitzero"`
	// Error says in a line what went wrong.
	Error string `json:"error,omitzero"`
	// Log is the end of what the tool said about a bad end, such as its standard
	// error. It may be any bytes; the runner cleans and shortens it.
	Log string `json:"log,omitzero"`
	// StandIn says that no tool ran, and that this was supplied in its place.
	StandIn bool `json:"stand_in,omitzero"`
	// RetryAfterMS is how long a server asked to be left alone.
	RetryAfterMS int64 `json:"retry_after_ms,omitzero"`
}

// Throttle is how long to leave a server alone if it answered 429, and otherwise zero.
func (r *Result) Throttle() time.Duration {
	if r.Status != 429 {
		return 0
	}
	return max(time.Duration(r.RetryAfterMS)*time.Millisecond, time.Second)
}

// RefusesRequest reports whether an HTTP status says that the server did not act on a request.
// Any other may follow the work: a framework answers 406 when it can't render the result, a
// proxy 408 or 499 when it gives up, and a service 409 or 423 when an earlier try is under way.
// The list is part of the semantics.
func RefusesRequest(status int) bool {
	return slices.Contains([]int{400, 401, 402, 403, 404, 405, 410, 411, 412, 413, 414, 415, 422, 428, 429, 431}, status)
}
