package provider_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/effect/model"
	"github.com/pawl/pawl/internal/testing/testenv"
)

// scripted saves a script and gives the name of its model.
func scripted(t testing.TB, content string) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), "replies.jsonl")
	if err := os.WriteFile(file, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return "script:" + file
}

const twoStates = `{"text": "first"}
{"state": "plan", "text": "plan 1"}
{"text": "second"}
{"state": "plan", "text": "plan 2"}
{"state": "check", "text": "check 1"}
{"text": "third"}`

func TestAStateTakesItsOwnLinesThenTheRest(t *testing.T) {
	for form, content := range map[string]string{
		"clean":           twoStates,
		"saved by others": "\uFEFF\r\n" + strings.ReplaceAll(twoStates, "\n", "\r\n \t\r\n") + "\r\n\r\n",
		"UTF-16":          "\xff\xfe" + strings.Join(strings.Split(twoStates, ""), "\x00") + "\x00",
	} {
		t.Run(form, func(t *testing.T) {
			m := open(t, scripted(t, content), nil)
			for range 2 { // A second run starts from the top.
				replies := map[string]int{}
				for _, step := range [][2]string{
					{"plan", "plan 1"}, {"other", "first"}, {"plan", "plan 2"}, {"plan", "second"}, {"other", "third"}, {"check", "check 1"},
				} {
					expect(t, m.Ask(t.Context(), model.Request{State: step[0], Replies: replies}), model.Reply{Stop: model.Done, Text: step[1]})
					replies[step[0]]++
				}
				got := m.Ask(t.Context(), model.Request{State: "check", Replies: replies})
				expect(t, got, model.Reply{Stop: model.Failed, Permanent: true, Error: `exhausted: no reply is left for the state "check"`})
			}
		})
	}
}

func TestScriptedReplies(t *testing.T) {
	for line, want := range map[string]model.Reply{
		`{"output": {"z":9007199254740993,"a":0.10}}`: {Stop: model.Done, Text: `{"z":9007199254740993,"a":0.10}`},
		`{"output": null}`:                            {Stop: model.Done, Text: "null"},
		`{"output": "yes"}`:                           {Stop: model.Done, Text: `"yes"`},
		`{"text": ""}`:                                {Stop: model.Done},
		`{"text": "a\u0000b"}`:                        {Stop: model.Done, Text: "a\x00b"},
		`{"output": ["\udc00"]}`:                      {Stop: model.Malformed, Error: "not Unicode"},

		`{"text": "ok", "usage": {"input": 11, "output": 7}}`:     {Stop: model.Done, Text: "ok", Usage: used},
		`{"text": "\ud800", "usage": {"input": 11, "output": 7}}`: {Stop: model.Malformed, Error: "not Unicode", Usage: used},
	} {
		expect(t, open(t, scripted(t, line), nil).Ask(t.Context(), model.Request{Output: []byte("{}")}), want)
	}
	got := open(t, scripted(t, `{"output": "yes"}`), nil).Ask(t.Context(), model.Request{})
	expect(t, got, model.Reply{Stop: model.Done, Text: "yes"})
}

func TestScriptedCalls(t *testing.T) {
	m := open(t, scripted(t, `{"text": "Paying.", "calls": [{"tool": "pay", "id": "a", "args": {"z":9007199254740993,"a":0.10}}, `+
		`{"tool": "no such"}, {"tool": "", "id": "a", "args": [1]}, {"tool": "pay", "args": {"a":1,"a":2}}]}`), nil)
	for range 2 {
		got := m.Ask(t.Context(), model.Request{Output: []byte("{}")})
		expect(t, got, model.Reply{Stop: model.Done, Text: "Paying.", Calls: []model.Call{
			{ID: "a", Name: "pay", Args: `{"z":9007199254740993,"a":0.10}`}, {Name: "no such"}, {ID: "a", Args: "[1]"}, {Name: "pay", Args: `{"a":1,"a":2}`},
		}})
		got.Calls[0].ID = "changed by one run"
	}
	got := open(t, scripted(t, `{"calls": [{"tool": "pay", "args": {"to": "\ud800"}}]}`), nil).Ask(t.Context(), model.Request{})
	expect(t, got, model.Reply{Stop: model.Malformed, Error: "not Unicode"})
}

func TestABadScriptNamesTheLineAndAFix(t *testing.T) {
	for line, want := range map[string]string{
		`{"ouptut": 1}`:      `unknown key "ouptut"; did you mean "output"?`,
		`{"calls": {}}`:      `"calls" must be a list`,
		`{"calls": ["pay"]}`: "call 1: it is not an object",
		`{"calls": [{"tool": "a"}, {"args": {}}]}`: `call 2: "tool" must be the name`,
		`{"calls": [{"tool": "a", "arg": {}}]}`:    `call 1: unknown key "arg"; did you mean "args"?`,
		`{"calls": [{"tool": "a", "id": 1}]}`:      `call 1: "id" must be a string`,
		`{"calls": [], "output": 1}`:               `the line has both "output" and "calls"`,
		`{"state": "plan"}`:                        "the line has no reply; write",
		`{"output": 1, "text": "1"}`:               "the line has both",
		`{"text": "a", "text": "b"}`:               `the key "text" is repeated`,
		`{"text": 1}`:                              `"text" must be a string`,
		`{"text": "a", "state": null}`:             `"state" must be the name`,
		`{"text": "a", "state": 3}`:                `"state" must be the name`,
		`{"text": "a", "usage": {"in": 1}}`:        `"usage" must count`,
		`{"text": "a", "usage": {"input": -1}}`:    `"usage" must count`,
		`{"text": "a"},`:                           "more follows the reply",
		`{"text": "a"} {"text": "b"}`:              "more follows the reply",
		`{`:                                        "not valid JSON",
		`{"output": {owed: true}}`:                 "not valid JSON",
		`["a"]`:                                    "the line is not a JSON object",
		"{\"text\": \"caf\xe9\"}":                  "the line is not UTF-8",
	} {
		_, err := tryOpen(scripted(t, "{\"text\": \"fine\"}\n\n"+line+"\n"), nil)
		expectError(t, err, "replies.jsonl:3: "+want)
	}
	for _, file := range []string{t.TempDir(), filepath.Join(t.TempDir(), "absent.jsonl")} {
		_, err := tryOpen("script:"+file, nil)
		expectError(t, err, file+": can't read the script")
	}
}

func TestTheLongestLine(t *testing.T) {
	testenv.Slow(t)
	longest := strings.Repeat("a", 16<<20-len(`{"text":""}`))
	got := open(t, scripted(t, `{"text":"`+longest+"\"}\r\n"), nil).Ask(t.Context(), model.Request{})
	expect(t, got, model.Reply{Stop: model.Done, Text: longest})
	for _, more := range []string{"a", "aaaa"} {
		_, err := tryOpen(scripted(t, `{"text":"`+longest+more+"\"}\n"), nil)
		expectError(t, err, "replies.jsonl:1: the line is longer than the limit of 16 MiB")
	}
}

func BenchmarkScript(b *testing.B) {
	m := open(b, scripted(b, twoStates), nil)
	request := model.Request{State: "plan", Replies: map[string]int{"plan": 2, "other": 1}}
	b.ReportAllocs()
	for b.Loop() {
		m.Ask(b.Context(), request)
	}
}
