// Package deepseek asks DeepSeek, through its variant of Chat Completions.
package deepseek

import (
	"context"

	"github.com/pawl/pawl/internal/backend/model/chat"
	"github.com/pawl/pawl/internal/backend/model/schema"
	"github.com/pawl/pawl/internal/backend/model/wire"
	"github.com/pawl/pawl/internal/effect/model"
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
	// DeepSeek refuses a reply whose reasoning is missing, and its larger model an empty one.
	dialect := chat.Dialect{Model: c.name, MaxTokens: request.MaxTokens, ShowSchema: true, Author: "deepseek", NoReasoning: new(" ")}
	// It takes no schema. Its JSON mode promises some object, and a call is not one.
	if len(request.Tools) == 0 && schema.Reduce(request.Output, schema.Bounds).Object {
		dialect.Format.Type = "json_object"
	}
	return chat.Ask(ctx, c.server, dialect, request)
}
