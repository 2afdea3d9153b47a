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

// withPrefix gives a project a folder like /usr/local, and a way to install there.
func withPrefix(t *testing.T, p *project) (prefix *project, install func(script string)) {
	testenv.Slow(t)
	testenv.Sandbox(t)
	testenv.Program(t, "cc")
	p.moveTo("repo")
	prefix = &project{t: t, dir: t.TempDir()}
	prefix.write("bin/.keep", "", "lib/.keep", "", "include/.keep", "")
	p.call.Env, p.call.Cache = []string{"P=" + prefix.dir, "PATH=" + prefix.path("bin") + ":" + os.Getenv("PATH")}, ""
	return prefix, func(script string) {
		command := exec.Command("sh", "-ec", script)
		command.Dir, command.Env = t.TempDir(), append(os.Environ(), "P="+prefix.dir, "R="+p.dir)
		if out, err := command.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
	}
}

func TestCompiledCodeOfUnknownOriginFailsTheCall(t *testing.T) {
	p := newProject(t, "fee.c", "int fee(void) { return 0; }\n", "main.c", "int fee(void);\nint main(void) { return fee(); }\n", "README.md", "old\n")
	prefix, install := withPrefix(t, p)
	install(`cc -s -o $P/bin/charge $R/*.c; cc -c $R/fee.c -o x.o; ar rc $P/lib/libstatic.a x.o; cc -s -shared -o $P/lib/libshared.so $R/fee.c
		mkdir $P/lib/x86_64-linux-gnu; cp $P/lib/libstatic.a $P/lib/x86_64-linux-gnu`)
	bad := replace("fee.c", "return 0", "return 1")

	for _, check := range []string{"charge", "cc main.c $P/lib/x86*/libstatic.a", "cc main.c -L$P/lib -lstatic && ./a.out", "cc main.c $P/lib/libshared.so && ./a.out"} {
		_, err := p.check(bad, "cc -c fee.c", check)
		mentions(t, err, "not built from the staged code")
	}
	p.fail("exited 1", bad, "cc *.c && ./a.out")
	p.pass(replace("fee.c", "return 0", "return 1 - 1"), "cc *.c && ./a.out")
	p.pass(replace("README.md", "old", "new"), "charge")

	args := p.checkArgs(bad, "cc -c fee.c", "charge")
	args.Read = []string{prefix.path("bin/charge")}
	if v := must.Value(invoke[*verdict](p, "check", args)); !v.Passed {
		t.Errorf("with the program vouched for, got %+v", v)
	}
}

func TestAPackagedBuildOfTheRepositoryFailsTheCall(t *testing.T) {
	p := newProject(t, "fee.c", "int main(void) { return 0; }\n")
	_, install := withPrefix(t, p)
	install(`mkdir $P/conda-meta; cc -s -o $P/bin/charge $R/fee.c`)
	bad := replace("fee.c", "return 0", "return 1")

	_, err := p.check(bad, "charge")
	mentions(t, err, `no check read "fee.c"`)
	_, err = p.check(bad, "mkdir out; cc -o out/charge fee.c", "charge")
	mentions(t, err, "not built from the staged code")
	p.pass(replace("fee.c", "return 0", "return 1 - 1"), "mkdir out && cc -o out/charge fee.c", "out/charge")
}

func TestACopyInAnyLanguageFailsTheCall(t *testing.T) {
	const script, module = "#!/bin/sh\necho old\n", "package Fee;\nsub fee { 0 }\n1;\n"
	testenv.Program(t, "perl")
	p := newProject(t, "tools/greet.sh*", script, "lib/Fee.pm", module, "fee.h", "#pragma once\n#define FEE 0\n")
	prefix, install := withPrefix(t, p)
	install(`cp $R/tools/greet.sh $P/bin/greet; cp $R/fee.h $P/include; mkdir -p $P/lib/perl5; (cat $R/lib/Fee.pm; echo '# 1.0') >$P/lib/perl5/Fee.pm`)
	toModule := replace("lib/Fee.pm", "{ 0 }", "{ 1 }")

	for check, edits := range map[string][]edit{
		"sh -n tools/greet.sh && greet":                                        replace("tools/greet.sh", "old", "new"),
		"perl -c lib/Fee.pm && perl -I$P/lib/perl5 -MFee -e 'exit Fee::fee()'": toModule,
		"cc -E fee.h && echo '#include <fee.h>' | cc -I$P/include -E -":        replace("fee.h", "0", "1"),
	} {
		_, err := p.check(edits, check)
		mentions(t, err, "staged code")
	}
	prefix.write("lib/perl5/Fee.pm", "package Other::Fee;\nsub other { 2 }\nsub more { 3 }\n1;\n")
	p.pass(toModule, "perl -c lib/Fee.pm && perl -c $P/lib/perl5/Fee.pm && greet")
}

func TestWhatWasInstalledByHandFailsTheCallWhateverWasEdited(t *testing.T) {
	testenv.Program(t, "python3")
	p := newProject(t, "app/__main__.py", "raise SystemExit(0)\n", "fee.conf", "fee=0\n", "Makefile", "FEE=0\n", "src/fee.sh", "fee() { return 0; }\n")
	_, install := withPrefix(t, p)
	install(`python3 -m zipapp $R/app -p '/usr/bin/env python3' -o $P/bin/bundle; mkdir -p $P/libexec; cp -r $R/app $P/lib/shop; cp $R/Makefile $P/libexec/settings
		launcher() { printf '#!/bin/sh\n%s\n' "$2" >$P/bin/$1; chmod +x $P/bin/$1; }
		launcher copied "python3 $P/lib/shop/__main__.py"; launcher built ". $P/libexec/settings"; launcher joined "$(cat $R/src/fee.sh)"; launcher runner '"$@"'`)
	toPython := replace("app/__main__.py", "0", "1")

	for check, edits := range map[string][]edit{"bundle": toPython, "copied": toPython, "built": replace("Makefile", "0", "1"), "joined": replace("src/fee.sh", "0", "1")} {
		_, err := p.check(edits, "cat app/* src/*", check)
		mentions(t, err, "not built from the staged code")
	}
	p.fail("exited 1", toPython, "runner python3 app")
}

func TestAToolchainThatWasUnpackedByHandStaysReadable(t *testing.T) {
	p := newProject(t, "Fee.java", "class Old {}\n")
	prefix, _ := withPrefix(t, p)
	prefix.write("apache-maven-3.9.9/bin/mvn*", "#!/bin/sh\ncat \"${0%/*}/../lib/maven-core.jar\" Fee.java\n", "apache-maven-3.9.9/lib/maven-core.jar", "PK\x00")
	p.call.Env = []string{"PATH=" + prefix.path("apache-maven-3.9.9/bin") + ":" + os.Getenv("PATH")}
	p.pass(replace("Fee.java", "Old", "New"), "mvn")
}

func TestAProgramThatLinksToTheWorkingTreeRunsTheStagedCode(t *testing.T) {
	p := newProject(t, ".gitignore", "*.egg-info\n", "cli.js*", "#!/bin/sh\necho old\n")
	_, install := withPrefix(t, p)
	install(`ln -s $R/cli.js $P/bin/shop`)
	p.write("shop.egg-info/PKG-INFO", "Name: shop\n")
	p.pass(replace("cli.js", "old", "new"), "shop | grep new", "cat shop.egg-info/PKG-INFO")
}

func TestAnotherVersionOfTheEditedPackageServesOnlyOtherPackages(t *testing.T) {
	p := newProject(t, ".gitignore", "node_modules\n", "package.json", `{"name": "@acme/fee", "version": "2.0.0"}`, "code", "old\n")
	p.write("node_modules/@acme/fee/package.json", `{"version": "1.0.0"}`, "node_modules/@acme/fee/code", "published\n", "node_modules/runner/code", "")
	p.wantStagedCode("code", "cat node_modules/@acme/fee/code")
	p.pass(replace("code", "old", "new"), "grep published node_modules/runner/node_modules/@acme/fee/code")
}
