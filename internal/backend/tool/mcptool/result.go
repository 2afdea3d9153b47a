package mcptool

import (
	"context"
	"errors"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pawl/pawl/internal/backend/tool/capture"
	"github.com/pawl/pawl/internal/effect/tool"
)

var errNeedsInput = errors.New("the server asked for input, which pawl does not give")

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
func answered(reply *message, questioned bool, maxOutput int) tool.Result {
	switch e := reply.Error; {
	case e == nil:
		return returned(reply, maxOutput)
	case questioned:
		return broken(explained(errNeedsInput, e.Message))
	default:
		result := broken(explained(e, e.Message))
		result.End, result.IsError = tool.Answered, true
		result.Value = map[string]any{"code": e.Code, "message": strings.ToValidUTF8(result.Log, "\uFFFD")}
		return result
	}
}

func returned(reply *message, maxOutput int) tool.Result {
	var body struct {
		Type       string         `json:"resultType"`
		IsError    bool           `json:"isError"`
		Content    jsontext.Value `json:"content"`
		Structured jsontext.Value `json:"structuredContent"`
		Task       jsontext.Value `json:"task"`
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
	output := capture.NewOutput(maxOutput)
	var text contentText
	if body.IsError || !isPresent(body.Structured) {
		text = textOf(body.Content)
	}
	if body.IsError {
		result.Log = tailOf(string(text.joined))
	}
	switch {
	case isPresent(body.Structured) && len(text.joined) == 0:
		_, _ = output.Write(compact(body.Structured))
	case text.mixed:
		_, _ = output.Write(compact(body.Content))
	case text.mended:
		result.Unfit = "the output is not Unicode text"
		return result
	default:
		_, _ = output.Write(text.joined)
	}
	result.Value, result.Unfit = output.Decode()
	return result
}

// contentText is the text among a result's blocks.
type contentText struct {
	joined []byte // with a line feed between blocks
	mixed  bool   // there are blocks of other kinds
	mended bool   // something that is not Unicode was replaced
}

func textOf(content jsontext.Value) (text contentText) {
	first := true
	for element := range elements(content) {
		var block struct {
			Type string         `json:"type"`
			Text jsontext.Value `json:"text"`
		}
		if json.Unmarshal(element, &block, lenient) != nil || block.Type != "text" || block.Text.Kind() != '"' {
			text.mixed = true
			continue
		}
		if !first {
			text.joined = append(text.joined, '\n')
		}
		var err error
		text.joined, err = jsontext.AppendUnquote(text.joined, block.Text)
		first, text.mended = false, text.mended || err != nil
	}
	return text
}
