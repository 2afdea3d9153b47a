package gateway_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/analysis/prove"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/serve/gateway"
	"github.com/pawl/pawl/internal/testing/must"
)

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
	d := gateway.Draft{Name: "m", Command: []string{"./server", "a, b]", "1", "true", "#"}, Env: []string{"KEY"}, Reads: []string{"look"}}
	text, err := d.Machine(catalogue)
	must.NoError(t, err)
	m := load(t, text)
	if warnings := prove.New(m).Warnings(); len(warnings) > 0 || strings.ContainsAny(text, "\x1b\x00\r\u2028") {
		t.Errorf("%v in:\n%s", warnings, text)
	}
	var reached []string
	for _, tool := range m.Start.Tools {
		reached = append(reached, tool.MCP.Tool)
		held := tool.Effect == machine.Write && len(tool.Rules) == 1
		if held == (tool.Name == "look") || !slices.Equal(tool.MCP.Command, d.Command) || (tool.Args != nil) != (tool.Name == "12") {
			t.Errorf("the tool %s is %+v", tool.Name, tool)
		}
	}
	slices.Sort(names)
	if !slices.Equal(reached, names) || len(m.Tools) != len(names) || m.Tools["a_b"].MCP.Tool != "a_b" {
		t.Errorf("it reaches %q", reached)
	}
}

func TestADraftIsRefused(t *testing.T) {
	d := gateway.Draft{Name: "m", URL: "http://127.0.0.1/mcp", Reads: []string{"loop"}}
	if _, err := d.Machine(nil); err == nil || !strings.Contains(err.Error(), "no tools") {
		t.Error(err)
	}
	if _, err := d.Machine(map[string]tool.Listing{"look": {}}); err == nil || !strings.Contains(err.Error(), `did you mean "look"`) {
		t.Error(err)
	}
}
