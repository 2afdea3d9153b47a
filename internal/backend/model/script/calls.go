package script

import (
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pawl/pawl/internal/effect/model"
)

const callExample = `{"tool": "NAME", "args": {…}}`

var callKeys = []string{"tool", "args", "id"}

// parseCalls keeps each call's arguments as they are written, or missing: like
// any model's, they are for the gate to judge.
func parseCalls(list jsontext.Value) ([]model.Call, error) {
	var items []jsontext.Value
	if list.Kind() != '[' || json.Unmarshal(list, &items, lenient) != nil {
		return nil, errors.New(`"calls" must be a list, like [` + callExample + `]`)
	}
	var calls []model.Call
	for i, item := range items {
		call, err := parseCall(item)
		if err != nil {
			return nil, fmt.Errorf("call %d: %w", i+1, err)
		}
		calls = append(calls, call)
	}
	return calls, nil
}

func parseCall(item jsontext.Value) (call model.Call, err error) {
	if item.Kind() != '{' {
		return call, errors.New("it is not an object; write " + callExample)
	}
	fields, err := members(item, callKeys)
	if err != nil {
		return call, err
	}
	if name := fields["tool"]; name.Kind() != '"' || json.Unmarshal(name, &call.Name, lenient) != nil {
		return call, errors.New(`"tool" must be the name of a tool, in quotes`)
	}
	if id := fields["id"]; id != nil && json.Unmarshal(id, &call.ID, lenient) != nil {
		return call, errors.New(`"id" must be a string`)
	}
	call.Args = string(fields["args"])
	return call, nil
}
