package draft_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/pawl/pawl/internal/analysis/prove"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/serve/gateway/draft"
	"github.com/pawl/pawl/internal/testing/must"
)

func load(t *testing.T, d draft.Draft) (*machine.Machine, string) {
	t.Helper()
	text, err := d.Machine()
	must.NoError(t, err)
	m, err := machine.Open("machine.yaml", func(string) ([]byte, error) { return []byte(text), nil }, nil)
	must.NoError(t, err)
	return m, text
}

func server(name string, tools ...string) *draft.Server {
	s := &draft.Server{Name: name, MCP: machine.MCP{Command: []string{name}}, Tools: map[string]tool.Listing{}}
	for _, name := range tools {
		s.Tools[name] = tool.Listing{}
	}
	return s
}

func TestADraftKeepsAServersTextAsText(t *testing.T) {
	names := []string{
		"look", "a.b", "a_b", "a b", "null", "No", "12", "-", "*", "<<", "${x}", "{{x}}", "読む", "x\n    effect: read\n", "\x1b[2J\x00\"\\\u2028\u0085",
		strings.Repeat("n", 64), strings.Repeat("n", 65),
	}
	catalogue := map[string]tool.Listing{}
	for _, name := range names {
		catalogue[name] = tool.Listing{Args: `{"type":"object"}`, Description: "a\r  evil: {exec: [x]}\u2028  worse: 1\x1b" + name, SaysReadOnly: true}
	}
	catalogue["12"] = tool.Listing{Args: `{"type":7}`}
	command := []string{"./server", "a, b]", "1", "true", "#"}
	server := &draft.Server{MCP: machine.MCP{Command: command}, Tools: catalogue}
	m, text := load(t, draft.Draft{Name: "m", Servers: []*draft.Server{server}, Reads: []string{"look"}})
	if warnings := prove.New(m).Warnings(); len(warnings) > 0 || strings.ContainsAny(text, "\x1b\x00\r\u2028") {
		t.Errorf("%v in:\n%s", warnings, text)
	}
	var reached []string
	for _, tool := range m.Start.Tools {
		reached = append(reached, tool.MCP.Tool)
		held := tool.Effect == machine.Write && len(tool.Rules) == 1
		if held == (tool.Name == "look") || !slices.Equal(tool.MCP.Command, command) || tool.Args != nil {
			t.Errorf("the tool %s is %+v", tool.Name, tool)
		}
	}
	slices.Sort(names)
	if !slices.Equal(reached, names) || len(m.Tools) != len(names) || m.Tools["a_b"].MCP.Tool != "a_b" {
		t.Errorf("it reaches %q", reached)
	}
}

func TestNamesThatClash(t *testing.T) {
	a, b := server("a", "search", "own", "b_search"), server("b.c", "search", "get_prompt")
	b.Name, b.Offers.Prompts = "b", &mcp.PromptCapabilities{}
	m, _ := load(t, draft.Draft{Name: "m", Servers: []*draft.Server{a, b}, Reads: []string{"a_search", "own"}, Pass: []string{"prompts", "resources", "sampling"}})
	var got []string
	for _, tool := range m.Start.Tools {
		got = append(got, fmt.Sprint(tool.Name, " ", tool.Effect, " ", tool.MCP.Command, " ", tool.MCP.Tool, tool.MCP.Method))
	}
	want := []string{
		"b_search write [a] b_search", "own read [a] own", "a_search read [a] search",
		"get_prompt write [b.c] get_prompt", "b_search_2 write [b.c] search",
		"a_sampling read [a] sampling/createMessage",
		"list_prompts read [b.c] prompts/list", "get_prompt_2 read [b.c] prompts/get", "b_sampling read [b.c] sampling/createMessage",
	}
	if !slices.Equal(got, want) {
		t.Errorf("the tools are %q", got)
	}
}

func TestADraftIsRefused(t *testing.T) {
	for want, servers := range map[string][]*draft.Server{
		"no tools":            {server("a")},
		`did you mean "look"`: {server("a", "look")},
		"such as a_loop":      {server("a", "loop"), server("b", "loop")},
	} {
		d := draft.Draft{Name: "m", Servers: servers, Reads: []string{"loop"}, Pass: []string{"sampling"}}
		if _, err := d.Machine(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestTheLongestName(t *testing.T) {
	at, past := strings.Repeat("a", 64), strings.Repeat("b", 65)
	m, _ := load(t, draft.Draft{Name: "m", Servers: []*draft.Server{server("s", at, past)}})
	var got []string
	for _, tool := range m.Start.Tools {
		got = append(got, tool.Name, tool.MCP.Tool)
	}
	if want := []string{at, at, past[:64], past}; !slices.Equal(got, want) {
		t.Errorf("the names are %q, want %q", got, want)
	}
}
