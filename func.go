package pawl

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/pawl/pawl/internal/tool"
)

// Func is a Go function that a machine can use as a tool, by naming it under
// `func`. [NewFunc] makes one from a typed function. Its fields are:
//
//	Name         string  // what the machine writes
//	Description  string  // what a model is told of it
//	Effect       string  // the safest effect that a machine may declare, and the default
//	Args, Result string  // JSON Schemas, for a machine that gives none
//	Run          func(context.Context, Call) (any, error)
type Func = tool.Func

// Call is what a [Func] is given: one call that has passed the gate and is on
// record. Its fields are:
//
//	ID   string    // the same when the call runs again: use it as an idempotency key
//	Run  string    // the id of the run that makes it
//	Args []byte    // a JSON object that fits the tool's schema
//	Dir  string    // the machine file's folder
//	Env  []string  // the environment for any program that it starts
type Call = tool.Call

// The effects of a [Func], which say what may be done with a call that was cut short.
const (
	Read       = "read"       // it runs again
	Idempotent = "idempotent" // it runs again, with the same [Call] ID
	Write      = "write"      // it is unknown, until a tool or a person settles it
)

// Refuse marks err as coming from a call that did nothing. A write that returns
// it has failed; with any other error its outcome is unknown.
func Refuse(err error) error { return &tool.Refusal{Err: err} }

// NewFunc makes a tool whose schemas come from its Go types, as encoding/json sees
// them. A field is required unless it has omitempty or omitzero, and a `jsonschema`
// tag describes it. NewFunc panics on a type that has no schema, such as a channel.
//
// run should return soon after its context ends.
func NewFunc[Args, Result any](name, effect string, run func(ctx context.Context, call Call, args Args) (Result, error)) Func {
	return Func{
		Name: name, Effect: effect, Args: schemaOf[Args](name), Result: schemaOf[Result](name),
		Run: func(ctx context.Context, call Call) (any, error) {
			var args Args
			decoder := json.NewDecoder(bytes.NewReader(call.Args))
			decoder.UseNumber()
			if err := decoder.Decode(&args); err != nil {
				return nil, Refuse(err)
			}
			result, err := run(ctx, call, args)
			if err != nil {
				return nil, err
			}
			encoded, err := json.Marshal(result)
			return json.RawMessage(encoded), err
		},
	}
}

func schemaOf[T any](name string) string {
	var encoded []byte
	schema, err := jsonschema.For[T](nil)
	if err == nil {
		encoded, err = json.Marshal(schema)
	}
	if err != nil {
		panic(fmt.Sprintf("pawl: the function %s: %v", name, err))
	}
	return string(encoded)
}
