// Package openai asks OpenAI, or any server that is compatible with its Chat
// Completions API.
package openai

import (
	"context"
	"encoding/json"
	"regexp"
	"strings"

	sdk "github.com/openai/openai-go/v3"

	"github.com/pawl/pawl/internal/model"
	"github.com/pawl/pawl/internal/model/chat"
	"github.com/pawl/pawl/internal/model/schema"
	"github.com/pawl/pawl/internal/model/wire"
)

// OpenAI's limits on a strict schema.
const (
	maxStrictDepth      = 10
	maxStrictProperties = 5000
	maxStrictEnumValues = 1000
)

var settings = wire.Settings{
	KeyVariable:      "OPENAI_API_KEY",
	URLVariable:      "OPENAI_BASE_URL",
	DefaultURL:       "https://api.openai.com/v1",
	KeylessElsewhere: true,
}

// hostedName matches the models that only OpenAI runs, with any gateway's
// prefix. It leaves out gpt-oss, which local servers run.
var hostedName = regexp.MustCompile(`(^|[/:])(gpt-\d|o\d|chatgpt-)`)

type client struct {
	server *wire.Server
	name   string
	// hosted says that OpenAI answers, directly or behind a gateway.
	hosted bool
}

// Open returns the model called name.
func Open(name string, getenv func(string) string) (model.Model, error) {
	server, err := settings.Open(getenv)
	if err != nil {
		return nil, err
	}
	hosted := strings.HasSuffix(server.URL.Hostname(), ".openai.com") || hostedName.MatchString(name)
	return &client{server, name, hosted}, nil
}

func (c *client) Ask(ctx context.Context, request model.Request) model.Reply {
	params := sdk.ChatCompletionNewParams{Model: c.name}
	// OpenAI's reasoning models refuse max_tokens, and Ollama ignores its successor.
	if c.hosted {
		params.MaxCompletionTokens = sdk.Int(request.MaxTokens)
	} else {
		params.MaxTokens = sdk.Int(request.MaxTokens)
	}
	reduced := schema.Reduce(request.Output, schema.Bounds)
	if reduced.Object {
		params.ResponseFormat.OfJSONSchema = &sdk.ResponseFormatJSONSchemaParam{
			JSONSchema: sdk.ResponseFormatJSONSchemaJSONSchemaParam{
				Name:   "reply",
				Schema: json.RawMessage(reduced.JSON),
				Strict: sdk.Bool(strict(reduced)),
			},
		}
	}
	system, user := wire.Prompt(request, reduced.Lossy || !strict(reduced))
	return chat.Ask(ctx, c.server, params, system, user)
}

// strict reports whether OpenAI can enforce s. An optional property rules that
// out: required, it would have to be invented, and null would not fit the full schema.
func strict(s schema.Reduced) bool {
	return s.Object && !s.Open && s.Optional == 0 &&
		s.Depth <= maxStrictDepth && s.Properties <= maxStrictProperties && s.EnumValues <= maxStrictEnumValues
}
