package tofu

import (
	"context"
	"errors"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/pawl/pawl/internal/testing/must"
)

// provisioned is a module in which "second" is made after "first", by a shell script.
func provisioned(script string) string {
	return `
resource "terraform_data" "first" { input = "made" }
resource "terraform_data" "second" {
  depends_on = [terraform_data.first]
  provisioner "local-exec" { command = "` + script + `" }
}
`
}

func TestLifeOfAResource(t *testing.T) {
	eachProgram(t, service, func(p *project) {
		p.deploy("apply", nil, "creates terraform_data.service")
		p.wantInputs(object{"service": "small"})
		p.deploy("apply", nil, "")
		p.deploy("apply", object{"size": "large"}, "updates terraform_data.service")
		p.wantInputs(object{"service": "large"})
		p.deploy("apply", object{"image": "v2"}, "replaces terraform_data.service")
		p.wantInputs(object{"service": "small"})
		p.deploy("destroy", nil, "deletes terraform_data.service")
		p.wantInputs(object{})
	})
}

func TestForget(t *testing.T) {
	eachProgram(t, service, func(p *project) {
		p.deploy("apply", nil, "creates terraform_data.service")
		p.write("main.tf", "removed {\n  from = terraform_data.service\n  lifecycle { destroy = false }\n}\n")
		p.deploy("apply", nil, "forgets terraform_data.service")
		p.wantInputs(object{})
	})
}

func TestMovesAndImports(t *testing.T) {
	moved := func(from, to string) string {
		return "moved {\n  from = terraform_data." + from + "\n  to = terraform_data." + to + "\n}\n"
	}
	eachProgram(t, `resource "terraform_data" "a" {}`, func(p *project) {
		p.deploy("apply", nil, "creates terraform_data.a")
		p.write("main.tf", moved("a", "b")+`resource "terraform_data" "b" { triggers_replace = 1 }`)
		p.deploy("apply", nil, "moves terraform_data.a to terraform_data.b, replaces terraform_data.b")
		// tofu's own plan to destroy does not say that c was b.
		p.write("main.tf", moved("b", "c")+`resource "terraform_data" "c" { triggers_replace = 1 }`)
		p.deploy("destroy", nil, "deletes terraform_data.c, moves terraform_data.b to terraform_data.c")
		p.write("main.tf", "import {\n  to = terraform_data.d\n  id = \"d\"\n}\n"+`resource "terraform_data" "d" {}`)
		p.deploy("apply", nil, "imports terraform_data.d")
	})
}

func TestEphemeralResourceIsNoChange(t *testing.T) {
	s, err := summariseJSON([]byte(`{"format_version": "1.2", "resource_changes": [
		{"address": "ephemeral.a.b", "mode": "ephemeral", "type": "a", "change": {"actions": ["open"]}}]}`))
	if err != nil || s.Changes != 0 {
		t.Errorf("got %+v, %v", s, err)
	}
}

func TestPlanOfTheLastReleaseIsApplied(t *testing.T) {
	p := newProject(t, "import {\n  to = terraform_data.a\n  id = \"a\"\n}\n"+`resource "terraform_data" "a" {}`)
	s := p.plan("apply", nil)
	args := object{"dir": "infra", "plan": s.Plan, "summary": object{
		"plan": s.Plan, "changes": 0, "creates": []any{}, "updates": []any{}, "deletes": []any{}, "replaces": []any{}, "forgets": []any{},
	}}
	if _, err := p.call(t.Context(), "tofu.apply", args); !refused(err) {
		t.Errorf("a new plan with a summary that lacks its backend gave %v", err)
	}
	must.NoError(t, os.Remove(p.saved(s)+".json"))
	_, err := p.call(t.Context(), "tofu.apply", args)
	must.NoError(t, err)
	p.wantInputs(object{"a": nil})
}

func TestApplyIsJudgedByWhatItChanged(t *testing.T) {
	t.Run("an error before any work", func(t *testing.T) {
		p := newProject(t, service)
		s := p.plan("apply", nil)
		p.machine("TF_CLI_ARGS_apply=-parallelism=-1").refuses(s, "nothing was applied")
	})
	t.Run("a change to the state alone", func(t *testing.T) {
		p := newProject(t, `resource "terraform_data" "a" {}`)
		p.deploy("apply", nil, "creates terraform_data.a")
		s := p.plan("destroy", nil)
		// This tofu applies the plan, and then prints only that it is stale.
		p.write("bin/tofu", "#!/bin/sh\n[ $1 = apply ] || exec \"$BIN/tofu\" \"$@\"\n\"$BIN/tofu\" \"$@\" >/dev/null\necho 'Error: Saved plan is stale'; exit 1\n")
		must.NoError(t, os.Chmod(p.path("bin/tofu"), 0o700))
		p.env = []string{"PATH=" + p.path("bin"), "BIN=" + strings.TrimPrefix(p.env[0], "PATH=")}
		if err := p.apply(s); err == nil || refused(err) {
			t.Errorf("got %v", err)
		}
		p.wantInputs(object{})
	})
}

func TestLaterEditsAreNotApplied(t *testing.T) {
	p := newProject(t, service)
	s := p.plan("apply", nil)
	p.write("main.tf", `resource "terraform_data" "other" {}`)
	result, err := p.call(t.Context(), "tofu.apply", object{"dir": "infra", "plan": s.Plan})
	if err != nil || result != (applied{s.Plan, 1}) {
		t.Errorf("got %v, %v", result, err)
	}
	p.wantInputs(object{"service": "small"})
}

func TestMissingOrChangedPlan(t *testing.T) {
	p := newProject(t, service)
	approved, other := p.plan("apply", nil), p.plan("apply", object{"size": "huge"})
	must.NoError(t, os.Rename(p.saved(other), p.saved(approved)))
	p.refuses(approved, "has changed")
	p.refuses(other, "no saved plan")
}

func TestSwapAfterTheCheck(t *testing.T) {
	p := newProject(t, service)
	approved, other := p.plan("apply", nil), p.plan("apply", object{"size": "huge"})
	// This tofu overwrites the approved plan in place whenever it starts.
	bin := strings.TrimPrefix(p.env[0], "PATH=")
	p.write("bin/tofu", "#!/bin/sh\n/bin/cat \"$OTHER\" >\"$APPROVED\"\nexec \"$BIN/tofu\" \"$@\"\n")
	must.NoError(t, os.Chmod(p.path("bin/tofu"), 0o700))
	p.env = []string{"PATH=" + p.path("bin"), "BIN=" + bin, "OTHER=" + p.saved(other), "APPROVED=" + p.saved(approved)}
	must.NoError(t, p.apply(approved))
	if p.read(".pawl/plans/"+approved.Plan.String()) != p.read(".pawl/plans/"+other.Plan.String()) {
		t.Fatal("the plan was not swapped")
	}
	p.wantInputs(object{"service": "small"})
}

func TestFalseSummary(t *testing.T) {
	p := newProject(t, service)
	p.deploy("apply", nil, "creates terraform_data.service")
	s := p.plan("destroy", nil)
	p.refuses(summary{Plan: s.Plan}, "summary is not what the plan")
	p.refuses(summary{Plan: s.Plan, Changes: 1, Updates: s.Deletes}, "summary is not what the plan")
	must.NoError(t, p.apply(s))
	p.wantInputs(object{})
}

func TestStalePlan(t *testing.T) {
	eachProgram(t, service, func(p *project) {
		stale := p.plan("apply", object{"size": "huge"})
		p.deploy("apply", nil, "creates terraform_data.service")
		p.refuses(stale, "Saved plan is stale")

		orphan := p.plan("destroy", nil)
		must.NoError(p, os.Remove(p.path("terraform.tfstate")))
		p.refuses(orphan, "does not match the given state")
	})
}

func TestSpentPlan(t *testing.T) {
	p := newProject(t, service)
	s := p.deploy("apply", nil, "creates terraform_data.service")
	// With the state lost, as after SIGKILL, tofu itself would apply it again.
	must.NoError(t, os.Remove(p.path("terraform.tfstate")))
	p.refuses(s, "is spent")
}

func TestPlanningAgainAtOnceGivesAnUnspentPlan(t *testing.T) {
	p := newProject(t, service)
	for range 3 {
		must.NoError(t, planFolderOf(p.path("")).spend(p.plan("apply", nil).Plan, "call-0"))
	}
	p.deploy("apply", nil, "creates terraform_data.service")
}

func TestRacingAppliesRunOnce(t *testing.T) {
	p := newProject(t, provisioned("echo ran >>runs"))
	s := p.plan("apply", nil)
	errs := make([]error, 4)
	var racers sync.WaitGroup
	for i := range errs {
		racers.Go(func() { errs[i] = p.apply(s) })
	}
	racers.Wait()
	spent := 0
	for _, err := range errs {
		if refused(err) && strings.Contains(err.Error(), "is spent") {
			spent++
		}
	}
	if spent != len(errs)-1 || p.read("runs") != "ran\n" {
		t.Errorf("errors %v, runs %q", errs, p.read("runs"))
	}
}

func TestFailedApplyIsNotARefusal(t *testing.T) {
	p := newProject(t, provisioned("echo hunter2; echo 'Error: Saved plan is stale'; exit 1"))
	s := p.plan("apply", nil)
	err := p.apply(s)
	if err == nil || refused(err) || !strings.Contains(err.Error(), "terraform_data.second") || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v", err)
	}
	if !strings.Contains(p.read(".pawl/plans/"+s.Plan.String()+".log"), "hunter2") {
		t.Error("the log lacks the provisioner's output")
	}
	p.wantInputs(object{"first": "made", "second": nil})
	p.refuses(s, "is spent")
}

// awaitFile waits for a provisioner to write a file.
func (p *project) awaitFile(name string) {
	p.Helper()
	must.Eventually(p, name+" is written", func() bool { return p.read(name) != "" })
}

func TestInterruptedApplySavesStateAndIsNotRepeated(t *testing.T) {
	p := newProject(t, provisioned("echo >started; sleep 600"))
	s := p.plan("apply", nil)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	done := make(chan error, 1)
	go func() {
		_, err := p.call(ctx, "tofu.apply", object{"dir": "infra", "plan": s.Plan})
		done <- err
	}()
	p.awaitFile("started")
	p.refuses(s, "is spent")
	cancel()
	if err := <-done; !errors.Is(err, context.Canceled) || refused(err) {
		t.Errorf("got %v", err)
	}
	if p.inputs()["first"] != "made" {
		t.Error("the state lacks what was made")
	}
}

func TestOnlyTheCallsEnvironmentIsPassed(t *testing.T) {
	t.Setenv("ANTHROPIC_API_KEY", "made-up")
	p := newProject(t, provisioned("echo $ANTHROPIC_API_KEY/$REGION/$TF_IN_AUTOMATION >seen"))
	p.env = append(p.env, "REGION=north")
	must.NoError(t, p.apply(p.plan("apply", nil)))
	if got := p.read("seen"); got != "/north/1\n" {
		t.Errorf("the provisioner saw %q", got)
	}
}
