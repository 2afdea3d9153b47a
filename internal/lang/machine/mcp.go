package machine

import (
	"net/url"
	"strings"
)

// MCP is a tool of an MCP server, which has a Command or a URL.
type MCP struct {
	Command []string
	URL     string
	Headers []Header
	Tool    string
}

var mcpKeys = strings.Fields("command url headers tool")

func (l *loader) mcp(t *Tool, n *node) *MCP {
	if !l.keys(n, "mcp", mcpKeys) {
		return nil
	}
	m := &MCP{URL: l.text(n.Get("url"), "url"), Tool: t.Name}
	if name := n.Get("tool"); name != nil {
		m.Tool = l.text(name, "tool")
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
		m.Headers = append(m.Headers, l.header(f))
	}
	return m
}
