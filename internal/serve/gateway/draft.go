package gateway

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/lang/schema"
)

const (
	maxNameChars  = 64
	maxAboutChars = 100
)

// Draft describes an MCP server, from whose catalogue a machine is to be written.
type Draft struct {
	Name string
	// Command is given the variables in Env.
	Command, Env []string
	// URL is sent the bearer token in the variable TokenEnv, if one is named.
	URL, TokenEnv string
	// Reads are the server's names for the tools that a person says only read.
	Reads []string
}

// Machine writes a machine in which every other tool is a write that needs approval.
func (d Draft) Machine(catalogue map[string]tool.Listing) (string, error) {
	listed := slices.Sorted(maps.Keys(catalogue))
	if len(listed) == 0 {
		return "", errors.New("the server lists no tools")
	}
	for _, name := range d.Reads {
		if !slices.Contains(listed, name) {
			return "", fmt.Errorf("the server has no tool %q%s", name, text.Hint(name, listed))
		}
	}
	var out strings.Builder
	fmt.Fprintf(&out, draftHead, scalar(d.Name))
	var all, writes []string
	for i, name := range localNames(listed) {
		listing, read := catalogue[listed[i]], slices.Contains(d.Reads, listed[i])
		if about, _, _ := strings.Cut(strings.TrimSpace(listing.Description), "\n"); about != "" {
			fmt.Fprintf(&out, "  # %s\n", strconv.Quote(text.Clip(about, maxAboutChars)))
		}
		fmt.Fprintf(&out, "  %s:\n    mcp: {%s", scalar(name), d.server())
		if name != listed[i] {
			fmt.Fprintf(&out, ", tool: %s", scalar(listed[i]))
		}
		out.WriteString("}\n")
		if len(d.Env) > 0 {
			fmt.Fprintf(&out, "    env: %s\n", flowList(d.Env))
		}
		if _, err := schema.Foreign(listing.Args); err != nil {
			out.WriteString("    args: {type: object} # pawl can't use the server's schema, so write one here\n")
		}
		all = append(all, name)
		switch {
		case read:
			out.WriteString("    effect: read\n")
			continue
		case listing.SaysReadOnly:
			out.WriteString("    effect: write # the server says that it only reads\n")
		default:
			out.WriteString("    effect: write\n")
		}
		writes = append(writes, name)
	}
	if len(writes) > 0 {
		fmt.Fprintf(&out, draftRules, blockList(writes))
	}
	fmt.Fprintf(&out, draftStates, blockList(all))
	return out.String(), nil
}

const draftHead = `# Drafted from an MCP server's catalogue, for "pawl gateway". Its comments quote the server.
#
# A tool is a write, and needs approval, until you say otherwise. For one that you know
# only reads, set "effect: read" and take it out of the rule.
# An error from a write leaves its outcome unknown, and stops the conversation until a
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
%s    next:
      - {if: size(signals.end) > 0, to: done}
  done: {end: success}
`

func (d Draft) server() string {
	switch {
	case d.URL == "":
		return "command: " + flowList(d.Command)
	case d.TokenEnv == "":
		return "url: " + scalar(d.URL)
	}
	return fmt.Sprintf(`url: %s, headers: {Authorization: {env: %s, prefix: "Bearer "}}`, scalar(d.URL), scalar(d.TokenEnv))
}

var (
	unfitForName = regexp.MustCompile(`[^A-Za-z0-9_-]+`)
	bareWord     = regexp.MustCompile(`^[A-Za-z_/][A-Za-z0-9_./-]*$`)
	keyword      = regexp.MustCompile(`(?i)^(null|true|false|y|n|yes|no|on|off)$`)
)

// localNames gives each tool a name that a machine can have. One that fits is kept.
func localNames(listed []string) []string {
	names, taken := make([]string, len(listed)), map[string]bool{}
	for _, name := range listed {
		taken[name] = true
	}
	for i, name := range listed {
		stem := unfitForName.ReplaceAllString(name, "_")
		names[i] = stem[:min(len(stem), maxNameChars)]
		for n := 2; names[i] != name && taken[names[i]]; n++ {
			suffix := "_" + strconv.Itoa(n)
			names[i] = stem[:min(len(stem), maxNameChars-len(suffix))] + suffix
		}
		taken[names[i]] = true
	}
	return names
}

// scalar writes text so that YAML reads the same text. Each of Go's escapes is one of YAML's.
func scalar(s string) string {
	if bareWord.MatchString(s) && !keyword.MatchString(s) {
		return s
	}
	return strconv.Quote(s)
}

func flowList(words []string) string {
	var written []string
	for _, word := range words {
		written = append(written, scalar(word))
	}
	return "[" + strings.Join(written, ", ") + "]"
}

func blockList(names []string) string {
	var out strings.Builder
	for _, name := range names {
		out.WriteString("      - " + scalar(name) + "\n")
	}
	return out.String()
}
