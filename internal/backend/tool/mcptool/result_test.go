package mcptool_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/backend/tool/mcptool"
	"github.com/pawl/pawl/internal/backend/tool/mcptool/mcptest"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/testing/testenv"
)

func block(text string) string { return `{"type":"text","text":"` + text + `"}` }

func content(blocks ...string) string {
	return `"result":{"content":[` + strings.Join(blocks, ",") + `]}`
}

func structured(json string) string { return `"result":{"structuredContent":` + json + `}` }

func failure(code int, text string) string {
	return fmt.Sprintf(`"error":{"code":%d,"message":%q}`, code, text)
}

func (p pinned) answer(members string) tool.Result {
	return p.call("raw", string(value.Canonical(map[string]any{"members": members})))
}

func TestAnswers(t *testing.T) {
	const image = `{"data":"AA==","mimeType":"image/png","type":"image"}`
	values := []struct{ name, members, want string }{
		{"text", content(block(`hello\n`)), `"hello"`},
		{"JSON as text", content(block(`{\"n\":9007199254740993}`)), `{"n":9007199254740993}`},
		{"NUL", content(block(`a\u0000b`)), `"a\u0000b"`},
		{"nothing", content(), `null`},
		{"several texts", content(block("1"), block("2")), `"1\n2"`},
		{"an image", content(block("a"), image), `[{"text":"a","type":"text"},` + image + `]`},
		{"a new kind of block", content(`{"type":"smell"}`), `[{"type":"smell"}]`},
		{"structure before text", `"result":{"content":[` + block(`\ud800`) + `],"structuredContent":[1]}`, `[1]`},
		{"a lone surrogate in text", content(block(`a\ud800b`)), "\"a\uFFFDb\""},
		{"a lone surrogate in JSON text", content(block(`[\"\\ud800\"]`)), "[\"\uFFFD\"]"},
		{"a lone surrogate in a structure", structured(`["\ud800"]`), "[\"\uFFFD\"]"},
		{"a structured string", structured(`"12"`), `"12"`},
		{"a null structure", `"result":{"content":[` + block("a") + `],"structuredContent":null}`, `"a"`},
	}
	ends := []struct {
		name, members string
		end           tool.End
		says          string
	}{
		{"a repeated key", structured(`{"a":1,"a":2}`), tool.Answered, "can't be kept"},
		{"a huge number", structured(`1e9999`), tool.Answered, "can't be kept"},
		{"NaN", structured(`{"a":NaN}`), tool.Answered, "not valid JSON"},
		{"deep nesting", structured(strings.Repeat("[", 2000) + strings.Repeat("]", 2000)), tool.Answered, "nested"},
		{"deeper nesting", structured(strings.Repeat("[", 20000) + strings.Repeat("]", 20000)), tool.Answered, "nested"},
		{"a wish for input", `"result":{"resultType":"input_required","requestState":"s"}`, tool.Broken, "asked for input"},
		{"a task", `"result":{"task":{"taskId":"1"}}`, tool.Broken, "before the call had finished"},
		{"no result", `"result":null`, tool.Broken, "not a tool's result"},
		{"a malformed isError", `"result":{"isError":"true"}`, tool.Broken, "not a tool's result"},
	}
	overEach(t, mcptest.Server{}, func(t *testing.T, server mcptest.Server, at mcptool.Server) {
		p := pin(t, at)
		for _, c := range values {
			t.Run(c.name, func(t *testing.T) { wantValue(t, p.answer(c.members), c.want) })
		}
		for _, c := range ends {
			t.Run(c.name, func(t *testing.T) {
				got := p.answer(c.members)
				if wantEnd(t, got, c.end, c.says); got.Value != nil {
					t.Errorf("kept %v", got.Value)
				}
			})
		}
		// Whatever its code, an error may have come after the tool did its work.
		codes := []int64{-32602, -32601, -32603, -32004}
		for _, code := range codes {
			got := p.answer(failure(int(code), "oops"))
			if wantEnd(t, got, tool.Answered, "oops"); !got.IsError || !value.Equal(got.Value, map[string]any{"code": code, "message": "oops"}) {
				t.Errorf("the error %d gave %+v", code, got)
			}
		}
		if len(server.Calls()) != len(values)+len(ends)+len(codes) || len(server.Pids()) > 1 {
			t.Errorf("%d calls reached %d processes", len(server.Calls()), len(server.Pids()))
		}
	})
}

func TestIsError(t *testing.T) {
	overEach(t, mcptest.Server{}, func(t *testing.T, _ mcptest.Server, at mcptool.Server) {
		want := tool.Result{End: tool.Answered, IsError: true, Value: "the disk is full", Log: "the disk is full"}
		want.Raw = &tool.Raw{MCP: `{"content":[` + block("the disk is full") + `],"isError":true}`}
		if got := pin(t, at).call("write", `{"then":"error"}`); !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v", got)
		}
	})
}

func TestOversizedOutputIsUnfit(t *testing.T) {
	testenv.Slow(t)
	overEach(t, mcptest.Server{}, func(t *testing.T, _ mcptest.Server, at mcptool.Server) {
		p := pin(t, at)
		call := mcptool.Call{Tool: "big", Args: []byte(`{"bytes":4}`), Pinned: p.tools["big"].Args, MaxOutput: 4}
		wantValue(t, p.Call(within(t, patience), call), `"xxxx"`)
		call.MaxOutput--
		wantEnd(t, p.Call(within(t, patience), call), tool.Answered, "limit of 3 bytes")

		got := p.call("big", `{"bytes":68000000,"is_error":true}`)
		if wantEnd(t, got, tool.Answered, "limit of 67108864 bytes"); !got.IsError {
			t.Error("isError was lost")
		}
		wantValue(t, p.call("echo", "{}"), "{}")
	})
}
