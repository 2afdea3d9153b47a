package diff

import (
	"slices"

	"github.com/pawl/pawl/internal/lang/machine"
)

// holding gives a copy of the place whose tightenings can make calls of these tools wait.
func (p place) holding(tools []string) place {
	p.held = tools
	return p
}

// reorderedLoop finds a tool loop that made a reply's writes one at a time, in order, and in
// which one of them can now wait while the next goes ahead.
func (p place) reorderedLoop() *machine.State {
	isHeldWrite := func(t *machine.Tool) bool { return slices.Contains(p.held, t.Name) && writes(t) }
	for _, act := range p.is.Order {
		offersSeveral := func(ask *machine.State) bool {
			return ask.Work == machine.Ask && ask.Thread == act.Thread && ask.Question.MaxCalls > 1 && slices.ContainsFunc(ask.Question.Tools, isHeldWrite)
		}
		if act.Work == machine.Act && act.Concurrency == 1 && slices.ContainsFunc(p.is.Order, offersSeveral) {
			return act
		}
	}
	return nil
}
