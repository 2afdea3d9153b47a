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

type client struct{ wire.Endpoint }

// New returns the model at an endpoint.
func New(endpoint wire.Endpoint) model.Model { return &client{endpoint} }

func (c *client) Ask(ctx context.Context, request model.Request) model.Reply {
	p, before := build(c.Name, request)
	p.Reasoning = c.Reasoning(request)
	if level := c.Level(request); level != model.NoEffort {
		p.OutputConfig.Effort = level
	}
	return c.Server.Ask(ctx, p, &response{threaded: request.Threaded, before: before}, func(exchange *wire.Exchange, body []byte) error {
		// sdk.NewClient is avoided, because it reads the environment and credential files.
		service := sdk.NewMessageService(
			option.WithBaseURL(c.Server.URL.String()),
			option.WithAPIKey(c.Server.Key),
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
