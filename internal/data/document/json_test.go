package document_test

import (
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/data/document"
)

func TestJSONKeepsOrderAndDigits(t *testing.T) {
	const want = `{"z":[9999999999999999999,"\u0000",{}],"a":null}`
	for _, source := range []string{want, "\uFEFF" + strings.ReplaceAll(want, ",", ",\r\n")} {
		if got := string(accept(t, document.JSON, source).JSON()); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestJSONRefuses(t *testing.T) {
	for _, c := range []struct{ source, place, reason string }{
		{"", "f:1:1:", "no JSON value"},
		{"{\"é\": 1,\r\n \"é\": 2}", "f:2:2:", `"é" is repeated; keep one`},
		{"{\"é\": oops}", "f:1:7:", "not valid JSON"},
		{"{}\n{}", "f:2:1:", "give exactly one"},
		{"[\n1e9999]", "f:2:", "write it as a string"},
		{strings.Repeat("[", 1<<20), "f:1:", "flatten it"},
	} {
		refuse(t, document.JSON, c.source, c.place, c.reason)
	}
}

func TestJSONValueCountsFromItsLine(t *testing.T) {
	report := &document.Report{File: "f"}
	if _, ok := document.JSONValue([]byte(`{"a":}`), 7, report); ok || !strings.HasPrefix(report.Err().Error(), "f:7:6:") {
		t.Errorf("got %v", report.Err())
	}
}

func TestPlacesAgree(t *testing.T) {
	const source = "{\"é\": [1, {\"b/c\": \"é\"}],\r\n \"0\": {\"é\": []}}"
	for path, want := range map[string]document.Pos{
		"": {Line: 1, Column: 1}, "é": {Line: 1, Column: 7}, "é 0": {Line: 1, Column: 8}, "é 1": {Line: 1, Column: 11},
		"é 1 b/c": {Line: 1, Column: 19}, "0": {Line: 2, Column: 7}, "0 é": {Line: 2, Column: 13},
	} {
		steps := strings.Fields(path)
		for how, got := range map[string]document.Pos{
			"JSON":       accept(t, document.JSON, source).Find(steps).Pos,
			"YAML":       accept(t, document.YAML, source).Find(steps).Pos,
			"LocateJSON": document.LocateJSON([]byte(source), 1, steps),
		} {
			if got != want {
				t.Errorf("%s puts %q at %v, want %v", how, path, got, want)
			}
		}
	}
	if got := document.LocateJSON([]byte(source), 3, []string{"absent"}); got != (document.Pos{Line: 3}) {
		t.Errorf("an absent value is at %v, want the first line", got)
	}
}

func TestWithLeavesTheOriginal(t *testing.T) {
	n := accept(t, document.JSON, `{"a":1,"b":2}`)
	changed := n.With("a", n.Get("b")).With("c", n.Get("a"))
	if string(n.JSON()) != `{"a":1,"b":2}` || string(changed.JSON()) != `{"a":2,"b":2,"c":1}` {
		t.Errorf("got %s from %s", changed.JSON(), n.JSON())
	}
}
