// Package ollama asks an Ollama server through its own route, /api/chat.
package ollama

import (
	"context"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pawl/pawl/internal/backend/model/chat"
	"github.com/pawl/pawl/internal/backend/model/schema"
	"github.com/pawl/pawl/internal/backend/model/wire"
	"github.com/pawl/pawl/internal/effect/model"
)

const author = "ollama"

var stops = wire.Stops{"stop": model.Done, "length": model.CutOff}

type client struct{ wire.Endpoint }

// New returns the model at an endpoint.
func New(endpoint wire.Endpoint) model.Model { return &client{endpoint} }

type params struct {
	Model    string         `json:"model"`
	Messages []message      `json:"messages"`
	Tools    []chat.Tool    `json:"tools,omitzero"`
	Format   jsontext.Value `json:"format,omitzero"`
	Options  struct {
		NumPredict  int64          `json:"num_predict"`
		Temperature jsontext.Value `json:"temperature,omitzero"`
	} `json:"options"`
	Reasoning jsontext.Value `json:",embed"` //nolint:staticcheck // The linter knows only the older name of this option.
	// Each of these is true unless it is sent. The last two drop the start of a
	// conversation that outgrows the context, and say nothing.
	Stream   bool `json:"stream"`
	Truncate bool `json:"truncate"`
	Shift    bool `json:"shift"`
}

type message struct {
	Role       model.Role `json:"role"`
	Content    string     `json:"content"`
	Thinking   string     `json:"thinking,omitzero"`
	ToolCalls  []toolCall `json:"tool_calls,omitzero"`
	ToolName   string     `json:"tool_name,omitzero"`
	ToolCallID string     `json:"tool_call_id,omitzero"`

	Images []*wire.Encoded `json:"images,omitzero"`
}

type toolCall struct {
	ID       string   `json:"id"`
	Function function `json:"function"`
}

type function struct {
	Index     int            `json:"index"`
	Name      string         `json:"name"`
	Arguments jsontext.Value `json:"arguments"`
}

func newMessage(request model.Request, m model.Message) message {
	thinking, _ := wire.ReadThinking(m, author)
	out := message{Role: m.Role, Content: m.Text, Thinking: thinking.Text}
	for _, f := range m.Files {
		out.Images = append(out.Images, wire.Base64(request, f))
	}
	for i, call := range m.Calls {
		out.ToolCalls = append(out.ToolCalls, toolCall{call.ID, function{i, call.Name, jsontext.Value(call.Args)}})
	}
	if m.Role == model.Observer {
		out.ToolName, out.ToolCallID = m.Call.Name, m.Call.ID
	}
	return out
}

func (c *client) Ask(ctx context.Context, request model.Request) model.Reply {
	p := params{Model: c.Name, Tools: chat.Tools(request.Tools, schema.Tool), Reasoning: c.Reasoning(request)}
	p.Options.NumPredict, p.Options.Temperature = request.MaxTokens, c.Temperature(request)
	// The format limits all that the model can write, so it would rule out calls.
	// The model never reads it.
	if p.Tools == nil {
		p.Format = schema.Reduce(request.Output, schema.Bounds).JSON
	}
	system, messages := wire.Prompt(request, true)
	if system != "" {
		p.Messages = append(p.Messages, message{Role: "system", Content: system})
	}
	for _, m := range messages {
		p.Messages = append(p.Messages, newMessage(request, m))
	}
	return c.Server.Ask(ctx, wire.Route{Path: "api/chat"}, p, &response{threaded: request.Threaded})
}

type response struct {
	threaded bool

	Message *struct {
		Content   wire.Text `json:"content"`
		Thinking  wire.Text `json:"thinking"`
		ToolCalls []struct {
			ID       wire.Text `json:"id"`
			Function struct {
				Name      wire.Text      `json:"name"`
				Arguments jsontext.Value `json:"arguments"`
			} `json:"function"`
		} `json:"tool_calls"`
	} `json:"message"`
	DoneReason      string  `json:"done_reason"`
	PromptEvalCount float64 `json:"prompt_eval_count"`
	EvalCount       float64 `json:"eval_count"`
}

func (r *response) Reply() model.Reply {
	usage := model.Usage{Input: wire.Tokens(r.PromptEvalCount), Output: wire.Tokens(r.EvalCount)}
	if r.Message == nil {
		return model.Reply{Usage: usage}
	}
	content := wire.Content{Threaded: r.threaded}
	_, said := wire.CutThinkBlock(r.Message.Content)
	content.AddText(said, wire.Label{})
	for _, call := range r.Message.ToolCalls {
		content.AddCall(call.ID, call.Function.Name, wire.UnquotedArgs(call.Function.Arguments), wire.Label{})
	}
	var thinking *wire.Thinking
	if text := content.PlainThinking(r.Message.Thinking); text != "" {
		thinking = &wire.Thinking{By: author, Text: text}
	}
	return stops.Reply(r.DoneReason, usage, &content, thinking)
}
