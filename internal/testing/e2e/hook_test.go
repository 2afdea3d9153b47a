package e2e

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/pawl/pawl/internal/app"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/testing/must"
)

const hookMachine = "coding/machine.yaml"

// hookEvent is about a call of Bash, whose command is only ever judged.
func (p *project) hookEvent(name, session string, call int, command string) string {
	return string(must.Value(json.Marshal(map[string]any{
		"hook_event_name": name, "session_id": session, "cwd": p.dir, "tool_name": "Bash", "tool_use_id": fmt.Sprint("call-", call),
		"tool_input": map[string]any{"command": command}, "tool_response": map[string]any{"stdout": strings.Repeat("ok\n", 300)},
	})))
}

func (p *project) startHook(event string, args ...string) *process {
	c := p.command(append([]string{"hook"}, args...)...)
	c.Stdin = strings.NewReader(event)
	must.NoError(p.t, c.Start())
	return c
}

// answers waits for a hook that does not fail, and gives its decision, or "".
func (c *process) answers() string {
	c.t.Helper()
	if err := c.Wait(); err != nil {
		c.t.Fatalf("the hook failed: %v\n%s", err, c.stderr.String())
	}
	var answer struct {
		HookSpecificOutput struct{ PermissionDecision string }
	}
	if printed := c.stdout.String(); printed != "" {
		must.NoError(c.t, json.Unmarshal([]byte(printed), &answer))
	}
	return answer.HookSpecificOutput.PermissionDecision
}

// blocks requires the one kind of failure on which both clients stop a call.
func (c *process) blocks(cause string) {
	c.t.Helper()
	if code, _ := exitCode(c.Wait()); code != 2 || !strings.Contains(c.stderr.String(), cause) {
		c.t.Errorf("%v exits with %d and says %q, want 2 and %q", c.Args, code, c.stderr.String(), cause)
	}
}

func TestHooksOfOneSessionRunSideBySide(t *testing.T) {
	p := newProject(t)
	p.pawl(0, "init", "coding")
	calls := []struct{ client, command, want string }{
		{"claude", "ls", ""}, {"claude", "ls", ""}, {"codex", "ls", ""}, {"claude", "cat .env", "deny"}, {"claude", "rm $X", "ask"}, {"codex", "rm $X", "deny"},
		{"claude", "touch " + hookMachine, "deny"}, {"claude", "rm coding/.pawl/pawl.db", "deny"}, {"claude", "echo \\ud800", ""},
	}
	var hooks []*process
	for i, call := range calls {
		event := strings.ReplaceAll(p.hookEvent("PreToolUse", "s", i, call.command), `\\u`, `\u`)
		hooks = append(hooks, p.startHook(event, call.client, hookMachine))
	}
	for i, hook := range hooks {
		if got := hook.answers(); got != calls[i].want {
			t.Errorf("%v gives %q", calls[i], got)
		}
	}
	p.startHook(`{"hook_event_name": "Stop"}`, "claude", hookMachine).answers()
	p.pawl(0, "replay", "s", "--store", "coding/.pawl/pawl.db")
}

func TestEveryFailureOfAHookBlocks(t *testing.T) {
	p := newProject(t)
	p.pawl(0, "init", "coding")
	p.write("broken.yaml", "pawl: [")
	p.write("deaf.yaml", "{pawl: 1, name: deaf, start: a, states: {a: {end: success}}}")
	event := p.hookEvent("PreToolUse", "s", 1, "ls")
	for cause, args := range map[string][]string{
		"unknown flag": {"claude", hookMachine, "--obsreve"}, "1 argument": {"claude"}, "claude or codex": {"cursor", hookMachine},
		"can't be read": {"claude", "missing.yaml"}, "broken.yaml": {"codex", "broken.yaml"}, "no listen state": {"claude", "deaf.yaml"},
		"blocked": {"claude", hookMachine, "--store", "broken.yaml"},
	} {
		p.startHook(event, args...).blocks(cause)
	}
	for cause, event := range map[string]string{
		"not a hook's event": event[:40], "no hook_event_name": "{}", "JSON": "", "limit": strings.Repeat(" ", 65<<20) + event,
		"no session_id": p.hookEvent("PreToolUse", "", 1, "ls"), "4 MiB": p.hookEvent("PreToolUse", "s", 1, strings.Repeat("x", 5<<20)),
		"not an object": strings.Replace(event, `{"command":"ls"}`, "null", 1), "duplicate": strings.Replace(event, `"ls"`, `"ls","command":"a"`, 1),
	} {
		p.startHook(event, "claude", hookMachine).blocks(cause)
	}

	// More than a pipe holds is written, so the hook has begun to read when the write returns.
	for cause, timeout := range map[string]string{"stopped": "1m", "no answer within": "500ms"} {
		c := p.command("hook", "claude", hookMachine, "--timeout", timeout)
		input := must.Value(c.StdinPipe())
		must.NoError(t, c.Start())
		if _, err := input.Write(make([]byte, 1<<20)); cause == "stopped" {
			must.NoError(t, err)
			must.NoError(t, c.Process.Signal(syscall.SIGTERM))
		}
		c.blocks(cause)
	}

	// No file can grow, as on a full disk.
	full := p.command()
	full.Path, full.Args = "/bin/sh", []string{"sh", "-c", "ulimit -f 0; exec pawl hook claude " + hookMachine}
	full.Stdin = strings.NewReader(event)
	must.NoError(t, full.Start())
	full.blocks("blocked")

	db := must.Value(sql.Open("sqlite", p.path("coding/.pawl/pawl.db")))
	defer db.Close()
	must.Value(must.Value(db.Conn(t.Context())).ExecContext(t.Context(), "BEGIN IMMEDIATE"))
	p.startHook(event, "claude", hookMachine, "--timeout", "1s").blocks("blocked")
}

func TestHookSettingsWorkFromAnyFolderAndBlockWithoutPawl(t *testing.T) {
	p := newProject(t)
	p.pawl(0, "init", "coding", "it's here")
	p.pawl(0, "hook", "codex", "it's here/machine.yaml", "--observe", "--settings", ".codex/hooks.json")
	var settings struct {
		Hooks map[string][]struct{ Hooks []struct{ Command string } }
	}
	must.NoError(t, json.Unmarshal(must.Value(os.ReadFile(p.path(".codex/hooks.json"))), &settings))
	line := settings.Hooks["PreToolUse"][0].Hooks[0].Command
	for line, want := range map[string]int{line: 0, "/missing" + line: 2} {
		shell := exec.Command("sh", "-c", line)
		shell.Dir, shell.Env, shell.Stdin = t.TempDir(), environment(), strings.NewReader(p.hookEvent("PreToolUse", "s", 1, "cat .env"))
		printed, err := shell.Output()
		if code, _ := exitCode(err); code != want || len(printed) > 0 {
			t.Errorf("%s exits with %d, and prints %q", line, code, printed)
		}
	}
	p.pawl(0, "show", "s", "--store", "it's here/.pawl/pawl.db").stdout.mentions(t, "keep-secrets")
}

// BenchmarkHook compares the coding example's hook with `pawl version`, early and late in a
// session. The three take turns, so that other load weighs on them alike.
func BenchmarkHook(b *testing.B) {
	must.NoError(b, build())
	p := &project{t: b, dir: b.TempDir()}
	p.pawl(0, "init", "coding")
	calls := 0
	call := func(session string) (took, cpu time.Duration) {
		calls++
		command := fmt.Sprintf("cd src && go test ./pkg%d/... 2>&1 | tail -20", calls)
		start := time.Now()
		before := p.startHook(p.hookEvent("PreToolUse", session, calls, command), "claude", hookMachine)
		before.answers()
		took = time.Since(start)
		p.startHook(p.hookEvent("PostToolUse", session, calls, command), "claude", hookMachine).answers()
		return took, before.ProcessState.UserTime() + before.ProcessState.SystemTime()
	}
	for session, length := range map[string]int{"short": 10, "long": 1000} {
		call(session)
		p.repeatCall(session, fmt.Sprintf("call-%d#1", calls), length-2)
	}
	var took, cpu [3]time.Duration
	for b.Loop() {
		start := time.Now()
		version := p.pawl(0, "version").ProcessState
		took[0], cpu[0] = took[0]+time.Since(start), cpu[0]+version.UserTime()+version.SystemTime()
		for i, session := range []string{"short", "long"} {
			t, c := call(session)
			took[i+1], cpu[i+1] = took[i+1]+t, cpu[i+1]+c
		}
	}
	for name, times := range map[string][3]time.Duration{"time": took, "cpu": cpu} {
		b.ReportMetric(float64(times[1])/float64(times[0]), name+"-hook/version")
		b.ReportMetric(float64(times[2])/float64(times[1]), name+"-call1000/call10")
	}
	b.ReportMetric(float64(took[1].Milliseconds())/float64(b.N), "ms/hook")
}

// repeatCall lengthens a session with the records that hooks would add, and starts no process.
func (p *project) repeatCall(session, key string, times int) {
	ctx := p.t.Context()
	r := must.Value(app.Open(ctx, app.Config{Store: p.path("coding/.pawl/pawl.db")}))
	defer r.Store.Close()
	run := must.Value(r.LoadForAgent(ctx, journal.RunID(session)))
	name, args, _ := run.Proposed(key)
	for i := range times {
		answer := must.Value(run.Propose(ctx, runner.Proposal{Key: fmt.Sprint("again-", i), Tool: name, Args: args, Unwatched: true}))
		must.NoError(p.t, run.RecordReport(ctx, answer.Call, tool.Result{End: tool.Answered}, nil))
	}
}
