// Package anthropic asks Anthropic's Messages API.
package anthropic

import (
	"context"
	"net/http"

	"github.com/pawl/pawl/internal/backend/model/wire"
	"github.com/pawl/pawl/internal/effect/model"
)

// apiVersion is the one that Anthropic's own SDK for Go sends, as of its version 2.19.
const apiVersion = "2026-10-21"

type client struct{ wire.Endpoint }

// New returns the model at an endpoint.
func New(endpoint wire.Endpoint) model.Model { return &client{endpoint} }

func (c *client) Ask(ctx context.Context, request model.Request) model.Reply {
	p, before := build(c.Name, request)
	p.Reasoning = c.Reasoning(request)
	if level := c.Level(request); level != model.NoEffort {
		p.OutputConfig.Effort = level
	}
	route := wire.Route{Path: "v1/messages", Header: http.Header{"Anthropic-Version": {apiVersion}}}
	return c.Server.Ask(ctx, route, p, &response{threaded: request.Threaded, before: before})
}
