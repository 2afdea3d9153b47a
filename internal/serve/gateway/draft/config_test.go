package draft_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/serve/gateway/draft"
	"github.com/pawl/pawl/internal/testing/must"
)

func readConfig(text string) (*draft.Config, error) {
	return draft.ReadConfig("mcp.json", []byte(text), func(name string) (string, bool) {
		set, isSet := map[string]string{"DOCS_TOKEN": "hush-7", "BASE": "/srv"}[name]
		return set, isSet
	})
}

func TestNoSecretOfAConfigIsCopied(t *testing.T) {
	config, err := readConfig(`{"theme": "dark", "mcpServers": { // as an editor allows
		"a": {"command": "a", "args": ["${BASE}/files", "--no-auth", "stdio"], "env": {"API_KEY": "hush-1", "LOG_LEVEL": "debug", "PORT": 80, "ENVIRONMENT": "blue-west", "TARGET": "production", "STORE": "/var/a"}},
		"b": {"command": "b", "args": [], "env": {"API_KEY": "hush-2", "OPENAI_API_KEY": "hush-3", "WHATEVER": "hush-4"}},
		"c": {"command": "c", "cwd": "/it's", "args": ["postgres://u:hush-5@db/x", "--token=hush-6", "--api-key", "hush-8"]},
		"d": {"type": "http", "url": "https://d.example/mcp", "headers": {"Authorization": "Bearer ${env:DOCS_TOKEN}", "X-Api-Version": "2"}},
		"e": {"command": "e", "disabled": true},
	}}`)
	must.NoError(t, err)
	for _, s := range config.Servers {
		s.Tools = map[string]tool.Listing{s.Name: {}}
	}
	m, text := load(t, draft.Draft{Name: "m", Servers: config.Servers})
	if entry := string(value.Canonical(config.Entry("m", "pawl", nil))); strings.Contains(text+entry, "hush") || !strings.Contains(entry, `"B_API_KEY":"${B_API_KEY}"`) {
		t.Errorf("the entry is %s, and the machine:\n%s", entry, text)
	}
	for name, want := range map[string]string{
		"a": `mcp "a" of ["a" "/srv/files" "--no-auth" "stdio"], env ENVIRONMENT="blue-west", env HOME, env LOG_LEVEL="debug", env PORT="80", env STORE="/var/a", env TARGET="production", secret env API_KEY`,
		"b": `mcp "b" of ["b"], env HOME, secret env API_KEY from $B_API_KEY, secret env OPENAI_API_KEY from $B_OPENAI_API_KEY, secret env WHATEVER`,
		"c": fmt.Sprintf(`mcp "c" of ["sh" "-c" %q], env HOME, secret env C_ARG1, secret env C_ARG2, secret env C_ARG4`,
			`cd '/it'\''s' && exec 'c' "$C_ARG1" '--token='"$C_ARG2" '--api-key' "$C_ARG4"`),
		"d": `mcp "d" of https://d.example/mcp, header authorization: "Bearer " + $D_AUTHORIZATION, header x-api-version: "2"`,
	} {
		if got := m.Tools[name].Backend(); got != want {
			t.Errorf("%s is %s, want %s", name, got, want)
		}
	}
	var secrets []string
	for _, secret := range config.Secrets {
		secrets = append(secrets, secret.Variable+"="+secret.Value)
	}
	want := strings.Fields(`API_KEY=hush-1 B_API_KEY=hush-2 B_OPENAI_API_KEY=hush-3 WHATEVER=hush-4
		C_ARG1=postgres://u:hush-5@db/x C_ARG2=hush-6 C_ARG4=hush-8 D_AUTHORIZATION=hush-7`)
	if !slices.Equal(secrets, want) || !slices.Equal(config.Disabled, []string{"e"}) {
		t.Errorf("the secrets are %q, and %q are left out", secrets, config.Disabled)
	}
}

func TestAConfigIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		``:                        "no JSON value",
		`{"mcpServers": {"a": }}`: "mcp.json:1:22",
		`[]`:                      "no server",
		`{"servers": {"a": {}}}`:  `exactly one of "command" and "url"`,
		`{"servers": {"a": {"type": "sse", "url": "http://a.example"}}}`:        "streamable HTTP",
		`{"servers": {"a": {"url": "http://a.example/mcp?api_key=hush"}}}`:      "seems to hold a secret",
		`{"servers": {"a": {"url": "http://a.example/T0/XXXXhushXXXX123456"}}}`: "seems to hold a secret",
		`{"servers": {"a": {"command": "a", "args": "b c"}}}`:                   "must be a list",
		`{"servers": {"a": {"command": "a", "env": {"K": "${NOPE}"}}}}`:         "${NOPE}, which is not set",
	} {
		if _, err := readConfig(text); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hush") {
			t.Errorf("%s gave %v, want %s", text, err, want)
		}
	}
}
