package runner

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/pawl/pawl/internal/backend/secret"
	"github.com/pawl/pawl/internal/backend/tool/adapter"
	"github.com/pawl/pawl/internal/backend/tool/oauth"
	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/effect/model"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/lang/machine"
)

// runBackends are the models and tools of one run. Its methods take the secrets out of
// everything that they return.
type runBackends struct {
	models  map[string]model.Model
	tools   adapter.Backend
	secrets *secret.Set
	tokens  *oauth.Cache
	// programs are the tools that the run can still call, and that must stay in place.
	programs []program
}

func (b *runBackends) close() { b.tools.Close() }

func (b *runBackends) ask(ctx context.Context, e core.Effect) model.Reply {
	reply := b.models[e.Model].Ask(ctx, *e.Request)
	if e.Price != nil && reply.Usage == (model.Usage{}) && !model.Scripted(e.Model) && reply.Stop != model.Failed && reply.Stop != model.TimedOut {
		reply.Usage = model.Estimate(e.Request, &reply)
	}
	reply.Text, reply.Error = b.secrets.Text(reply.Text), b.secrets.Text(reply.Error)
	reply.Thinking, reply.Calls = b.secrets.Text(reply.Thinking), slices.Clone(reply.Calls)
	for i, c := range reply.Calls {
		reply.Calls[i] = model.Call{ID: b.secrets.Text(c.ID), Name: b.secrets.Text(c.Name), Args: b.secrets.Text(c.Args)}
	}
	return reply
}

// call is [adapter.Backend.Call] for an effect, with late in the place of the call's Late.
func (b *runBackends) call(ctx context.Context, e core.Effect, c adapter.Call, done, late func(tool.Result)) {
	c.Late = func(r tool.Result) { late(b.recordable(e, r)) }
	c.HoldsSecret = func(text string) bool { return b.secrets.Text(text) != text }
	if from := c.Caller; from != nil {
		c.Caller = new(*from)
		c.Caller.Notify = func(method, params string) { from.Notify(method, b.secrets.JSON(params)) }
	}
	b.tools.Call(ctx, c, func(r tool.Result) { done(b.recordable(e, r)) })
}

func (b *runBackends) recordable(e core.Effect, r tool.Result) tool.Result {
	secrets := b.secrets.With(b.tokens.Secrets()) // The call may have fetched a token.
	return recordable(secrets, forCaller(e, withFiles(e, r, secrets)))
}

// catalog gives the listings that a new run of m pins, by the name of their tool.
func (b *runBackends) catalog(ctx context.Context, m *machine.Machine) (map[string]tool.Listing, error) {
	var catalog map[string]tool.Listing
	for _, name := range slices.Sorted(maps.Keys(m.Tools)) {
		listing, err := b.tools.Listing(ctx, m.Tools[name])
		if listing != nil && b.secrets.Text(listing.Args) != listing.Args {
			err = errors.New("its server's schema holds a secret, which can't be recorded")
		}
		if err != nil {
			return nil, errors.New(b.secrets.Text(adapter.Unusable(m.Tools[name], err).Error()))
		}
		if listing == nil {
			continue
		}
		if catalog == nil {
			catalog = map[string]tool.Listing{}
		}
		listing.Description = b.secrets.Text(listing.Description)
		listing.Details, listing.Instructions = b.secrets.JSON(listing.Details), b.secrets.Text(listing.Instructions)
		if !m.Listens() { // Only a gateway shows them.
			listing.Details, listing.Instructions = "", ""
		}
		catalog[name] = *listing
	}
	return catalog, nil
}
