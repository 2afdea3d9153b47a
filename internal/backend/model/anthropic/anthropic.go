// Package anthropic asks Anthropic's Messages API.
package anthropic

import (
	"context"
	"time"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"github.com/pawl/pawl/internal/backend/model/wire"
	"github.com/pawl/pawl/internal/effect/model"
)

// sdkTimeout leaves the deadline to the context, where the SDK would set its own.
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
	p, before := build(c.name, request)
	return c.server.Ask(ctx, p, &response{threaded: request.Threaded, before: before}, func(exchange *wire.Exchange, body []byte) error {
		// sdk.NewClient is avoided, because it reads the environment and credential files.
		service := sdk.NewMessageService(
			option.WithBaseURL(c.server.URL.String()),
			option.WithAPIKey(c.server.Key),
			option.WithHTTPClient(exchange),
			option.WithMaxRetries(0),
			option.WithRequestTimeout(sdkTimeout),
			option.WithoutOpenTelemetry(),
			option.WithResponseBodyInto(new([]byte)),
		)
		_, err := service.New(ctx, sdk.MessageNewParams{}, option.WithRequestBody("application/json", body))
		return err
	})
}
