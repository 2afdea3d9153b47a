//go:build unix

package e2e

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/pawl/pawl/internal/backend/tool/mcptool/mcptest"
	"github.com/pawl/pawl/internal/testing/must"
	"github.com/pawl/pawl/internal/testing/testenv"
)

func TestTheOfficialClientAndServerThroughTheGateway(t *testing.T) {
	for _, transport := range []string{"stdio", "http"} {
		t.Run(transport, func(t *testing.T) {
			node := testenv.Program(t, "node")
			server, err := filepath.EvalSymlinks(testenv.Program(t, "mcp-server-filesystem"))
			must.NoError(t, err)
			p := newProject(t)
			p.machine("files")
			must.NoError(t, os.Mkdir(p.path("files"), 0o755))
			p.write("files/a.txt", "old")
			target := []string{program("pawl"), "gateway", p.path("machine.yaml"), "--store", p.path(".pawl/pawl.db")}
			if transport == "http" {
				target = []string{p.listen("gateway", "machine.yaml").URL, p.token("agent", "starter")}
			}
			client := exec.CommandContext(t.Context(), node, append([]string{"testdata/gateway/client.cjs", server, `[
				["move_file", {"source": "a.txt", "destination": "b.txt"}],
				["write_file", {"path": "a.txt", "content": "early"}],
				["read_text_file", {"path": "a.txt"}],
				["write_file", {"path": "a.txt", "content": "new"}]]`}, target...)...)
			var log output
			client.Env, client.Stderr = environment(), &log
			out, err := client.Output()
			const want = `read_text_file write_file
error: no tool "move_file" is offered here
error: the call was not permitted: read the file first
done: old
done: `
			if text, _ := os.ReadFile(p.path("files/a.txt")); err != nil || !strings.HasPrefix(string(out), want) || string(text) != "new" {
				t.Fatalf("%v, and the file holds %q:\n%s%s", err, text, out, &log)
			}
			run := strings.Fields(strings.Split(p.pawl(0, "runs", "--status", "succeeded").stdout.String(), "\n")[1])[0]
			p.pawl(0, "replay", run)
			p.pawl(0, "show", run).stdout.mentions(t, "move_file", "nothing is overwritten unseen")
		})
	}
}

// rawGateway is a gateway, and a client that writes MCP by hand.
type rawGateway struct {
	*process
	stdin io.WriteCloser
}

func (p *project) gateway(args ...string) rawGateway {
	s := rawGateway{process: p.command(append([]string{"gateway", "machine.yaml"}, args...)...)}
	var err error
	s.stdin, err = s.StdinPipe()
	must.NoError(p.t, err)
	must.NoError(p.t, s.Start())
	s.send(`"id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"t","version":"1"}}`)
	s.sees(&s.stdout, "serverInfo")
	return s
}

func (s rawGateway) send(members string) {
	_, err := fmt.Fprintf(s.stdin, "{\"jsonrpc\":\"2.0\",%s}\r\n\r\n", members)
	must.NoError(s.t, err)
}

func (s rawGateway) call(id int, tool, args string) {
	s.send(fmt.Sprintf(`"id":%d,"method":"tools/call","params":{"name":%q,"arguments":%s}`, id, tool, args))
}

func (s rawGateway) sees(in *output, text string) {
	s.t.Helper()
	if !must.Poll(func() bool { return strings.Contains(in.String(), text) }) {
		s.t.Fatalf("%q never came:\n%s%s", text, &s.stdout, &s.stderr)
	}
}

func wantGone(t *testing.T, server mcptest.Server) {
	t.Helper()
	for _, pid := range server.Pids() {
		if !must.Poll(func() bool { return syscall.Kill(pid, 0) != nil }) {
			t.Errorf("the process %d is left", pid)
		}
	}
}

func TestADraftServesAtOnceAndSurvivesRestarts(t *testing.T) {
	p := newProject(t)
	server := mcptest.Server{Dir: p.dir}
	draft := p.pawl(0, "draft", "--read", "echo,spawn", "--", "mcpserver").stdout.String()
	p.write("machine.yaml", draft)
	if check := p.pawl(0, "check", "machine.yaml"); strings.Contains(check.stdout.String()+check.stderr.String(), "warning") {
		t.Errorf("%s%s", &check.stdout, &check.stderr)
	}

	g := p.gateway("--id", "r")
	g.send(`"id":1,"method":"tools/list"`)
	g.sees(&g.stdout, `"maximum":9007199254740993`)
	g.call(2, "echo", `{"n":9007199254740993}`)
	g.sees(&g.stdout, `"structuredContent":{"n":9007199254740993}`)
	g.call(3, "write", `{"then":"hang"}`)
	g.sees(&g.stderr, "write needs approval")
	g.call(4, "spawn", `{}`)
	g.sees(&g.stdout, "started")
	must.NoError(t, g.stdin.Close())
	g.exits(0).stderr.mentions(t, "pawl approve r ", "--store "+p.dir, "run r waiting in serve")
	wantGone(t, server)

	p.pawl(0, "approve", "r")
	p.write("machine.yaml", strings.Replace(draft, "100h", "99h", 1))
	g = p.gateway("--id", "r")
	g.sees(&g.stderr, "machine.yaml has changed")
	g.call(1, "write", `{"then":"hang"}`)
	p.awaitLines("calls", 3)
	must.NoError(t, g.Process.Kill())
	g.wait()
	wantGone(t, server)

	g = p.gateway("--id", "r")
	g.call(1, "write", `{"then":"hang"}`)
	g.sees(&g.stdout, "an identical call may have taken effect")
	p.pawl(0, "resolve", "r", "--outcome", "succeeded")
	g.call(2, "write", `{"then":"wait"}`)
	g.sees(&g.stderr, "write needs approval")
	p.pawl(0, "approve", "r")
	p.awaitLines("calls", 4)
	must.NoError(t, g.Process.Signal(syscall.SIGTERM))
	g.sees(&g.stderr, "stopping")
	server.Release()
	g.exits(0).stdout.mentions(t, `"structuredContent":{"written":true}`)
	wantGone(t, server)
	if p.pawl(0, "replay", "r"); len(server.Calls()) != 4 {
		t.Errorf("the calls made are %q", server.Calls())
	}
}

func TestOneGatewayTakesThePlaceOfAConfigsServers(t *testing.T) {
	p := newProject(t)
	p.write("mcp.json", "\uFEFF"+`{"mcpServers": {
		"a": {"command": "mcpserver", "env": {"API_KEY": "first-secret", "REGION": "eu-west-1"}},
		"b": {"command": "mcpserver", "env": {"API_KEY": "second-secret"}}}}`)
	draft := p.pawl(0, "draft", "--config", "mcp.json", "--name", "machine", "--read", "a_env,b_env")
	draft.stderr.mentions(t, `"gateway",`, p.path("machine.yaml"), `"B_API_KEY": "${B_API_KEY}"`)
	if printed := draft.stdout.String() + draft.stderr.String(); strings.Contains(printed, "-secret") {
		t.Fatalf("a secret was printed:\n%s", printed)
	}
	p.write("machine.yaml", draft.stdout.String())
	p.env = append(p.env, "API_KEY=first-secret", "B_API_KEY=second-secret")
	g := p.gateway()
	g.call(1, "a_env", `{}`)
	g.sees(&g.stdout, `"API_KEY=[secret API_KEY]","REGION=eu-west-1"`)
	g.call(2, "b_env", `{}`)
	g.sees(&g.stdout, `"API_KEY=[secret B_API_KEY]"`)
	must.NoError(t, g.stdin.Close())
	if g.exits(0); strings.Contains(g.stdout.String(), "-secret") {
		t.Errorf("the agent was given a secret:\n%s", &g.stdout)
	}
}

func TestTheGatewayAndDraftRefuseBadUsage(t *testing.T) {
	p := newProject(t)
	p.machine("files")
	p.write("plain.yaml", "pawl: 1\nname: plain\nstart: s\nstates: {s: {end: success}}\n")
	for line, want := range map[string]string{
		"gateway plain.yaml":                 "no `listen` state",
		"gateway machine.yaml --input -":     "standard input is the MCP client's",
		"gateway machine.yaml --idle 1m":     "--idle needs --listen",
		"gateway machine.yaml --id a/b":      "a run's id",
		"draft":                              "name one MCP server",
		"draft --pass roots -- mcpserver":    `--pass can't be "roots"`,
		"draft --config a.json -- mcpserver": "name one MCP server",
		"draft --env UNSET -- mcpserver":     "UNSET is not set",
		"draft --read echoo -- mcpserver":    `did you mean "echo"`,
	} {
		c := p.pawl(2, strings.Fields(line)...)
		if c.stderr.mentions(t, want); c.stdout.String() != "" {
			t.Errorf("%s printed %s", line, &c.stdout)
		}
	}
}
