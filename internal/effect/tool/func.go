package tool

import "context"

// Func is a Go function that a machine names under `func`.
type Func struct {
	// Name is what the machine writes.
	Name string
	// Description tells a model what the tool is for, unless the machine does.
	Description string
	// Effect is the weakest effect that a machine may declare for it, and the
	// default: "read", "idempotent" or "write". Empty leaves it to the machine.
	Effect string
	// Args and Result are JSON Schemas, for a machine that gives none.
	Args, Result string
	// Bind names the arguments that a machine must bind before it offers the tool to
	// a model.
	Bind []string
	// Sandboxed says that it runs programs in a sandbox. Where there can be none, a
	// run that could call it is refused, unless the user has opted out.
	Sandboxed bool
	// Run performs a call, and should return soon after ctx ends. Its result is
	// anything that encodes as JSON. An error from a write leaves the outcome
	// unknown, unless it comes from Refuse.
	Run func(ctx context.Context, call Call) (any, error)
}

// Call is one call that has passed the gate and is on record.
type Call struct {
	// ID stays the same when the call runs again: use it as an idempotency key.
	ID string
	// Run is the id of the run that makes the call.
	Run string
	// Args is a JSON object that fits the tool's schema.
	Args []byte
	// Dir is the folder of the machine file.
	Dir string
	// Env is the environment for any program that the call starts, as NAME=VALUE:
	// PATH, PAWL_CALL_ID and what the tool's `env` names.
	Env []string
	// HoldsSecret, unless nil, reports whether pawl would hide a secret in a text. A result in
	// which one was hidden can't be passed to a write, so a function may leave such text out.
	HoldsSecret func(text string) bool
	// Hide names what no sandboxed program may read: the store, the signing key and
	// the files beside them. A final * stands for the rest of a name.
	Hide []string
	// Cache is a folder of the user's that lasts between runs, and may not exist
	// yet. A function keeps to a folder of its own inside it.
	Cache string
	// NoSandbox says that the user has opted out of the sandbox.
	NoSandbox bool
}

// Refusal is an error from a function that did nothing.
type Refusal struct{ Err error }

func (r *Refusal) Error() string { return r.Err.Error() }
func (r *Refusal) Unwrap() error { return r.Err }
