package runner

import (
	"slices"

	"github.com/pawl/pawl/internal/backend/tool/adapter"
	"github.com/pawl/pawl/internal/lang/machine"
)

// A run must not make one write and then fail at the next for want of a program. So before
// its effects, a driver looks for the folder and the program of every tool that the run and
// its children can still call.

// program is a tool, with the back end that knows where to look for it.
type program struct {
	// name is as in [core.Origin.Missing].
	name    string
	tool    *machine.Tool
	backend adapter.Backend
}

// addPrograms adds t, and the tool that reconciles it.
func (b *runBackends) addPrograms(m *machine.Machine, t *machine.Tool) {
	for ; t != nil; t = t.Reconcile {
		if !slices.ContainsFunc(b.programs, func(p program) bool { return p.tool == t }) {
			b.programs = append(b.programs, program{m.Name + "." + t.Name, t, b.tools})
		}
	}
}

// missingPrograms names the tools that can't be found now.
func (b *runBackends) missingPrograms() (names []string) {
	for _, p := range b.programs {
		if p.backend.Locate(p.tool) != nil {
			names = append(names, p.name)
		}
	}
	return names
}

func (b *runBackends) forgetPrograms(names []string) {
	b.programs = slices.DeleteFunc(b.programs, func(p program) bool { return slices.Contains(names, p.name) })
}

// checkPrograms names the first tool that can't be found.
func (b *runBackends) checkPrograms() error {
	for _, p := range b.programs {
		if err := p.backend.Locate(p.tool); err != nil {
			return GoneError{err}
		}
	}
	return nil
}

// GoneError says that a folder or a program is not where it was.
type GoneError struct{ error }
