package runner

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/pawl/pawl/internal/backend/process"
	"github.com/pawl/pawl/internal/backend/secret"
	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/effect/model"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/lang/machine"
)

// Host is what this process offers to runs. It is safe for use by many goroutines.
type Host struct {
	Funcs     map[string]tool.Func
	LookupEnv func(name string) (string, bool)
	// OpenModel makes no request. Each name is opened once.
	OpenModel func(name string, getenv func(string) string) (model.Model, error)
	// Hide and Cache are as in [tool.Call].
	Hide  []string
	Cache string
	// CheckPrograms declines a run whose folder or programs are missing, as another host may
	// have them. Otherwise the call fails when it is made.
	CheckPrograms bool

	mu      sync.Mutex
	models  map[string]model.Model
	secrets map[*machine.Machine]*secret.Set
}

// Check names the first thing that a new run of m would lack.
func (h *Host) Check(m *machine.Machine, o Options) error {
	if err := o.check(); err != nil {
		return err
	}
	_, err := h.prepare(m, m.Start, machine.Casting{Model: o.Model}, o.Dir)
	return err
}

// prepare gathers what a run can still need, from a state on. One that has done
// with its model is resumed without the key.
func (h *Host) prepare(m *machine.Machine, from *machine.State, c machine.Casting, dir string, wasSet ...string) (*kit, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	k := h.newKit(dir)
	k.secrets = h.secretsOf(m)
	var err error
	if k.models, err = h.needs(m, from, c, dir, wasSet, map[*machine.Machine]bool{}); err != nil {
		return nil, &core.BadInput{Err: err}
	}
	return k, nil
}

// needs opens the models of the states that can follow from, and checks their
// tools, children included.
func (h *Host) needs(m *machine.Machine, from *machine.State, c machine.Casting, dir string, wasSet []string, seen map[*machine.Machine]bool) (map[*machine.State]model.Model, error) {
	models, reached := map[*machine.State]model.Model{}, map[*machine.State]bool{from: true}
	for states := []*machine.State{from}; len(states) > 0; states = states[1:] {
		state := states[0]
		var err error
		if state.Work == machine.Ask {
			models[state], err = h.model(m.ModelFor(state, c), state, dir)
		}
		for _, t := range state.Tools {
			if err == nil && t.Machine == nil {
				err = h.checkTool(t, dir, wasSet)
			} else if err == nil && !seen[t.Machine] {
				seen[t.Machine] = true
				casting, dir := inherit(m, c, dir, t)
				_, err = h.needs(t.Machine, t.Machine.Start, casting, dir, wasSet, seen)
			}
		}
		if err != nil {
			return nil, err
		}
		for _, edge := range state.Edges() {
			if !reached[edge.To] {
				reached[edge.To], states = true, append(states, edge.To)
			}
		}
	}
	return models, nil
}

// inFolder makes the name of a script mean the same from any folder.
func inFolder(name, dir string) string {
	if file, scripted := strings.CutPrefix(name, model.Script+":"); scripted && !filepath.IsAbs(file) {
		return model.Script + ":" + filepath.Join(dir, file)
	}
	return name
}

func (h *Host) model(name string, state *machine.State, dir string) (model.Model, error) {
	if name == "" {
		return nil, fmt.Errorf("the state %s has no model; give one with --model, or in the machine", state.Name)
	}
	name = inFolder(name, dir)
	if m := h.models[name]; m != nil {
		return m, nil
	}
	m, err := h.OpenModel(name, h.getenv)
	if err != nil {
		return nil, err
	}
	if h.models == nil {
		h.models = map[string]model.Model{}
	}
	h.models[name] = m
	return m, nil
}

func (h *Host) checkTool(t *machine.Tool, dir string, wasSet []string) error {
	for _, v := range t.Env {
		if _, set := h.LookupEnv(v.Name); !set && v.Value == nil && slices.Contains(wasSet, v.Name) {
			return fmt.Errorf("the tool %s needs %s, which was set when the run started; set it", t.Name, v.Name)
		}
	}
	if _, ok := h.Funcs[t.Func]; t.Func != "" && !ok {
		return fmt.Errorf("the tool %s needs the function %s, which this program does not have", t.Name, t.Func)
	}
	if err := cmp.Or(h.checkSandbox(t, dir), h.checkProgram(t, dir)); err != nil {
		return err
	}
	for _, header := range t.Headers() {
		if header.Env != "" && h.getenv(header.Env) == "" {
			return fmt.Errorf("the tool %s needs %s, for its header %s; set it", t.Name, header.Env, header.Name)
		}
	}
	if t.Reconcile != nil {
		return h.checkTool(t.Reconcile, dir, wasSet)
	}
	return nil
}

func (h *Host) checkProgram(t *machine.Tool, dir string) error {
	if !h.CheckPrograms || t.HTTP != nil {
		return nil
	}
	c := process.Command{Dir: dir, Env: h.newKit(dir).environment(t, "")}
	if t.MCP != nil {
		c.Argv = t.MCP.Command
	} else if t.Exec != nil && t.Exec[0].Arg == "" {
		c.Argv = []string{t.Exec[0].Text}
	}
	_, err := os.Stat(dir)
	if len(c.Argv) > 0 {
		err = c.Check()
	}
	if err != nil {
		return fmt.Errorf("this host lacks what the tool %s needs: %w", t.Name, err)
	}
	return nil
}

func (h *Host) secretsFor(m *machine.Machine) *secret.Set {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.secretsOf(m)
}

// secretsOf covers every tool's secrets at once: one tool may echo another's.
func (h *Host) secretsOf(m *machine.Machine) *secret.Set {
	if set := h.secrets[m]; set != nil {
		return set
	}
	names := slices.Clone(model.KeyVariables)
	for _, member := range m.Family() {
		for _, t := range member.Tools {
			for _, v := range t.Env {
				if v.Secret {
					names = append(names, v.Name)
				}
			}
			for _, header := range t.Headers() {
				names = append(names, header.Env)
			}
		}
	}
	values := map[string]string{}
	for _, name := range names {
		values[name] = h.getenv(name)
	}
	if h.secrets == nil {
		h.secrets = map[*machine.Machine]*secret.Set{}
	}
	h.secrets[m] = secret.New(values)
	return h.secrets[m]
}

// setVariables names those of the environment that the machine's tools are given.
func (h *Host) setVariables(m *machine.Machine) (names []string) {
	for _, member := range m.Family() {
		for _, t := range member.Tools {
			for _, v := range t.Env {
				if _, set := h.LookupEnv(v.Name); set && v.Value == nil {
					names = append(names, v.Name)
				}
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (h *Host) getenv(name string) string {
	v, _ := h.LookupEnv(name)
	return v
}
