// Package anthropic asks Anthropic's Messages API.
package anthropic

import (
	"context"
	"encoding/json"
	"time"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"github.com/pawl/pawl/internal/model"
	"github.com/pawl/pawl/internal/model/schema"
	"github.com/pawl/pawl/internal/model/wire"
)

// Anthropic's limits on the properties of a request's schemas.
const (
	maxOptional = 24
	maxUnions   = 16
)

// sdkTimeout leaves the deadline to the context. With no timeout of its own the
// SDK refuses a large max_tokens.
const sdkTimeout = 24 * time.Hour

var settings = wire.Settings{
	KeyVariable: "ANTHROPIC_API_KEY",
	URLVariable: "ANTHROPIC_BASE_URL",
	DefaultURL:  "https://api.anthropic.com",
}

type client struct {
	server *wire.Server
	name   string
}

// Open returns the model called name.
func Open(name string, getenv func(string) string) (model.Model, error) {
	server, err := settings.Open(getenv)
	if err != nil {
		return nil, err
	}
	return &client{server, name}, nil
}

func (c *client) Ask(ctx context.Context, request model.Request) model.Reply {
	return c.server.Ask(ctx, &response{}, func(exchange *wire.Exchange) error {
		// Not sdk.NewClient, which reads the environment and credential files.
		service := sdk.NewMessageService(
			option.WithBaseURL(c.server.URL.String()),
			option.WithAPIKey(c.server.Key),
			option.WithHTTPClient(exchange),
			option.WithMaxRetries(0),
			option.WithRequestTimeout(sdkTimeout),
			option.WithoutOpenTelemetry(),
			option.WithResponseBodyInto(new([]byte)),
		)
		_, err := service.New(ctx, c.params(request))
		return err
	})
}

func (c *client) params(request model.Request) sdk.MessageNewParams {
	params := sdk.MessageNewParams{Model: c.name, MaxTokens: request.MaxTokens}
	reduced := schema.Reduce(request.Output, func(keyword string, bound float64) bool {
		return keyword == "minItems" && bound <= 1
	})
	native := reduced.Object && !reduced.Open && reduced.Optional <= maxOptional && reduced.Unions <= maxUnions
	if native {
		// The SDK's own field is a map, which would lose the order of keys.
		params.OutputConfig.SetExtraFields(map[string]any{
			"format": map[string]any{"type": "json_schema", "schema": json.RawMessage(reduced.JSON)},
		})
	}
	system, user := wire.Prompt(request, reduced.Lossy || !native)
	if system != "" {
		params.System = []sdk.TextBlockParam{{Text: system}}
	}
	params.Messages = []sdk.MessageParam{sdk.NewUserMessage(sdk.NewTextBlock(user))}
	return params
}
