// Package mcptool performs a call on an MCP server, over stdio or streamable HTTP.
package mcptool

import (
	"context"
	"errors"
	"net/http"

	"github.com/pawl/pawl/internal/tool"
	"github.com/pawl/pawl/internal/tool/capture"
)

// Server says how to reach a server: by Argv or by URL.
type Server struct {
	Argv   []string
	Dir    string
	Env    []string
	URL    string
	Header http.Header
}

// Call is one call of one tool.
type Call struct {
	ID, Tool  string
	Args      []byte
	Pinned    string
	MaxOutput int
}

// Client talks to one server.
type Client struct{ server Server }

// New makes a client, which connects on first use.
func New(server Server) *Client { return &Client{server} }

// Tools lists the server's tools.
func (c *Client) Tools(context.Context) (map[string]tool.Listing, error) {
	return nil, errors.ErrUnsupported
}

// Call performs a call.
func (c *Client) Call(context.Context, Call) tool.Result {
	return capture.Refused(errors.ErrUnsupported)
}

// Close returns when the server and all its descendants are gone.
func (c *Client) Close() {}
