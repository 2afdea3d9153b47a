//go:build unix

package e2e

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/testing/must"
	"github.com/pawl/pawl/internal/testing/testenv"
)

var everyGit = flag.Bool("patch.every", false, "kill the patch example after each of its git commands")

// pausingGit runs git. After the nth command that matches a pattern, it says so and waits.
const pausingGit = `#!/bin/sh
dir=%q
%q "$@" || exit
case $1 in %s) echo >>"$dir/count" ;; *) exit ;; esac
if [ $(wc -l <"$dir/count") -eq %d ]; then echo >"$dir/paused"; exec sleep 600; fi
`

func TestPatchKilledInMidStep(t *testing.T) {
	t.Parallel()
	testenv.Sandbox(t)
	type moment struct {
		command string
		nth     int
		cancel  bool
		commits string
	}
	moments := []moment{{"checkout-index", 1, false, "2"}, {"unpack-objects", 1, true, "1"}, {"update-ref", 1, false, "2"}, {"update-ref", 1, true, "2"}}
	for n := 1; *everyGit && n < 100; n++ {
		moments = append(moments, moment{"*", n, false, "2"})
	}
	for _, m := range moments {
		t.Run(fmt.Sprint(m), func(t *testing.T) {
			p, git, temp := newProject(t), testenv.Program(t, "git"), t.TempDir()
			p.pawl(0, "init", "patch", ".")
			must.NoError(t, os.WriteFile(p.path("git"), fmt.Appendf(nil, pausingGit, p.dir, git, m.command, m.nth), 0o755))
			p.env = []string{"TMPDIR=" + temp, "PATH=" + p.dir + ":" + os.Getenv("PATH")}
			first := p.start("run", "machine.yaml", "--input", "input.json", "--model", "script:script.jsonl", "--id", "r")
			if !must.Poll(func() bool { return countLines(p.path("paused")) > 0 || first.stdout.String() != "" }) {
				t.Fatal("the run neither paused nor ended")
			}
			must.NoError(t, first.Process.Kill())
			if first.wait(); countLines(p.path("paused")) == 0 && m.command == "*" {
				t.Skip("the run has fewer commands")
			}
			p.awaitLines("paused", 1)
			if m.cancel {
				p.pawl(0, "cancel", "r")
				p.pawl(1, "resume", "r").stdout.mentions(t, "cancelled")
			} else {
				p.pawl(0, "resume", "r")
			}
			p.pawl(0, "replay", "r")
			for command, want := range map[string]string{"rev-list --count --all --reflog": m.commits, "status --porcelain --ignored": ""} {
				out, err := exec.Command(git, append([]string{"-C", p.path("sample-repo")}, strings.Fields(command)...)...).Output()
				if must.NoError(t, err); strings.TrimSpace(string(out)) != want {
					t.Errorf("git %s printed %q, want %q", command, out, want)
				}
			}
			for _, pattern := range []string{temp + "/*", p.path("sample-repo-*"), p.path("sample-repo/.git/*.lock"), p.path("sample-repo/.git/pawl-*")} {
				if left, _ := filepath.Glob(pattern); left != nil {
					t.Errorf("these are left: %s", left)
				}
			}
		})
	}
}
