package core

import (
	"bytes"
	"slices"

	"github.com/pawl/pawl/internal/effect/model"
	"github.com/pawl/pawl/internal/lang/expr"
	"github.com/pawl/pawl/internal/lang/machine"
)

// alreadyTold reports whether what a state sees need not join its thread. A tool loop does not
// repeat its task at each turn, but a customer who says "yes" twice has said two things.
func (s *step) alreadyTold(t *thread, state *machine.State, see []byte) bool {
	if !bytes.Equal(t.see, see) {
		return false
	}
	reads := state.Question.See.Reads()
	varies := slices.ContainsFunc(reads, func(read expr.Read) bool { return read.Path[0] != "input" && read.Path[0] != "principal" })
	if s.semantics.FirstPrompts() || !varies {
		return true
	}
	answered := t.messages[len(t.messages)-1].Role == model.Assistant
	return !answered && !slices.ContainsFunc(s.path[t.askedAt:], func(name string) bool {
		since := s.m.States[name]
		return since.Signal != "" || since.Works() && since.Thread != state.Thread && since.Feeds(reads)
	})
}
