package machine

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Backend says on one line what a call of the tool runs. It is the same for two tools
// only if they run the same thing, or are both machines.
func (t *Tool) Backend() string {
	var words []string
	switch t.Kind {
	case ExecTool:
		words = []string{"exec"}
		for _, w := range t.Exec {
			switch {
			case w.Arg == "":
				words = append(words, strconv.Quote(w.Text))
			case w.Splice:
				words = append(words, fmt.Sprintf("{args: %q}", w.Arg))
			default:
				words = append(words, fmt.Sprintf("{arg: %q}", w.Arg))
			}
		}
	case HTTPTool:
		words = []string{"http", t.HTTP.Method, strconv.Quote(t.HTTP.URL)}
	case MCPTool:
		words = []string{fmt.Sprintf("mcp %q of %s", t.MCP.Tool, t.MCP.address())}
		if t.MCP.Method != "" {
			words = []string{"mcp", t.MCP.Method, "of", t.MCP.address()}
		}
	case FuncTool:
		words = []string{"func", t.Func}
	case ExternalTool:
		words = []string{"external"}
	case MachineTool:
		words = []string{"a machine"}
	}
	return strings.Join(slices.Insert(t.settings(), 0, strings.Join(words, " ")), ", ")
}

// settings describes the tool's headers, environment and the like, in order.
func (t *Tool) settings() (settings []string) {
	for _, h := range t.Headers() {
		settings = append(settings, h.describe())
	}
	if t.HTTP != nil {
		settings = append(settings, t.HTTP.describe()...)
	}
	for _, v := range t.Env {
		switch {
		case v.Value != nil:
			settings = append(settings, fmt.Sprintf("env %s=%q", v.Name, *v.Value))
		case v.Secret:
			settings = append(settings, "secret env "+v.Name)
		default:
			settings = append(settings, "env "+v.Name)
		}
		if v.From != v.Name {
			settings[len(settings)-1] += " from $" + v.From
		}
	}
	slices.Sort(settings)
	return settings
}

// String gives the sandbox in one form, whatever the order of its paths.
func (s *Sandbox) String() string {
	if s == nil {
		return "false"
	} else if len(s.Read)+len(s.Write) == 0 {
		return "true"
	}
	return fmt.Sprintf("{read: %q, write: %q}", slices.Sorted(slices.Values(s.Read)), slices.Sorted(slices.Values(s.Write)))
}
