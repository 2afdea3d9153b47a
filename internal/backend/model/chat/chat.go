// Package chat speaks Chat Completions, for the providers that share that API.
package chat

import (
	"context"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"github.com/pawl/pawl/internal/backend/model/schema"
	"github.com/pawl/pawl/internal/backend/model/wire"
	"github.com/pawl/pawl/internal/effect/model"
)

// Dialect is what providers choose differently.
type Dialect struct {
	Model               string `json:"model"`
	MaxTokens           int64  `json:"max_tokens,omitzero"`
	MaxCompletionTokens int64  `json:"max_completion_tokens,omitzero"`
	Format              Format `json:"response_format,omitzero"`

	// ShowSchema adds the full output schema to the instructions.
	ShowSchema bool `json:"-"`
	// Author marks thinking. Only what bears the same mark is sent back.
	Author string `json:"-"`
	// NoReasoning, if set, is the reasoning_content of a reply that has none.
	NoReasoning *string `json:"-"`
}

// Format is the form that a reply must take.
type Format struct {
	Type   string `json:"type"`
	Schema Schema `json:"json_schema,omitzero"`
}

// Schema is an output schema, as OpenAI takes it.
type Schema struct {
	Name   string         `json:"name"`
	Schema jsontext.Value `json:"schema"`
	Strict bool           `json:"strict"`
}

// Tool is an offered tool. Ollama takes the same form.
type Tool struct {
	Type     string `json:"type"`
	Function struct {
		Name        string         `json:"name"`
		Description string         `json:"description,omitzero"`
		Parameters  jsontext.Value `json:"parameters"`
	} `json:"function"`
}

type params struct {
	Dialect
	Messages []message `json:"messages"`
	Tools    []Tool    `json:"tools,omitzero"`
}

type message struct {
	Role             model.Role `json:"role"`
	Content          string     `json:"content"`
	ReasoningContent *string    `json:"reasoning_content,omitzero"`
	Reasoning        string     `json:"reasoning,omitzero"`
	ToolCalls        []toolCall `json:"tool_calls,omitzero"`
	ToolCallID       string     `json:"tool_call_id,omitzero"`
}

type toolCall struct {
	ID       string   `json:"id"`
	Type     string   `json:"type"`
	Function function `json:"function"`
}

type function struct {
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

// Ask makes one request.
func Ask(ctx context.Context, server *wire.Server, dialect Dialect, request model.Request) model.Reply {
	p := params{Dialect: dialect, Tools: Tools(request.Tools)}
	system, messages := wire.Prompt(request, dialect.ShowSchema)
	if system != "" {
		p.Messages = append(p.Messages, message{Role: "system", Content: system})
	}
	for _, m := range messages {
		p.Messages = append(p.Messages, dialect.message(m))
	}
	return server.Ask(ctx, p, &response{threaded: request.Threaded, author: dialect.Author}, func(exchange *wire.Exchange, body []byte) error {
		service := openai.NewChatCompletionService(Options(server, exchange)...)
		_, err := service.New(ctx, openai.ChatCompletionNewParams{}, option.WithRequestBody("application/json", body))
		return err
	})
}

// Options sets up a service of OpenAI's SDK for one exchange. It stands in for
// openai.NewClient, which sends the environment's key to any server.
func Options(server *wire.Server, exchange *wire.Exchange) []option.RequestOption {
	options := []option.RequestOption{
		option.WithBaseURL(server.URL.String()),
		option.WithHTTPClient(exchange),
		option.WithMaxRetries(0),
		option.WithResponseBodyInto(new([]byte)),
	}
	if server.Key != "" {
		options = append(options, option.WithAPIKey(server.Key))
	}
	return options
}

// Tools declares the offered tools, or gives nil for none.
func Tools(offered []model.Tool) []Tool {
	var tools []Tool
	for _, o := range offered {
		t := Tool{Type: "function"}
		t.Function.Name = o.Name
		t.Function.Description, t.Function.Parameters = schema.Tool(o)
		tools = append(tools, t)
	}
	return tools
}

func (d Dialect) message(m model.Message) message {
	out := message{Role: m.Role, Content: m.Text}
	switch m.Role {
	case model.Observer:
		out.ToolCallID = m.Call.ID
	case model.Assistant:
		for _, call := range m.Calls {
			out.ToolCalls = append(out.ToolCalls, toolCall{call.ID, "function", function{call.Name, call.Args}})
		}
		out.ReasoningContent = d.NoReasoning
		switch thinking, _ := wire.ReadThinking(m, d.Author); thinking.Field {
		case reasoningContent:
			out.ReasoningContent = &thinking.Text
		case reasoning:
			out.Reasoning = thinking.Text
		}
	}
	return out
}
