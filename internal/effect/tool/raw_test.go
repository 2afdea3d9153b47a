package tool

import (
	"testing"

	"github.com/pawl/pawl/internal/data/value"
)

func TestWhatRulesAndModelsRead(t *testing.T) {
	const image = `{"type":"image","data":"AA=="}`
	text := func(s string) string { return `{"type":"text","text":` + string(value.Canonical(s)) + `}` }
	for _, c := range []struct {
		raw          Raw
		rules, model string
	}{
		{Raw{Text: "3.10\n"}, `3.1`, "3.10\n"},
		{Raw{Text: `{"a":1,"a":2}`}, `"{\"a\":1,\"a\":2}"`, `{"a":1,"a":2}`},
		{Raw{MCP: `{"content":[` + text("null") + `]}`}, `null`, "null"},
		{Raw{MCP: `{"content":[` + text("a") + `,` + text("b\n") + `]}`}, `"a\nb"`, "a\nb\n"},
		{Raw{MCP: `{"content":[` + text("a") + `,` + image + `]}`}, `[{"text":"a","type":"text"},{"data":"AA==","type":"image"}]`, "a\n" + image},
		{Raw{MCP: `{"content":[` + text("2 rows") + `],"structuredContent":{"z":1.0,"a":2}}`}, `{"a":2,"z":1}`, "2 rows\n" + `{"z":1.0,"a":2}`},
		{Raw{MCP: `{"content":[` + text(`{ "a": 1 }`) + `],"structuredContent":{"a":1}}`}, `{"a":1}`, `{ "a": 1 }`},
		{Raw{MCP: `{"content":[` + text("3.10\n") + `],"structuredContent":{"content":"3.10\n"}}`}, `{"content":"3.10\n"}`, "3.10\n"},
		{Raw{MCP: `{"content":[` + text("gone") + `],"structuredContent":{"a":1},"isError":true}`}, `"gone"`, "gone\n" + `{"a":1}`},
	} {
		if got := string(value.Canonical(c.raw.Value())); got != c.rules {
			t.Errorf("rules read %+v as %s, want %s", c.raw, got, c.rules)
		}
		if got := c.raw.ForModel(); got != c.model {
			t.Errorf("a model reads %+v as %q, want %q", c.raw, got, c.model)
		}
	}
}
