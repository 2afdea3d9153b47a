// Package oauth gets tokens by OAuth's client credentials grant, and keeps them in memory
// for all the runs of a process.
package oauth

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
	"golang.org/x/sync/singleflight"

	"github.com/pawl/pawl/internal/backend/secret"
)

const (
	fetchTimeout = 30 * time.Second
	// A token is replaced when a tenth of its life is left, or this much if that is less.
	earliestRenewal = time.Minute
	// hiddenTokens is how many of a client's latest tokens are hidden in results.
	hiddenTokens = 8
)

// Client is what a token is asked for with.
type Client struct {
	TokenURL, ID, Secret string
	// SecretName is the variable that holds Secret. The client's tokens are hidden under that name.
	SecretName string
	Scopes     []string
	Params     map[string]string
}

func (c Client) key() string {
	return fmt.Sprintf("%q", []any{c.TokenURL, c.ID, c.Secret, slices.Sorted(slices.Values(c.Scopes)), c.Params})
}

// Refusal is a token endpoint's answer that gave no token.
type Refusal struct {
	Status int
	Header http.Header
	// Reason is the error's code and description, if it had the standard form.
	Reason string
}

func (r *Refusal) Error() string {
	return strings.TrimSpace(fmt.Sprintf("the token endpoint answered %d %s", r.Status, r.Reason))
}

// Cache holds one token for each client. Its zero value is ready, and safe for use by many goroutines.
type Cache struct {
	fetches singleflight.Group

	mu     sync.Mutex
	grants map[string]grant
	hidden *secret.Set
}

// grant is what is known of one client.
type grant struct {
	token string
	// renewAt is zero if the server did not say when the token expires.
	renewAt time.Time
	// style is how the server last took the client's credentials.
	style  oauth2.AuthStyle
	hidden []*secret.Set
}

func (g grant) usable() bool {
	return g.token != "" && (g.renewAt.IsZero() || time.Now().Before(g.renewAt))
}

// Token gives the client's token. Callers that find none share one request for it.
func (c *Cache) Token(ctx context.Context, client Client, transport http.RoundTripper) (string, error) {
	key := client.key()
	fetched := c.fetches.DoChan(key, func() (any, error) {
		c.mu.Lock()
		known := c.grants[key]
		c.mu.Unlock()
		if known.usable() {
			return known.token, nil
		}
		// Others wait for the request too, so it does not end with this caller.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), fetchTimeout)
		defer cancel()
		fresh, err := fetch(ctx, client, known.style, transport)
		if err == nil {
			c.keep(client, fresh)
		}
		return fresh.token, err
	})
	select {
	case result := <-fetched:
		return result.Val.(string), result.Err
	case <-ctx.Done():
		return "", errors.New("the token endpoint did not answer in time")
	}
}

func (c *Cache) keep(client Client, fresh grant) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.grants == nil {
		c.grants = map[string]grant{}
	}
	earlier := c.grants[client.key()].hidden
	fresh.hidden = append(earlier[max(len(earlier)+1-hiddenTokens, 0):], secret.New(map[string]string{client.SecretName: fresh.token}))
	c.grants[client.key()], c.hidden = fresh, nil
	for _, g := range c.grants {
		c.hidden = c.hidden.With(g.hidden...)
	}
}

// Discard forgets a token that a server has refused, unless it has been replaced already.
func (c *Cache) Discard(client Client, token string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if known := c.grants[client.key()]; known.token == token {
		known.token = ""
		c.grants[client.key()] = known
		// A lookup that is under way may have read the token.
		c.fetches.Forget(client.key())
	}
}

// Secrets hides the tokens that the cache has given out lately.
func (c *Cache) Secrets() *secret.Set {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.hidden
}

// fetch sends the credentials in the way that worked before. At first it tries the Basic
// header, which the standard has every server take, and then the body. The library can do that
// too, but it also tries the body after a 429, and then reports only the second answer.
func fetch(ctx context.Context, client Client, style oauth2.AuthStyle, transport http.RoundTripper) (grant, error) {
	if style != oauth2.AuthStyleAutoDetect {
		return request(ctx, client, style, transport)
	}
	fresh, err := request(ctx, client, oauth2.AuthStyleInHeader, transport)
	if r, refused := errors.AsType[*Refusal](err); !refused || r.Status == http.StatusTooManyRequests || r.Status >= 500 {
		return fresh, err
	}
	fresh, again := request(ctx, client, oauth2.AuthStyleInParams, transport)
	if again != nil && again.Error() != err.Error() {
		again = fmt.Errorf("%w to credentials in the body; in a header, %s", again, err.Error())
	}
	return fresh, again
}

func request(ctx context.Context, client Client, style oauth2.AuthStyle, transport http.RoundTripper) (grant, error) {
	config := clientcredentials.Config{
		TokenURL: client.TokenURL, ClientID: client.ID, ClientSecret: client.Secret, Scopes: client.Scopes, EndpointParams: url.Values{}, AuthStyle: style,
	}
	for name, v := range client.Params {
		config.EndpointParams.Set(name, v)
	}
	// A redirect could take the secret elsewhere.
	stay := &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	token, err := config.Token(context.WithValue(ctx, oauth2.HTTPClient, stay))
	if answer, answered := errors.AsType[*oauth2.RetrieveError](err); answered {
		// The body is left out: it may hold a token, which nothing would hide.
		reason := strings.TrimSuffix(answer.ErrorCode+": "+answer.ErrorDescription, ": ")
		// The machine's secrets do not include this spelling of the client's.
		basic := base64.StdEncoding.EncodeToString([]byte(url.QueryEscape(client.ID) + ":" + url.QueryEscape(client.Secret)))
		reason = secret.New(map[string]string{client.SecretName: basic}).Text(reason)
		return grant{}, &Refusal{answer.Response.StatusCode, answer.Response.Header, reason}
	} else if err != nil {
		return grant{}, err
	}
	fresh := grant{token: token.AccessToken, style: style}
	if !token.Expiry.IsZero() {
		fresh.renewAt = token.Expiry.Add(-min(time.Until(token.Expiry)/10, earliestRenewal))
	}
	return fresh, nil
}
