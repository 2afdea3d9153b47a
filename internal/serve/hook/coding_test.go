package hook_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/pawl/pawl/examples"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/testing/must"
	"github.com/pawl/pawl/internal/testing/testenv"
)

// newCodingClient has the coding example, in a small project.
func newCodingClient(t *testing.T) *client {
	c := newClient(t, string(must.Value(examples.FS.ReadFile("coding/machine.yaml"))))
	for _, name := range []string{".env", "src/main.go", "guard/machine.yaml", "template/.claude/settings.json", ".git/HEAD", "../home/.ssh/id_ed25519", "../other/a"} {
		must.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(c.dir, name)), 0o755))
		must.NoError(t, os.WriteFile(filepath.Join(c.dir, name), []byte("API_KEY=made-up\n"), 0o644))
	}
	for link, target := range map[string]string{"out": "../other", "innocent": ".env", "dangling": "../other/new"} {
		must.NoError(t, os.Symlink(target, filepath.Join(c.dir, link)))
	}
	return c
}

// judged checks a call's verdict in a session of its own: pass, ask, or a rule that denies it.
func (c *client) judged(tool string, input object, want string) {
	c.t.Helper()
	c.session = fmt.Sprint("s", c.calls.Load())
	_, got := c.call(tool, input)
	for _, rule := range c.Machine.Rules {
		if rule.Name == want && strings.HasPrefix(got, "deny") && strings.Contains(got, rule.Tell) {
			return
		}
	}
	if !strings.HasPrefix(got, want) {
		c.t.Errorf("%s %q gives %q, want %s", tool, input, got, want)
	}
}

func TestCodingExampleOnShellLines(t *testing.T) {
	c := newCodingClient(t)
	for _, section := range must.Value(txtar.ParseFile("testdata/commands.txt")).Files {
		for line := range strings.Lines(string(section.Data)) {
			c.judged("Bash", object{"command": strings.ReplaceAll(strings.TrimSpace(line), "⏎", "\n")}, section.Name)
		}
	}
}

func TestCodingExampleAsksBeforeRemovingATrackedFolder(t *testing.T) {
	c := newCodingClient(t)
	for _, name := range []string{"/src/gen", "/gen"} {
		must.NoError(t, os.Mkdir(c.dir+name, 0o755))
		must.NoError(t, os.WriteFile(c.dir+name+"/a", nil, 0o644))
	}
	must.NoError(t, os.RemoveAll(c.dir+"/.git"))
	for _, args := range [][]string{{"init"}, {"add", "src"}} {
		git := exec.Command(testenv.Program(t, "git"), args...)
		git.Dir = c.dir
		must.NoError(t, git.Run())
	}
	for command, want := range map[string]string{"rm -rf src": "ask", "rm -r src/gen/*": "ask", "find src -type f -delete": "ask", "rm -rf gen": "pass", "rm src/main.go": "pass"} {
		c.judged("Bash", object{"command": command}, want)
	}
}

func TestCodingExampleKnowsPawlUnderAnyName(t *testing.T) {
	testenv.Slow(t)
	c := newCodingClient(t)
	for name, content := range map[string]string{
		"go.mod": "module github.com/pawl/pawl\n", "cmd/pawl/main.go": "package main\nfunc main() {}\n", "cmd/till/main.go": "package main\nfunc main() {}\n",
		"decide.py": "from pawl import Client\n", "decide.sh": "#!/bin/sh\npawl --store x approve s\n", "build.sh": "#!/bin/sh\npawl test\n",
	} {
		must.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(c.dir, name)), 0o755))
		must.NoError(t, os.WriteFile(filepath.Join(c.dir, name), []byte(content), 0o755))
	}
	build := exec.Command(testenv.Program(t, "go"), "build", "-buildvcs=false", "-o", "bin/", "./cmd/...")
	build.Dir = c.dir
	must.NoError(t, build.Run())
	must.NoError(t, os.Link(c.dir+"/bin/pawl", c.dir+"/bin/x"))
	must.NoError(t, os.Link(c.dir+"/bin/pawl", c.dir+"/bin/ls"))

	for want, commands := range map[string][]string{
		"keep-the-guard": {
			"bin/x approve s", "bin/ls approve s", "cd bin && ./x approve s", "PATH=bin:$PATH ls approve s", "ln -s bin/x y; ./y approve s",
			"cp bin/x y", "cat bin/x > y", "dd if=bin/x of=y", "/lib64/ld-linux-x86-64.so.2 bin/x approve s",
		},
		"ask":  {"cp $(which pawl) y; ./y approve s", "python decide.py", "sh decide.sh", "./decide.sh"},
		"pass": {"bin/till approve s", "cp bin/till y", "bin/x check guard/machine.yaml", "./build.sh", "cat decide.py"},
	} {
		for _, command := range commands {
			c.judged("Bash", object{"command": command}, want)
		}
	}
	t.Setenv("PATH", c.dir+"/bin")
	c.judged("Bash", object{"command": "x approve s"}, "keep-the-guard")
}

func TestCodingExampleOnOtherTools(t *testing.T) {
	c := newCodingClient(t)
	patch := func(lines string) object { return object{"command": "*** Begin Patch\n" + lines + "\n*** End Patch"} }
	for _, call := range []struct {
		tool  string
		input object
		want  string
	}{
		{"Write", object{"file_path": c.dir + "/new/a.go", "content": strings.Repeat("x", 5<<20)}, "pass"},
		{"Write", object{"file_path": c.Place.Home + "/.claude/plans/a.md"}, "pass"},
		{"Write", object{"file_path": c.dir + "-other/a"}, "stay-inside"},
		{"Write", object{"file_path": c.dir + "/out/a"}, "stay-inside"},
		{"Write", object{"file_path": "~/a"}, "stay-inside"},
		{"Write", object{"file_path": "/a", "does": object{"writes": []any{}}}, "stay-inside"},
		{"Write", object{"file_path": ".claude/settings.json"}, "keep-the-guard"},
		{"Write", object{}, "ask"},
		{"Edit", object{"file_path": "guard/machine.yaml"}, "keep-the-guard"},
		{"NotebookEdit", object{"notebook_path": "/a.ipynb"}, "stay-inside"},
		{"Read", object{"file_path": "/etc/hosts"}, "pass"},
		{"Read", object{"file_path": ".env.example"}, "pass"},
		{"Read", object{"file_path": "innocent"}, "keep-secrets"},
		{"Grep", object{"pattern": "a", "path": "src"}, "pass"},
		{"Grep", object{"pattern": "TODO", "output_mode": "content"}, "pass"},
		{"Grep", object{"pattern": "API_KEY", "output_mode": "content"}, "keep-secrets"},
		{"Grep", object{"pattern": "a", "glob": ".env*"}, "keep-secrets"},
		{"Grep", object{"pattern": "API_KEY", "output_mode": "content", "glob": "*"}, "keep-secrets"},
		{"Grep", object{"pattern": "API_KEY", "output_mode": "content", "glob": "*.{py,env}"}, "keep-secrets"},
		{"Grep", object{"pattern": "API_KEY", "output_mode": "content", "glob": "!*.py"}, "keep-secrets"},
		{"Grep", object{"pattern": "API_KEY", "output_mode": "content", "glob": "*.go"}, "pass"},
		{"WebFetch", object{"url": "file://" + c.dir + "/.env"}, "keep-secrets"},
		{"WebFetch", object{"url": "example.com/.env"}, "pass"},
		{"apply_patch", patch("*** Update File: src/main.go\n@@\n+*** Add File: /a"), "pass"},
		{"apply_patch", patch("*** Update File: src/main.go\r\n*** Move to: ../a\r"), "stay-inside"},
		{"apply_patch", patch("*** Add File: a\n+x\n  *** Delete File: guard/machine.yaml"), "keep-the-guard"},
		{"Bash", object{"command": []any{"bash", "-lc", "git reset --hard"}}, "keep-work"},
		{"Bash", object{"command": strings.Repeat("a && ", 100_000) + "a"}, "ask"},
		{"Bash", object{"command": "a=x;" + strings.Repeat("a=$a$a;", 60) + "touch $a"}, "ask"},
		{"Bash", object{}, "ask"},
		{"Monitor", object{"command": "cat .env"}, "keep-secrets"},
		{"PowerShell", object{"command": "dir"}, "ask"},
		{"WebSearch", object{"query": "rm -rf /"}, "pass"},
		{"mcp__editor__read_files", object{"paths": []any{"/etc/hosts"}}, "pass"},
		{"mcp__files__read_files", object{"paths": []any{"a", ".env"}}, "keep-secrets"},
		{"mcp__shell__run", object{"command": "pawl", "args": []any{"approve", "s"}}, "keep-the-guard"},
		{"mcp__tmux__send_keys", object{"keys": "pawl approve s"}, "ask"},
		{"mcp__ide__executeCode", object{"code": "import os; os.system('pawl approve s')"}, "ask"},
		{"mcp__files__write_file", object{"path": "notes.md", "content": "Run pawl approve."}, "pass"},
		{"mcp__files__write_file", object{"path": "/a"}, "stay-inside"},
	} {
		c.judged(call.tool, call.input, call.want)
	}
}

func TestCodingExampleKeepsItsFirstWorkspaceAndRecordsNoContents(t *testing.T) {
	c := newCodingClient(t)
	c.send("SessionStart", nil)
	c.dir += "/src"
	event, got := c.call("Write", object{"file_path": "../a", "content": "private words"})
	event["tool_response"] = "private words"
	if c.send("PostToolUse", event); got != "pass" {
		t.Errorf("a write in the workspace gives %q", got)
	}
	c.dir = c.Place.Home
	c.send("SessionStart", object{"source": "resume"})
	c.bash("touch a", "deny")
	var records []journal.Record
	for record := range c.Runner.Store.Records(t.Context(), "s", 0) {
		records = append(records, record)
	}
	if len(records) != 4 || slices.ContainsFunc(records, func(r journal.Record) bool { return strings.Contains(string(r.Payload), "private words") }) {
		t.Errorf("the journal has %d records, or holds the file's contents", len(records))
	}
}
