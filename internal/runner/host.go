package runner

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/machine"
	"github.com/pawl/pawl/internal/model"
	"github.com/pawl/pawl/internal/secret"
	"github.com/pawl/pawl/internal/tool"
)

// Host is what this process offers to runs. It is safe for use by many goroutines.
type Host struct {
	Funcs     map[string]tool.Func
	LookupEnv func(name string) (string, bool)
	// OpenModel makes no request. Each name is opened once.
	OpenModel func(name string, getenv func(string) string) (model.Model, error)

	mu      sync.Mutex
	models  map[string]model.Model
	secrets map[*machine.Machine]*secret.Set
}

// Check names the first thing that a new run of m would lack.
func (h *Host) Check(m *machine.Machine, o Options) error {
	if err := o.check(); err != nil {
		return err
	}
	_, err := h.prepare(m, m.Start, o.Model, o.Dir)
	return err
}

// prepare gathers what a run can still need, from a state on. One that has done
// with its model is resumed without the key.
func (h *Host) prepare(m *machine.Machine, from *machine.State, override, dir string) (*kit, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	k := &kit{host: h, dir: dir, models: map[*machine.State]model.Model{}, secrets: h.secretsOf(m)}
	for states, i := []*machine.State{from}, 0; i < len(states); i++ {
		state := states[i]
		var err error
		if state.Work == machine.Ask {
			k.models[state], err = h.model(m.ModelFor(state, override), state, dir)
		}
		for _, call := range state.Calls {
			if err == nil {
				err = h.checkTool(call.Tool)
			}
		}
		if err != nil {
			return nil, &core.BadInput{Err: err}
		}
		for _, edge := range state.Edges() {
			if !slices.Contains(states, edge.To) {
				states = append(states, edge.To)
			}
		}
	}
	return k, nil
}

func (h *Host) model(name string, state *machine.State, dir string) (model.Model, error) {
	if name == "" {
		return nil, fmt.Errorf("the state %s has no model; give one with --model, or in the machine", state.Name)
	}
	if file, scripted := strings.CutPrefix(name, model.Script+":"); scripted && !filepath.IsAbs(file) {
		name = model.Script + ":" + filepath.Join(dir, file)
	}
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

func (h *Host) checkTool(t *machine.Tool) error {
	if _, ok := h.Funcs[t.Func]; t.Func != "" && !ok {
		return fmt.Errorf("the tool %s needs the function %s, which this program does not have", t.Name, t.Func)
	}
	if t.HTTP != nil {
		for _, header := range t.HTTP.Headers {
			if header.Env != "" && h.getenv(header.Env) == "" {
				return fmt.Errorf("the tool %s needs %s, for its header %s; set it", t.Name, header.Env, header.Name)
			}
		}
	}
	if t.Reconcile != nil {
		return h.checkTool(t.Reconcile)
	}
	return nil
}

// secretsOf covers every tool's secrets at once: one tool may echo another's.
func (h *Host) secretsOf(m *machine.Machine) *secret.Set {
	if set := h.secrets[m]; set != nil {
		return set
	}
	names := slices.Clone(model.KeyVariables)
	for _, t := range m.Tools {
		for _, v := range t.Env {
			if v.Secret {
				names = append(names, v.Name)
			}
		}
		if t.HTTP != nil {
			for _, header := range t.HTTP.Headers {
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

func (h *Host) getenv(name string) string {
	v, _ := h.LookupEnv(name)
	return v
}
