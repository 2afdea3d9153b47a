//go:build unix

package tofu

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/testing/must"
)

// applyVariable makes the test binary apply once, with these arguments.
const applyVariable = "TOFU_TEST_APPLY"

func TestMain(m *testing.M) {
	args := os.Getenv(applyVariable)
	if args == "" {
		os.Exit(m.Run())
	}
	_, err := apply(context.Background(), pawl.Call{Args: []byte(args), Env: os.Environ()})
	fmt.Fprintln(os.Stderr, "the apply ended before it was killed:", err)
}

func TestKilledCallerLeavesStateSavedAndPlanSpent(t *testing.T) {
	p := newProject(t, provisioned("echo >started; sleep 600"))
	s := p.plan("apply", nil)
	self, err := os.Executable()
	must.NoError(t, err)
	caller := exec.CommandContext(t.Context(), self)
	caller.Dir, caller.Stderr = p.dir, os.Stderr
	caller.Env = []string{p.env[0], applyVariable + "=" + value.Text(object{"dir": "infra", "plan": s.Plan})}
	must.NoError(t, caller.Start())
	p.awaitFile("started")
	must.NoError(t, caller.Process.Kill())
	_ = caller.Wait()

	// A tofu that stops in good order removes its lock last.
	must.Eventually(t, "tofu unlocks the state", func() bool { return p.read(".terraform.tfstate.lock.info") == "" })
	if p.inputs()["first"] != "made" {
		t.Error("the state lacks what was made")
	}
	if log := p.read(".pawl/plans/" + s.Plan.String() + ".log"); !strings.Contains(log, "Interrupt received") {
		t.Errorf("tofu was not asked to stop:\n%s", log)
	}
	p.refuses(s, "is spent")
}
