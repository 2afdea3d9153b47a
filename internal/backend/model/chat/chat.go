// Package chat speaks Chat Completions, to OpenAI and to the servers that are compatible with it.
package chat

import (
	"context"
	"regexp"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pawl/pawl/internal/backend/model/dialect"
	"github.com/pawl/pawl/internal/backend/model/schema"
	"github.com/pawl/pawl/internal/backend/model/wire"
	"github.com/pawl/pawl/internal/effect/model"
)

// needsResponses matches OpenAI's complaint about a model, or its tools, on this API.
var needsResponses = regexp.MustCompile(`v1/responses|(?i:tools).*reasoning_effort`)

type client struct{ wire.Endpoint }

// New returns the model at an endpoint.
func New(endpoint wire.Endpoint) model.Model { return client{endpoint} }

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
	Model               string         `json:"model"`
	MaxTokens           int64          `json:"max_tokens,omitzero"`
	MaxCompletionTokens int64          `json:"max_completion_tokens,omitzero"`
	Temperature         jsontext.Value `json:"temperature,omitzero"`
	Format              format         `json:"response_format,omitzero"`
	Messages            []message      `json:"messages"`
	Tools               []Tool         `json:"tools,omitzero"`
	Reasoning           jsontext.Value `json:",embed"` //nolint:staticcheck // The linter knows only the older name of this option.
}

func (c client) params(request model.Request) params {
	p := params{Model: c.Name, Temperature: c.Temperature(request), Reasoning: c.Reasoning(request)}
	if c.Has(dialect.CompletionTokens) {
		p.MaxCompletionTokens = request.MaxTokens
	} else {
		p.MaxTokens = request.MaxTokens
	}
	declare := schema.Tool
	if c.Has(dialect.PlainSchemas) {
		declare = schema.PlainTool
	}
	p.Tools = Tools(request.Tools, declare)
	output, show := Output(c.Dialect, request)
	if output != nil && c.Has(dialect.JSONModeOnly) {
		p.Format.Type, show = "json_object", true
	} else if output != nil {
		p.Format = format{"json_schema", *output}
	}
	p.Messages = c.messages(request, show)
	return p
}

func (c client) Ask(ctx context.Context, request model.Request) model.Reply {
	answer := &response{threaded: request.Threaded, author: c.Author, limit: request.MaxTokens, reportsCutOff: c.Has(dialect.ReportsCutOff)}
	reply := c.Server.Ask(ctx, wire.Route{Path: "chat/completions"}, c.params(request), answer)
	if reply.Permanent && needsResponses.MatchString(reply.Error) {
		reply.Error += "; use the model openai-responses/" + c.Name
	}
	return reply
}

// Tools lists the offered tools, each as declare gives it, or gives nil for none.
func Tools(offered []model.Tool, declare func(model.Tool) (string, jsontext.Value)) []Tool {
	var tools []Tool
	for _, o := range offered {
		t := Tool{Type: "function"}
		t.Function.Name = o.Name
		t.Function.Description, t.Function.Parameters = declare(o)
		tools = append(tools, t)
	}
	return tools
}
