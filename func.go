package pawl

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"

	json2 "github.com/go-json-experiment/json"
	json1 "github.com/go-json-experiment/json/v1"

	"github.com/pawl/pawl/internal/data/file"
	"github.com/pawl/pawl/internal/effect/tool"
)

// Func is a Go function that a machine can use as a tool, by naming it under
// `func`. [NewFunc] makes one from a typed function. Its fields are:
//
//	Name         string  // what the machine writes
//	Description  string  // what a model is told of it
//	Effect       string  // the safest effect that a machine may declare, and the default
//	Args, Result string  // JSON Schemas, for a machine that gives none
//	Bind         []string // arguments to bind before a model is offered it
//	Sandboxed    bool     // it needs a sandbox: a run is refused where there is none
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
//
// and, for a function that confines the programs that it starts:
//
//	Hide      []string  // the store, the key and their side files; a final * is any ending
//	Cache     string    // a folder of the user's that lasts between runs
//	NoSandbox bool      // the user has opted out of the sandbox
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
// tag describes it. Only a key with its exact name fills it. NewFunc panics on a type
// that has no schema, such as a channel or one that holds itself.
//
// run should return soon after its context ends.
func NewFunc[Args, Result any](name, effect string, run func(ctx context.Context, call Call, args Args) (Result, error)) Func {
	takes, errArgs := schemaOf(reflect.TypeFor[Args]())
	gives, errResult := schemaOf(reflect.TypeFor[Result]())
	allowNilMaps(gives)
	argsJSON, errArgsJSON := json.Marshal(takes)
	resultJSON, errResultJSON := json.Marshal(gives)
	if err := errors.Join(errArgs, errResult, errArgsJSON, errResultJSON); err != nil {
		panic(fmt.Sprintf("pawl: the function %s: %v", name, err))
	}
	givesFiles := bytes.Contains(resultJSON, []byte(`"file"`))
	return Func{
		Name: name, Effect: effect, Args: string(argsJSON), Result: string(resultJSON),
		Run: func(ctx context.Context, call Call) (any, error) {
			var args Args
			if err := json2.Unmarshal(call.Args, &args, asArgs); err != nil {
				return nil, Refuse(err)
			}
			result, err := run(ctx, call, args)
			if err != nil {
				return nil, err
			}
			encoded, err := json.Marshal(&result)
			if givesFiles {
				return withFiles{encoded, file.Within(&result)}, err
			}
			return json.RawMessage(encoded), err
		},
	}
}

// asArgs reads as encoding/json does with UseNumber, except that only a key with its exact
// name fills a field. encoding/json would take "CENTS" for "cents", and so use a value that no rule had read.
var asArgs = json2.JoinOptions(json1.DefaultOptionsV1(), json2.MatchCaseInsensitiveNames(false),
	json2.WithUnmarshalers(json2.JoinUnmarshalers(json2.UnmarshalFunc(withNumbers[any]), json2.UnmarshalFunc(withNumbers[json.Number]))))

func withNumbers[T any](data []byte, into *T) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	return decoder.Decode(into)
}

// byName indexes functions by their names, and refuses the functions that a machine could not rely on.
func byName(funcs []Func) (map[string]Func, error) {
	named := make(map[string]Func, len(funcs))
	for _, f := range funcs {
		switch _, taken := named[f.Name]; {
		case f.Name == "" || f.Run == nil:
			return nil, fmt.Errorf("the function %q needs a Name and a Run; make it with NewFunc", f.Name)
		case taken:
			return nil, fmt.Errorf("two functions are called %s; rename one", f.Name)
		case !slices.Contains([]string{"", Read, Idempotent, Write}, f.Effect):
			return nil, fmt.Errorf("the function %s has the effect %q; give it Read, Idempotent or Write", f.Name, f.Effect)
		}
		named[f.Name] = f
	}
	return named, nil
}
