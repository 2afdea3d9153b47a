package mcptool

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/pawl/pawl/internal/backend/tool/adapter"
	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/lang/schema"
)

const (
	// listTimeout is how long a server has to start and to list its tools.
	listTimeout = 2 * time.Minute
	// ServerCallID stands for the call id in the environment of a server, which
	// outlasts any one call.
	ServerCallID = "mcp"
)

// backend keeps the servers of one run. Tools that name a server in the same way share
// it. No two runs do, so neither sees what the other left in the server's memory.
type backend struct {
	host *adapter.Host

	mu sync.Mutex
	// byAddress is keyed by all that says how a server is reached.
	byAddress map[string]*sharedClient
	byTool    map[*machine.Tool]*sharedClient
}

type sharedClient struct {
	*Client
	listing sync.Mutex
	// tools is nil until the server has been asked for them.
	tools map[string]tool.Listing
}

// NewBackend gives the back end for mcp tools.
func NewBackend(host *adapter.Host) adapter.Backend {
	return &backend{host: host, byAddress: map[string]*sharedClient{}, byTool: map[*machine.Tool]*sharedClient{}}
}

func (b *backend) client(t *machine.Tool) *sharedClient {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.byTool[t] == nil {
		server := Server{Argv: t.MCP.Command, Dir: b.host.Dir, Env: b.host.Environment(t, ServerCallID), URL: t.MCP.URL, Header: b.host.Header(t)}
		address := fmt.Sprintf("%#v", server)
		if b.byAddress[address] == nil {
			b.byAddress[address] = &sharedClient{Client: New(server)}
		}
		b.byTool[t] = b.byAddress[address]
	}
	return b.byTool[t]
}

func (b *backend) Check(t *machine.Tool) error {
	return b.host.CheckHeaders(t)
}

func (b *backend) Locate(t *machine.Tool) error {
	if t.MCP.URL != "" {
		return nil
	}
	return b.host.Locate(t, t.MCP.Command...)
}

func (b *backend) Listing(ctx context.Context, t *machine.Tool) (*tool.Listing, error) {
	tools, err := b.client(t).listOnce(ctx)
	if err != nil {
		return nil, err
	}
	listing, listed := tools[t.MCP.Tool]
	if !listed {
		return nil, fmt.Errorf("its server has no tool %q%s", t.MCP.Tool, text.Hint(t.MCP.Tool, slices.Collect(maps.Keys(tools))))
	}
	args, err := schema.Foreign(listing.Args)
	switch {
	case err == nil:
		return &listing, checkBound(t, args.Source.Get("properties"))
	case t.Args == nil:
		return nil, fmt.Errorf("%w; give the tool `args`", err)
	}
	return &listing, nil
}

func (c *sharedClient) listOnce(ctx context.Context) (_ map[string]tool.Listing, err error) {
	c.listing.Lock()
	defer c.listing.Unlock()
	if c.tools == nil {
		ctx, cancel := context.WithTimeout(ctx, listTimeout)
		defer cancel()
		c.tools, err = c.Tools(ctx)
	}
	return c.tools, err
}

// checkBound refuses a misspelt `bind`, which would leave the real argument to a model.
func checkBound(t *machine.Tool, properties *document.Node) error {
	for _, name := range t.Bound {
		if properties != nil && properties.Get(name) == nil {
			var known []string
			for _, f := range properties.Fields {
				known = append(known, f.Key)
			}
			return fmt.Errorf("it binds %q, which its server does not list%s", name, text.Hint(name, known))
		}
	}
	return nil
}

func (b *backend) Call(ctx context.Context, c adapter.Call, done func(tool.Result)) {
	done(b.client(c.Tool).Call(ctx, Call{
		ID: c.ID, Tool: c.Tool.MCP.Tool, Args: value.Canonical(c.Args), Pinned: c.Pinned.Args, MaxOutput: c.Tool.MaxOutputBytes,
	}))
}

func (b *backend) Close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	var closing sync.WaitGroup
	for _, client := range b.byAddress {
		closing.Go(client.Close)
	}
	closing.Wait()
}
