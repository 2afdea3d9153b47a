package machine

import (
	"fmt"
	"slices"
	"strings"
)

// Auth is an OAuth client, which gets its tokens by the client credentials grant.
type Auth struct {
	// TokenURL is under the tool's base if its text starts with "/".
	TokenURL, ClientID Setting
	// SecretEnv names the variable that holds the client's secret.
	SecretEnv string
	Scopes    []string
	// Params are more fields of the request for a token, such as an audience.
	Params map[string]string
}

var (
	authKeys     = strings.Fields("token_url client_id client_secret scopes params")
	ownOAuthKeys = strings.Fields("grant_type client_id client_secret scope")
)

func (l *loader) auth(h *HTTP, n *node) *Auth {
	if !l.keys(n, "auth", authKeys) {
		return nil
	}
	address, secret := l.need(n, "token_url", "auth", "https://HOST/oauth/token"), l.need(n, "client_secret", "auth", "{env: CLIENT_SECRET}")
	a := &Auth{
		TokenURL: l.setting(address, "token_url"),
		ClientID: l.setting(l.need(n, "client_id", "auth", "{env: CLIENT_ID}"), "client_id"),
		Params:   map[string]string{},
	}
	if address != nil && a.TokenURL.Env == "" && !IsURL(h.sample(a.TokenURL.Text)) {
		l.Addf(address.Pos, "token_url must be an http or https URL with no user or fragment, a path under the tool's base, or {env: NAME}")
	}
	a.SecretEnv = l.setting(secret, "client_secret").Env
	if secret != nil && secret.Scalar != nil {
		l.Addf(secret.Pos, "a value written here is stored with every run, so it can't be secret; write {env: NAME}")
	}
	for _, scope := range l.list(n.Get("scopes"), "scopes") {
		a.Scopes = append(a.Scopes, l.text(scope, "a scope"))
	}
	for _, f := range l.entries(n.Get("params"), "params") {
		a.Params[f.Key] = l.text(f.Value, "a parameter")
		if slices.Contains(ownOAuthKeys, f.Key) {
			l.Addf(f.Pos, "pawl sends %s itself, from the other keys of auth; remove it", f.Key)
		}
	}
	if h.header("Authorization") != nil {
		l.Addf(n.Pos, "auth sets the header Authorization; remove one of the two")
	}
	return a
}

func (a *Auth) describe() string {
	return fmt.Sprintf("auth at %s as %s with $%s for %q %q", a.TokenURL, a.ClientID, a.SecretEnv, slices.Sorted(slices.Values(a.Scopes)), a.Params)
}
