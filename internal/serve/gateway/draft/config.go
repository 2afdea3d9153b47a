package draft

import (
	"cmp"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/data/lazy"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/effect/model"
	"github.com/pawl/pawl/internal/lang/machine"
)

// Config is what a client's file of MCP servers comes to.
type Config struct {
	// Key is the member under which the client lists its servers.
	Key     string
	Servers []*Server
	// Secrets are the variables that the gateway must be given, since no machine may hold them.
	Secrets []Secret
	// Disabled names the servers that the file turns off, and that are left out.
	Disabled []string
}

// Secret is a value that is kept out of a machine.
type Secret struct {
	Variable, Value string
	// Where says which part of the file has it.
	Where string
}

type configReader struct {
	*document.Report
	Config
	lookupEnv func(string) (string, bool)
}

// ReadConfig reads an mcpServers file, which may have comments. Its errors are [document.Problems].
func ReadConfig(name string, data []byte, lookupEnv func(string) (string, bool)) (*Config, error) {
	r := &configReader{Report: &document.Report{File: name}, lookupEnv: lookupEnv}
	if standard, err := hujson.Standardize(slices.Concat(data, []byte("\n"))); err == nil {
		data = standard // Otherwise the reader of JSON says what is wrong, and where.
	}
	root := document.JSON(data, r.Report)
	if r.Len() > 0 {
		return nil, r.Err()
	}
	r.Key = "mcpServers"
	if root.Get(r.Key) == nil && root.Get("servers") != nil { // VS Code's name
		r.Key = "servers"
	}
	if servers := root.Get(r.Key); r.IsMap(servers, r.Key) {
		for _, f := range slices.SortedFunc(slices.Values(servers.Fields), byKey) { // Their order means nothing.
			r.server(f.Key, f.Value)
		}
	}
	if r.Len() == 0 && len(r.Servers) == 0 {
		r.Addf(root.Pos, `it turns on no server; list them under "mcpServers", each with a "command" or a "url"`)
	}
	return &r.Config, r.Err()
}

func byKey(a, b document.Field) int { return strings.Compare(a.Key, b.Key) }

func (r *configReader) server(name string, n *document.Node) {
	if !r.IsMap(n, "the server "+name) {
		return
	} else if off := n.Get("disabled"); off != nil && off.Scalar == true {
		r.Disabled = append(r.Disabled, name)
		return
	}
	s := &Server{Name: name}
	address, kind := cmp.Or(n.Get("url"), n.Get("serverUrl"), n.Get("httpUrl")), n.Get("type")
	switch {
	case (address == nil) == (n.Get("command") == nil):
		r.Addf(n.Pos, `the server %s needs exactly one of "command" and "url"`, name)
	case kind != nil && (kind.Scalar == "sse" || kind.Scalar == "ws"):
		r.Addf(kind.Pos, `pawl speaks stdio and streamable HTTP; give %s the type "http" and its URL for that`, name)
	case n.Get("envFile") != nil:
		r.Addf(n.Get("envFile").Pos, `pawl reads no envFile; list the variables of %s under "env"`, name)
	case address != nil:
		r.overHTTP(s, address, n.Get("headers"))
	default:
		r.environment(s, n.Get("env"))
		r.command(s, n)
	}
	r.Servers = append(r.Servers, s)
}

// members gives the fields of a map that may be missing or null.
func (r *configReader) members(n *document.Node, what string) []document.Field {
	if isNull(n) || !r.IsMap(n, what) {
		return nil
	}
	return n.Fields
}

func isNull(n *document.Node) bool { return n == nil || n.Kind == document.Scalar && n.Scalar == nil }

// reference is ${NAME}, ${env:NAME} or ${NAME:-DEFAULT}, which clients replace.
var reference = lazy.Regexp(`\$\{(?:env:)?([^}]*?)(:-[^}]*)?\}`)

// text reads a value as a client would. fromSecret says that a variable with a secret's name went into it.
func (r *configReader) text(n *document.Node, what string) (text string, fromSecret bool) {
	if n.Kind != document.Scalar || n.Scalar == nil {
		r.Addf(n.Pos, "%s must be text, not %s", what, n.Describe())
		return "", false
	}
	text = reference().ReplaceAllStringFunc(cmp.Or(n.Written, value.Text(n.Scalar)), func(written string) string {
		parts := reference().FindStringSubmatch(written)
		set, isSet := r.lookupEnv(parts[1])
		if !isSet && parts[2] == "" {
			r.Addf(n.Pos, "%s needs %s, which is not set here; set it, or write its value", what, written)
		}
		fromSecret = fromSecret || secretName().MatchString(parts[1])
		return cmp.Or(set, strings.TrimPrefix(parts[2], ":-"))
	})
	return text, fromSecret
}

func (r *configReader) environment(s *Server, env *document.Node) {
	for _, f := range r.members(env, "env") {
		v := machine.EnvVar{Name: f.Key, From: f.Key}
		if text, fromSecret := r.text(f.Value, f.Key); !fromSecret && isSetting(f.Key, text) {
			v.Value = &text
		} else {
			v.From, v.Secret = r.keep(s, f.Key, text, "the variable "+f.Key), true
		}
		s.Env = append(s.Env, v)
	}
	if env.Get("HOME") == nil { // Clients pass it on, and npx, uvx and docker keep their files there.
		s.Env = append(s.Env, machine.EnvVar{Name: "HOME", From: "HOME"})
	}
}

// command has a shell start the server, if that needs a folder of its own or a secret among its arguments.
func (r *configReader) command(s *Server, n *document.Node) {
	words := []*document.Node{n.Get("command")}
	if args := n.Get("args"); !isNull(args) && (args.Kind != document.List || len(args.Items) > 0) {
		words = append(words, r.List(args, "args")...)
	}
	script, needsShell := []string{"exec"}, false
	if folder := n.Get("cwd"); !isNull(folder) {
		path, _ := r.text(folder, "cwd")
		script, needsShell = []string{"cd", shellWord(path), "&&", "exec"}, true
	}
	var previous string
	for i, word := range words {
		text, fromSecret := r.text(word, "a word of the command")
		plain, secret := splitArgument(previous, text)
		if fromSecret && secret == "" {
			plain, secret = "", text
		}
		written := shellWord(plain)
		if secret != "" {
			name := r.keep(s, variableName(fmt.Sprintf("%s_ARG%d", s.Name, i)), secret, fmt.Sprintf("the secret in argument %d", i))
			s.Env = append(s.Env, machine.EnvVar{Name: name, From: name, Secret: true})
			written, needsShell = strings.TrimPrefix(written, "''")+`"$`+name+`"`, true
		}
		s.MCP.Command, script, previous = append(s.MCP.Command, text), append(script, written), text
	}
	if needsShell && runtime.GOOS == "windows" {
		r.Addf(n.Pos, `%s has a "cwd", or a secret in its arguments; start it from a script, and give secrets under "env"`, s.Name)
	} else if needsShell {
		s.MCP.Command = []string{"sh", "-c", strings.Join(script, " ")}
	}
}

func shellWord(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }

func (r *configReader) overHTTP(s *Server, address, headers *document.Node) {
	url, fromSecret := r.text(address, "url")
	if fromSecret || urlHoldsSecret(url) {
		r.Addf(address.Pos, `the URL of %s seems to hold a secret, and a machine's URLs are recorded; send it under "headers"`, s.Name)
	}
	s.MCP.URL = url
	for _, f := range r.members(headers, "headers") {
		text, fromSecret := r.text(f.Value, f.Key)
		h := machine.Header{Name: f.Key, Text: text}
		if fromSecret || !isSetting(f.Key, text) {
			h.Text = scheme().FindString(text)
			h.Env = r.keep(s, variableName(s.Name+"_"+f.Key), text[len(h.Text):], "the token in the header "+f.Key)
		}
		s.MCP.Headers = append(s.MCP.Headers, h)
	}
}

// keep notes a secret, and gives its variable. That is the one wanted, unless it has another
// value already, or is for a model's key.
func (r *configReader) keep(s *Server, wanted, secret, what string) string {
	for n, name := 1, wanted; ; n++ {
		i := slices.IndexFunc(r.Secrets, func(other Secret) bool { return other.Variable == name })
		if i >= 0 && r.Secrets[i].Value == secret {
			return name
		} else if i < 0 && name != "PATH" && !slices.Contains(model.KeyVariables, strings.ToUpper(name)) {
			r.Secrets = append(r.Secrets, Secret{Variable: name, Value: secret, Where: what + " of " + s.Name})
			return name
		}
		name = variableName(s.Name + "_" + wanted)
		if n > 1 {
			name += fmt.Sprint("_", n)
		}
	}
}

var unfitForVariable = lazy.Regexp(`^[0-9]|[^A-Z0-9_]+`)

func variableName(words string) string {
	return unfitForVariable().ReplaceAllString(strings.ToUpper(words), "_")
}

// Entry is what takes the place of the file's servers. Each secret in it is a reference to
// its variable, since it is printed.
func (c *Config) Entry(name, command string, args []string) map[string]any {
	entry := map[string]any{"command": command, "args": args}
	env := map[string]string{}
	for _, secret := range c.Secrets {
		env[secret.Variable] = "${" + secret.Variable + "}"
		entry["env"] = env
	}
	return map[string]any{c.Key: map[string]any{name: entry}}
}
