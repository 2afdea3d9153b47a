// Package responses asks OpenAI's Responses API. The server stores nothing: each
// request carries the whole thread, with its reasoning encrypted.
package responses

import (
	"context"
	"fmt"
	"regexp"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pawl/pawl/internal/backend/model/chat"
	"github.com/pawl/pawl/internal/backend/model/dialect"
	"github.com/pawl/pawl/internal/backend/model/schema"
	"github.com/pawl/pawl/internal/backend/model/wire"
	"github.com/pawl/pawl/internal/effect/model"
)

// minOutputTokens is the lowest limit that the API accepts.
const minOutputTokens = 16

// noReasoning matches the models that can refuse a request for encrypted reasoning.
var noReasoning = regexp.MustCompile(`(^|[/:])(gpt-[34]|chatgpt-)`)

type client struct{ wire.Endpoint }

// New returns the model at an endpoint.
func New(endpoint wire.Endpoint) model.Model { return client{endpoint} }

type params struct {
	Model           string   `json:"model"`
	Instructions    string   `json:"instructions,omitzero"`
	Input           []any    `json:"input"`
	Tools           []tool   `json:"tools,omitzero"`
	MaxOutputTokens int64    `json:"max_output_tokens"`
	Include         []string `json:"include,omitzero"`
	Text            struct {
		Format format `json:"format"`
	} `json:"text,omitzero"`
	Reasoning struct {
		Effort string `json:"effort"`
	} `json:"reasoning,omitzero"`
	Temperature jsontext.Value `json:"temperature,omitzero"`
	// Store is true unless it is sent.
	Store bool `json:"store"`
}

type format struct {
	Type string `json:"type"`
	chat.Schema
}

type tool struct {
	Type        string         `json:"type"`
	Name        string         `json:"name"`
	Description string         `json:"description,omitzero"`
	Parameters  jsontext.Value `json:"parameters"`
	// Strict is true unless it is sent, and makes every argument required.
	Strict bool `json:"strict"`
}

type item struct {
	Type   string `json:"type"`
	ID     string `json:"id,omitzero"`
	Status string `json:"status,omitzero"`

	Role    model.Role `json:"role,omitzero"`
	Content any        `json:"content,omitzero"`
	Phase   string     `json:"phase,omitzero"`

	CallID    string `json:"call_id,omitzero"`
	Name      string `json:"name,omitzero"`
	Arguments string `json:"arguments,omitzero"`
	Output    any    `json:"output,omitzero"`
}

type outputText struct {
	Type        string `json:"type"`
	Text        string `json:"text"`
	Annotations []any  `json:"annotations"`
}

func (c client) Ask(ctx context.Context, request model.Request) model.Reply {
	if request.MaxTokens < minOutputTokens {
		// Asking for the minimum could overspend the budget.
		return model.Reply{Stop: model.CutOff, Error: fmt.Sprintf(
			"the reply was truncated before it began: its limit is %d tokens, and the Responses API needs %d", request.MaxTokens, minOutputTokens)}
	}
	answer := &response{threaded: request.Threaded, author: c.Author}
	if !c.Has(dialect.ReportsCutOff) {
		answer.cutAt = request.MaxTokens
	}
	return c.Server.Ask(ctx, wire.Route{Path: "responses"}, c.params(request), answer)
}

func (c client) params(request model.Request) params {
	p := params{Model: c.Name, MaxOutputTokens: request.MaxTokens, Temperature: c.Temperature(request)}
	p.Reasoning.Effort = c.Level(request)
	if request.Threaded && !noReasoning.MatchString(c.Name) {
		p.Include = []string{"reasoning.encrypted_content"}
	}
	output, show := chat.Output(c.Dialect, request)
	if output != nil {
		p.Text.Format = format{"json_schema", *output}
	}
	for _, offered := range request.Tools {
		description, args := schema.Tool(offered)
		p.Tools = append(p.Tools, tool{Type: "function", Name: offered.Name, Description: description, Parameters: args})
	}
	var messages []model.Message
	p.Instructions, messages = wire.Prompt(request, show)
	for _, m := range messages {
		switch m.Role {
		case model.User:
			p.Input = append(p.Input, item{Type: "message", Role: model.User, Content: inputContent(request, m)})
		case model.Observer:
			p.Input = append(p.Input, item{Type: "function_call_output", CallID: m.Call.ID, Output: inputContent(request, m)})
		case model.Assistant:
			thinking, _ := wire.ReadThinking(m, c.Author)
			for _, part := range wire.Parts(m, thinking.Slots) {
				p.Input = append(p.Input, itemOf(part))
			}
		}
	}
	return p
}

func itemOf(part wire.Part) any {
	switch call := part.Call; {
	case part.Thought != nil:
		return part.Thought
	case call != nil:
		return item{Type: "function_call", ID: part.Item, CallID: call.ID, Name: call.Name, Arguments: call.Args}
	case part.Item == "":
		return item{Type: "message", Role: model.Assistant, Content: part.Text, Phase: part.Phase}
	}
	return item{
		Type: "message", ID: part.Item, Status: completed, Role: model.Assistant, Phase: part.Phase,
		Content: []outputText{{Type: "output_text", Text: part.Text}},
	}
}
