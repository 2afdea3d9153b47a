package anthropic

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pawl/pawl/internal/backend/model/schema"
	"github.com/pawl/pawl/internal/backend/model/wire"
	"github.com/pawl/pawl/internal/effect/model"
)

// Anthropic's limits on the properties of an output schema.
const (
	maxOptional = 24
	maxUnions   = 16
)

// placeholder is declared, and forbidden, when a thread has calls and no tool is
// offered: a request with calls must define tools.
var placeholder = tool{Name: "unavailable", InputSchema: jsontext.Value(`{"type":"object","properties":{}}`)}

type params struct {
	Model      string    `json:"model"`
	MaxTokens  int64     `json:"max_tokens"`
	System     []block   `json:"system,omitzero"`
	Messages   []message `json:"messages"`
	Tools      []tool    `json:"tools,omitzero"`
	ToolChoice struct {
		Type string `json:"type"`
	} `json:"tool_choice,omitzero"`
	OutputConfig struct {
		Format format `json:"format,omitzero"`
		Effort string `json:"effort,omitzero"`
	} `json:"output_config,omitzero"`
	Reasoning jsontext.Value `json:",embed"` //nolint:staticcheck // The linter knows only the older name of this option.
}

type format struct {
	Type   string         `json:"type"`
	Schema jsontext.Value `json:"schema"`
}

type tool struct {
	Name        string         `json:"name"`
	Description string         `json:"description,omitzero"`
	InputSchema jsontext.Value `json:"input_schema"`
}

type message struct {
	Role    model.Role `json:"role"`
	Content []any      `json:"content"`
}

type block struct {
	Type string `json:"type"`
	Text string `json:"text,omitzero"`

	Source *source `json:"source,omitzero"`

	ID    string         `json:"id,omitzero"`
	Name  string         `json:"name,omitzero"`
	Input jsontext.Value `json:"input,omitzero"`

	ToolUseID string  `json:"tool_use_id,omitzero"`
	Content   []block `json:"content,omitzero"`
	IsError   bool    `json:"is_error,omitzero"`

	CacheControl cacheControl `json:"cache_control,omitzero"`
}

func textBlock(text string) block { return block{Type: "text", Text: text} }

// build gives the body of a request, and the prefix of its reply.
func build(name string, request model.Request) (params, prefix) {
	p := params{Model: name, MaxTokens: request.MaxTokens}
	reduced := schema.Reduce(request.Output, func(keyword string, bound float64) bool {
		return keyword == "minItems" && bound <= 1
	})
	native := reduced.Object && !reduced.Open && reduced.Optional <= maxOptional && reduced.Unions <= maxUnions
	if native {
		p.OutputConfig.Format = format{"json_schema", reduced.JSON}
	}
	system, messages := wire.Prompt(request, reduced.Lossy || !native)
	if system != "" {
		p.System = []block{textBlock(system)}
	}
	for _, offered := range request.Tools {
		description, args := schema.Tool(offered)
		p.Tools = append(p.Tools, tool{offered.Name, description, args})
	}
	if p.Tools == nil && slices.ContainsFunc(messages, func(m model.Message) bool { return len(m.Calls) > 0 }) {
		p.Tools, p.ToolChoice.Type = []tool{placeholder}, "none"
	}
	slots, before := reusableSlots(prefix{}.followedBy(name, system, p.Tools), messages)
	for i, m := range messages {
		p.add(request, m, slots[i])
	}
	if request.Threaded {
		p.markForCaching()
	}
	return p, before
}

func (p *params) add(request model.Request, m model.Message, slots []wire.Slot) {
	switch m.Role {
	case model.User:
		for _, b := range inputBlocks(request, m) {
			p.push(model.User, b)
		}
	case model.Observer:
		p.push(model.User, block{Type: "tool_result", ToolUseID: m.Call.ID, Content: inputBlocks(request, m), IsError: m.IsError})
	case model.Assistant:
		for _, part := range wire.Parts(m, slots) {
			switch call := part.Call; {
			case part.Thought != nil:
				p.push(model.Assistant, part.Thought)
			case call != nil:
				p.push(model.Assistant, block{Type: "tool_use", ID: call.ID, Name: call.Name, Input: jsontext.Value(call.Args)})
			default:
				p.push(model.Assistant, textBlock(part.Text))
			}
		}
	}
}

// push joins the blocks of one role, since all of a reply's results must be in
// the one message after it.
func (p *params) push(role model.Role, content any) {
	if len(p.Messages) == 0 || p.Messages[len(p.Messages)-1].Role != role {
		p.Messages = append(p.Messages, message{Role: role})
	}
	last := &p.Messages[len(p.Messages)-1]
	last.Content = append(last.Content, content)
}
