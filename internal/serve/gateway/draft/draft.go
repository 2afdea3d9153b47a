// Package draft writes a first machine: from what MCP servers say they offer, or from what an agent has called.
package draft

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/pawl/pawl/internal/data/lazy"
	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/lang/machine"
)

const (
	maxNameChars  = 64
	maxAboutChars = 100
)

// Passes are the parts of MCP, beside tools, that a draft can let through.
var Passes = []string{"resources", "prompts", "elicitation", "sampling"}

// Draft describes a machine that is to be written.
type Draft struct {
	Name    string
	Servers []*Server
	// Reads name the tools that a person says only read. Pass holds some of [Passes].
	Reads, Pass []string
}

// Server is an MCP server.
type Server struct {
	// Name sets its tools apart from another server's of the same name.
	Name string
	// MCP and Env say how it is reached.
	MCP machine.MCP
	Env []machine.EnvVar
	// Tools and Offers are what it has said of itself.
	Tools  map[string]tool.Listing
	Offers mcp.ServerCapabilities
}

// entry is one tool of the machine.
type entry struct {
	server *Server
	// listed is the server's name for it or, if it stands for a method, the name that pawl suggests.
	listed, method string
	name           string
	read           bool
}

// Machine writes a machine in which each tool that is not known to read is a write that needs approval.
func (d Draft) Machine() (string, error) {
	entries := d.entries()
	if !slices.ContainsFunc(entries, func(e *entry) bool { return e.method != machine.Elicit && e.method != machine.Sample }) {
		return "", errors.New("the server lists no tools")
	}
	nameEntries(entries)
	if err := d.markReads(entries); err != nil {
		return "", err
	}
	var out strings.Builder
	fmt.Fprintf(&out, draftHead, scalar(d.Name))
	var all, writes []string
	for _, e := range entries {
		e.write(&out)
		all = append(all, e.name)
		if !e.read {
			writes = append(writes, e.name)
		}
	}
	if len(writes) > 0 {
		fmt.Fprintf(&out, draftRules, blockList(writes))
	}
	fmt.Fprintf(&out, draftStates, blockList(all))
	return out.String(), nil
}

// entries lists the servers' tools, and after them the requests that pass.
func (d Draft) entries() (entries []*entry) {
	for _, s := range d.Servers {
		for _, name := range slices.Sorted(maps.Keys(s.Tools)) {
			entries = append(entries, &entry{server: s, listed: name})
		}
	}
	for _, s := range d.Servers {
		resources := slices.Contains(d.Pass, "resources") && s.Offers.Resources != nil
		prompts := slices.Contains(d.Pass, "prompts") && s.Offers.Prompts != nil
		for _, request := range []struct {
			name, method string
			passes       bool
		}{
			{"list_resources", machine.ListResources, resources},
			{"list_resource_templates", machine.ListTemplates, resources},
			{"read_resource", machine.ReadResource, resources},
			{"subscribe", machine.Subscribe, resources && s.Offers.Resources.Subscribe},
			{"unsubscribe", machine.Unsubscribe, resources && s.Offers.Resources.Subscribe},
			{"list_prompts", machine.ListPrompts, prompts},
			{"get_prompt", machine.GetPrompt, prompts},
			{"complete", machine.Complete, (resources || prompts) && s.Offers.Completions != nil},
			{"elicitation", machine.Elicit, slices.Contains(d.Pass, "elicitation")},
			{"sampling", machine.Sample, slices.Contains(d.Pass, "sampling")},
		} {
			if request.passes {
				entries = append(entries, &entry{server: s, listed: request.name, method: request.method, read: true})
			}
		}
	}
	return entries
}

// markReads takes a server's own name for a tool only where no other server has that name.
func (d Draft) markReads(entries []*entry) error {
	var names []string
	for _, e := range entries {
		names = append(names, e.name)
	}
	for _, name := range d.Reads {
		named := slices.DeleteFunc(slices.Clone(entries), func(e *entry) bool { return e.listed != name || e.method != "" })
		if i := slices.Index(names, name); i >= 0 && len(named) != 1 {
			named = entries[i : i+1]
		}
		switch len(named) {
		case 0:
			return fmt.Errorf("the server has no tool %q%s", name, text.Hint(name, names))
		case 1:
			named[0].read = true
		default:
			return fmt.Errorf("several servers have a tool %q; name each that only reads, such as %s", name, named[0].name)
		}
	}
	return nil
}

func (e *entry) write(out *strings.Builder) {
	var listing tool.Listing
	if e.method == "" {
		listing = e.server.Tools[e.listed]
	}
	if about, _, _ := strings.Cut(strings.TrimSpace(listing.Description), "\n"); about != "" {
		fmt.Fprintf(out, "  # %s\n", strconv.Quote(text.Clip(about, maxAboutChars)))
	}
	fmt.Fprintf(out, "  %s:\n    mcp: {%s", scalar(e.name), e.server.address())
	if e.method != "" {
		fmt.Fprintf(out, ", method: %s", e.method)
	} else if e.name != e.listed {
		fmt.Fprintf(out, ", tool: %s", scalar(e.listed))
	}
	out.WriteString("}\n")
	if len(e.server.Env) > 0 {
		fmt.Fprintf(out, "    env: %s\n", flowList(e.server.Env, variable))
	}
	switch {
	case e.read:
		out.WriteString("    effect: read\n")
	case listing.SaysReadOnly:
		out.WriteString("    effect: write # the server says that it only reads\n")
	default:
		out.WriteString("    effect: write\n")
	}
}

const draftHead = `# Drafted from an MCP server's catalogue, for "pawl gateway". Its comments quote the server.
#
# A tool is a write, and needs approval, until you say otherwise. For one that you know
# only reads, set "effect: read" and take it out of the rule.
# An error from a write leaves its outcome unknown, and the same call is refused until a
# person settles it. Where an error means that nothing was done, add "failed_if: is_error".
pawl: 1
name: %s
budget: {steps: 100000, tool_calls: 100000, time: 100h}
signals: {end: {}}

tools:
`

const draftRules = `
rules:
  writes-need-a-person:
    else: approve
    reason: it may change something
    tools:
%s`

const draftStates = `
start: serve
states:
  serve:
    listen:
%s    timeout: 1h # for one call, which may wait for an answer from the user
    next:
      - {if: size(signals.end) > 0, to: done}
  done: {end: success}
`

func (s *Server) address() string {
	if s.MCP.URL == "" {
		return "command: " + flowList(s.MCP.Command, scalar)
	} else if len(s.MCP.Headers) == 0 {
		return "url: " + scalar(s.MCP.URL)
	}
	return fmt.Sprintf("url: %s, headers: {%s}", scalar(s.MCP.URL), joined(s.MCP.Headers, header))
}

func header(h machine.Header) string {
	switch {
	case h.Env == "":
		return scalar(h.Name) + ": " + scalar(h.Text)
	case h.Text == "":
		return fmt.Sprintf("%s: {env: %s}", scalar(h.Name), scalar(h.Env))
	}
	return fmt.Sprintf("%s: {env: %s, prefix: %s}", scalar(h.Name), scalar(h.Env), scalar(h.Text))
}

func variable(v machine.EnvVar) string {
	switch {
	case v.Value != nil:
		return fmt.Sprintf("{name: %s, value: %s}", scalar(v.Name), scalar(*v.Value))
	case !v.Secret:
		return fmt.Sprintf("{name: %s, secret: false}", scalar(v.Name))
	case v.From != v.Name:
		return fmt.Sprintf("{name: %s, from: %s}", scalar(v.Name), scalar(v.From))
	}
	return scalar(v.Name)
}

var (
	unfitForName = lazy.Regexp(`[^A-Za-z0-9_-]+`)
	bareWord     = lazy.Regexp(`^[A-Za-z_/][A-Za-z0-9_./-]*$`)
	keyword      = lazy.Regexp(`(?i)^(null|true|false|y|n|yes|no|on|off)$`)
)

// nameEntries gives each tool a name that a machine can have. One that fits is kept, unless
// another server has it too: each then begins with the name of its server.
func nameEntries(entries []*entry) {
	firstServer, shared := map[string]*Server{}, map[string]bool{}
	for _, e := range entries {
		firstServer[e.listed] = cmp.Or(firstServer[e.listed], e.server)
		shared[e.listed] = shared[e.listed] || firstServer[e.listed] != e.server
	}
	taken := map[string]bool{}
	for _, e := range entries {
		if !shared[e.listed] && !taken[e.listed] && len(e.listed) <= maxNameChars && !unfitForName().MatchString(e.listed) {
			e.name, taken[e.listed] = e.listed, true
		}
	}
	for _, e := range entries {
		stem := e.listed
		if shared[e.listed] {
			stem = e.server.Name + "_" + stem
		}
		stem = unfitForName().ReplaceAllString(stem, "_")
		for n, suffix := 2, ""; e.name == ""; n, suffix = n+1, "_"+strconv.Itoa(n) {
			if name := stem[:min(len(stem), maxNameChars-len(suffix))] + suffix; !taken[name] {
				e.name, taken[name] = name, true
			}
		}
	}
}

// scalar writes text so that YAML reads the same text. Each of Go's escapes is one of YAML's.
func scalar(s string) string {
	if bareWord().MatchString(s) && !keyword().MatchString(s) {
		return s
	}
	return strconv.Quote(s)
}

func flowList[T any](items []T, write func(T) string) string { return "[" + joined(items, write) + "]" }

func joined[T any](items []T, write func(T) string) string {
	var written []string
	for _, item := range items {
		written = append(written, write(item))
	}
	return strings.Join(written, ", ")
}

func blockList(names []string) string {
	var out strings.Builder
	for _, name := range names {
		out.WriteString("      - " + scalar(name) + "\n")
	}
	return out.String()
}
