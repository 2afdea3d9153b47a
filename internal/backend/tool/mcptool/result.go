package mcptool

import (
	"context"
	"errors"
	"io"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pawl/pawl/internal/backend/tool/capture"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/effect/tool"
)

var errNeedsInput = errors.New("the server asked for input, and was given none")

func refused(err error) tool.Result {
	result := capture.Refused(err)
	result.Log = logOf(err)
	return result
}

func broken(err error) tool.Result {
	return tool.Result{End: tool.Broken, Error: capture.Message(err), Log: logOf(err)}
}

// unanswered is the result of a call that may have arrived, and got no MCP answer.
func unanswered(ctx context.Context, status int, err error) tool.Result {
	result := capture.Interrupted(ctx, err)
	result.Status, result.Log = status, logOf(err)
	if tool.RefusesRequest(status) {
		result.End = tool.Refused
	}
	return result
}

// answered is the result of a call that got an answer. No error code shows that the tool did
// not run: the Python SDK gives the one for bad arguments to any validation error in a
// handler, and the TypeScript SDK to a result that does not fit. So an error is a result like
// any other, for `failed_if` to read. If the server was questioning the client meanwhile,
// the code may be only that of the question's refusal, passed on.
func answered(reply *message, questioned bool, call Call) tool.Result {
	e := reply.Error
	if e == nil {
		return returned(reply, call)
	}
	result := broken(explained(errNeedsInput, e.Message))
	if !questioned {
		result.End, result.IsError, result.Error = tool.Answered, true, e.Error()
		result.Value = map[string]any{"code": e.Code, "message": strings.ToValidUTF8(result.Log, "\uFFFD")}
	}
	if data, err := json.Marshal(e, lenient); err == nil {
		result.Raw = &tool.Raw{MCPError: string(value.Mend(data))}
	}
	return result
}

func returned(reply *message, call Call) tool.Result {
	var body struct {
		Type    string         `json:"resultType"`
		IsError bool           `json:"isError"`
		Content jsontext.Value `json:"content"`
		Task    jsontext.Value `json:"task"`
	}
	switch {
	case reply.Result.Kind() != '{' || json.Unmarshal(reply.Result, &body, lenient) != nil || !isList(body.Content):
		return broken(explained(errors.New("the answer is not a tool's result"), string(reply.Result)))
	case body.Type == "input_required":
		return broken(errNeedsInput)
	case body.Type != "" && body.Type != "complete", isPresent(body.Task) && !isPresent(body.Content):
		return broken(errors.New("the server answered before the call had finished"))
	}

	result := tool.Result{End: tool.Answered, IsError: body.IsError, Unfit: reply.unfit}
	if result.Unfit != "" {
		return result
	}
	result.Raw = &tool.Raw{MCP: string(value.Mend(reply.Result))}
	if call.Method != "" {
		result.Raw = &tool.Raw{Text: result.Raw.MCP}
	} else if body.IsError {
		result.Log = tailOf(result.Raw.Words())
	}
	output := capture.NewOutput(call.MaxOutput)
	_, _ = io.WriteString(output, result.Raw.Output())
	result.Value, result.Unfit = output.Decode()
	return result
}
