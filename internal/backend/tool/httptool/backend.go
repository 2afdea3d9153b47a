package httptool

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/pawl/pawl/internal/backend/tool/adapter"
	"github.com/pawl/pawl/internal/backend/tool/capture"
	"github.com/pawl/pawl/internal/backend/tool/oauth"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/lang/machine"
)

type backend struct {
	adapter.Stateless
	host *adapter.Host
}

// NewBackend gives the back end for http tools.
func NewBackend(host *adapter.Host) adapter.Backend { return backend{host: host} }

// Check quotes no variable's value: a URL that it refuses may hold a password.
func (b backend) Check(t *machine.Tool) error {
	type need struct {
		variable, key string
		fits          func(string) bool
	}
	needs := []need{{t.HTTP.Base.Env, "base", machine.IsBase}}
	if a := t.HTTP.Auth; a != nil {
		needs = append(needs, need{a.TokenURL.Env, "token_url", machine.IsURL}, need{a.ClientID.Env, "client_id", nil}, need{a.SecretEnv, "client_secret", nil})
	}
	for _, n := range needs {
		switch v := b.variable(n.variable); {
		case n.variable == "":
		case v == "":
			return fmt.Errorf("the tool %s needs %s, for its %s; set it", t.Name, n.variable, n.key)
		case n.fits != nil && !n.fits(v):
			return fmt.Errorf("the tool %s needs a URL in %s, for its %s; write it like https://api.example.com/v1, with no user or query", t.Name, n.variable, n.key)
		}
	}
	return b.host.CheckHeaders(t)
}

func (backend) Locate(*machine.Tool) error { return nil }

func (b backend) variable(name string) string { return machine.Setting{Env: name}.Value(b.host.Getenv) }

func (b backend) Call(ctx context.Context, c adapter.Call, done func(tool.Result)) {
	request, err := b.request(c, c.Args)
	switch {
	case err != nil:
		done(capture.Refused(err))
	case c.Tool.HTTP.Pages != nil:
		done(b.list(ctx, c, request))
	default:
		done(b.send(ctx, c, request).Result)
	}
}

func (b backend) request(c adapter.Call, args map[string]any) (Request, error) {
	t := c.Tool
	address, body, err := t.Request(args)
	if err != nil {
		return Request{}, err
	}
	header := b.host.Header(t, args)
	if t.Effect != machine.Read && header.Get("Idempotency-Key") == "" {
		header.Set("Idempotency-Key", c.ID)
	}
	if t.HTTP.Form && body != nil && header.Get("Content-Type") == "" {
		header.Set("Content-Type", machine.FormType)
	}
	return Request{
		Method: t.HTTP.Method, URL: b.underBase(t, address), Header: header, Body: body, MaxOutput: t.MaxOutputBytes, Result: t.Result, IsRead: t.Effect == machine.Read,
	}, nil
}

// underBase puts the tool's base before an address that is a path.
func (b backend) underBase(t *machine.Tool, address string) string {
	if !strings.HasPrefix(address, "/") {
		return address
	}
	return strings.TrimRight(t.HTTP.Base.Value(b.host.Getenv), "/") + address
}

// send makes a request. A read whose token is refused goes once more, with a new one. Whether
// any other call may go again is for the core to decide.
func (b backend) send(ctx context.Context, c adapter.Call, r Request) response {
	if c.Tool.HTTP.Auth == nil {
		return exchange(ctx, r)
	}
	answer := b.sendWithToken(ctx, c, r)
	if answer.Status == http.StatusUnauthorized && r.IsRead {
		return b.sendWithToken(ctx, c, r)
	}
	return answer
}

func (b backend) sendWithToken(ctx context.Context, c adapter.Call, r Request) response {
	a := c.Tool.HTTP.Auth
	client := oauth.Client{
		TokenURL: b.underBase(c.Tool, a.TokenURL.Value(b.host.Getenv)), ID: a.ClientID.Value(b.host.Getenv),
		Secret: b.variable(a.SecretEnv), SecretName: a.SecretEnv, Scopes: a.Scopes, Params: a.Params,
	}
	token, err := b.host.Tokens.Token(ctx, client, Transport)
	if err != nil {
		return response{Result: withoutToken(err)}
	} else if !r.IsRead && !c.StartBy.IsZero() && time.Now().After(c.StartBy) {
		return response{Result: capture.Refused(errors.New("nothing was sent: the token came after the run's lease may have passed on"))}
	}
	r.Header = r.Header.Clone()
	r.Header.Set("Authorization", "Bearer "+token)
	answer := exchange(ctx, r)
	if answer.Status == http.StatusUnauthorized {
		b.host.Tokens.Discard(client, token)
	}
	return answer
}

// withoutToken is the result of a call that got no token. A 429 counts as the tool's own.
func withoutToken(err error) tool.Result {
	result := capture.Refused(fmt.Errorf("nothing was sent, for want of a token: %w", err))
	if refusal, ok := errors.AsType[*oauth.Refusal](err); ok && refusal.Status == http.StatusTooManyRequests {
		result.Status, result.RetryAfterMS = refusal.Status, retryAfter(refusal.Header).Milliseconds()
	}
	return result
}
