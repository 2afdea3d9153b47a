// Package adapter is the contract between the runner and each kind of tool that pawl
// performs, with the parts that several kinds share. Package toolset lists the kinds,
// and package tooltest holds each of them to the contract.
package adapter

import (
	"context"
	"time"

	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/lang/machine"
)

// Backend performs the tools of one kind for one run, and is safe for use by many
// goroutines. Making one starts nothing. It reports what it saw, secrets included,
// and leaves it to the core to say whether that is success, failure or unknown.
type Backend interface {
	// Check names the first thing that this host lacks to perform t. It starts nothing.
	Check(t *machine.Tool) error
	// Locate looks for the folder and the program that t needs, if any. Unlike what Check
	// looks at, those can come and go while pawl runs.
	Locate(t *machine.Tool) error
	// Listing asks for what a run must pin of t when it starts. It gives nil if the
	// machine says all that there is to know.
	Listing(ctx context.Context, t *machine.Tool) (*tool.Listing, error)
	// Call makes one attempt at a call, and gives done its result exactly once, soon
	// after ctx ends at the latest. The result is [tool.Refused] only if the tool is
	// known to have done nothing.
	Call(ctx context.Context, c Call, done func(tool.Result))
	// Close stops whatever the back end has left running between calls.
	Close()
}

// Call is one attempt at a call that has passed the gate and is on record.
type Call struct {
	// ID is the same for every attempt, and reaches the tool. Run is the id of the run.
	ID, Run string
	Tool    *machine.Tool
	Args    map[string]any
	// Pinned is what [Backend.Listing] gave when the run started.
	Pinned tool.Listing
	// StartBy, unless zero, is when the run's lease may have passed to another process.
	StartBy time.Time
	// HoldsSecret is as in [tool.Call].
	HoldsSecret func(text string) bool
	// Late, unless nil, is given the result of a tool that could not be stopped, and
	// that finished after it was reported as interrupted.
	Late func(tool.Result)
	// Throttled, unless nil, is told of a 429 that the back end waits out itself.
	Throttled func(wait time.Duration)
	// Caller is set if a gateway's client waits for the call.
	Caller *Caller
}

// Caller is the client of a gateway, as an MCP server reaches it. All params are JSON.
type Caller struct {
	// LogLevel is the least severe level of log that it has asked for, if it has asked.
	LogLevel string
	// ProgressToken is nil unless it wants to hear of progress.
	ProgressToken any
	// Args are the call's arguments as they were written, before the gate saw them.
	Args string
	// Notify passes a notification on, and does not wait. It may be used after the call.
	Notify func(method, params string)
	// Ask puts a server's request to the gate, as a call of its own. It gives the JSON of the
	// client's answer, or an error for the server.
	Ask func(ctx context.Context, method, params string) (string, error)
	// Answer is set in such a call, and performs it: it sends the request to the client.
	Answer func(ctx context.Context, params []byte) tool.Result
}

// Stateless gives Listing and Close to a back end that has nothing to pin or to stop.
type Stateless struct{}

func (Stateless) Listing(context.Context, *machine.Tool) (*tool.Listing, error) { return nil, nil }
func (Stateless) Close()                                                        {}
