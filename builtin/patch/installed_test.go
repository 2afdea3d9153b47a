package patch

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/pawl/pawl/internal/testing/must"
	"github.com/pawl/pawl/internal/testing/testenv"
)

func TestAProgramThatWasInstalledEarlierFailsTheCall(t *testing.T) {
	testenv.Slow(t)
	testenv.Sandbox(t)
	p := newProject(t, "go.mod", "module example.com/shop\n\ngo 1.22\n", "cmd/till/main.go", "package main\n\nfunc main() { println(\"old\") }\n",
		"package.json", `{"name": "shop-cli"}`)
	p.moveTo("repo")
	bin := filepath.Join(t.TempDir(), "bin")
	install := exec.Command(testenv.Program(t, "go"), "install", "./cmd/till")
	install.Dir, install.Env = p.dir, append(os.Environ(), "GOBIN="+bin)
	must.NoError(t, install.Run())
	outside := &project{t: t, dir: filepath.Dir(bin)}
	outside.write("bin/crate*", "#!/bin/sh\n", ".crates.toml", "[v1]\n\"crate 0.1.0 (path+file://"+p.dir+")\" = [\"crate\"]\n",
		"bin/repo*", string(must.Value(os.ReadFile(testenv.Program(t, "true")))), "bin/other*", "#!/bin/sh\n",
		"lib/node_modules/shop-cli/cli*", "#!/bin/sh\n", "bin/shop@", "../lib/node_modules/shop-cli/cli")
	p.call.Env, p.call.Cache = []string{"PATH=" + bin + ":" + os.Getenv("PATH")}, ""
	edits := replace("cmd/till/main.go", "old", "new")

	for _, name := range []string{"till", "crate", "repo", "shop", filepath.Join(bin, "till")} {
		args := p.checkArgs(edits, name)
		for _, args.Checks[0] = range [][]string{args.Checks[0], {name}} {
			_, err := invoke[*verdict](p, "check", args)
			mentions(t, err, "not built from the staged code")
		}
	}
	p.pass(edits, "other")
}

func TestAPublishedVersionOfEditedCodeFailsTheCall(t *testing.T) {
	testenv.Slow(t)
	testenv.Sandbox(t)
	p := newProject(t, ".gitignore", "node_modules\n", "app/code", "old\n", "lib/code", "old\n",
		"app/package.json", `{"name": "app", "dependencies": {"lib": "1.0.0"}}`, "lib/package.json", `{"name": "lib", "version": "2.0.0"}`,
		"app/go.mod", "module example.com/app\n", "lib/go.mod", "module example.com/Lib\n")
	p.moveTo("repo")
	p.write("node_modules/lib/package.json", `{"version": "1.0.0"}`, "node_modules/lib/code", "old\n")
	modules := &project{t: t, dir: t.TempDir()}
	modules.write("example.com/!lib@v1.0.0/code", "old\n")
	p.call.Cache = ""

	for _, script := range []string{`cat "$(realpath node_modules/lib/code)"`, "cat " + modules.path("example.com/*/code")} {
		args := p.checkArgs(replace("lib/code", "old", "new"), script)
		args.Read = []string{modules.dir}
		_, err := invoke[*verdict](p, "check", args)
		mentions(t, err, "which is not the staged code")

		args.Edits = replace("app/code", "old", "new")
		if v := must.Value(invoke[*verdict](p, "check", args)); !v.Passed {
			t.Errorf("with the published code unedited, `%s` gave %+v", script, v)
		}
	}
}

func TestACheckThatDropsPythonsPathIsToldSo(t *testing.T) {
	testenv.Sandbox(t)
	p, site := newPythonProject(t, "src/shop/__init__.py", "old = 1\n")
	p.write(site+"shop.pth", p.path("src")+"\n")
	edits := replace("src/shop/__init__.py", "old", "new")
	for _, script := range []string{"python -I -c 'import shop'", "PYTHONPATH=tests python -c 'import shop'"} {
		_, err := p.check(edits, script)
		mentions(t, err, "drops the PYTHONPATH")
	}
	p.fail("exited 1", edits, "python -c 'import shop.absent'")
}

func TestWhatWasInstalledWithNoRecordFailsTheCall(t *testing.T) {
	testenv.Slow(t)
	testenv.Sandbox(t)
	const script, source = "#!/bin/sh\necho old\n", "int main(void) { return 0; } /* old */\n"
	p := newProject(t, ".gitignore", ".venv\n", "tools/greet.sh*", script, "fee.c", source)
	p.moveTo("repo")
	outside := &project{t: t, dir: t.TempDir()}
	outside.write("bin/greet*", script, "lib/other.c", source)
	p.write(".venv/pyvenv.cfg", "", ".venv/bin/greet.sh*", script)
	for _, args := range [][]string{
		{"-o", outside.path("bin/charge"), p.path("fee.c")},
		{"-o", outside.path("lib/libcharge.so"), "-shared", p.path("fee.c")},
		{"-o", outside.path("bin/other"), outside.path("lib/other.c")},
	} {
		must.NoError(t, exec.Command(testenv.Program(t, "cc"), args...).Run())
	}
	p.call.Env, p.call.Cache = []string{"PATH=" + outside.path("bin") + ":" + p.path(".venv/bin") + ":" + os.Getenv("PATH")}, ""
	toScript, toSource := replace("tools/greet.sh", "old", "new"), replace("fee.c", "old", "new")

	for check, edits := range map[string][]edit{"greet": toScript, "greet.sh": toScript, "charge": toSource, "cat " + outside.path("lib/libcharge.so"): toSource} {
		_, err := p.check(edits, check)
		mentions(t, err, "not built from the staged code")
	}
	p.pass(toSource, "other && greet")
	p.pass(toScript, "charge")
	outside.write("bin/greet*", "#!/bin/true\nfrom greet import main\nif __name__ == '__main__':\n    sys.argv[0] = 'greet'\n")
	p.pass(toScript, "greet")
}

func TestAnotherVersionOfTheEditedPackageServesOnlyOtherPackages(t *testing.T) {
	p := newProject(t, ".gitignore", "node_modules\n", "package.json", `{"name": "@acme/fee", "version": "2.0.0"}`, "code", "old\n")
	p.write("node_modules/@acme/fee/package.json", `{"version": "1.0.0"}`, "node_modules/@acme/fee/code", "published\n", "node_modules/runner/code", "")
	p.wantStagedCode("code", "cat node_modules/@acme/fee/code")
	p.pass(replace("code", "old", "new"), "grep published node_modules/runner/node_modules/@acme/fee/code")
}
