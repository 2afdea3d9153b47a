// Package pawl runs LLM agents inside a state machine that the model cannot
// change: the model proposes, the machine decides, the journal proves it.
package pawl

import "github.com/pawl/pawl/internal/tool"

// Func is a Go function that a machine can use as a tool, by naming it under `func`.
type Func = tool.Func

// Call is what a [Func] is given: one call that has passed the gate and is on record.
type Call = tool.Call

// Refuse marks err as coming from a call that did nothing. A write that returns
// it has failed; with any other error its outcome is unknown.
func Refuse(err error) error { return &tool.Refusal{Err: err} }
