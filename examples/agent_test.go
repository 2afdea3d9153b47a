package examples_test

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/builtin/file"
	"github.com/pawl/pawl/examples"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/testing/must"
	"github.com/pawl/pawl/internal/testing/testenv"
)

const (
	soundPlan = `{"action": "list_files", "params": {}, "confidence": 0.9}`
	iteration = "EXECUTE OBSERVE LOOP_CHECK "
	unwritten = "stopped without writing report.md"
	// question begins the name of a case whose input has no deliverable.
	question = "a question"
)

var (
	lists   = calls("list_files", `{}`)
	reads   = calls("read_file", `{"path": "incidents/102.md"}`)
	reports = calls("write_file", `{"path": "report.md", "text": "done"}`)
	strays  = calls("write_file", `{"path": "incidents/102.md", "text": "Status: closed"}`)
)

func searches(n int) (replies []pawl.Reply) {
	for i := range n {
		replies = append(replies, calls("search_files", fmt.Sprintf(`{"text": "word %d"}`, i)))
	}
	return replies
}

func TestAgentTakesEveryTransitionAndNoOther(t *testing.T) {
	testenv.Slow(t)
	type turns = []pawl.Reply
	cases := []struct {
		name, plan string
		turns      turns
		// path follows INTAKE and PLAN.
		path, result string
	}{
		{"a plan that is not JSON", "I would list the files.", nil, "HALT", "invalid: "},
		{"a confidence out of range", `{"action": "list_files", "confidence": 7}`, nil, "HALT", "invalid: "},
		{"no action", `{"params": {}, "confidence": 1}`, nil, "DECIDE HALT", "no action"},
		{"a null action", `{"action": null}`, nil, "DECIDE HALT", "no action"},
		{"a blank action", `{"action": " "}`, nil, "DECIDE HALT", "no action"},
		{"unsure", `{"action": "list_files", "confidence": 0.49}`, nil, "DECIDE HALT", "under 0.5"},
		{"a confidence of zero, even to finish", `{"action": "finish", "confidence": 0}`, nil, "DECIDE HALT", "under 0.5"},
		{"just sure enough", `{"action": "finish", "confidence": 0.5}`, nil, "DECIDE HALT", unwritten},
		{"no confidence given", `{"action": "finish"}`, nil, "DECIDE HALT", unwritten},
		{"a null confidence", `{"action": "finish", "confidence": null}`, nil, "DECIDE HALT", unwritten},
		{"no call, and a false claim", soundPlan, turns{says("I wrote it.")}, "DECIDE EXECUTE HALT", unwritten},
		{"a denied write, and a false claim", soundPlan, turns{strays, says("I wrote it.")}, "DECIDE " + iteration + "EXECUTE HALT", unwritten},
		{
			"a failed write, and a false claim", soundPlan, turns{calls("write_file", `{"path": "report.md", "text": "\u0000"}`), says("I wrote it.")},
			"DECIDE " + iteration + "EXECUTE HALT", unwritten,
		},
		{
			"an empty file, and a false claim", soundPlan, turns{calls("write_file", `{"path": "report.md", "text": " "}`), says("I wrote it.")},
			"DECIDE " + iteration + "EXECUTE HALT", unwritten,
		},
		{question + " that needs no work", `{"action": "finish"}`, nil, "DECIDE FINALIZE", `"iterations":0`},
		{question + " and its answer", soundPlan, turns{says("Two.")}, "DECIDE EXECUTE FINALIZE", `"answer":"Two.","goal_reached":false`},
		{"the model fails", soundPlan, nil, "DECIDE EXECUTE HALT", "failed: no reply is left"},
		{"a cut-off reply is tried again", soundPlan, turns{{CutOff: true}, reports}, "DECIDE " + iteration + "FINALIZE", `"goal_reached":true`},
		{
			"results merge until the goal is reached", soundPlan,
			turns{reads, calls("read_file", `{"path": "./incidents/101.md"}`, "read_file", `{"path": "missing"}`), reports},
			"DECIDE " + strings.Repeat(iteration, 3) + "FINALIZE", `"read":["incidents/101.md","incidents/102.md"],"written":["report.md"]`,
		},
		{"a call twice", soundPlan, turns{lists, lists, reports}, "DECIDE " + strings.Repeat(iteration, 3) + "FINALIZE", `"goal_reached":true`},
		{"a call three times", soundPlan, turns{lists, lists, lists}, "DECIDE " + strings.Repeat(iteration, 3) + "HALT", "keeps repeating"},
		{"two calls by turns", soundPlan, turns{lists, reads, lists, reads, lists}, "DECIDE " + strings.Repeat(iteration, 5) + "HALT", "keeps repeating"},
		{"a denied call three times", soundPlan, turns{strays, strays, strays}, "DECIDE " + strings.Repeat(iteration, 3) + "HALT", "keeps repeating"},
		{"the goal in the last iteration", soundPlan, append(searches(49), reports), "DECIDE " + strings.Repeat(iteration, 50) + "FINALIZE", `"iterations":50`},
		{"one iteration too many", soundPlan, append(searches(50), reports), "DECIDE " + strings.Repeat(iteration, 50) + "HALT", "not reached in 50 iterations"},
		{"the tokens run out", soundPlan, turns{{Calls: lists.Calls, InputTokens: 1e6}}, "DECIDE " + iteration + "EXECUTE HALT", "budget: "},
	}
	taken := map[string]bool{}
	for _, c := range cases {
		want := strings.Fields("INTAKE PLAN " + c.path)
		for i := range want[1:] {
			taken[want[i]+"→"+want[i+1]] = true
		}
		t.Run(c.name, func(t *testing.T) {
			s := newStage(t, "agent", cast{"planner": {says(c.plan)}, "worker": c.turns})
			var input any = s.input("input.json")
			if strings.HasPrefix(c.name, question) {
				input = map[string]string{"goal": "How many incidents are open?"}
			}
			run := s.run(input)
			if !slices.Equal(run.Path, want) || (run.Status == pawl.Succeeded) != (run.State == "FINALIZE") {
				t.Errorf("the run %s by %v (%s), want %v", run.Status, run.Path, run.Error, want)
			}
			mentions(t, string(run.Result), c.result)
			if n := len(s.asked["planner"]); n != 1 {
				t.Errorf("PLAN made %d requests", n)
			}
		})
	}

	want := strings.Fields(`DECIDE→EXECUTE DECIDE→FINALIZE DECIDE→HALT EXECUTE→FINALIZE EXECUTE→HALT EXECUTE→OBSERVE
		INTAKE→PLAN LOOP_CHECK→EXECUTE LOOP_CHECK→FINALIZE LOOP_CHECK→HALT OBSERVE→LOOP_CHECK PLAN→DECIDE PLAN→HALT`)
	for what, edges := range map[string]map[string]bool{"the cases take": taken, "the machine has": agentEdges(t)} {
		if got := slices.Sorted(maps.Keys(edges)); !slices.Equal(got, want) {
			t.Errorf("%s %v, want %v", what, got, want)
		}
	}
}

func agentEdges(t *testing.T) map[string]bool {
	funcs, edges := map[string]pawl.Func{}, map[string]bool{}
	for _, f := range file.Funcs() {
		funcs[f.Name] = f
	}
	m, err := machine.Open("agent/machine.yaml", examples.FS.ReadFile, funcs)
	if err != nil {
		t.Fatal(err)
	}
	for _, state := range m.Order {
		for _, edge := range state.Edges() {
			edges[state.Name+"→"+edge.To.Name] = true
		}
	}
	return edges
}

func TestAgentStaysInItsFolder(t *testing.T) {
	s := newStage(t, "agent", cast{"planner": {says(soundPlan)}, "worker": {
		calls("read_file", `{"path": "../machine.yaml"}`, "read_file", `{"dir": "other", "path": "note.txt"}`, "delete_file", `{}`),
		strays, reads, reports,
	}})
	must.NoError(s.t, os.Mkdir(filepath.Join(s.dir, "other"), 0o755))
	must.NoError(s.t, os.WriteFile(filepath.Join(s.dir, "other", "note.txt"), []byte("not for the agent"), 0o644))
	mentions(t, string(s.run(s.input("input.json")).Result), `"read":["incidents/102.md"],"written":["report.md"]`)
	received := s.received("worker")
	mentions(t, received, "is not a path inside the folder", "note.txt: ", `no tool "delete_file"`, "write only the deliverable", "Status: open")
	omits(t, received, "pawl: 1", "not for the agent", "the agent may write only", s.dir)
	for _, tool := range s.asked["worker"][0].Tools {
		if omits(t, string(tool.Args), `"dir"`); tool.Description == "" {
			t.Errorf("%s has no description", tool.Name)
		}
	}
}

func TestAgentHaltsWhenItsTimeIsUp(t *testing.T) {
	s := newStage(t, "agent", cast{"planner": {says(soundPlan)}, "worker": searches(50)})
	s.during = func(context.Context, string) error { s.pass(8 * time.Minute); return nil }
	run := s.run(s.input("input.json"))
	if mentions(t, string(run.Result), "time: 30m"); run.State != "HALT" {
		t.Errorf("the run ended by %v", run.Path)
	}
}

func TestAgentReadmeShowsThePlainForm(t *testing.T) {
	readme, _ := fs.ReadFile(examples.FS, "agent/README.md")
	plain, _ := fs.ReadFile(examples.FS, "agent/plain.yaml")
	mentions(t, strings.ReplaceAll(string(readme), "\r", ""), "```yaml\n"+strings.ReplaceAll(string(plain), "\r", "")+"```")
}
