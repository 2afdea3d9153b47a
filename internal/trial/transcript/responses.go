package transcript

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pawl/pawl/internal/data/text"
)

// readResponsesItem reads an item of OpenAI's Responses format that is no message. The
// Agents SDK and Codex keep their histories in it too.
func readResponsesItem(data jsontext.Value) ([]message, error) {
	var item struct {
		Type      string         `json:"type"`
		ID        jsontext.Value `json:"id"`
		CallID    jsontext.Value `json:"call_id,case:ignore"`
		Name      string         `json:"name"`
		Arguments jsontext.Value `json:"arguments"`
		Input     jsontext.Value `json:"input"`
		Action    jsontext.Value `json:"action"`
		Operation jsontext.Value `json:"operation"`
		Output    jsontext.Value `json:"output"`
		Error     jsontext.Value `json:"error"`
		Status    jsontext.Value `json:"status"`
	}
	if err := decode(data, &item); err != nil {
		return nil, err
	}
	id := firstOf(item.CallID, item.ID)
	switch item.Type {
	case "function_call":
		return []message{callMessage(id, item.Name, item.Arguments)}, nil
	case "custom_tool_call": // Its input is free text, and a machine's arguments are an object.
		return []message{callMessage(id, item.Name, jsontext.Value(`{"input":`+string(quote(textOf(item.Input)))+`}`))}, nil
	case "shell_call", "local_shell_call", "apply_patch_call", "computer_call":
		return []message{callMessage(id, strings.TrimSuffix(item.Type, "_call"), firstOf(item.Action, item.Operation))}, nil
	case "mcp_call":
		found := []message{callMessage(id, item.Name, item.Arguments)}
		if outcome := firstOf(item.Error, item.Output); outcome != nil {
			found = append(found, resultMessage(id, "", outcome, new(textOf(item.Error) != "" || textOf(item.Status) == "failed")))
		}
		return found, nil
	case "function_call_output", "custom_tool_call_output", "shell_call_output", "local_shell_call_output", "apply_patch_call_output", "computer_call_output":
		result := resultMessage(id, "", item.Output, nil)
		result.Status = item.Status
		return []message{result}, nil
	case "reasoning", "mcp_list_tools", "mcp_approval_request", "mcp_approval_response", "image_generation_call", "tool_search_call", "tool_search_output":
		return nil, nil
	case "compaction", "web_search_call", "file_search_call", "code_interpreter_call":
		return []message{unread}, nil
	}
	return nil, fmt.Errorf("the type %q is not known; %s", text.Clip(item.Type, 40), formats)
}

// firstOf gives the first value that is there and is not null.
func firstOf(values ...jsontext.Value) jsontext.Value {
	for _, v := range values {
		if len(v) > 0 && v.Kind() != 'n' {
			return v
		}
	}
	return nil
}

// exchange has the fields of a request in the Responses format, and of its response.
type exchange struct {
	ID       jsontext.Value   `json:"id"`
	Previous string           `json:"previous_response_id"`
	Input    jsontext.Value   `json:"input"`
	Output   []jsontext.Value `json:"output"`
}

// responseChains keeps the latest conversations, for requests that only name the response before.
// When recent is full it becomes older, and what was older is forgotten.
type responseChains struct {
	recent, older map[string]*chain
	bytes         int
}

type chain struct {
	messages []message
	bytes    int
}

// read reads a request, a response, or both.
func (c *responseChains) read(e *envelope, line []byte) (*Transcript, error) {
	var request, response exchange
	if err := cmp.Or(decode(objectOr(e.Request, line), &request), decode(objectOr(e.Response, line), &response)); err != nil {
		return nil, err
	} else if request.Input == nil && response.Output == nil {
		return nil, errNoMessages
	} else if response.Output == nil && callMark().Match(e.Response) {
		return nil, fmt.Errorf("the response: %w", errUnread)
	}
	before := new(chain)
	if id := cmp.Or(request.Previous, response.Previous); id != "" {
		before = cmp.Or(c.recent[id], c.older[id])
		if before == nil {
			return nil, fmt.Errorf("it goes on from the response %q, which no recent line has; add that line before it", text.Clip(id, 80))
		}
	}
	input, err := readInput(request.Input)
	if err != nil {
		return nil, fmt.Errorf("input: %w", err)
	}
	output, err := readMessages(response.Output)
	if err != nil {
		return nil, fmt.Errorf("output: %w", err)
	}
	all := slices.Concat(before.messages, input, output)
	t, err := build(all, nil)
	if err != nil {
		return nil, err
	}
	t.logged, t.replied = response.Output != nil || e.Response != nil, saysSomething(output)
	if id := textOf(response.ID); id != "" {
		c.keep(id, &chain{all, before.bytes + len(line)})
	}
	return t, nil
}

func (c *responseChains) keep(id string, conversation *chain) {
	if c.recent == nil || c.bytes > maxHeldBytes/2 {
		c.older, c.recent, c.bytes = c.recent, map[string]*chain{}, 0
	}
	c.recent[id] = conversation
	c.bytes += conversation.bytes
}

func objectOr(v, otherwise jsontext.Value) jsontext.Value {
	if v.Kind() == '{' {
		return v
	}
	return otherwise
}

// readInput reads the user's text, or a list of messages.
func readInput(input jsontext.Value) ([]message, error) {
	var items []jsontext.Value
	if input.Kind() == '"' {
		return []message{{Role: string(User), Content: input}}, nil
	} else if input != nil && decode(input, &items) != nil {
		return nil, errors.New("it is neither text nor a list")
	}
	return readMessages(items)
}
