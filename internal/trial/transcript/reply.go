package transcript

import (
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pawl/pawl/internal/data/lazy"
)

// reply has the fields in which a model's response is logged beside its request.
type reply struct {
	Choices      jsontext.Value `json:"choices"`
	Content      jsontext.Value `json:"content"`
	Role         jsontext.Value `json:"role"`
	ToolCalls    jsontext.Value `json:"tool_calls,case:ignore"`
	Response     jsontext.Value `json:"response"`
	FunctionCall jsontext.Value `json:"function_call,case:ignore"`

	// These are not read, and so must hold no call.
	Body       jsontext.Value `json:"body"`
	Candidates jsontext.Value `json:"candidates"`
	Completion jsontext.Value `json:"completion"`
	Message    jsontext.Value `json:"message"`
	Output     jsontext.Value `json:"output"`
	Result     jsontext.Value `json:"result"`
}

// callMark finds a call in any common format, even in JSON that is held in a string.
var callMark = lazy.Regexp(`(?i)"(tool_?calls|function_?call|tool_?use)\\*"\s*:\s*(\[\s*)?\{|"type\\*"\s*:\s*\\*"[a-z_-]*(tool_use|call)\\*"`)

var errUnread = errors.New("it has a call in a form that pawl does not read; add the model's message to `messages`")

// messages lists those that it holds. A response within it is read only if it is outermost.
func (r *reply) messages(outermost bool) (found []message, err error) {
	unread := []jsontext.Value{r.Body, r.Candidates, r.Completion, r.Message, r.Output, r.Result}
	var choices []struct {
		Message *message `json:"message"`
	}
	if r.Choices.Kind() != '[' || decode(r.Choices, &choices) != nil {
		unread = append(unread, r.Choices)
	} else if len(choices) > 1 {
		return nil, fmt.Errorf("it has %d choices, and nothing says which was taken; add that one's message to `messages`", len(choices))
	} else if len(choices) == 1 && choices[0].Message != nil {
		found = append(found, *choices[0].Message)
	} else {
		unread = append(unread, r.Choices)
	}
	if r.Content.Kind() == '[' || r.ToolCalls.Kind() == '[' || r.FunctionCall.Kind() == '{' || textOf(r.Role) == string(Assistant) {
		m := message{Content: r.Content}
		if r.ToolCalls != nil && decode(r.ToolCalls, &m.ToolCalls) != nil || r.FunctionCall != nil && decode(r.FunctionCall, &m.FunctionCall) != nil {
			return nil, errUnread
		}
		found = append(found, m)
	} else {
		unread = append(unread, r.Content, r.ToolCalls)
	}
	var inner []message
	if response := new(reply); outermost && r.Response.Kind() == '{' && decode(r.Response, response) == nil {
		inner, err = response.messages(false)
		if err != nil {
			return nil, err
		}
	}
	if len(inner) == 0 {
		unread = append(unread, r.Response)
	}
	if slices.ContainsFunc(unread, func(v jsontext.Value) bool { return callMark().Match(v) }) {
		return nil, errUnread
	}
	return append(found, inner...), nil
}

// addReply adds the response as the assistant's last message, unless it is that already.
func (b *builder) addReply(messages, found []message) error {
	for _, m := range found {
		m.Role = string(Assistant)
		if len(messages) > 0 && sameTurns(&messages[len(messages)-1], &m) {
			continue
		} else if err := b.add(len(messages), &m); err != nil {
			return err
		}
		messages = append(messages, m)
	}
	return nil
}

func sameTurns(x, y *message) bool {
	var a, b builder
	return a.add(0, x) == nil && b.add(0, y) == nil && slices.EqualFunc(a.turns, b.turns, func(a, b Turn) bool {
		return a.Speaker == b.Speaker && a.Text == b.Text && slices.EqualFunc(a.Calls, b.Calls, func(a, b *Call) bool {
			return a.id == b.id && a.Tool == b.Tool && a.Args == b.Args
		})
	})
}
