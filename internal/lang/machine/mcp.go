package machine

import (
	"cmp"
	"fmt"
	"net/url"
	"strings"

	"github.com/pawl/pawl/internal/data/document"
)

// MCP is a tool of an MCP server, which has a Command or a URL.
type MCP struct {
	Command []string
	URL     string
	Headers []Header
	// Tool is the server's name for the tool. If Method is set instead, a call is that request
	// of the protocol, and its arguments are the request's parameters.
	Tool, Method string
	// Methods are the machine's tools with a Method on the same server, by that method.
	Methods map[string]*Tool
}

// The requests of MCP that a tool may stand for. A server makes the last two of its client.
const (
	ListResources = "resources/list"
	ListTemplates = "resources/templates/list"
	ReadResource  = "resources/read"
	Subscribe     = "resources/subscribe"
	Unsubscribe   = "resources/unsubscribe"
	ListPrompts   = "prompts/list"
	GetPrompt     = "prompts/get"
	Complete      = "completion/complete"
	Elicit        = "elicitation/create"
	Sample        = "sampling/createMessage"
)

var mcpMethods = []string{ListResources, ListTemplates, ReadResource, Subscribe, Unsubscribe, ListPrompts, GetPrompt, Complete, Elicit, Sample}

// Method is the request of MCP that the tool stands for, or "" for an ordinary tool.
func (t *Tool) Method() string {
	if t.MCP == nil {
		return ""
	}
	return t.MCP.Method
}

// AsksClient reports whether the tool stands for a request that a server makes of its client.
func (t *Tool) AsksClient() bool { return t.Method() == Elicit || t.Method() == Sample }

var mcpKeys = strings.Fields("command url headers tool method")

func (l *loader) mcp(t *Tool, n *node) *MCP {
	if !l.keys(n, "mcp", mcpKeys) {
		return nil
	}
	m := &MCP{URL: l.text(n.Get("url"), "url"), Tool: t.Name}
	if name := n.Get("tool"); name != nil {
		m.Tool = l.text(name, "tool")
	}
	if method := n.Get("method"); method != nil {
		m.Tool, m.Method = "", l.word(method, "method", ReadResource, mcpMethods...)
		if n.Get("tool") != nil {
			l.Addf(method.Pos, "mcp takes a tool or a method, and not both")
		} else if t.Effect != Read {
			l.Addf(method.Pos, "a request for %s changes nothing; give %s `effect: read`", m.Method, t.Name)
		}
	}
	for i, word := range l.list(n.Get("command"), "command") {
		if i == 0 && word.Scalar == "" {
			l.Addf(word.Pos, "the first word of command is empty; name the program")
		}
		m.Command = append(m.Command, l.systemText(word, "a word of command"))
	}
	switch address, headers := n.Get("url"), n.Get("headers"); {
	case (address == nil) == (n.Get("command") == nil):
		l.Addf(n.Pos, "mcp needs exactly one of command and url")
	case address == nil && headers != nil:
		l.Addf(headers.Pos, "headers go with url; give a command its secrets under the tool's env")
	case address != nil:
		if _, err := url.Parse(m.URL); err != nil || !fixedHost.MatchString(m.URL) {
			l.Addf(address.Pos, "url must be http:// or https:// and a host, with no user or fragment")
		}
	}
	for _, f := range l.entries(n.Get("headers"), "headers") {
		m.Headers = append(m.Headers, l.header(f, headerKeys))
	}
	return m
}

// linkMethods sets [MCP.Methods].
func (l *loader) linkMethods(tools []document.Field) {
	servers := map[string]map[string]*Tool{}
	for _, f := range tools {
		t := l.m.Tools[f.Key]
		if t.MCP == nil {
			continue
		}
		server := fmt.Sprintf("%q", append(t.settings(), t.MCP.address()))
		if servers[server] == nil {
			servers[server] = map[string]*Tool{}
		}
		t.MCP.Methods = servers[server]
		if other := t.MCP.Methods[t.Method()]; other != nil {
			l.Addf(t.Pos, "%s stands for %s of this server already; keep one of the two", other.Name, t.Method())
		} else if t.Method() != "" {
			t.MCP.Methods[t.Method()] = t
		}
	}
}

func (m *MCP) address() string { return cmp.Or(m.URL, fmt.Sprintf("%q", m.Command)) }
