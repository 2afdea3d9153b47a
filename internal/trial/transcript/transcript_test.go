package transcript

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"
)

// sketch writes a transcript on one line: > is a result, and ! a failure.
func sketch(t *Transcript) string {
	var turns []string
	for _, turn := range t.Turns {
		s := fmt.Sprintf("%c%q", turn.Speaker[0], turn.Text)
		for _, c := range turn.Calls {
			s += " " + c.Tool + c.Args
			if r := c.Result; r != nil {
				s += map[bool]string{false: ">", true: "!"}[r.Failed] + r.Text
			}
		}
		turns = append(turns, s)
	}
	return strings.Join(turns, " | ") + strings.Repeat(" +orphan", t.Orphans)
}

// asks is an assistant's message, with a call for each pair of an id and a tool.
func asks(pairs ...string) string {
	var calls []string
	for ; len(pairs) > 0; pairs = pairs[2:] {
		calls = append(calls, fmt.Sprintf(`{"id":%q,"function":{"name":%q}}`, pairs[0], pairs[1]))
	}
	return `{"role":"assistant","tool_calls":[` + strings.Join(calls, ",") + `]}`
}

func answer(id, name, text string) string {
	return fmt.Sprintf(`{"role":"tool","tool_call_id":%q,"name":%q,"content":%q}`, id, name, text)
}

func list(messages ...string) string { return "[" + strings.Join(messages, ",") + "]" }

const hello = `{"role":"user","content":"hi"}`

var readable = []struct{ name, line, want string }{
	{"no messages", `{"messages":[],"other":1}`, ""},
	{"chat completions", `{"messages":[{"role":"system","content":"s"},{"role":"developer","content":[{"type":"text","text":"d"}]},` + hello + `,
		{"role":"assistant","content":null,"function_call":null,"tool_calls":[{"id":"1","type":"function","function":{"name":"f","arguments":"{\"n\":12345678901234567890123}"}}]},
		{"role":"tool","tool_call_id":"1","content":"ok"},{"role":"assistant","content":"done","tool_calls":null}]}`,
		`u"hi" | a"" f{"n":12345678901234567890123}>ok | a"done"`},
	{"parts", `[{"role":"user","content":[{"type":"text","text":"a"},{"type":"image_url","image_url":{}},{"type":"text","text":"b"}]},
		{"role":"user","content":[{"type":"image"}]},{"role":"assistant","content":" \n"},{"role":"assistant","refusal":"no"}]`, `u"a\nb" | u"" | a"no"`},
	{"function_call", `[{"role":"assistant","function_call":{"name":"f","arguments":"{"}},{"role":"function","name":"f","content":"Error: bad"}]`, `a"" f{!Error: bad`},
	{"arguments and results that are not strings", `[{"role":"assistant","tool_calls":[{"id":7,"function":{"name":"f","arguments":{"a":1}}},{"id":8,"custom":{"name":"g","input":"ls"}}]},
		{"role":"tool","tool_call_id":8,"content":null},{"role":"tool","tool_call_id":7,"content":[{"type":"car"}]}]`, `a"" f{"a":1}>[{"type":"car"}] gls>`},
	{"camel case", `[{"role":"assistant","toolCalls":[{"id":"1","function":{"name":"f"}}]},{"role":"tool","toolCallId":"1","content":"x"}]`, `a"" f>x`},
	{"anthropic", `{"system":"s","messages":[{"role":"assistant","content":[{"type":"thinking","thinking":"hm"},{"type":"text","text":"so"},
		{"type":"tool_use","id":"1","name":"f","input":{"n":9007199254740993}},{"type":"tool_use","id":"2","name":"g","input":{}}]},
		{"role":"user","content":[{"type":"tool_result","tool_use_id":"2","is_error":true,"content":"no"},
		{"type":"tool_result","tool_use_id":"1","content":[{"type":"text","text":"yes"},{"type":"image"}]}]}]}`, `a"so" f{"n":9007199254740993}>yes g{}!no`},
	{"results beside the user's text", list(asks("1", "f"), `{"role":"user","content":[{"type":"tool_result","tool_use_id":"1"},{"type":"text","text":"stop"}]}`), `a"" f> | u"stop"`},
	{"results within the assistant's message", `[{"role":"assistant","content":[{"type":"server_tool_use","id":"0","name":"web_search"},{"type":"mcp_tool_use","id":"1","name":"f"},
		{"type":"mcp_tool_result","tool_use_id":"1","content":"x"},{"type":"mcp_tool_use","id":"2","name":"g"}]}]`, `a"" f>x | a"" g`},
	{"half a surrogate pair", `[{"role":"user","content":"a\ud83d"}]`, "u\"a\ufffd\""},

	{"a logged completion", `{"messages":[` + hello + `],"choices":[{"message":` + asks("1", "f") + `}]}`, `u"hi" | a"" f`},
	{"a logged Anthropic response", `{"messages":[` + hello + `],"content":[{"type":"text","text":"so"},{"type":"tool_use","name":"f","input":{}}]}`, `u"hi" | a"so" f{}`},
	{"a request and its response", `{"request":{"messages":[` + hello + `]},"response":{"choices":[{"message":` + asks("1", "f") + `}]}}`, `u"hi" | a"" f`},
	{"a response that is a message", `{"messages":[],"response":` + asks("1", "f") + `}`, `a"" f`},
	{"a response with blocks", `{"messages":[],"response":{"role":"assistant","content":[{"type":"tool_use","name":"f"}]}}`, `a"" f`},
	{"a response that is also the last message", `{"messages":[` + asks("1", "f") + `],"choices":[{"message":` + asks("1", "f") + `}]}`, `a"" f`},
	{"a call made again in the response", `{"messages":[` + asks("1", "f") + "," + answer("1", "", "F") + `],"response":` + asks("1", "f") + `}`, `a"" f>F | a"" f`},
	{"other fields with those names", `{"messages":[],"request":"r1","response":"ok","content":"x","choices":["a","b"],"output":{"tool_calls":[]},"result":1}`, ""},

	{"a flag beats the text", list(asks("1", "f", "2", "g"), `{"role":"tool","content":"Error log","status":"success"}`, `{"role":"tool","content":"no","status":"error"}`), `a"" f>Error log g!no`},
	{"other items of Responses", `{"input":"hi","output":[{"type":"reasoning"},{"type":"web_search_call"},{"type":"mcp_call","id":"1","name":"f","error":"no"},
		{"type":"custom_tool_call","call_id":"2","name":"g","input":"ls"},{"type":"shell_call","call_id":"3","action":{}}]}`, `u"hi" | a"" f!no | a"" g{"input":"ls"} | a"" shell{}`},
	{"a retry prompt of Pydantic AI", `[{"parts":[{"part_kind":"tool-call","tool_name":"f","tool_call_id":"1"}]},
		{"parts":[{"part_kind":"retry-prompt","tool_name":"f","tool_call_id":"1","content":"no"}]}]`, `a"" f{}!no`},
	{"LangChain over Anthropic", `[{"type":"ai","content":[{"type":"text","text":"so"},{"type":"tool_use","id":"1","name":"f"}],
		"tool_calls":[{"id":"1","name":"f","args":{}}],"invalid_tool_calls":[{"id":"2","name":"g","args":"{"}]}]`, `a"so" f{} g{`},
	{"a LangSmith root alone", `{"run_type":"chain","outputs":{"messages":[` + asks("1", "f") + `]}}`, `a"" f`},
	{"a LangSmith tool that raised", `{"run_type":"chain","child_runs":[{"run_type":"tool","name":"f","inputs":{},"error":"no"}]}`, `a"" f{}!no`},
	{"a tool's span alone", `{"traceId":"t","attributes":{"gen_ai.tool.name":"f","gen_ai.tool.call.arguments":"{}","error.type":"x"}}`, `a"" f{}!`},

	{"results out of order", list(asks("1", "f", "2", "g"), answer("2", "", "G"), answer("1", "", "F")), `a"" f>F g>G`},
	{"an id twice in a message", list(asks("1", "f", "1", "g"), answer("1", "", "F"), answer("1", "", "G")), `a"" f>F g>G`},
	{"names tell equal ids apart", list(asks("1", "f", "1", "g"), answer("1", "g", "G"), answer("1", "f", "F")), `a"" f>F g>G`},
	{"an id again after no result", list(asks("1", "f"), hello, asks("1", "g"), answer("1", "", "G")), `a"" f | u"hi" | a"" g>G`},
	{"no ids", list(asks("", "f", "", "g"), answer("", "", "F"), answer("", "", "G")), `a"" f>F g>G`},
	{"an id beats order", list(asks("1", "f", "2", "g"), answer("", "", "G"), answer("1", "", "F")), `a"" f>F g>G`},
	{"only the result has an id", list(asks("", "f"), answer("1", "", "F")), `a"" f>F`},
	{"a late result", list(asks("1", "f"), hello, asks("2", "g"), answer("2", "", "G"), answer("1", "", "F")), `a"" f>F | u"hi" | a"" g>G`},
	{"orphans", list(answer("0", "", "x"), asks("1", "f", "2", "g"), answer("9", "", "x"), answer("2", "", "G"), answer("2", "", "x")), `a"" f g>G +orphan +orphan +orphan`},
	{"calls logged a message each", list(asks("1", "f"), asks("2", "g"), answer("1", "", "F"), answer("2", "", "G"), asks("3", "h")), `a"" f>F g>G | a"" h`},
	{"a call given up", list(asks("1", "f"), asks("2", "g"), answer("2", "", "G")), `a"" f | a"" g>G`},
}

// parse reads a file's first transcript.
func parse(file string) (*Transcript, error) {
	r, err := NewReader(strings.NewReader(file))
	if err != nil {
		return nil, err
	}
	line, err := r.Next()
	return line.Transcript, cmp.Or(err, line.Err)
}

func TestParse(t *testing.T) {
	for _, c := range readable {
		if got, err := parse(c.line); err != nil {
			t.Errorf("%s: %v", c.name, err)
		} else if sketch(got) != c.want {
			t.Errorf("%s:\n got %s\nwant %s", c.name, sketch(got), c.want)
		}
	}
}

var refused = map[string]string{
	`{"messages":[`:                   "the JSON ends early",
	`{"messages":[]} x`:               "not valid JSON at byte 17",
	`{"messages":[],"messages":[]}`:   "duplicate",
	`{"turns":[]}`:                    "it has no messages",
	`null`:                            "it has no messages",
	`7`:                               "it is no transcript",
	`{"messages":[{"role":1}]}`:       "messages[0]: role has the wrong type",
	`{"messages":[],"input":1e9999}`:  "input: ",
	"[{\"role\":\"caf\xe9\"}]":        "not UTF-8",
	strings.Repeat(`{"a":`, 20000):    "not valid JSON",
	`[{"role":"user","content":7}]`:   "neither text nor a list",
	`[{"role":"user","content":[7]}]`: "neither text nor a list",

	// Responses whose calls would go unseen.
	`{"messages":[],"choices":[{"message":{}},{"message":{}}]}`:             "the response: it has 2 choices",
	`{"messages":[],"choices":[{"delta":` + asks("1", "f") + `}]}`:          "a form that pawl does not read",
	`{"messages":[],"output":[{"type":"function_call"}]}`:                   "a form that pawl does not read",
	`{"messages":[],"response":{"body":{"content":[{"type":"tool_use"}]}}}`: "a form that pawl does not read",
	`{"messages":[],"response":[` + asks("1", "f") + `]}`:                   "a form that pawl does not read",
	fmt.Sprintf(`{"messages":[],"response":%q}`, asks("1", "f")):            "a form that pawl does not read",

	fmt.Sprintf(`{"messages":[],"response_body":%q}`, asks("1", "f")):                                                                         "response_body: it has a call",
	`{"traceId":"t","start_time":"noon","attributes":{}}`:                                                                                     "is neither a number nor a time",
	`{"traceId":"t","attributes":{"gen_ai.operation.name":"chat","gen_ai.output.messages":[{"role":"assistant","parts":[{"type":"text"}]}]}}`: "does not record what the model said",

	// Other formats, whose calls would go unseen.
	list(hello, `{"name":"f"}`):                                                            "messages[1]: it has no role",
	list(hello, `{"type":"teleport_call"}`):                                                `the type "teleport_call" is not known`,
	list(hello, answer("1", "f", "F")):                                                     "their calls can't be found",
	`{"messages":[],"steps":[` + asks("1", "f") + `]}`:                                     "a form that pawl does not read",
	`[{"parts":[{"functionCall":{}}]}]`:                                                    `the part_kind ""`,
	`[{"type":"constructor","id":["Document"],"kwargs":{}}]`:                               `the class "Document"`,
	`{"input":[],"output":[],"previous_response_id":"r"}`:                                  "which no recent line has",
	`{"request":{"input":"hi"},"response":{"body":{"output":[{"type":"function_call"}]}}}`: "a form that pawl does not read",
	`{"traceId":"t","attributes":{"http.method":"GET"}}`:                                   "no message and no call",
	`{"traceId":"t","attributes":{"gen_ai.operation.name":"chat"}}`:                        "does not record what the model said",
	`{"traceId":"t","attributes":{"gen_ai.tool.name":"f"}}`:                                "does not record what the model said",
	`{"run_type":"chain","inputs":{"q":"hi"},"outputs":{"answer":"done"}}`:                 "does not record what the model said",
	`{"type":"mode","sessionId":"s"}`:                                                      "no message and no call",
	`{"type":"new","sessionId":"s","step":{"type":"tool_use"}}`:                            "a form that pawl does not read",
	`[{"role":"model"}]`:                                                                   `the role "model" is not known`,
	`[{"role":"assistant","parts":[]}]`:                                                    "it has parts",
	`[{"role":"assistant","tool_calls":[{"name":"f"}]}]`:                                   "tool_calls[0] has no function",
	`[{"role":"assistant","content":[{"type":"tool-call"}]}]`:                              `the type "tool-call"`,
	`[{"role":"assistant","content":[{"toolUse":{}}]}]`:                                    `the type ""`,
	`[{"role":"user","content":[{"type":"tool_use"}]}]`:                                    "the user's, and has a call",
}

func TestParseRefuses(t *testing.T) {
	for line, want := range refused {
		if _, err := parse(line); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60s: got %v, want %q", line, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, c := range readable {
		f.Add(c.line)
	}
	for line := range refused {
		f.Add(line[:min(len(line), 200)])
	}
	f.Fuzz(func(t *testing.T, line string) {
		got, err := parse(line)
		if (got == nil) == (err == nil) {
			t.Fatalf("got %v and %v", got, err)
		} else if err != nil {
			return
		}
		given, last := map[*Result]bool{}, 0
		for _, turn := range got.Turns {
			if turn.Message < last || turn.Speaker == User && turn.Calls != nil || turn.Speaker == Assistant && turn.Text == "" && turn.Calls == nil {
				t.Fatalf("a turn is out of place: %+v", turn)
			}
			last = turn.Message
			all := turn.Text
			for _, c := range turn.Calls {
				all += c.Tool + c.Args
				if given[c.Result] {
					t.Fatalf("two calls have the result %+v", c.Result)
				} else if c.Result != nil {
					given[c.Result], all = true, all+c.Result.Text
				}
			}
			if !utf8.ValidString(all) {
				t.Fatalf("not UTF-8: %q", all)
			}
		}
	})
}
