//go:build unix

package mcptool_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/pawl/pawl/internal/backend/tool/mcptool"
	"github.com/pawl/pawl/internal/backend/tool/mcptool/mcptest"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/testing/must"
)

func shell(script string, args ...string) mcptool.Server {
	return mcptool.Server{Argv: append([]string{"/bin/sh", "-c", script, "sh"}, args...), Env: []string{"PATH=" + os.Getenv("PATH")}}
}

func alive(pid int) bool { return syscall.Kill(pid, 0) == nil }

func wantGone(t *testing.T, pids []int) {
	t.Helper()
	for _, pid := range pids {
		if alive(pid) {
			t.Errorf("process %d of %v is still there", pid, pids)
		}
	}
}

func TestAProgramGetsOnlyItsEnvironment(t *testing.T) {
	t.Setenv("INHERITED", "no")
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	p := pin(t, mcptool.Server{Argv: mcptest.Server{}.Argv(), Dir: dir, Env: []string{"A=1"}})
	wantValue(t, p.call("env", "{}"), fmt.Sprintf(`{"dir":%q,"env":["A=1"]}`, dir))
}

func TestAProgramThatDoesNotComeUpRefuses(t *testing.T) {
	for name, c := range map[string]struct {
		server mcptool.Server
		wait   time.Duration
		says   []string
	}{
		"missing": {mcptool.Server{Argv: []string{"no-such-server"}}, patience, []string{"not in PATH"}},
		"empty":   {mcptool.Server{}, patience, []string{"the command is empty"}},
		"dies":    {shell("echo set TOKEN >&2; exit 2"), patience, []string{"exited with status 2", "set TOKEN"}},
		"silent":  {shell("echo 'Proceed?'; sleep 600"), time.Second, []string{"did not answer in time", "Proceed?"}},
	} {
		t.Run(name, func(t *testing.T) {
			client := open(t, c.server)
			wantEnd(t, client.Call(within(t, c.wait), mcptool.Call{Tool: "echo"}), tool.Refused, c.says...)
			_, err := client.Tools(within(t, c.wait))
			for _, text := range c.says {
				if err == nil || !strings.Contains(err.Error(), text) {
					t.Errorf("got %v, want it to say %q", err, text)
				}
			}
		})
	}
}

func TestAProgramThatDiesBetweenCallsIsRestarted(t *testing.T) {
	for _, quiet := range []bool{false, true} {
		server := mcptest.Server{Dir: t.TempDir(), Quiet: quiet}
		p := pin(t, mcptool.Server{Argv: server.Argv()})
		for i := range 3 {
			pid := server.Pids()[i]
			if err := syscall.Kill(pid, syscall.SIGKILL); err != nil {
				t.Fatal(err)
			}
			must.Eventually(t, "it is dead", func() bool { return !alive(pid) })
			wantValue(t, p.call("write", "{}"), `{"written":true}`)
		}
		wantCalls(t, server, "write c1", "write c1", "write c1")
	}
}

func TestACallThatADyingProgramNeverReadIsNotLost(t *testing.T) {
	server := mcptest.Server{Dir: t.TempDir()}
	p := pin(t, mcptool.Server{Argv: server.Argv()})
	for _, text := range []string{"", strings.Repeat("x", 1<<20)} { // less and more than a pipe holds
		wantValue(t, p.call("write", `{"then":"deaf"}`), `{"written":true}`)
		wantValue(t, p.call("echo", `{"text":"`+text+`"}`), `{"text":"`+text+`"}`)
	}
	wantCalls(t, server, "write c1", "echo c1", "write c1", "echo c1")
}

func TestARestartedProgramIsCheckedAgain(t *testing.T) {
	server := mcptest.Server{Dir: t.TempDir()}
	p := pin(t, mcptool.Server{Argv: server.Argv()})
	wantEnd(t, p.call("write", `{"then":"deaf"}`), tool.Answered)
	server.Change()
	wantEnd(t, p.call("write", "{}"), tool.Refused, "has changed")
	wantCalls(t, server, "write c1")
}

func TestAProgramThatStopsReadingHoldsNobody(t *testing.T) {
	server := mcptest.Server{Dir: t.TempDir()}
	p := pin(t, shell(`"$@"; sleep 600`, server.Argv()...))
	wantEnd(t, p.call("write", `{"then":"deaf"}`), tool.Answered)
	args := `{"text":"` + strings.Repeat("x", 1<<20) + `"}`
	wantEnd(t, p.callUntil(within(t, time.Second), "echo", args), tool.Refused, "did not receive the call")
}

func TestAQuestionLeavesTheCallInDoubt(t *testing.T) {
	server := mcptest.Server{Dir: t.TempDir()}
	wantEnd(t, pin(t, mcptool.Server{Argv: server.Argv()}).call("write", `{"then":"ask"}`), tool.Broken, "asked for input")
	wantCalls(t, server, "write c1")
}

func TestNoDescendantIsLeft(t *testing.T) {
	for name, end := range map[string]func(*testing.T, pinned, mcptest.Server){
		"close": func(_ *testing.T, p pinned, _ mcptest.Server) { p.Close() },
		"death": func(t *testing.T, p pinned, _ mcptest.Server) {
			wantEnd(t, p.call("write", `{"then":"die"}`), tool.Broken)
		},
		"time-out": func(t *testing.T, p pinned, _ mcptest.Server) {
			wantEnd(t, p.callUntil(within(t, time.Second), "write", `{"then":"hang"}`), tool.TimedOut)
		},
		"cancellation": func(t *testing.T, p pinned, server mcptest.Server) {
			ctx, cancel := context.WithCancel(t.Context())
			result := make(chan tool.Result)
			go func() { result <- p.callUntil(ctx, "write", `{"then":"hang"}`) }()
			must.Eventually(t, "the call arrives", func() bool { return len(server.Calls()) == 2 })
			cancel()
			wantEnd(t, <-result, tool.Broken, "interrupted")
		},
	} {
		t.Run(name, func(t *testing.T) {
			server := mcptest.Server{Dir: t.TempDir(), Stubborn: true}
			p := pin(t, shell(`"$@"; exit 1`, server.Argv()...))
			wantValue(t, p.call("spawn", "{}"), `"started"`)
			end(t, p, server)
			wantGone(t, server.Pids())
		})
	}
}

func TestAnIdleProgramMayLeaveByItself(t *testing.T) {
	server := mcptest.Server{Dir: t.TempDir()}
	at := shell(`"$@"; echo >tidied`, server.Argv()...)
	at.Dir = server.Dir
	pin(t, at).Close()
	if _, err := os.Stat(filepath.Join(server.Dir, "tidied")); err != nil {
		t.Error(err)
	}
}

func TestATimeOutSparesOtherCallsAndHoldsNewOnes(t *testing.T) {
	server := mcptest.Server{Dir: t.TempDir()}
	p := pin(t, mcptool.Server{Argv: server.Argv()})
	other, later := make(chan tool.Result), make(chan tool.Result)
	go func() { other <- p.call("write", `{"then":"wait"}`) }()
	must.Eventually(t, "the other call arrives", func() bool { return len(server.Calls()) == 1 })
	first := server.Pids()

	wantEnd(t, p.callUntil(within(t, time.Second), "write", `{"then":"hang"}`), tool.TimedOut)
	go func() { later <- p.call("last", "{}") }()
	wantEnd(t, p.callUntil(within(t, 100*time.Millisecond), "echo", "{}"), tool.Refused, "due to restart")

	server.Release()
	wantValue(t, <-other, `{"written":true}`)
	wantGone(t, first)
	wantValue(t, <-later, `"last page"`)
	wantCalls(t, server, "write c1", "write c1", "last c1")
}
