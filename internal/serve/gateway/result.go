package gateway

import (
	"encoding/json"
	"errors"
	"strings"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/lang/machine"
)

const unknownAdvice = "The same call is refused until that is settled; other calls go on."

// asGiven reads and writes what a server sent, in which a key may be repeated.
var asGiven = jsonv2.JoinOptions(jsontext.AllowDuplicateNames(true), jsonv2.Deterministic(true))

// rawResult passes through the SDK undecoded, so it loses no key and no digit.
type rawResult struct {
	mcp.ResultBase
	members map[string]jsontext.Value
}

// newRawResult takes the JSON of an object.
func newRawResult(object string) *rawResult {
	r := &rawResult{members: map[string]jsontext.Value{}}
	_ = jsonv2.Unmarshal([]byte(object), &r.members, asGiven) // The back end has read it.
	return r
}

func (r *rawResult) MarshalJSON() ([]byte, error) { return jsonv2.Marshal(r.members, asGiven) }

// list gives the elements of a member, if it is a list.
func (r *rawResult) list(key string) (elements []jsontext.Value) {
	_ = jsonv2.Unmarshal(r.members[key], &elements, asGiven)
	return elements
}

func (r *rawResult) set(key string, v any) {
	r.members[key], _ = jsonv2.Marshal(v, asGiven) // It is made of JSON and of text.
}

// addText adds a block to a tool's result.
func (r *rawResult) addText(text string) *rawResult {
	r.set("content", append(r.list("content"), value.Canonical(map[string]any{"type": "text", "text": text})))
	return r
}

func toolError(text string) *rawResult { return newRawResult(`{"isError":true}`).addText(text) }

// noAnswer says why a call has no answer, and keeps what went wrong with the host from the agent.
func noAnswer(err error) string {
	if _, bad := errors.AsType[*core.BadInput](err); bad {
		return "the call was not made: " + err.Error()
	}
	return "the gateway stopped serving this call before it had an answer; if it had started, it may have taken effect"
}

// serverError is the protocol error with which a server answered a call, or nil.
func serverError(a core.Answer) *jsonrpc.Error {
	var failure jsonrpc.Error
	if a.Raw == nil || json.Unmarshal([]byte(a.Raw.MCPError), &failure) != nil {
		return nil
	}
	return &failure
}

// resultOf gives a tool's result or error as the tool gave it. Whatever pawl has to say of a
// call that was corrected, or may have taken effect, comes after that.
func resultOf(a core.Answer) (*rawResult, error) {
	var warning string
	if a.Status == core.Unknown {
		warning = "The call may have taken effect. " + unknownAdvice
	}
	warning = strings.TrimSpace(a.Correction + " " + warning)
	if failure := serverError(a); failure != nil {
		if warning != "" {
			failure.Message += "\n" + warning
		}
		return nil, failure
	} else if a.Raw == nil || a.Raw.MCP == "" {
		return plainResult(a), nil
	}
	result := newRawResult(a.Raw.MCP)
	if warning != "" {
		result.addText(warning)
	}
	return result, nil
}

// plainResult is the result of a call that no MCP server answered.
func plainResult(a core.Answer) *rawResult {
	result := newRawResult(`{"content":[]}`)
	if a.Raw != nil {
		result.addText(a.Raw.Text)
	}
	switch {
	case a.Status == core.Unknown:
		result.addText(a.Told+"\n"+unknownAdvice).set("isError", true)
	case a.Outcome != machine.Succeeded:
		result.addText(a.Told).set("isError", true)
	case a.Raw == nil && a.Result != nil:
		result.addText(value.Text(a.Result))
	}
	if a.Correction != "" {
		result.addText(a.Correction)
	}
	if object, ok := a.Result.(map[string]any); ok && a.Outcome == machine.Succeeded { // Older clients refuse any other type.
		result.members["structuredContent"] = value.Canonical(object)
	}
	return result
}
