package tofu

import (
	"crypto/sha256"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/testing/must"
)

func TestPlanIsSavedPrivatelyAndAppliesNothing(t *testing.T) {
	p := newProject(t, service)
	s := p.plan("apply", nil)
	if want := []resource{{"terraform_data.service", "terraform_data"}}; s.Changes != 1 || !slices.Equal(s.Creates, want) {
		t.Errorf("got %+v", s)
	}
	p.wantInputs(object{})
	saved, err := os.ReadFile(p.saved(s))
	if err != nil || sha256.Sum256(saved) != s.Plan {
		t.Errorf("the digest is not the saved plan's (%v)", err)
	}
	for path, want := range map[string]os.FileMode{p.saved(s): 0o600, filepath.Dir(p.saved(s)): 0o700} {
		if info, err := os.Stat(path); err != nil || info.Mode().Perm() != want {
			t.Errorf("%s does not have mode %v (%v)", path, want, err)
		}
	}
	left, _ := filepath.Glob(p.path(".pawl/plans/*"))
	if want := []string{p.path(".pawl/plans/.gitignore"), p.saved(s), p.saved(s) + ".json"}; !slices.Equal(left, want) {
		t.Errorf("left %q", left)
	}
}

func TestANewBackendBlockIsUsed(t *testing.T) {
	eachProgram(t, `module "a" { source = "./child" }`, func(p *project) {
		p.write("child/main.tf", service)
		p.plan("apply", nil)
		p.write("backend.tf", "terraform {\n  backend \"local\" { path = \"other.tfstate\" }\n}\n")
		p.deploy("apply", nil, "creates module.a.terraform_data.service")
		if p.read("other.tfstate") == "" {
			p.Error("the backend was not used")
		}
	})
}

// eachProgram runs a test with tofu, and with terraform where that is installed too.
func eachProgram(t *testing.T, config string, test func(*project)) {
	t.Run("tofu", func(t *testing.T) { test(newProject(t, config)) })
	t.Run("terraform", func(t *testing.T) {
		if _, err := exec.LookPath("terraform"); err != nil {
			t.Skip("terraform is not installed")
		}
		test(newProjectFor(t, "terraform", config))
	})
}

func TestHostileVariablesAreOnlyData(t *testing.T) {
	eachProgram(t, service, func(p *project) {
		size := []any{
			`${file("main.tf")} %{ if true }x%{ endif } $${a}`, "$(: >ran); `: >ran` | &", "-destroy",
			"\"}\nimage = \"v2\"\n", "nul\x00 \\ 日本語 🙂", strings.Repeat("x", 1<<20),
			int64(9223372036854775807), object{"${key}": true},
		}
		p.deploy("apply", object{"size": size}, "creates terraform_data.service")
		if !value.Equal(p.inputs()["service"], size) {
			p.Error("the variable did not reach the state unchanged")
		}
		if _, err := os.Stat(p.path("ran")); err == nil {
			p.Error("a shell read the variable")
		}
	})
}

func TestSensitiveValuesStayOut(t *testing.T) {
	const config = `
variable "password" {
  sensitive = true
  validation {
    condition     = length(var.password) > 8
    error_message = "The password is too short."
  }
}
resource "terraform_data" "db" { input = var.password }
resource "terraform_data" "copy" { input = terraform_data.db.output }
output "copy" { value = nonsensitive(sensitive(terraform_data.copy.output)) }
`
	eachProgram(t, config, func(p *project) {
		s := p.plan("apply", object{"password": "hunter2-first"})
		result, err := p.call(p.Context(), "tofu.apply", object{"dir": "infra", "plan": s.Plan})
		must.NoError(p, err)
		p.wantInputs(object{"db": "hunter2-first", "copy": "hunter2-first"})
		update := p.plan("apply", object{"password": "hunter2-second"})
		_, err = p.tryPlan("apply", object{"password": "hunter2"})
		if err == nil || !strings.Contains(err.Error(), "Invalid value for variable") {
			p.Fatalf("got %v", err)
		}
		if seen := string(value.Canonical([]any{s, result, update, err.Error()})); strings.Contains(seen, "hunter2") {
			p.Errorf("the password is in %s", seen)
		}
	})
}

func TestPlanFailures(t *testing.T) {
	for _, c := range []struct {
		config    string
		variables object
		want      string
	}{
		{service, object{"sise": "large"}, `no variable "sise"; did you mean "size"?`},
		{service, object{"//": "large"}, `no variable "//"`},
		{`variable "size" {}`, nil, `"size" is not set`},
		{`variable "size" { type = number }`, object{"size": "large"}, "a number is required"},
		{"variable \"n\" {\nvalidation {\ncondition = var.n < 9\nerror_message = \"Too many.\"\n}\n}", object{"n": 9}, "Too many."},
		{"\nresource {", nil, "(main.tf:2)"},
		{`module "a" { source = "./missing" }`, nil, "tofu init: Unreadable module directory"},
	} {
		p := newProject(t, c.config)
		_, err := p.tryPlan("apply", c.variables)
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), p.dir) {
			t.Errorf("got %v, want %q", err, c.want)
			continue
		}
		if strings.Contains(err.Error(), "plan.log") && !strings.Contains(p.read(".pawl/plans/plan.log"), "Error") {
			t.Errorf("%v: the log does not have the error", err)
		}
		if saved, _ := filepath.Glob(p.path(".pawl/plans/[0-9a-f]*")); len(saved) > 0 {
			t.Errorf("%v: it saved %q", err, saved)
		}
	}
}

func TestBadArguments(t *testing.T) {
	p := &project{T: t, dir: t.TempDir()}
	p.write("main.tf", service)
	for _, c := range []struct {
		tool string
		args object
		want string
	}{
		{"tofu.plan", object{"dir": "infra", "operation": "import"}, "apply or destroy"},
		{"tofu.plan", object{"dir": "infra", "operation": "apply", "target": "a.b"}, "target"},
		{"tofu.plan", object{"dir": "../infra", "operation": "apply"}, "within the machine file's folder"},
		{"tofu.plan", object{"dir": p.path(""), "operation": "apply"}, "relative path"},
		{"tofu.plan", object{"dir": "other", "operation": "apply"}, `no folder "other"`},
		{"tofu.plan", object{"dir": "infra", "operation": "apply"}, "neither tofu nor terraform"},
		{"tofu.apply", object{"dir": "infra", "plan": "../../main.tf"}, "reading the arguments"},
	} {
		if _, err := p.call(t.Context(), c.tool, c.args); !refused(err) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%v: got %v, want a refusal with %q", c.args, err, c.want)
		}
	}
}
