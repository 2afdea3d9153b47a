// Package deepseek asks DeepSeek, through its variant of Chat Completions.
package deepseek

import (
	"context"

	"github.com/openai/openai-go/v3"

	"github.com/pawl/pawl/internal/model"
	"github.com/pawl/pawl/internal/model/chat"
	"github.com/pawl/pawl/internal/model/schema"
	"github.com/pawl/pawl/internal/model/wire"
)

var settings = wire.Settings{
	KeyVariable: "DEEPSEEK_API_KEY",
	URLVariable: "DEEPSEEK_BASE_URL",
	DefaultURL:  "https://api.deepseek.com",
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
	params := openai.ChatCompletionNewParams{Model: c.name, MaxTokens: openai.Int(request.MaxTokens)}
	// DeepSeek takes no schema. Its JSON mode promises some object, and nothing else.
	if schema.Reduce(request.Output, schema.Bounds).Object {
		params.ResponseFormat.OfJSONObject = &openai.ResponseFormatJSONObjectParam{}
	}
	system, user := wire.Prompt(request, true)
	return chat.Ask(ctx, c.server, params, system, user)
}
