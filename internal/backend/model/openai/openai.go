// Package openai asks OpenAI, or any server that is compatible with its Chat
// Completions API.
package openai

import (
	"context"
	"regexp"
	"strings"

	"github.com/pawl/pawl/internal/backend/model/chat"
	"github.com/pawl/pawl/internal/backend/model/schema"
	"github.com/pawl/pawl/internal/backend/model/wire"
	"github.com/pawl/pawl/internal/effect/model"
)

// OpenAI's limits on a strict schema.
const (
	maxStrictDepth      = 10
	maxStrictProperties = 5000
	maxStrictEnumValues = 1000
)

// hostedName matches the models that only OpenAI runs, with any gateway's
// prefix. It leaves out gpt-oss, which local servers run.
var hostedName = regexp.MustCompile(`(^|[/:])(gpt-\d|o\d|chatgpt-)`)

// needsResponses matches OpenAI's complaint about a model, or its tools, on this API.
var needsResponses = regexp.MustCompile(`v1/responses|reasoning_effort`)

// Endpoint is a model on a server, whichever of OpenAI's APIs is spoken to it.
type Endpoint struct {
	Server *wire.Server
	Name   string
	// Hosted says that OpenAI answers, directly or behind a gateway.
	Hosted bool
}

// Locate reads the settings for the model called name.
func Locate(name string, getenv func(string) string) (Endpoint, error) {
	server, err := wire.Settings{
		KeyVariable:      "OPENAI_API_KEY",
		URLVariable:      "OPENAI_BASE_URL",
		DefaultURL:       "https://api.openai.com/v1",
		KeylessElsewhere: true,
	}.Open(getenv)
	if err != nil {
		return Endpoint{}, err
	}
	hosted := strings.HasSuffix(server.URL.Hostname(), ".openai.com") || hostedName.MatchString(name)
	return Endpoint{server, name, hosted}, nil
}

// Output gives the schema to send, or nil, and says whether the model must also
// be shown the full one. Local servers hold the whole reply to a schema, which
// leaves no room for a call.
func (e Endpoint) Output(request model.Request) (send *chat.Schema, show bool) {
	reduced := schema.Reduce(request.Output, schema.Bounds)
	if !reduced.Object || len(request.Tools) > 0 && !e.Hosted {
		return nil, true
	}
	return &chat.Schema{Name: "reply", Schema: reduced.JSON, Strict: strict(reduced)}, reduced.Lossy || !strict(reduced)
}

type client struct{ Endpoint }

// Open returns the model called name.
func Open(name string, getenv func(string) string) (model.Model, error) {
	endpoint, err := Locate(name, getenv)
	if err != nil {
		return nil, err
	}
	return client{endpoint}, nil
}

func (c client) Ask(ctx context.Context, request model.Request) model.Reply {
	output, show := c.Output(request)
	// Behind a gateway, another model can be another vendor's.
	dialect := chat.Dialect{Model: c.Name, ShowSchema: show, Author: "openai/" + c.Name}
	if output != nil {
		dialect.Format = chat.Format{Type: "json_schema", Schema: *output}
	}
	// OpenAI's reasoning models refuse max_tokens, and Ollama ignores its successor.
	if c.Hosted {
		dialect.MaxCompletionTokens = request.MaxTokens
	} else {
		dialect.MaxTokens = request.MaxTokens
	}
	reply := chat.Ask(ctx, c.Server, dialect, request)
	if reply.Permanent && needsResponses.MatchString(reply.Error) {
		reply.Error += "; use the model openai-responses/" + c.Name
	}
	return reply
}

// strict reports whether OpenAI can enforce s. An optional property rules that
// out: required, it would have to be invented, and null would not fit the full schema.
func strict(s schema.Reduced) bool {
	return s.Object && !s.Open && s.Optional == 0 &&
		s.Depth <= maxStrictDepth && s.Properties <= maxStrictProperties && s.EnumValues <= maxStrictEnumValues
}
