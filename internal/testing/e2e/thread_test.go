package e2e

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/testing/must"
	"github.com/pawl/pawl/internal/testing/testenv"
)

// agent gives a machine that offers tools until a reply proposes no call. top
// declares them.
func agent(top, tools string) string {
	return "pawl: 1\nname: agent\nmodel: openai/scripted\n" + top + `
start: think
states:
  think:
    ask: Help.
    see: input
    thread: chat
    tools: [` + tools + `]
    next: [{if: size(last.calls) > 0, to: work}, {to: done}]
  work: {act: chat, next: think}
  done: {end: success, result: last.result}
`
}

// proposeOnce proposes calls in its first reply alone.
func proposeOnce(calls ...string) func(int, chatRequest) []string {
	return func(n int, _ chatRequest) []string {
		if n > 1 {
			return nil
		}
		return calls
	}
}

func (s *strictProvider) wantObservations(t *testing.T, want ...string) {
	t.Helper()
	all := s.received()
	if got := all[len(all)-1].observations(); !slices.Equal(got, want) {
		t.Errorf("the model is told %q, want %q", got, want)
	}
}

func TestARuleLetsTwoOfThreePaymentsThrough(t *testing.T) {
	p := newProject(t)
	p.write("machine.yaml", agent(`
tools:
  pay: {exec: [stub, record, echo]}
rules:
  two: {tools: [pay], require: "size(calls.filter(c, c.tool == 'pay')) < 2", reason: we suspect fraud}`, "pay"))
	model := p.provide(proposeOnce("pay", `{"n":9007199254740993}`, "pay", `{"n":2}`, "pay", `{"n":3}`))
	p.pawl(0, "run", "machine.yaml", "--id", "one")
	p.wantLedger(`{"n":9007199254740993}`, `{"n":2}`)
	model.wantObservations(t, `{"n":9007199254740993}`+"\n", `{"n":2}`+"\n", "Error: the call was not permitted")
	for _, r := range model.received() {
		if strings.Contains(r.body, "fraud") {
			t.Errorf("the model received the rule's reason: %s", r.body)
		}
	}
	p.pawl(0, "show", "one").stdout.mentions(t, "we suspect fraud")
	p.pawl(0, "replay", "one")
}

func TestEachCallIsObservedOnceAfterACrash(t *testing.T) {
	p := newProject(t)
	p.write("machine.yaml", agent(`
tools:
  look: {exec: [stub, record, await=go, echo], effect: read}
  pay: {exec: [stub, record, await=never]}`, "look, pay"))
	model := p.provide(proposeOnce("look", `{"n":1}`, "rob", `{}`, "pay", `{"n":2}`, "look", `[]`, "look", `{"n":3}`))
	p.killAt(1, "run", "machine.yaml", "--id", "one")
	p.write("go", "")
	p.killAt(3, "resume", "one")
	p.pawl(3, "resume", "one")
	p.pawl(0, "resolve", "one", "--outcome", "failed")
	p.pawl(0, "resume", "one")
	p.wantLedger(`{"n":1}`, `{"n":1}`, `{"n":2}`, `{"n":3}`)
	model.wantObservations(t, `{"n":1}`+"\n", `Error: no tool "rob" is offered here`, "Error: pawl stopped while the call was running",
		"Error: bad arguments: expected an object, and got a value of type array", `{"n":3}`+"\n")
	p.pawl(0, "replay", "one")
}

// killAt kills a command once so many calls have been made.
func (p *project) killAt(calls int, args ...string) {
	p.t.Helper()
	c := p.start(args...)
	p.awaitLines("ledger.jsonl", calls)
	must.NoError(p.t, c.Process.Kill())
	c.wait()
}

func TestALongThreadStoresEachMessageOnce(t *testing.T) {
	p := newProject(t)
	p.write("machine.yaml", strings.Replace(agent(`
budget: {steps: 9000, model_calls: 9000}
tools:
  big: {mcp: {command: [mcpserver]}, effect: read}`, "big"), "    thread:", "    max_input_chars: 9000000\n    thread:", 1))
	store := func(turns int) []byte {
		var script strings.Builder
		for i := range turns {
			fmt.Fprintf(&script, `{"text": "said-%d.", "calls": [{"tool": "big", "args": {"bytes": 5000, "mark": "given-%[1]d."}}]}`+"\n", i)
		}
		p.write("script.jsonl", script.String()+`{"text": "done"}`)
		file := strconv.Itoa(turns) + ".db"
		p.pawl(0, "run", "machine.yaml", "--model", "script:script.jsonl", "--store", file, "--json")
		data, err := os.ReadFile(p.path(file))
		must.NoError(t, err)
		return data
	}
	short, long := store(500), store(1000)
	ratio := float64(len(long)) / float64(len(short))
	t.Logf("500 turns take %d bytes, and 1,000 take %d: %.2f times", len(short), len(long), ratio)
	if ratio < 1.8 || ratio > 2.1 || len(long) < 1000*5000 || len(long) >= 2*1000*5000 {
		t.Error("want about twice, and one copy of each result")
	}
	for _, text := range []string{"said-7.", "given-7."} {
		if n := bytes.Count(long, []byte(text)); n != 1 {
			t.Errorf("%s is stored %d times", text, n)
		}
	}
}

func TestAnAgentOnTheOfficialFilesystemServer(t *testing.T) {
	testenv.Program(t, "mcp-server-filesystem")
	p := newProject(t)
	must.NoError(t, os.Mkdir(p.path("files"), 0o700))
	p.write("files/in.txt", "hello")
	p.write("machine.yaml", agent(`
tools:
  read_text_file: {mcp: {command: [mcp-server-filesystem, ./files]}, effect: read}
  write_file: {mcp: {command: [mcp-server-filesystem, ./files]}, bind: {content: "'bound'"}}
rules:
  writes: {tools: [write_file], else: approve}`, "read_text_file, write_file"))
	path := func(name string) string { return fmt.Sprintf(`{"path":%q}`, filepath.Join(p.dir, "files", name)) }
	model := p.provide(proposeOnce("read_text_file", path("in.txt"), "read_text_file", `{"path":7}`, "write_file", path("out.txt")))
	p.pawl(3, "run", "machine.yaml", "--id", "one")
	p.pawl(0, "approve", "one")
	p.pawl(0, "resume", "one")
	p.pawl(0, "replay", "one")

	last := model.received()[1]
	written, err := os.ReadFile(p.path("files/out.txt"))
	must.NoError(t, err)
	if told := last.observations(); told[0] != "hello" || !strings.Contains(told[1], "bad arguments: path") || string(written) != "bound" {
		t.Errorf("the model is told %q, and the file holds %q", told, written)
	}
	if !strings.Contains(last.body, `"required":["path"]`) || strings.Contains(last.body, `"content":{"type"`) {
		t.Errorf("the model is not offered the server's schema without what is bound: %s", last.body)
	}
}
