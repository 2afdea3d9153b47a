package runner

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/pawl/pawl/internal/backend/tool/mcptool"
	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/lang/schema"
)

const (
	// listWithin bounds the start of a run's MCP servers.
	listWithin = 2 * time.Minute
	// serverCallID stands in a server's environment, which outlasts any one call.
	serverCallID = "mcp"
)

// server gives the client for an MCP tool. Tools that name a server in the same way
// share it. No two runs do, so neither sees what the other left in its memory.
func (k *kit) server(t *machine.Tool) *mcptool.Client {
	k.mu.Lock()
	defer k.mu.Unlock()
	if client := k.serverOf[t]; client != nil {
		return client
	} else if k.servers == nil {
		k.servers, k.serverOf = map[string]*mcptool.Client{}, map[*machine.Tool]*mcptool.Client{}
	}
	server := mcptool.Server{Argv: t.MCP.Command, Dir: k.dir, Env: k.environment(t, serverCallID), URL: t.MCP.URL, Header: k.header(t)}
	key := fmt.Sprintf("%#v", server)
	if k.servers[key] == nil {
		k.servers[key] = mcptool.New(server)
	}
	k.serverOf[t] = k.servers[key]
	return k.servers[key]
}

// close stops the servers that the kit has started.
func (k *kit) close() {
	var closing sync.WaitGroup
	for _, server := range k.servers {
		closing.Go(server.Close)
	}
	closing.Wait()
}

// catalog asks servers what they list for a machine's MCP tools.
func (k *kit) catalog(ctx context.Context, m *machine.Machine) (map[string]tool.Listing, error) {
	var catalog map[string]tool.Listing
	lists := map[*mcptool.Client]map[string]tool.Listing{}
	for _, name := range slices.Sorted(maps.Keys(m.Tools)) {
		t := m.Tools[name]
		if t.MCP == nil {
			continue
		}
		listing, err := k.listing(ctx, t, lists)
		if err != nil {
			return nil, errors.New(k.secrets.Text(fmt.Sprintf("the tool %s can't be used: %v", name, err)))
		}
		if catalog == nil {
			catalog = map[string]tool.Listing{}
		}
		listing.Description = k.secrets.Text(listing.Description)
		catalog[name] = listing
	}
	return catalog, nil
}

func (k *kit) listing(ctx context.Context, t *machine.Tool, lists map[*mcptool.Client]map[string]tool.Listing) (listing tool.Listing, err error) {
	ctx, cancel := context.WithTimeout(ctx, listWithin)
	defer cancel()
	server := k.server(t)
	if lists[server] == nil {
		if lists[server], err = server.Tools(ctx); err != nil {
			return listing, err
		}
	}
	listing, listed := lists[server][t.MCP.Tool]
	args, unfit := schema.Foreign(listing.Args)
	switch {
	case !listed:
		err = fmt.Errorf("its server has no tool %q%s", t.MCP.Tool, text.Hint(t.MCP.Tool, slices.Collect(maps.Keys(lists[server]))))
	case k.secrets.Text(listing.Args) != listing.Args:
		err = errors.New("its server's schema holds a secret, which can't be recorded")
	case unfit != nil && t.Args == nil:
		err = fmt.Errorf("%w; give the tool `args`", unfit)
	case unfit == nil:
		err = checkBound(t, args.Source.Get("properties"))
	}
	return listing, err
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
