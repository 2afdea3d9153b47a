package machine

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/effect/tool"
)

const minimal = "pawl: 1\nname: m\nstart: done\nstates: {done: {end: success}}\n"

var funcs = map[string]tool.Func{
	"find_order": {Name: "find_order", Effect: "read", Result: `{"type":"object"}`},
	"wipe":       {Name: "wipe", Effect: "write"},
	"broken":     {Name: "broken", Args: `{"type":"thing"}`},
}

func fixture(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name+".yaml"))
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}

// edited gives a fixture with the first of each old text replaced by the new one after it.
func edited(t *testing.T, name string, oldNew ...string) string {
	t.Helper()
	source := fixture(t, name)
	for pair := range slices.Chunk(oldNew, 2) {
		if !strings.Contains(source, pair[0]) {
			t.Fatalf("%s lacks %q", name, pair[0])
		}
		source = strings.Replace(source, pair[0], pair[1], 1)
	}
	return source
}

func load(t *testing.T, source string) *Machine {
	t.Helper()
	m, err := Load("m.yaml", []byte(source), funcs)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func tree(t *testing.T, source string) *node {
	t.Helper()
	report := &document.Report{}
	n := document.YAML([]byte(source), report)
	if err := report.Err(); err != nil {
		t.Fatal(err)
	}
	return n
}

// expect takes pairs of what was found and what it should print as.
func expect(t *testing.T, gotWant ...any) {
	t.Helper()
	for i := 0; i < len(gotWant); i += 2 {
		if got, want := fmt.Sprint(gotWant[i]), fmt.Sprint(gotWant[i+1]); got != want {
			t.Errorf("pair %d: got %s, want %s", i/2+1, got, want)
		}
	}
}

func TestRefundLoads(t *testing.T) {
	m := load(t, fixture(t, "refund"))
	var edges []string
	for _, s := range m.Order {
		for _, e := range s.Edges() {
			edges = append(edges, fmt.Sprintf("%s-%s>%s", s.Name, e.Caught, e.To.Name))
		}
	}
	rules := m.Tools["refund"].Rules
	expect(t,
		m.Start.Name, "lookup",
		edges, "[lookup->assess assess->pay assess->declined pay->paid pay-denied>declined]",
		m.Budget, Budget{Steps: 20, ModelCalls: 3, ToolCalls: 5, Tokens: 20000, TimeMS: 300_000, Delegations: 100, Handoffs: 10, Depth: 8, Children: 16},
		len(m.Tools["get_order"].Rules), 0,
		rules[0].Approval == nil, true,
		*rules[1].Approval, Approval{Count: 1},
		m.States["paid"].Success, true,
		m.States["declined"].Success, false)
}

func TestDefaults(t *testing.T) {
	m, refund := load(t, fixture(t, "everything")), load(t, fixture(t, "refund"))
	assess := refund.States["assess"]
	expect(t,
		load(t, minimal).Budget, Budget{Steps: 1000, ModelCalls: 100, ToolCalls: 1000, Tokens: 1_000_000, TimeMS: 3_600_000, Delegations: 100, Handoffs: 10, Depth: 8, Children: 16},
		assess.Attempts, 1,
		assess.Timeout, 10*time.Minute,
		assess.MaxVisits, 0,
		refund.States["pay"].Concurrency, 1,
		m.States["buy"].Concurrency, maxConcurrency,
		m.States["clear"].Timeout, "0s",
		m.Tools["order"].Effect, Write,
		m.Tools["find"].Effect, Read,
		m.Tools["order"].Env[:2], []EnvVar{{Name: "ORDER_TOKEN", From: "ORDER_TOKEN", Secret: true}, {Name: "REGION", From: "REGION"}},
		m.Tools["order"].Env[2].Secret, false,
		len(m.States["plan"].Catch), len(Catchable))
}

func TestWaitShorthands(t *testing.T) {
	m := load(t, edited(t, "everything", "{signal: delivered}", "delivered", "{timer: 1h}", "2d30m"))
	expect(t, m.States["arrive"].Signal, "delivered", m.States["rest"].Timer, "48h30m0s")
}

func TestChooseAddsTheChoiceLast(t *testing.T) {
	q := load(t, fixture(t, "everything")).States["plan"].Question
	expect(t,
		string(q.OutputJSON), `{"required":["why","next_state"],"properties":{"why":{"type":"string"},"crates":{"type":"integer"},`+
			`"next_state":{"type":"string","enum":["clear","done"]}},"type":"object"}`,
		q.Output.Check(map[string]any{"why": "", "next_state": "clear"}), nil,
		q.Output.Check(map[string]any{"why": "", "next_state": "buy"}), `next_state: "buy" is not one of ["clear","done"]`)
}

func TestModels(t *testing.T) {
	refund, own := load(t, fixture(t, "refund")), load(t, fixture(t, "everything"))
	expect(t,
		refund.Models(Casting{Model: ""}), "[anthropic/claude-sonnet-5-5]",
		refund.Models(Casting{Model: "ollama/x"}), "[ollama/x]",
		own.Models(Casting{Model: "ollama/x"}), "[openai/large]",
		own.Models(Casting{Model: "script:s"}), "[script:s]",
		len(load(t, minimal).Models(Casting{Model: "ollama/x"})), 0)
}

func TestHashCoversMeaningAndNotLayout(t *testing.T) {
	source := fixture(t, "everything")
	m := load(t, source)
	for file, same := range map[string]string{
		"comment.yaml": "# a note\n" + source,
		"windows.yaml": "\uFEFF" + strings.ReplaceAll(source, "\n", "\r\n"),
		"windows.JSON": "\uFEFF" + string(tree(t, source).JSON()) + "\r\n",
	} {
		if other, err := Load(file, []byte(same), funcs); err != nil || other.Hash != m.Hash {
			t.Errorf("%s has another hash: %v", file, err)
		}
	}
	if load(t, edited(t, "everything", "<= 10", "<= 11")).Hash == m.Hash {
		t.Error("a changed rule keeps the hash")
	}
	expect(t, load(t, minimal).Hash, value.Sum("pawl/definition/1", []byte(`{"pawl":1,"name":"m","start":"done","states":{"done":{"end":"success"}}}`)))
}

func TestPinnedNeedsNoFunctions(t *testing.T) {
	m := load(t, fixture(t, "everything"))
	pinned, err := Pinned(m.Definition)
	if err != nil {
		t.Fatal(err)
	}
	expect(t, pinned.Hash, m.Hash, pinned.Tools["find"].Effect, Read, pinned.Tools["find"].Result.Shape().Type, "object")
}

func TestTextAndNumbersComeThroughExactly(t *testing.T) {
	long := strings.Repeat("判 שלום ", 1<<17) + "."
	m := load(t, `
pawl: 1
name: no
start: on
states:
  on: {ask: "\0`+long+`", next: 完了}
  完了: {end: success, result: [9007199254740993, 9999999999999999999, "9007199254740993 + 1"]}`)
	pinned, err := Pinned(m.Definition)
	if err != nil {
		t.Fatal(err)
	}
	for _, m := range []*Machine{m, pinned} {
		result, err := m.States["完了"].Result.Eval(nil)
		expect(t, err, nil, m.Name, "no", m.Start.Name, "on",
			m.Start.Question.Instructions == "\x00"+long, true,
			value.Text(result), "[9007199254740993,9999999999999999999,9007199254740994]")
	}
}
