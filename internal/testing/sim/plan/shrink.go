package plan

import (
	"reflect"
	"slices"
)

// Simpler lists the families that are one small change simpler than f.
func (f Family) Simpler() (all []Family) {
	try := func(i int, change func(m *Machine)) {
		other := slices.Clone(f)
		m := &other[i]
		m.Tools, m.Rules, m.Steps = slices.Clone(m.Tools), slices.Clone(m.Rules), slices.Clone(m.Steps)
		if change(m); !reflect.DeepEqual(m, &f[i]) {
			if m.Tool(Child) == nil {
				other = other[:i+1]
			}
			all = append(all, other)
		}
	}
	for i, m := range f {
		try(i, func(m *Machine) { m.Fails = false })
		for j := range m.Steps {
			if len(m.Steps) > 1 {
				try(i, func(m *Machine) { m.Steps = slices.Delete(m.Steps, j, j+1) })
			}
			try(i, func(m *Machine) { m.Steps[j].LoopsBack = false })
			try(i, func(m *Machine) { m.Steps[j].Attempts = 1 })
			try(i, func(m *Machine) {
				if s := &m.Steps[j]; len(s.Args) > 1 {
					s.Tools, s.Args = s.Tools[:len(s.Args)-1], s.Args[:len(s.Args)-1]
				}
			})
		}
		for j := range m.Limits {
			try(i, func(m *Machine) { m.Limits = slices.Delete(slices.Clone(m.Limits), j, j+1) })
		}
		for j := range m.Rules {
			try(i, func(m *Machine) { m.Rules = slices.Delete(m.Rules, j, j+1) })
		}
		for j, t := range m.Tools {
			if !m.usesTool(t.Name) {
				try(i, func(m *Machine) { m.Tools = slices.Delete(m.Tools, j, j+1) })
			}
			try(i, func(m *Machine) { m.Tools[j].Undo, m.Tools[j].Final = false, false })
			try(i, func(m *Machine) { m.Tools[j].Once = false })
			try(i, func(m *Machine) { m.Tools[j].Respelt = false })
			try(i, func(m *Machine) { m.Tools[j].Reconcile, m.Tools[j].SettleMS = false, 0 })
			try(i, func(m *Machine) { m.Tools[j].Bind, m.Tools[j].Breaker = false, false })
		}
	}
	return all
}

func (m *Machine) usesTool(tool string) bool {
	return tool == Revoke && slices.ContainsFunc(m.Tools, func(t Tool) bool { return t.Undo }) ||
		slices.ContainsFunc(m.Steps, func(s Step) bool { return slices.Contains(s.Tools, tool) }) ||
		slices.ContainsFunc(m.Limits, func(l Limit) bool { return l.Tool == tool }) ||
		slices.ContainsFunc(m.Rules, func(r Rule) bool { return r.Tool == tool || r.Other == tool })
}
