package patch

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/testing/must"
	"github.com/pawl/pawl/internal/testing/testenv"
)

// wantStagedCode requires that a script prints the edited text of a file, which is "old" before.
func (p *project) wantStagedCode(file, script string, read ...string) {
	p.t.Helper()
	args := p.checkArgs(replace(file, "old", "new"), script+"; exit 9")
	args.Read = read
	v, err := invoke[*verdict](p, "check", args)
	must.NoError(p.t, err)
	equal(p.t, v.Output, "new\n")
}

// newPythonProject has an ignored virtual environment in PATH, and gives its site-packages from the top.
func newPythonProject(t *testing.T, files ...string) (p *project, site string) {
	t.Helper()
	testenv.Slow(t)
	python := testenv.Program(t, "python3")
	p = newProject(t, append(files, ".gitignore", ".venv\n")...)
	p.moveTo("repo") // PATH can't hold the colon of the usual name.
	must.NoError(t, exec.Command(python, "-m", "venv", "--without-pip", p.path(".venv")).Run())
	p.call.Env, p.call.Cache = []string{"PATH=" + p.path(".venv/bin") + ":" + os.Getenv("PATH")}, ""
	return p, strings.TrimPrefix(glob(p.dir, ".venv/lib/python*/site-packages")[0], p.dir) + "/"
}

func (p *project) moveTo(name string) {
	moved := filepath.Join(filepath.Dir(p.dir), name)
	must.NoError(p.t, os.Rename(p.dir, moved))
	p.dir = moved
}

func TestPythonImportsTheStagedCode(t *testing.T) {
	const code = "print('old')\n"
	p, site := newPythonProject(t, "src/shop/__init__.py", code, "lib/acme/till.py", code)
	clone := t.TempDir()
	must.NoError(t, os.CopyFS(clone, os.DirFS(p.path("src"))))
	for name, c := range map[string]struct{ file, module, installed, content string }{
		"ordinary":            {"src/shop/__init__.py", "shop", "shop/__init__.py", code},
		"namespace":           {"lib/acme/till.py", "acme.till", "acme/till.py", code},
		"editable":            {"src/shop/__init__.py", "shop", "shop.pth", p.path("src") + "\n"},
		"editable in a clone": {"src/shop/__init__.py", "shop", "shop.pth", clone + "\n"},
		"renamed by a hook":   {"src/shop/__init__.py", "acme.store", "__editable___shop_finder.py", "MAPPING = {'acme.store': '" + p.path("src/shop") + "'}"},
		"import hook":         {"src/shop/__init__.py", "shop", "__editable___shop_finder.py", "MAPPING = {'shop': '" + p.path("src/shop") + "'}"},
	} {
		t.Run(name, func(t *testing.T) {
			p.t = t
			p.write(site+c.installed, c.content)
			p.wantStagedCode(c.file, "python -c 'import "+c.module+"'", p.dir, clone)
			top, _, _ := strings.Cut(c.installed, "/")
			must.NoError(t, os.RemoveAll(p.path(site+top)))
		})
	}
}

func TestPythonThatCantBeRedirectedFailsTheCall(t *testing.T) {
	testenv.Sandbox(t)
	p, site := newPythonProject(t, "src/till.py", "old = 1\n", "pyproject.toml", "[project]\nname = \"The-Till\"\n")
	p.write(site+"wheeled.py", "older = 1\n", site+"the_till-0.9.dist-info/RECORD", "wheeled.py,,\n")
	p.write(site+"till.py", "old = 1\n", site+"renamed.py", "old = 1\n",
		site+"shop-1.dist-info/RECORD", "renamed.py,,\n", site+"shop-1.dist-info/direct_url.json", `{"url": "file://`+p.dir+`", "dir_info": {}}`)
	must.NoError(t, exec.Command(p.path(".venv/bin/python"), "-c", "import till").Run()) // This caches its bytecode.
	edits := replace("src/till.py", "old", "new")
	for script, path := range map[string]string{"python -I -c 'import till'": "till.py", "python -c 'import renamed'": "renamed.py", "python -c 'import wheeled'": "wheeled.py"} {
		_, err := p.check(edits, script)
		mentions(t, err, site+path+", which is not the staged code")
	}
	p.call.NoSandbox = true
	_, err := p.check(edits, "true")
	mentions(t, err, "could import", "renamed.py")
}

func TestWaysIntoTheWorkingTreeLeadToTheCopy(t *testing.T) {
	testenv.Slow(t)
	p := newProject(t, ".gitignore", "node_modules\ndist\nfixtures\n", "lib/code", "old\n", "lib/package.json", `{"name": "@acme/lib", "version": "2.0.0"}`,
		"app/package.json", `{"dependencies": {"local": "file:../lib"}}`)
	p.moveTo("repo")
	p.write("absolute@", p.path("lib"), "around@", "../repo/lib")
	p.commitAll()
	must.NoError(t, os.Symlink(p.path("lib"), filepath.Join(p.call.Dir, "global")))
	p.write("node_modules/workspace@", "../lib", "node_modules/linked@", filepath.Join(p.call.Dir, "global"),
		"node_modules/@acme/lib/package.json", `{"version": "2.0.0"}`, "node_modules/@acme/lib/code", "old\n", "app/node_modules/local/code", "old\n",
		"node_modules/tool/run*", "#!/bin/sh\ncat \"$(dirname \"$(realpath \"$0\")\")/../workspace/code\"\n", "node_modules/.bin/tool@", "../tool/run",
		"node_modules/tool/node_modules/@acme/lib/package.json", `{"version": "1.0.0"}`,
		"node_modules/.cache/code", "old\n", "dist/code", "old\n", "fixtures/data", "data\n")
	p.call.Env, p.call.Cache = []string{"PATH=" + p.path("node_modules/.bin") + ":" + os.Getenv("PATH"), "CODE=" + p.path("lib/code")}, ""
	ways := []string{
		"cat absolute/code", "cat around/code", "cat " + p.path("lib/code"), `cat "$CODE"`, "tool",
		"cat node_modules/workspace/code", "cat node_modules/linked/code", "cat node_modules/@acme/lib/code", "cat app/node_modules/local/code",
	}
	for _, p.call.NoSandbox = range []bool{p.call.NoSandbox, true} {
		p.untouched(func() {
			p.wantStagedCode("lib/code", "set -e; { "+strings.Join(ways, "; ")+"; } 2>&1 | sort -u; : >node_modules/tool/written; grep -q data fixtures/data; "+
				"grep -q 1.0.0 node_modules/tool/node_modules/@acme/lib/package.json; ls -d dist node_modules/.cache 2>/dev/null || true", p.path("fixtures"))
		})
	}
}

func TestTheWorkingTreeCantBeRead(t *testing.T) {
	testenv.Sandbox(t)
	p := newProject(t, "code", "old\n")
	p.moveTo("repo")
	p.write("test", "cat "+p.path("code"))
	p.commitAll()
	args := p.checkArgs(replace("code", "old", "new"), "sh test")
	args.Read = []string{p.call.Dir, p.dir, p.path("code")}
	_, err := invoke[*verdict](p, "check", args)
	mentions(t, err, p.path("code")+", which is not the staged code")
}

func TestGoFindsTheStagedModules(t *testing.T) {
	testenv.Slow(t)
	testenv.Program(t, "go")
	p := newProject(t, "app/go.mod", "module example.com/app\n\ngo 1.22\n", "lib/go.mod", "module example.com/lib\n\ngo 1.22\n", "lib/code", "old\n")
	p.moveTo("repo")
	p.call.Cache = ""
	const script = `cd app; cat "$(go list -m -f '{{.Dir}}' example.com/lib)/code"`
	p.write("../go.work", "go 1.22\nuse (\n./repo/app\n./repo/lib\n./absent\n)\n")
	p.wantStagedCode("lib/code", script)
	p.write("go.work", "go 1.22\nuse ./app\nuse "+p.path("lib")+"\n")
	p.untouched(func() { p.wantStagedCode("lib/code", script, p.path("go.work")) })

	p.commitAll()
	_, err := p.check(replace("lib/code", "old", "new"), script)
	mentions(t, err, "go.work names", "not the staged code")
	p.git("rm", "-q", "go.work")
	p.write("app/go.mod", "module example.com/app\nreplace example.com/lib => ../../repo/lib\n")
	p.commitAll()
	_, err = p.check(replace("lib/code", "old", "new"), script)
	mentions(t, err, "app/go.mod names ../../repo/lib")
}
