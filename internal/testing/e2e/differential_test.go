//go:build unix

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/testing/must"
	"github.com/pawl/pawl/internal/testing/testenv"
)

const filesystemRequests = `[
	["listTools"],
	["callTool", {"name": "read_text_file", "arguments": {"path": "version"}}],
	["callTool", {"name": "read_text_file", "arguments": {"path": "package.json"}}],
	["callTool", {"name": "read_text_file", "arguments": {"path": "blocks.json"}}],
	["callTool", {"name": "read_text_file", "arguments": {"path": "windows.txt"}}],
	["callTool", {"name": "read_text_file", "arguments": {"path": "empty"}}],
	["callTool", {"name": "read_text_file", "arguments": {"path": "missing"}}],
	["callTool", {"name": "read_media_file", "arguments": {"path": "dot.png"}}],
	["callTool", {"name": "read_multiple_files", "arguments": {"paths": ["version", "empty"]}}],
	["callTool", {"name": "write_file", "arguments": {"path": "new.txt", "content": "a\u0000\u2028<é>\n"}}],
	["callTool", {"name": "edit_file", "arguments": {"path": "new.txt", "edits": [{"oldText": "é", "newText": "😀"}]}}],
	["callTool", {"name": "read_text_file", "arguments": {"path": "new.txt"}}],
	["callTool", {"name": "directory_tree", "arguments": {"path": "."}}],
	["callTool", {"name": "list_allowed_directories"}]]`

const everythingRequests = `[
	["listTools"],
	["callTool", {"name": "echo", "arguments": {"message": "3.10\n"}}],
	["callTool", {"name": "get-sum", "arguments": {"a": 0.1, "b": 0.2}}],
	["callTool", {"name": "get-tiny-image"}],
	["callTool", {"name": "get-annotated-message", "arguments": {"messageType": "error", "includeImage": true}}],
	["callTool", {"name": "get-structured-content", "arguments": {"location": "Chicago"}}],
	["callTool", {"name": "get-resource-links", "arguments": {"count": 2}}],
	["callTool", {"name": "trigger-long-running-operation", "arguments": {"duration": 0.1, "steps": 3}, "_meta": {"progressToken": "p"}}],
	["callTool", {"name": "trigger-sampling-request", "arguments": {"prompt": "Which version?"}}],
	["callTool", {"name": "trigger-elicitation-request"}],
	["listResources"],
	["listResourceTemplates"],
	["readResource", {"uri": "demo://resource/static/document/architecture.md"}],
	["readResource", {"uri": "demo://nothing"}],
	["subscribeResource", {"uri": "demo://resource/static/document/architecture.md"}],
	["unsubscribeResource", {"uri": "demo://resource/static/document/architecture.md"}],
	["listPrompts"],
	["getPrompt", {"name": "args-prompt", "arguments": {"city": "Oslo"}}],
	["getPrompt", {"name": "nothing"}],
	["complete", {"ref": {"type": "ref/prompt", "name": "completable-prompt"}, "argument": {"name": "department", "value": "S"}}]]`

// officialSession makes requests with the official client, in a folder of files made afresh.
func (p *project) officialSession(requests string, target ...string) []string {
	must.NoError(p.t, os.RemoveAll(p.path("files")))
	must.NoError(p.t, os.Mkdir(p.path("files"), 0o755))
	for name, text := range map[string]string{
		"version": "3.10\n", "package.json": "{\n  \"z\": 1.0,\n  \"a\": 1, \"a\": 9007199254740993\n}\n", "empty": "",
		"blocks.json": `[{"type":"image","data":"AA==","mimeType":"image/png"}]`, "windows.txt": "\uFEFFa\r\n", "dot.png": "\x89PNG\x00\xff",
	} {
		p.write("files/"+name, text)
	}
	sdk, err := filepath.EvalSymlinks(testenv.Program(p.t, "mcp-server-everything"))
	must.NoError(p.t, err)
	client := exec.CommandContext(p.t.Context(), testenv.Program(p.t, "node"), append([]string{"testdata/gateway/session.cjs", sdk, requests}, target...)...)
	var log output
	client.Env, client.Stderr = environment(), &log
	out, err := client.Output()
	if err != nil {
		p.t.Fatalf("%v:\n%s%s", err, out, &log)
	}
	return strings.Split(strings.TrimSpace(string(out)), "\n")
}

func TestTheOfficialServersAnswerAlikeThroughTheGateway(t *testing.T) {
	for name, requests := range map[string]string{"filesystem": filesystemRequests, "everything": everythingRequests} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t)
			server, flags := []string{testenv.Program(t, "mcp-server-"+name), "stdio"}, []string{"--"}
			if name == "filesystem" {
				server[1], flags = p.path("files"), []string{"--read", "read_text_file", "--"}
			}
			direct := p.officialSession(requests, server...)
			p.draftWithNoApprovals(append(flags, server...)...)
			for transport, target := range map[string][]string{
				"stdio": {program("pawl"), "gateway", p.path("machine.yaml"), "--store", p.path(".pawl/pawl.db"), "--id", "r"},
				"http":  {p.listen("gateway", "machine.yaml").URL, p.token("agent", "agent")},
			} {
				through := p.officialSession(requests, target...)
				if len(direct) != strings.Count(requests, "\n")+1 || len(through) != len(direct) {
					t.Fatalf("there are %d lines directly, and %d over %s", len(direct), len(through), transport)
				}
				for i := range direct {
					want, err := value.Parse([]byte(direct[i]))
					must.NoError(t, err)
					if got, _ := value.Parse([]byte(through[i])); !value.Equal(got, want) {
						t.Errorf("over %s:\n%.2000s\ndirectly:\n%.2000s", transport, through[i], direct[i])
					}
				}
			}
			p.pawl(0, "replay", "r")
		})
	}
}
