package transcript

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/testing/must"
)

func readLines(t *testing.T, r *Reader, err error) (lines []Line) {
	t.Helper()
	for err == nil {
		var line Line
		line, err = r.Next()
		if err == nil {
			lines = append(lines, line)
		}
	}
	if !errors.Is(err, io.EOF) {
		t.Fatal(err)
	}
	return lines
}

// lastAndNew sketches a file's last transcript, and counts the calls that are not repeats.
func lastAndNew(t *testing.T, file string) (last string, calls int) {
	t.Helper()
	r, err := NewReader(strings.NewReader(file))
	for _, line := range readLines(t, r, err) {
		if line.Err != nil {
			t.Fatalf("line %d: %v", line.Number, line.Err)
		}
		for _, turn := range line.Transcript.Turns {
			for _, c := range turn.Calls {
				if c.RepeatedFrom == 0 {
					calls++
				}
			}
		}
		last = sketch(line.Transcript)
	}
	return last, calls
}

// The frameworks' files were written by testdata/record.py. The sessions were written by
// Claude Code and Codex on a scripted model, and trimmed.
func TestRecordedFiles(t *testing.T) {
	const (
		agents = `u"refund A" | a"" look{"id": "A"}>{'total': 5} | a"" look{"id": "B"}!An error occurred while running the tool. | a"done"`
		spaced = `u"refund A" | a"" look{"id": "A"}>{"total": 5} | a"" look{"id": "B"}!no such order | a"done"`
		tight  = `u"refund A" | a"" look{"id": "A"}>{"total":5} | a"" look{"id": "B"}!no such order | a"done"`
	)
	for name, c := range map[string]struct {
		want  string
		calls int
	}{
		"openai-agents.jsonl": {agents, 2}, "responses-log.jsonl": {agents, 2}, "responses-chained.jsonl": {agents, 2},
		"langchain-dict.jsonl": {spaced, 2}, "langchain-dump.jsonl": {spaced, 2}, "langchain-dumpd.jsonl": {spaced, 2}, "langsmith.jsonl": {spaced, 2},
		"pydantic-ai.json": {tight, 2}, "otel-spans.jsonl": {tight, 2}, "otel-otlp.json": {tight, 2},
		"claude-code.jsonl": {`u"hello" | a"" Bash{"command": "cd sub && echo hi"}>hi | a"" Bash{"command": "false"}!Exit code 1 Read{"file_path": "../a.txt"}>1` + "\thi\n2\t", 3},
		"codex.jsonl": {`u"hello" | a"" exec_command{"cmd": "echo hi"}>Chunk* exec_command{"cmd": "cat .env"}!Command blocked* exec_command{"cmd": "ls nothing"}!Chunk*` +
			` | a"" apply_patch{"input":"*"}>Exit code: 0* | a"done"`, 4},
	} {
		t.Run(name, func(t *testing.T) {
			data, err := os.ReadFile(filepath.Join("testdata/recorded", name))
			if err != nil {
				t.Fatal(err)
			}
			records := strings.Split(strings.TrimSpace(string(data)), "\n")
			forms := []string{string(data), "[\n" + strings.Join(records, ",\n") + "\n]"}
			if name == "langsmith.jsonl" || name == "otel-spans.jsonl" {
				slices.Reverse(records)
				forms = append(forms, strings.Join(records, "\n"), string(data)+string(data))
			}
			want := regexp.MustCompile("(?s)^" + strings.ReplaceAll(regexp.QuoteMeta(c.want), `\*`, ".*") + "$")
			for i, file := range forms {
				if got, calls := lastAndNew(t, file); !want.MatchString(got) || calls != c.calls {
					t.Errorf("form %d has %d calls:\n got %s\nwant %s", i, calls, got, c.want)
				}
			}
		})
	}
}

func TestWhichCallsAreNew(t *testing.T) {
	logged := func(response string, request ...string) string {
		return `{"request":{"messages":` + list(request...) + `},"response":` + response + "}\n"
	}
	const done, other = `{"role":"assistant","content":"done"}`, `{"role":"user","content":"ho"}`
	call, result := asks("1", "f"), answer("1", "", "F")
	first, second := logged(call, hello), logged(done, hello, call, result)
	root := func(id, start string, messages ...string) string {
		return fmt.Sprintf(`{"run_type":"chain","trace_id":%q,"start_time":%q,"outputs":{"messages":%s}}`+"\n", id, start, list(messages...))
	}
	for name, c := range map[string]struct {
		file string
		want int
	}{
		"a log":                             {first + second, 1},
		"a request sent again":              {first + logged(`{"error":{}}`, hello, call, result) + second + second, 1},
		"a log that begins midway":          {second + logged(asks("2", "g"), hello, call, result, done, other), 2},
		"interleaved":                       {first + logged(call, other) + second + logged(done, other, call, result), 2},
		"the same conversation twice":       {first + second + first + second, 2},
		"the newest line first":             {logged(asks("2", "g"), hello, call, result, done, other) + second + first, 2},
		"the same whole line twice":         {second + second, 2},
		"lines with no response":            {list(hello, call) + "\n" + list(hello, call, result, done), 2},
		"a log, then a plain line":          {first + list(hello, call, result, done), 2},
		"times with no colon in their zone": {root("b", "2030-01-01T00:00:02+0000", hello, call, result, done, other, done) + root("a", "2030-01-01T00:00:01+0000", hello, call, result, done), 1},
		"a thread's traces, last first":     {root("b", "2030-01-01 00:00:02", hello, call, result, done, other, done) + root("a", "2030-01-01 00:00:01", hello, call, result, done), 1},
	} {
		if _, got := lastAndNew(t, c.file); got != c.want {
			t.Errorf("%s: %d calls are new, want %d", name, got, c.want)
		}
	}
}

func TestTextThatIsLeftOutIsKnownOfTheCallsAfterIt(t *testing.T) {
	entry := func(fields, message string) string {
		return `{"type":"user","sessionId":"s",` + fields + `"message":` + message + "}\n"
	}
	call := asks("1", "f")
	for file, want := range map[string]string{
		list(hello, call): `u"hi" | a"" f false`,
		list(`{"role":"user","content":[{"type":"text","text":"hi"},{"type":"document"}]}`, call):                             `u"hi" | a"" f true`,
		list(hello, `{"role":"assistant","content":[{"type":"web_fetch_tool_result"}]}`, call):                                `u"hi" | a"" f true`,
		list(hello, `{"type":"file_search_call"}`, call):                                                                      `u"hi" | a"" f true`,
		list(hello, answer("9", "g", "G"), call):                                                                              `u"hi" | a"" f +orphan true`,
		list(`{"type":"human","content":["hi",{"type":"file"}]}`, call):                                                       `u"hi" | a"" f true`,
		entry("", `{"role":"user","content":"<system-reminder>a</system-reminder>b</system-reminder> hi"}`) + entry("", call): `u"hi" | a"" f true`,
		entry(`"isSidechain":true,`, hello) + entry(`"isSidechain":true,`, call):                                              `a"" f true`,
	} {
		got := must.Value(parse(file))
		if got := fmt.Sprint(sketch(got), " ", got.Turns[len(got.Turns)-1].Calls[0].AfterUnread); got != want {
			t.Errorf("%s\n got %s\nwant %s", file, got, want)
		}
	}
}

func TestSessionsKeepOutWhatIsNotTheirs(t *testing.T) {
	entry := func(fields, message string) string {
		return `{"type":"user","sessionId":"s",` + fields + `"message":` + message + "}\n"
	}
	claude := entry(`"isSidechain":true,`, hello) + entry(`"isMeta":true,`, hello) + entry("", `{"role":"user","content":"<bash-stdout>x"}`) +
		entry("", asks("1", "f")) + entry("", `{"role":"user","content":[{"type":"tool_result","content":"Error log"}]}`)
	codex := `{"type":"response_item","payload":{"type":"function_call","call_id":"1","name":"f"}}
		{"type":"event_msg","payload":{"item":{"id":"1","status":"failed"}}}
		{"type":"response_item","payload":{"type":"function_call_output","call_id":"1","output":"no"}}`
	for file, want := range map[string]string{claude: `a"" f>Error log`, codex: `a"" f!no`} {
		if got, _ := lastAndNew(t, file); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestAFolderGoesOnAfterADamagedFile(t *testing.T) {
	dir := t.TempDir()
	for name, content := range map[string]string{"a.json.gz": zipped(list(hello))[:3], "b.jsonl": list(hello), ".c.json": "x", "d.txt": "x"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	r, skipped, err := Open(dir)
	lines := readLines(t, r, err)
	if len(lines) != 2 || lines[0].Err == nil || lines[1].Err != nil || filepath.Base(lines[1].File) != "b.jsonl" || !slices.Equal(skipped, []string{"d.txt"}) {
		t.Errorf("got %+v, and skipped %q", lines, skipped)
	}
}

func TestHeldTracesAreBounded(t *testing.T) {
	var g gatherer
	add := func(trace string, bytes int) error {
		return g.add(piece{key: gatherKey{trace: trace}, tool: &toolRun{name: "f", args: quote("{}")}}, "", 1, bytes)
	}
	given := 0
	for i := range 200 {
		if err := add(strconv.Itoa(i), 1<<20); err != nil {
			t.Fatal(err)
		}
		given += len(g.makeRoom())
		if g.bytes > maxHeldBytes || given+len(g.open) != i+1 {
			t.Fatalf("after %d traces, %d bytes are held and %d traces given out", i+1, g.bytes, given)
		}
	}
	if add("0", 1) == nil {
		t.Error("a trace that was given out took another span")
	}
	err := add("long", maxHeldBytes+1)
	if lines := g.release(func(c *gathering) bool { return c.key.trace == "long" }); err != nil || lines[0].Err == nil {
		t.Errorf("a trace past the limit gave %+v and %v", lines, err)
	}
}
