// Package wire is the HTTP that every provider shares: settings, one bounded
// request, and what each kind of failure means.
package wire

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/net/http/httpproxy"

	"github.com/pawl/pawl/internal/backend/model/dialect"
	"github.com/pawl/pawl/internal/effect/model"
)

const (
	maxIdleConnections = 64
	idleTimeout        = 90 * time.Second
)

// Server is where a provider's requests go.
type Server struct {
	// URL is the base of every route.
	URL *url.URL
	// Key is the provider's key, or "" for a server that takes none.
	Key string

	transport http.RoundTripper
}

// Endpoint is a model on a server.
type Endpoint struct {
	Server *Server
	// Name is the model's, as the server knows it.
	Name string
	// Author marks the model's thinking, which goes back to no other.
	Author string
	dialect.Dialect
}

// New returns the server at base, reached through the proxy that getenv names, if any.
func New(base *url.URL, key string, getenv func(string) string) *Server {
	either := func(name string) string { return cmp.Or(getenv(name), getenv(strings.ToLower(name))) }
	proxies := httpproxy.Config{HTTPProxy: either("HTTP_PROXY"), HTTPSProxy: either("HTTPS_PROXY"), NoProxy: either("NO_PROXY")}
	proxy := proxies.ProxyFunc()
	return &Server{URL: base, Key: key, transport: &http.Transport{
		Proxy:               func(r *http.Request) (*url.URL, error) { return proxy(r.URL) },
		MaxIdleConnsPerHost: maxIdleConnections,
		IdleConnTimeout:     idleTimeout,
	}}
}

// Settings says how a provider is configured.
type Settings struct {
	// KeyVariable is empty for a server that takes no key.
	KeyVariable, URLVariable string
	DefaultURL               string
	// KeylessElsewhere lets the key be absent when URLVariable is set.
	KeylessElsewhere bool
}

// Open reads the settings. An error names a variable and never quotes its value.
func (s Settings) Open(getenv func(string) string) (*Server, error) {
	key, address := strings.TrimSpace(getenv(s.KeyVariable)), strings.TrimSpace(getenv(s.URLVariable))
	switch {
	case address == "" && s.DefaultURL == "":
		return nil, fmt.Errorf("%s is not set; set it to the server's URL", s.URLVariable)
	case s.KeyVariable == "":
	case key == "" && !s.KeylessElsewhere:
		return nil, fmt.Errorf("%s is not set; set it to your API key", s.KeyVariable)
	case key == "" && address == "":
		return nil, fmt.Errorf("%s is not set; set it to your API key, or set %s to a server that needs none", s.KeyVariable, s.URLVariable)
	case strings.ContainsFunc(key, func(r rune) bool { return r < ' ' || r > '~' }):
		return nil, fmt.Errorf("%s has a character that no key has; copy the key again", s.KeyVariable)
	}
	base, ok := model.ParseURL(cmp.Or(address, s.DefaultURL))
	if !ok {
		return nil, fmt.Errorf("%s is not an http or https URL with no password or query; write it like %s", s.URLVariable, cmp.Or(s.DefaultURL, "http://127.0.0.1:8080/v1"))
	}
	return New(base, key, getenv), nil
}
