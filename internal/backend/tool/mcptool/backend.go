package mcptool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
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
	// serverCallID stands for the call id in the environment of a server, which
	// outlasts any one call.
	serverCallID = "mcp"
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
	// instructed is set once a listing has carried the server's instructions.
	instructed atomic.Bool
}

// NewBackend gives the back end for mcp tools.
func NewBackend(host *adapter.Host) adapter.Backend {
	return &backend{host: host, byAddress: map[string]*sharedClient{}, byTool: map[*machine.Tool]*sharedClient{}}
}

// ServerOf says how a host reaches the server of t.
func ServerOf(host *adapter.Host, t *machine.Tool) Server {
	return Server{
		Argv: t.MCP.Command, Dir: host.Dir, Env: host.Environment(t, serverCallID), URL: t.MCP.URL, Header: host.Header(t, nil),
		Sampling: t.MCP.Methods[machine.Sample] != nil, Elicitation: t.MCP.Methods[machine.Elicit] != nil,
	}
}

func (b *backend) client(t *machine.Tool) *sharedClient {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.byTool[t] == nil {
		server := ServerOf(b.host, t)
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
	if t.Method() != "" {
		return nil, nil
	}
	client := b.client(t)
	tools, err := client.listOnce(ctx)
	if err != nil {
		return nil, err
	}
	listing, listed := tools[t.MCP.Tool]
	if !listed {
		return nil, fmt.Errorf("its server has no tool %q%s", t.MCP.Tool, text.Hint(t.MCP.Tool, slices.Collect(maps.Keys(tools))))
	}
	if mended := schema.Mend(listing.Args); mended != listing.Args {
		listing.Mended = mended
	}
	args, err := schema.ForeignAsListed(cmp.Or(listing.Mended, listing.Args))
	if err != nil {
		return nil, err
	}
	listing.ECMAScript = true
	if client.instructed.Swap(true) {
		listing.Instructions = ""
	}
	return &listing, checkBound(t, args.Source.Get("properties"))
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
	switch args := asWritten(c); {
	case !c.Tool.AsksClient():
		done(b.client(c.Tool).Call(ctx, Call{
			ID: c.ID, Tool: c.Tool.MCP.Tool, Method: c.Tool.Method(), Args: args,
			Pinned: c.Pinned.Args, MaxOutput: c.Tool.MaxOutputBytes, Caller: c.Caller,
		}))
	case c.Caller == nil || c.Caller.Answer == nil:
		done(refused(errors.New("only its server can make this request, during a call through the gateway")))
	default:
		done(c.Caller.Answer(ctx, args))
	}
}

// asWritten gives a call's arguments in their author's order, which a form shows its fields in,
// if the gate has passed just what was written.
func asWritten(c adapter.Call) []byte {
	if c.Caller != nil {
		if written, err := value.Parse([]byte(c.Caller.Args)); err == nil && value.Equal(written, c.Args) {
			return []byte(c.Caller.Args)
		}
	}
	return value.Canonical(c.Args)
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
