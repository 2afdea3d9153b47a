package diff

import (
	"fmt"
	"slices"

	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/lang/machine"
)

// undo compares how a tool's calls are taken back. To give a tool an undo adds a write, which is
// for a person to see once. After that, more ways to fail lead only to the same undo.
func (p place) undo(a, b *machine.Tool) {
	p.text(More, "final", fmt.Sprint(a.Final), fmt.Sprint(b.Final))
	was, is := a.Undo, b.Undo
	switch {
	case was == nil && is == nil:
	case is == nil:
		p.note(More, "its calls are no longer undone", was.Tool.Name, "")
	case was == nil:
		p.note(More, "its calls are now undone by another write", "", is.Tool.Name)
	default:
		p.text(More, "undo", was.Tool.Name, is.Tool.Name)
		p.set("what an undo frees", frees(was), frees(is))
		p.text(Same, "how an undo is tried", tries(was), tries(is))
	}
}

func frees(u *machine.Undo) (freed []string) {
	if u.FreesOnce {
		freed = append(freed, "once")
	}
	if u.FreesLimits {
		freed = append(freed, "limits")
	}
	return freed
}

func tries(u *machine.Undo) string {
	return fmt.Sprintf("%s, %s apart, of %s each", text.Count(u.Attempts, "attempt"), text.Length(u.Backoff), text.Length(u.Timeout))
}

// onlyUndoes reports whether the new machine runs a tool for nothing but undoing.
func (p *pair) onlyUndoes(name string) bool {
	return slices.Contains(toolNames(p.is.UndoTools()), name) && !slices.ContainsFunc(p.is.Order, calling(name))
}

// undoPaths lists the new moves by which a run that has a call to undo can come to a failure.
func (p *pair) undoPaths() {
	for _, name := range allKeys(p.is.Tools, nil) {
		t := p.is.Tools[name]
		if t.Undo == nil {
			continue
		}
		states := slices.DeleteFunc(slices.Clone(p.is.Order), func(s *machine.State) bool { return !calling(name)(s) })
		for i := 0; i < len(states); i++ {
			s, old := states[i], p.was.States[states[i].Name]
			for _, e := range s.Edges() {
				had := old != nil && slices.ContainsFunc(old.Edges(), func(o machine.Edge) bool { return o.To.Name == e.To.Name && endsInFailure(o.To) })
				if endsInFailure(e.To) && !had {
					p.at("tool", t.Undo.Tool.Name).note(Same, "there is a new path to this undo of "+name, "", s.Name+" → "+e.To.Name)
					break
				}
			}
			for _, e := range s.Edges() {
				if !slices.Contains(states, e.To) {
					states = append(states, e.To)
				}
			}
		}
	}
}
