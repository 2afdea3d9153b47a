package tofu

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pawl/pawl/internal/testing/must"
	"github.com/pawl/pawl/internal/testing/testenv"
)

// The figures here are those of docs/reference/tofu.md.

// scripted makes a project whose tofu is a script. That notes its arguments in the
// file "calls", and prints the file that is named for its subcommand. All but init fail if
// there is a file "fail".
func scripted(t *testing.T) *project {
	bin := t.TempDir()
	script := fmt.Sprintf(`#!%s
		echo "$@" >>calls
		for arg; do case $arg in -out=*) echo saved >"${arg#-out=}";; esac; done
		! test -e "$1" || '%s' "$1"
		! test -e fail || test "$1" = init`, testenv.Program(t, "sh"), testenv.Program(t, "cat"))
	must.NoError(t, os.WriteFile(filepath.Join(bin, "tofu"), []byte(script), 0o700))
	p := &project{T: t, dir: t.TempDir(), env: []string{"PATH=" + bin}}
	p.write("show", `{"format_version": "1.2"}`)
	return p
}

func TestLimits(t *testing.T) {
	for _, c := range []struct {
		name         string
		at           int
		inside, past string
		costly       bool
		set          func(p *project, n int)
	}{
		{"error titles", 5, "e4; e5; see", "e4; e5; see", false, func(p *project, n int) {
			var printed string
			for i := range n {
				printed += fmt.Sprintf("Error: e%d\n", i+1)
			}
			p.write("plan", printed)
			p.write("fail", "")
		}},
		{"a title's characters", 300, "éz; see", "é…; see", false, func(p *project, n int) {
			p.write("plan", "Error: "+strings.Repeat("é", n-1)+"z\n")
			p.write("fail", "")
		}},
		{"a plan's JSON", 256 << 20, "<nil>", "limit of 256 MiB", true, func(p *project, n int) {
			const start, end = `{"format_version": "1.2", "variables": {"v": {"value": "`, `"}}}`
			const mib = 1 << 20
			n -= len(start + end)
			parts, chunk := []io.Reader{strings.NewReader(start)}, strings.Repeat("x", mib)
			for ; n > 0; n -= mib {
				parts = append(parts, strings.NewReader(chunk[:min(n, mib)]))
			}
			file, err := os.Create(p.path("show"))
			must.NoError(p, err)
			_, err = io.Copy(file, io.MultiReader(append(parts, strings.NewReader(end))...))
			must.NoError(p, errors.Join(err, file.Close()))
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			if c.costly {
				testenv.Costly(t)
			}
			for over, want := range []string{c.inside, c.past} {
				p := scripted(t)
				c.set(p, c.at+over)
				_, err := p.tryPlan("apply", nil)
				if !strings.Contains(fmt.Sprint(err), want) {
					t.Errorf("%d gives %v, want %s", c.at+over, err, want)
				}
				if saved, _ := filepath.Glob(p.path(".pawl/plans/" + strings.Repeat("?", 64))); (len(saved) == 1) != (err == nil) {
					t.Errorf("after %v, the saved plans are %s", err, saved)
				} else if err != nil && p.read(".pawl/plans/plan.log") != p.read("plan") {
					t.Error("the log lacks some of what was printed")
				}
			}
		})
	}
}

func TestLimitsOfTime(t *testing.T) {
	p := scripted(t)
	p.deploy("apply", nil, "")
	if calls := p.read("calls"); strings.Count(calls, " -lock-timeout=30s ") != 2 {
		t.Errorf("plan and apply must each wait 30 seconds for the lock:\n%s", calls)
	}
	if grace := new(module).command(nil).Grace; grace != time.Minute {
		t.Errorf("tofu gets %s to save its state", grace)
	}
}
