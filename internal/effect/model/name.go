package model

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/pawl/pawl/internal/data/text"
)

// Own is the provider of a model that a Go program supplies.
const Own = "go"

// Script is the provider of a scripted model.
const Script = "script"

var providers = []string{"anthropic", "openai", "openai-responses", "deepseek", "ollama", Own}

// KeyVariables are the environment variables that hold providers' keys.
var KeyVariables = []string{"ANTHROPIC_API_KEY", "OPENAI_API_KEY", "DEEPSEEK_API_KEY"}

// ServerKinds are the kinds of server that a machine can declare.
var ServerKinds = []string{
	"openai", "openai-responses", "anthropic", "deepseek", "ollama",
	"azure", "gemini", "groq", "llama.cpp", "mistral", "openrouter", "together", "vllm",
}

// Server is one that a machine declares. A child's origin records those that it inherits.
type Server struct {
	Kind string `json:"kind"`
	// URL is its address, unless URLVariable names the variable that holds it.
	URL         string `json:"url,omitzero"`
	URLVariable string `json:"url_variable,omitzero"`
	// KeyVariable is empty if it takes no key.
	KeyVariable string `json:"key_variable,omitzero"`
}

// Ref says which model to open.
type Ref struct {
	// Name is "PROVIDER/NAME", "SERVER/NAME" or "script:FILE".
	Name string
	// Server is zero unless Name begins with that of a declared server.
	Server Server
}

// Find gives the model with that name, which may be on one of servers.
func Find(name string, servers map[string]Server) (Ref, error) {
	provider, rest := Split(name)
	server, declared := servers[provider]
	if rest != "" && (declared || Scripted(name) || slices.Contains(providers, provider)) {
		return Ref{name, server}, nil
	}
	known := slices.Concat(providers, slices.Sorted(maps.Keys(servers)))
	if rest == "" {
		return Ref{}, fmt.Errorf("the model %q is not PROVIDER/NAME or script:FILE; the providers are %s", name, strings.Join(known, ", "))
	} else if slices.Contains(ServerKinds, provider) {
		return Ref{}, fmt.Errorf("no model provider %q; declare it under `servers`, with its url and key", provider)
	}
	return Ref{}, fmt.Errorf("no model provider %q%s", provider, text.Hint(provider, known))
}

// Split gives the two parts of a model's name.
func Split(model string) (provider, name string) {
	if file, ok := strings.CutPrefix(model, Script+":"); ok {
		return Script, file
	}
	provider, name, _ = strings.Cut(model, "/")
	return provider, name
}

// BuiltIn reports whether a provider needs no declaring.
func BuiltIn(provider string) bool { return provider == Script || slices.Contains(providers, provider) }

// Scripted reports whether model names a script.
func Scripted(model string) bool { return strings.HasPrefix(model, Script+":") }

// ParseURL reads a base URL. A password or a query is refused: it would be a
// secret that nothing keeps out of messages.
func ParseURL(address string) (base *url.URL, ok bool) {
	base, err := url.Parse(address)
	if err != nil || base.Hostname() == "" || base.User != nil || base.RawQuery != "" || base.Fragment != "" {
		return nil, false
	}
	if _, err := strconv.ParseUint(cmp.Or(base.Port(), "0"), 10, 16); err != nil {
		return nil, false
	}
	return base, base.Scheme == "http" || base.Scheme == "https"
}
