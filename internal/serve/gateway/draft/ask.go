package draft

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/pawl/pawl/internal/backend/secret"
	"github.com/pawl/pawl/internal/backend/tool/adapter"
	"github.com/pawl/pawl/internal/backend/tool/mcptool"
	"github.com/pawl/pawl/internal/lang/machine"
)

const askTimeout = 2 * time.Minute

// Ask fills in what a server offers, reaching it as a run of the draft would. secrets has the
// values of the secret variables, which lookupEnv need not.
func (d Draft) Ask(ctx context.Context, s *Server, secrets map[string]string, lookupEnv func(string) (string, bool)) error {
	host := &adapter.Host{LookupEnv: func(name string) (string, bool) {
		if given, isSecret := secrets[name]; isSecret {
			return given, true
		}
		return lookupEnv(name)
	}}
	server := mcptool.ServerOf(host, &machine.Tool{MCP: &s.MCP, Env: s.Env})
	// Some servers list a tool only for a client that can answer its requests.
	server.Sampling, server.Elicitation = slices.Contains(d.Pass, "sampling"), slices.Contains(d.Pass, "elicitation")
	client, hidden := mcptool.New(server), secret.New(secrets)
	defer client.Close()
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	offers, err := client.Capabilities(ctx)
	if err != nil {
		return errors.New(hidden.Text(err.Error()))
	}
	s.Offers = *offers
	s.Tools, err = client.Tools(ctx)
	if toolless := offers.Tools == nil && (offers.Resources != nil || offers.Prompts != nil); err != nil && !toolless {
		return errors.New(hidden.Text(err.Error()))
	}
	for name, listing := range s.Tools {
		listing.Description = hidden.Text(listing.Description)
		s.Tools[name] = listing
	}
	return nil
}
