package gateway_test

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/testing/must"
)

// wireClient writes and reads the lines itself, so that no SDK mends or rounds them.
type wireClient struct {
	t        testing.TB
	requests io.WriteCloser
	answers  *bufio.Reader
	leave    func()
}

func (d *desk) connectByHand() *wireClient {
	in, requests, err := os.Pipe()
	must.NoError(d.t, err)
	answers, out, err := os.Pipe()
	must.NoError(d.t, err)
	served := make(chan error, 1)
	go func() { served <- d.Serve(d.t.Context(), in, out) }()
	c := &wireClient{t: d.t, requests: requests, answers: bufio.NewReader(answers)}
	c.leave = sync.OnceFunc(func() {
		_ = requests.Close()
		must.NoError(d.t, receive(d.t, served))
	})
	d.t.Cleanup(c.leave)
	c.ask(`{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-03-26","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}`)
	return c
}

func (c *wireClient) send(line string) {
	_, err := fmt.Fprintln(c.requests, line)
	must.NoError(c.t, err)
}

func (c *wireClient) ask(line string) string {
	c.send(line)
	answer, err := c.answers.ReadString('\n')
	must.NoError(c.t, err)
	return strings.TrimSpace(answer)
}

func callLine(tool, args string) string {
	return fmt.Sprintf(`{"method":"tools/call","params":{"name":%q,"arguments":%s},"jsonrpc":"2.0","id":1}`, tool, args)
}

// through has the server answer with some members, and gives those that the agent gets.
func (c *wireClient) through(members string) string {
	answer := c.ask(callLine("raw", string(value.Canonical(map[string]any{"members": members}))))
	return strings.TrimSuffix(strings.TrimPrefix(answer, `{"jsonrpc":"2.0","id":1,`), "}")
}

func textResult(quoted string) string {
	return `"result":{"content":[{"type":"text","text":"` + quoted + `"}]}`
}

func TestTheAgentGetsWhatTheToolGave(t *testing.T) {
	d := newDesk(t, "")
	c := d.connectByHand()
	for _, members := range []string{
		textResult(`3.10`), textResult(`null`), textResult(`\"quoted\"`), textResult(``), textResult(`a\u0000b\r\n`),
		textResult(`{\n  \"z\": 1.0,\n  \"a\": 2, \"a\": 1e9999\n}\n`), textResult(`[{\"type\":\"image\",\"data\":\"AA==\"}]`),
		`"result":{"content":[]}`,
		`"result":{"_meta":{"n":9007199254740993},"content":[{"type":"text","text":"x","annotations":{"priority":1.0}},{"type":"smell"}],"structuredContent":{"z":1.50,"a":[]}}`,
		`"result":{"content":[{"type":"text","text":"gone"},{"type":"image","data":"AA=="}],"isError":true,"structuredContent":{"code":7}}`,
		`"error":{"code":-32601,"message":"no such table"}`,
		`"error":{"code":-32602,"message":"no such row","data":{"row":9007199254740993}}`,
	} {
		if got := c.through(members); got != members {
			t.Errorf("%s came as %s", members, got)
		}
	}
	if got := c.through(textResult(`a\ud83db`)); got != textResult("a\uFFFDb") {
		t.Errorf("half an emoji came as %s", got)
	}
	c.leave()
	d.wantClosed(core.Succeeded)
}

func TestRulesReadAViewThatIsNotStored(t *testing.T) {
	d := newDesk(t, "r", `require: "!has(args.n) || args.n != 13"`, `require: "calls[0].result.n == args.n"`)
	c := d.connectByHand()
	c.through(`"result":{"content":[{"type":"text","text":"{ \"n\": 3.10, \"note\": \"\u0041lone\" }\n"}]}`)
	for n, refused := range map[string]bool{"3.1": false, "4": true} {
		if got := c.ask(callLine("echo", `{"n":`+n+`}`)); strings.Contains(got, "not permitted") != refused {
			t.Errorf("%s gave %s", n, got)
		}
	}
	c.leave()
	d.wantClosed(core.Waiting)
	if n := strings.Count(d.journal("r"), "Alone"); n != 1 {
		t.Errorf("the result is stored %d times", n)
	}
}

func TestSecretsAreHiddenInWhatTheToolGave(t *testing.T) {
	d := newDesk(t, "r", "  theirs: {external: true}", "  theirs: {external: true}\n  other: {exec: [cat], env: [PIN, ACCOUNT]}")
	d.Runner.Host.LookupEnv = func(name string) (string, bool) {
		return cmp.Or(map[string]string{"PIN": "73519426", "ACCOUNT": `{"user":"ada","word":"open sesame"}`}[name], os.Getenv(name)), true
	}
	c := d.connectByHand()
	for given, want := range map[string]string{
		textResult(`{ \"pin\": 73519426 }`):                                  textResult(`{\"pin\":\"[secret PIN]\"}`),
		textResult(`7.3519426e7`):                                            `"result":{"content":[{"text":"[secret PIN]","type":"text"}]}`,
		textResult(`the pin is 7351\u00394260.\n`):                           textResult(`the pin is [secret PIN]0.\n`),
		textResult(`{\n \"word\": \"open sesame\",\n \"user\": \"ada\"\n}`):  textResult(`\"[secret ACCOUNT]\"`),
		`"result":{"content":[],"structuredContent":{"z":73519426,"a":1.0}}`: `"result":{"content":[],"structuredContent":{"z":"[secret PIN]","a":1.0}}`,
		`"error":{"code":1,"message":"73519426","data":{"73519426":null}}`:   `"error":{"code":1,"message":"[secret PIN]","data":{"[secret PIN]":null}}`,
	} {
		// The request must not hold the secret, which would be hidden on its way in.
		if got := c.throughFile(d, given); got != want {
			t.Errorf("%s came as %s, want %s", given, got, want)
		}
	}
	c.leave()
	d.wantClosed(core.Waiting)
	if stored := d.journal("r"); strings.Contains(stored, "73519426") || strings.Contains(stored, "sesame") {
		t.Errorf("a secret is stored:\n%s", stored)
	}
}

// throughFile is through, with the members in a file that the server reads.
func (c *wireClient) throughFile(d *desk, members string) string {
	must.NoError(c.t, os.WriteFile(filepath.Join(d.server.Dir, "members"), []byte(members), 0o600))
	return c.through("")
}

// journal joins the payloads of a run's records.
func (d *desk) journal(run journal.RunID) (all string) {
	_, err := d.Runner.Load(d.t.Context(), run, func(_ *runner.Run, entry *core.Entry) {
		payload, err := entry.Payload()
		must.NoError(d.t, err)
		all += string(payload) + "\n"
	})
	must.NoError(d.t, err)
	return all
}

func TestAProgramsOutputIsNotRewritten(t *testing.T) {
	c := newDesk(t, "", "theirs: {external: true}", `theirs: {effect: read, exec: [echo, "3.10"]}`).connect("")
	c.want("theirs", `{}`, "3.10\n")
}

func TestNoMessageEndsTheGateway(t *testing.T) {
	c := newDesk(t, "").connectByHand()
	nested := func(n int) string { return `{"a":` + strings.Repeat("[", n) + strings.Repeat("]", n) + `}` }
	const ping = `{"jsonrpc":"2.0","id":2,"method":"ping"}`
	for line, want := range map[string]string{
		callLine("echo", nested(101)):                                    "nested more than 100",
		callLine("echo", nested(1001)):                                   `"id":1`,
		callLine("echo", nested(100_000)):                                `"id":1`,
		callLine("echo", `{"a":"`+strings.Repeat("x", 16<<20)+`"}`):      `limit of 16 MiB"},"id":1`,
		callLine("echo", "{\"a\":\"\xff\"}"):                             "not valid UTF-8",
		`{"jsonrpc":"2.0","id":1,"method":"tools/call"}`:                 `"error"`,
		`{"jsonrpc":"2.0","id":1,"method":"resources/read","params":{}}`: "does not pass resources/read",
		`{"jsonrpc":"2.0","id":1,"method":"prompts/list"}`:               "does not pass prompts/list",
		`{"jsonrpc":"1.0","id":"a","method":"ping"}`:                     `"id":"a"`,
		`{"jsonrpc":"2.0","id":{},"method":"ping"}`:                      `"id":null`,
		`hello`:     "-32700",
		`{"jsonrpc`: `"id":null`,
		`[]`:        `"id":null`,
		`[` + ping + `,{"jsonrpc":"2.0","method":"notifications/initialized"}]`: `[{"jsonrpc":"2.0","id":2,"result":{}}]`,
	} {
		if got := c.ask(line); !strings.Contains(got, want) {
			t.Errorf("%.60s gave %.200s, want %s", line, got, want)
		}
	}
	if got := c.ask(callLine("last", `{}`)); !strings.Contains(got, "tools/list_changed") && !strings.Contains(got, "last page") {
		t.Errorf("afterwards a call gave %s", got)
	}
}

func TestAReadInFlightIsDroppedWhenItsClientLeaves(t *testing.T) {
	for _, id := range []journal.RunID{"", "r"} {
		t.Run(string(id), func(t *testing.T) {
			d := newDesk(t, id, "write: {mcp", "write: {effect: read, mcp")
			c := d.connectByHand()
			c.send(callLine("write", `{"then":"hang"}`))
			must.Eventually(t, "the read starts", func() bool { return len(d.server.Calls()) == 1 })
			c.leave()
			want := core.Succeeded
			if id != "" {
				receive(t, d.closed)
				d.connectByHand().leave()
				want = core.Waiting
			}
			d.wantClosed(want)
			d.wantCalls(1)
		})
	}
}
