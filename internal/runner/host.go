package runner

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/pawl/pawl/internal/backend/secret"
	"github.com/pawl/pawl/internal/backend/tool/adapter"
	"github.com/pawl/pawl/internal/backend/tool/oauth"
	"github.com/pawl/pawl/internal/backend/tool/toolset"
	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/effect/model"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/lang/machine"
)

// Host is what this process offers to runs. It is safe for use by many goroutines.
type Host struct {
	Funcs     map[string]tool.Func
	LookupEnv func(name string) (string, bool)
	// OpenModel must make no request. It is called once for each model.
	OpenModel func(ref model.Ref, getenv func(string) string) (model.Model, error)
	// Tools, unless nil, takes the place of every kind of tool's back end.
	Tools adapter.Backend
	// Hide and Cache are as in [tool.Call].
	Hide  []string
	Cache string
	// OneOfSeveral says that other hosts drive the same runs. This one then declines a run if
	// any of its programs is missing, and leaves no word of that in the run.
	OneOfSeveral bool

	tokens oauth.Cache

	mu      sync.Mutex
	models  map[model.Ref]model.Model
	folders map[string]string
	secrets map[*machine.Machine]*secret.Set
}

// Check names the first thing that a new run of m would lack.
func (h *Host) Check(m *machine.Machine, o Options) error {
	if err := o.check(m); err != nil {
		return err
	}
	_, err := h.prepare(m, m.Start, machine.Casting{Model: o.Model}, o.Dir)
	return err
}

// SetFolder says where this host has the machine with that name. A run of it whose own
// folder has gone goes on there.
func (h *Host) SetFolder(name, dir string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.folders == nil {
		h.folders = map[string]string{}
	}
	h.folders[name] = dir
}

func (h *Host) folderOf(name string) string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.folders[name]
}

// prepareFor is prepare for a run that has started. It also fails if a folder or a program has
// gone since then, unless the run only has to wind down.
func (h *Host) prepareFor(run *Run) (*runBackends, error) {
	o := run.Origin()
	backends, err := h.prepare(run.Machine(), run.State(), o.Casting, o.Dir, o.Env...)
	if err != nil {
		return nil, err
	}
	if run.Cancelling() && !run.MayUndo() {
		backends.programs = nil
	} else if !h.OneOfSeveral {
		backends.forgetPrograms(o.Missing)
	}
	if err := backends.checkPrograms(); err != nil {
		return nil, &core.BadInput{Err: err}
	}
	return backends, nil
}

// prepare checks that this host has all that a run can still need from a state on, and
// gives its back ends. So a run that has done with its model is resumed without the key.
// setAtStart names the variables that were set when the run started.
func (h *Host) prepare(m *machine.Machine, from *machine.State, c machine.Casting, dir string, setAtStart ...string) (*runBackends, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	backends, err := h.prepareReachable(m, from, c, dir, setAtStart, map[*machine.Machine]bool{})
	if err != nil {
		return nil, &core.BadInput{Err: err}
	}
	backends.secrets = h.secretsLocked(m)
	return backends, nil
}

// prepareReachable opens the models of the states that can follow from, and checks their
// tools, children included. It starts nothing, so what it gives need not be closed.
func (h *Host) prepareReachable(m *machine.Machine, from *machine.State, c machine.Casting, dir string, setAtStart []string, seen map[*machine.Machine]bool) (*runBackends, error) {
	b := &runBackends{models: map[string]model.Model{}, tokens: &h.tokens, tools: toolset.New(&adapter.Host{
		Dir: dir, Funcs: h.Funcs, LookupEnv: h.LookupEnv, Hide: h.Hide, Cache: h.Cache, Tokens: &h.tokens,
	})}
	if h.Tools != nil {
		b.tools = h.Tools
	}
	for _, t := range m.UndoTools() { // A run may have calls to undo, whatever its state.
		if err := h.checkTool(b.tools, t, setAtStart); err != nil {
			return nil, err
		}
		b.addPrograms(m, t)
	}
	reached := map[*machine.State]bool{from: true}
	for states := []*machine.State{from}; len(states) > 0; states = states[1:] {
		state := states[0]
		if err := h.openModels(b, m, state, c, dir); err != nil {
			return nil, err
		}
		for _, t := range state.Tools {
			if t.Kind != machine.MachineTool {
				if err := h.checkTool(b.tools, t, setAtStart); err != nil {
					return nil, err
				}
				b.addPrograms(m, t)
			} else if !seen[t.Machine] {
				seen[t.Machine] = true
				casting, dir := childModelsAndDir(m, c, dir, t)
				child, err := h.prepareReachable(t.Machine, t.Machine.Start, casting, dir, setAtStart, seen)
				if err != nil {
					return nil, err
				}
				b.programs = append(b.programs, child.programs...)
			}
		}
		for _, edge := range state.Edges() {
			if !reached[edge.To] {
				reached[edge.To], states = true, append(states, edge.To)
			}
		}
	}
	return b, nil
}

// absoluteScript makes the name of a script mean the same from any folder.
func absoluteScript(name, dir string) string {
	if file, scripted := strings.CutPrefix(name, model.Script+":"); scripted && !filepath.IsAbs(file) {
		return model.Script + ":" + filepath.Join(dir, file)
	}
	return name
}

// openModels adds to b every model that a state may ask.
func (h *Host) openModels(b *runBackends, m *machine.Machine, state *machine.State, c machine.Casting, dir string) error {
	if state.Work != machine.Ask {
		return nil
	} else if h.models == nil {
		h.models = map[model.Ref]model.Model{}
	}
	for _, name := range m.ModelsFor(state, c) {
		if name == "" {
			return fmt.Errorf("the state %s has no model; give one with --model, or in the machine", state.Name)
		}
		ref, err := m.FindModel(absoluteScript(name, dir), c)
		if err != nil {
			return err
		}
		if h.models[ref] == nil {
			opened, err := h.OpenModel(ref, h.getenv)
			if err != nil {
				return err
			}
			h.models[ref] = opened
		}
		b.models[name] = h.models[ref]
	}
	return nil
}

// checkTool checks t, and the tool that reconciles it.
func (h *Host) checkTool(tools adapter.Backend, t *machine.Tool, setAtStart []string) error {
	for ; t != nil; t = t.Reconcile {
		for _, v := range t.Env {
			if _, set := h.LookupEnv(v.From); !set && v.Value == nil && slices.Contains(setAtStart, v.From) {
				return fmt.Errorf("the tool %s needs %s, which was set when the run started; set it", t.Name, v.From)
			}
		}
		if err := tools.Check(t); err != nil {
			return err
		}
	}
	return nil
}

// secretsFor gives the secrets of all of m's tools at once, since one tool may echo another's.
func (h *Host) secretsFor(m *machine.Machine) *secret.Set {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.secretsLocked(m)
}

// secretsLocked is secretsFor, for a caller that holds h.mu.
func (h *Host) secretsLocked(m *machine.Machine) *secret.Set {
	if set := h.secrets[m]; set != nil {
		return set
	}
	values := map[string]string{}
	for _, name := range m.SecretVariables() {
		values[name] = h.getenv(name)
	}
	if h.secrets == nil {
		h.secrets = map[*machine.Machine]*secret.Set{}
	}
	h.secrets[m] = secret.New(values)
	return h.secrets[m]
}

// inheritedVariables names the variables that are set here, and that m's tools are given.
func (h *Host) inheritedVariables(m *machine.Machine) (names []string) {
	for _, member := range m.Family() {
		for _, t := range member.Tools {
			for _, v := range t.Env {
				if _, set := h.LookupEnv(v.From); set && v.Value == nil {
					names = append(names, v.From)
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
