package tofu

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/lang/schema"
	"github.com/pawl/pawl/internal/testing/must"
	"github.com/pawl/pawl/internal/testing/testenv"
)

type object = map[string]any

const service = `
variable "size" { default = "small" }
variable "image" { default = "v1" }
resource "terraform_data" "service" {
  input            = var.size
  triggers_replace = var.image
}
`

// project is a machine's folder, with a root module in "infra".
type project struct {
	*testing.T
	dir string
	env []string
	// secret, unless empty, is the value of one of the machine's secrets.
	secret string
}

func newProject(t *testing.T, config string) *project { return newProjectFor(t, "tofu", config) }

// newProjectFor makes a project whose PATH holds only program and sleep.
func newProjectFor(t *testing.T, program, config string) *project {
	bin := t.TempDir()
	for _, name := range []string{program, "sleep"} {
		must.NoError(t, os.Symlink(testenv.Program(t, name), filepath.Join(bin, name)))
	}
	p := &project{T: t, dir: t.TempDir(), env: []string{"PATH=" + bin}}
	p.write("main.tf", config)
	return p
}

func (p *project) path(name string) string { return filepath.Join(p.dir, "infra", name) }

func (p *project) saved(s summary) string { return p.path(".pawl/plans/" + s.Plan.String()) }

func (p *project) write(name, content string) {
	must.NoError(p, os.MkdirAll(filepath.Dir(p.path(name)), 0o700))
	must.NoError(p, os.WriteFile(p.path(name), []byte(content), 0o600))
}

// read gives a file of the module, or "" if there is none.
func (p *project) read(name string) string {
	data, err := os.ReadFile(p.path(name))
	if !errors.Is(err, fs.ErrNotExist) {
		must.NoError(p, err)
	}
	return string(data)
}

// call runs a tool. A call that succeeds must fit both of the tool's schemas.
func (p *project) call(ctx context.Context, name string, args object) (any, error) {
	funcs := Funcs()
	f := funcs[slices.IndexFunc(funcs, func(f pawl.Func) bool { return f.Name == name })]
	result, err := f.Run(ctx, pawl.Call{
		ID: "call-1", Args: value.Canonical(args), Dir: p.dir, Env: p.env,
		HoldsSecret: func(text string) bool { return p.secret != "" && strings.Contains(text, p.secret) },
	})
	if err == nil {
		if err := errors.Join(fits(p, f.Args, args), fits(p, f.Result, result)); err != nil {
			p.Errorf("%s breaks its schemas: %v", name, err)
		}
	}
	return result, err
}

func (p *project) tryPlan(operation string, variables object) (any, error) {
	return p.call(p.Context(), "tofu.plan", object{"dir": "infra", "operation": operation, "variables": variables})
}

func (p *project) plan(operation string, variables object) summary {
	p.Helper()
	result, err := p.tryPlan(operation, variables)
	must.NoError(p, err)
	return result.(summary)
}

func (p *project) apply(s summary) error {
	_, err := p.call(p.Context(), "tofu.apply", object{"dir": "infra", "plan": s.Plan, "summary": s})
	return err
}

// deploy plans, checks the summary, and applies.
func (p *project) deploy(operation string, variables object, want string) summary {
	p.Helper()
	s := p.plan(operation, variables)
	if s.brief() != want {
		p.Fatalf("the plan %q, want %q", s.brief(), want)
	}
	must.NoError(p, p.apply(s))
	// The counts must be those that tofu itself gives at the end.
	for line := range strings.Lines(p.read(".pawl/plans/" + s.Plan.String() + ".log")) {
		var e struct {
			Changes *struct{ Add, Change, Remove, Import int }
		}
		if json.Unmarshal([]byte(line), &e, json.MatchCaseInsensitiveNames(true)) != nil || e.Changes == nil {
			continue
		}
		if c := e.Changes; s.Counts != (counts{c.Add, c.Change, c.Remove, c.Import, len(s.Forgets)}) {
			p.Errorf("the counts are %+v, and tofu's %+v", s.Counts, c)
		}
	}
	return s
}

// machine gives the same folder as another machine sees it, with more variables.
func (p *project) machine(env ...string) *project {
	other := *p
	other.env = slices.Concat(p.env, env)
	return &other
}

// refuses checks that applying s is refused for a reason, and leaves the state alone.
func (p *project) refuses(s summary, reason string) {
	p.Helper()
	before := p.read("terraform.tfstate")
	if err := p.apply(s); !refused(err) || !strings.Contains(err.Error(), reason) {
		p.Errorf("got %v, want a refusal with %q", err, reason)
	}
	if p.read("terraform.tfstate") != before {
		p.Error("the state changed")
	}
}

// inputs gives the input of each resource in the state, by name.
func (p *project) inputs() object {
	var state struct {
		Resources []struct {
			Name      string `json:"name"`
			Instances []struct {
				Attributes struct {
					Input object `json:"input"`
				} `json:"attributes"`
			} `json:"instances"`
		} `json:"resources"`
	}
	if data := p.read("terraform.tfstate"); data != "" {
		must.NoError(p, value.Unmarshal([]byte(data), &state, json.RejectUnknownMembers(false)))
	}
	inputs := object{}
	for _, r := range state.Resources {
		for _, instance := range r.Instances {
			inputs[r.Name] = instance.Attributes.Input["value"]
		}
	}
	return inputs
}

func (p *project) wantInputs(want object) {
	p.Helper()
	if got := p.inputs(); !value.Equal(got, want) {
		p.Errorf("the state holds %s, want %s", value.Canonical(got), value.Canonical(want))
	}
}

func (s summary) lists() map[string][]resource {
	var moves []resource
	for _, m := range s.Moves {
		moves = append(moves, resource{m.PreviousAddress + " to " + m.Address, m.Type})
	}
	return map[string][]resource{
		"moves": moves, "imports": s.Imports,
		"creates": s.Creates, "updates": s.Updates, "deletes": s.Deletes,
		"replaces": s.Replaces, "forgets": s.Forgets, "actions": s.Actions,
	}
}

// brief is the summary in a line, such as "creates a.b, deletes a.c".
func (s summary) brief() string {
	var parts []string
	lists := s.lists()
	for _, name := range slices.Sorted(maps.Keys(lists)) {
		for _, r := range lists[name] {
			parts = append(parts, name+" "+r.Address)
		}
	}
	return strings.Join(parts, ", ")
}

func fits(t testing.TB, source string, v any) error {
	var report document.Report
	compiled := schema.Compile(document.JSON([]byte(source), &report), &report)
	if compiled == nil {
		t.Errorf("the schema does not compile: %+v", report)
	}
	v, err := value.From(v)
	return errors.Join(err, compiled.Check(v))
}

func refused(err error) bool {
	_, ok := errors.AsType[*tool.Refusal](err)
	return ok
}
