package hook_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/pawl/pawl/internal/app"
	"github.com/pawl/pawl/internal/backend/footprint"
	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/runner/inforce"
	"github.com/pawl/pawl/internal/serve/hook"
	"github.com/pawl/pawl/internal/testing/must"
)

type object = map[string]any

// client plays a coding agent's client, in one session.
type client struct {
	*hook.Hook
	t            *testing.T
	session, dir string
	calls        atomic.Int64
}

func newClient(t *testing.T, source string) *client {
	root := footprint.RealPath(t.TempDir())
	dir := root + "/work"
	store := dir + "/guard/state/pawl.db"
	r := must.Value(app.Open(t.Context(), app.Config{Store: store}))
	t.Cleanup(func() { r.Store.Close() })
	c := &client{t: t, session: "s", dir: dir, Hook: &hook.Hook{
		Client: hook.Claude, Runner: r, Dir: dir, User: core.Person{ID: "ann", Via: core.Asserted}, Lock: store + "-hook",
		Place: footprint.Place{Home: root + "/home", Own: []string{dir + "/guard/machine.yaml"}, Private: []string{store}},
		Hint:  func(words ...string) string { return "pawl " + strings.Join(words, " ") },
	}}
	c.use(source)
	return c
}

func (c *client) use(source string) {
	c.Machine = must.Value(machine.Open("machine.yaml", func(string) ([]byte, error) { return []byte(source), nil }, nil))
}

// send gives "pass", or the decision and its reason.
func (c *client) send(name string, fields object) string {
	c.t.Helper()
	event := object{"hook_event_name": name, "session_id": c.session, "cwd": c.dir}
	maps.Copy(event, fields)
	answer, err := c.Handle(c.t.Context(), must.Value(hook.ReadEvent(strings.NewReader(string(value.Canonical(event))))))
	if err != nil {
		c.t.Errorf("%s: %v", name, err)
		return "error"
	} else if answer == nil {
		return "pass"
	}
	return answer.Output.Decision + ": " + answer.Output.Reason
}

// call proposes a call, and gives its event and the answer.
func (c *client) call(tool string, input object) (object, string) {
	c.t.Helper()
	event := object{"tool_name": tool, "tool_input": input, "tool_use_id": fmt.Sprint("call-", c.calls.Add(1))}
	return event, c.send("PreToolUse", event)
}

// bash proposes a command, whose answer must start with want.
func (c *client) bash(command, want string) object {
	c.t.Helper()
	event, got := c.call("Bash", object{"command": command})
	if !strings.HasPrefix(got, want) {
		c.t.Errorf("%s gives %q, want %q", command, got, want)
	}
	return event
}

// run loads a run, after deriving each of its records again.
func (c *client) run(id journal.RunID) *runner.Run {
	c.t.Helper()
	if checked, err := c.Runner.Replay(c.t.Context(), id); err != nil || !checked.Rederived {
		c.t.Errorf("the run does not replay: %v %v", checked, err)
	}
	return must.Value(c.Runner.Load(c.t.Context(), id, nil))
}

func withRules(rules string) string {
	return `{pawl: 1, name: test, signals: {user: {type: string}}, tools: {Bash: {external: true}},
	  start: s, states: {s: {listen: [Bash]}}, rules: {` + rules + `}}`
}

const testFirst = `tested: {tools: [Bash], tell: test first, require: "args.command != 'push' ||
  calls.exists(c, c.args.command == 'test' && c.status == 'succeeded' && c.result.stdout == 'ok')"}`

func TestCallsWithNoResultBlockNothing(t *testing.T) {
	c := newClient(t, withRules(testFirst))
	for range 30 {
		c.bash("test", "pass")
	}
	c.send("PostToolUseFailure", c.bash("test", "pass"))
	c.bash("push", "deny: pawl: the call was not permitted: test first")
	passed := c.bash("test", "pass")
	passed["tool_response"] = object{"stdout": "ok"}
	c.send("PostToolUse", passed)
	c.send("PostToolUse", passed)
	c.send("PostToolUse", object{"tool_name": "Bash", "tool_use_id": "never proposed"})
	c.bash("push", "pass")
	if run := c.run("s"); run.NeedsPerson() || run.View().Spent.ToolCalls != 33 {
		t.Errorf("the run stands at %+v", run.View())
	}
}

func TestParallelHooksShareOneRun(t *testing.T) {
	c := newClient(t, withRules(`five: {tools: [Bash], require: size(calls) < 5}`))
	var passed atomic.Int64
	var group sync.WaitGroup
	for i := range 12 {
		group.Go(func() {
			if event, got := c.call("Bash", object{"command": fmt.Sprint(i)}); got == "pass" {
				passed.Add(1)
				c.send("PostToolUse", event)
			}
		})
	}
	group.Wait()
	c.run("s")
	if runs := must.Value(c.Runner.Store.Runs(t.Context(), journal.Filter{})); passed.Load() != 5 || len(runs) != 1 {
		t.Errorf("%d calls passed, in %d runs", passed.Load(), len(runs))
	}
}

func TestACallsIDCanComeAgain(t *testing.T) {
	c := newClient(t, withRules(`safe: {tools: [Bash], require: "args.command != 'bad' && size(calls) < 2"}`))
	event := c.bash("good", "pass")
	for _, step := range []struct{ command, want string }{{"good", "pass"}, {"bad", "deny"}, {"good", "pass"}, {"more", "deny"}} {
		event["tool_input"] = object{"command": step.command}
		if got := c.send("PreToolUse", event); !strings.HasPrefix(got, step.want) {
			t.Errorf("%s gives %q, want %q", step.command, got, step.want)
		}
	}
}

const askAboutPush = `review: {tools: [Bash], require: "!args.command.startsWith('push')", else: approve, reason: it is public`

func TestClaudeAsksItsUser(t *testing.T) {
	c := newClient(t, withRules(askAboutPush+`}, after: {tools: [Bash], require: "args.command != 'tag' || calls.exists(c, c.status == 'succeeded')"}`))
	for i := range 110 { // more than a run can have waiting
		c.bash(fmt.Sprint("push ", i), "ask: pawl: it is public (rule review)")
	}
	c.bash("tag", "deny")
	c.send("PostToolUse", c.bash("push", "ask"))
	c.bash("tag", "pass")
	c.bash("push", "ask")
	c.send("UserPromptSubmit", object{"prompt": "no"})
	if c.run("s").NeedsPerson() {
		t.Error("a question that the user has passed over still waits")
	}
	c.bash("push", "ask")
}

func TestTheClientsPromptPassesNoPauseAndNoLimitOfThePolicy(t *testing.T) {
	c, ops := newClient(t, withRules(askAboutPush+"}")), core.Person{ID: "ops", Via: core.Asserted}
	c.bash("push", "ask")
	must.Value(c.Runner.Change(t.Context(), inforce.Change{Action: inforce.Pause, By: ops}))
	c.bash("push", "deny: pawl: an operator has paused")
	c.bash("test", "deny: pawl: an operator has paused")
	must.Value(c.Runner.Change(t.Context(), inforce.Change{Action: inforce.Unpause, By: ops}))
	c.bash("test", "pass")
	file := []byte("{pawl: 1, limits: {few: {max: 5}}}")
	must.Value(c.Runner.SetPolicy(t.Context(), must.Value(machine.LoadPolicy("p.yaml", file)), file, ops, ""))
	c.bash("push", "deny: pawl: this call needs a person's approval")
}

func TestApprovalWhereTheClientCannotAsk(t *testing.T) {
	for name, setup := range map[string]struct {
		client hook.Client
		rule   string
	}{"codex": {hook.Codex, "}"}, "a role": {hook.Claude, ", approval: {role: lead}}"}} {
		t.Run(name, func(t *testing.T) {
			c := newClient(t, withRules(askAboutPush+setup.rule))
			c.Client = setup.client
			const held = "deny: pawl: this call needs a person's approval"
			c.send("PostToolUse", c.bash("push", held))
			c.bash("push", held)
			c.send("UserPromptSubmit", object{"prompt": "wait"})
			must.Value(c.Runner.Decide(t.Context(), "s", core.Input{Kind: core.InputApprove, By: &core.Person{ID: "bob", Roles: []string{"lead"}, Via: core.Asserted}}))
			c.bash("push", "pass")
			c.bash("push", held)
			c.run("s")
		})
	}
}

func TestAnApprovalIsForOneFolder(t *testing.T) {
	c := newClient(t, strings.Replace(withRules(askAboutPush+", approval: {role: lead}}"), "external: true", "external: true, args: {type: object, properties: {command: {}, does: {}}}", 1))
	const held = "deny: pawl: this call needs a person's approval"
	c.bash("push", held)
	must.Value(c.Runner.Decide(t.Context(), "s", core.Input{Kind: core.InputApprove, By: &core.Person{ID: "bob", Roles: []string{"lead"}, Via: core.Asserted}}))
	approvedIn := c.dir
	c.dir += "/other"
	c.bash("push", held)
	c.dir = approvedIn
	c.bash("push", "pass")
}

func TestAnEditBindsTheNextCallAndKeepsThePast(t *testing.T) {
	c := newClient(t, withRules(`no: {tools: [Bash], require: "args.command != 'build'"}`))
	workspace := c.dir
	c.send("UserPromptSubmit", object{"prompt": "deploy it"})
	c.bash("build", "deny")
	passed := c.bash("test", "pass")
	passed["tool_response"] = object{"stdout": "ok"}
	c.send("PostToolUse", passed)

	c.dir += "/sub"
	c.use(withRules(testFirst + `, asked: {tools: [Bash], require: "args.command in ['build', 'push'] || mentions(signals.user, args.command)"}`))
	c.bash("build", "pass")
	c.bash("push", "pass")
	c.bash("deploy", "pass")
	c.bash("test", "deny")
	if got := c.run("s@2").Origin().Input.(object)["workspace"]; got != workspace {
		t.Errorf("the workspace has moved to %s", got)
	}

	c.Runner.Observe = true
	c.bash("test", "pass")
	c.Runner.Observe = false
	c.bash("test", "deny")
	c.bash("push", "pass")
}

func TestBudgetsAndEnds(t *testing.T) {
	c := newClient(t, withRules(""))
	if budget := c.Machine.SessionBudget; budget.ToolCalls < 100_000 || budget.Steps < 100_000 {
		t.Errorf("a session's budget is %+v", budget)
	}
	c.session = "not an/id"
	c.use(strings.Replace(withRules(""), "start:", "budget: {tool_calls: 1}, start:", 1))
	c.bash("a", "pass")
	c.bash("b", "deny")

	c.session = "cancelled"
	event := c.bash("a", "pass")
	must.Value(c.Runner.Decide(t.Context(), "cancelled", core.Input{Kind: core.InputCancel, By: &c.User}))
	c.send("PostToolUse", event)
	c.bash("a", "deny: pawl: the run has ended")
}

func TestPauseAndLimitsHoldASession(t *testing.T) {
	c := newClient(t, strings.Replace(withRules(askAboutPush+"}"), "start:", "limits: {two: {tools: [Bash], max: 2}}, start:", 1))
	c.bash("push", "deny: pawl: this call needs a person's approval") // The client's prompt would reserve nothing.
	c.bash("a", "pass")
	must.Value(c.Runner.Change(t.Context(), inforce.Change{Action: inforce.Pause, By: c.User}))
	c.bash("b", "deny")
	must.Value(c.Runner.Change(t.Context(), inforce.Change{Action: inforce.Unpause, By: c.User}))
	c.bash("b", "pass")
	c.session = "another"
	c.bash("c", "deny")
	c.run("s")
}

func TestAToolThatIsNotListedIsRefused(t *testing.T) {
	c := newClient(t, withRules(""))
	if _, got := c.call("mcp__a__b", object{}); !strings.HasPrefix(got, "deny") || !strings.Contains(got, "`other`") {
		t.Errorf("the answer is %q", got)
	}
}

func TestAMachineDoesItsOwnWorkFirst(t *testing.T) {
	c := newClient(t, `{pawl: 1, name: test, tools: {Bash: {external: true}, prepare: {exec: [touch, prepared]}},
	  start: a, states: {a: {call: prepare, next: s}, s: {listen: [Bash]}}}`)
	c.bash("a", "pass")
	must.Value(os.Stat(filepath.Join(c.dir, "prepared")))
}

func TestSettingsKeepWhatIsThere(t *testing.T) {
	settings := []byte(`{"model": "m", "hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"command": "mine"}]}]}}`)
	for _, command := range []string{"old-pawl", "new-pawl"} {
		settings = must.Value(hook.Settings(hook.Claude, settings, command, 0))
	}
	for text, want := range map[string]int{`"model": "m"`: 1, `"mine"`: 1, "old-pawl": 0, "new-pawl": 5} {
		if got := strings.Count(string(settings), text); got != want {
			t.Errorf("%s occurs %d times, want %d, in %s", text, got, want, settings)
		}
	}
	if _, err := hook.Settings(hook.Codex, []byte("model = 1"), "pawl", 0); err == nil {
		t.Error("a file that is not JSON was replaced")
	}
}
