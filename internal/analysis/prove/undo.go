package prove

import (
	"slices"

	"github.com/pawl/pawl/internal/lang/machine"
)

// A call is undone when its run ends, so its undo comes after every state of that run.

// undoers lists the tools that run to undo a call of t.
func undoers(t *machine.Tool) []*machine.Tool {
	if t.Undo == nil || alwaysObjects(t.Undo.Tool, false) {
		return nil
	} else if t.Undo.Tool.Reconcile != nil {
		return []*machine.Tool{t.Undo.Tool, t.Undo.Tool.Reconcile}
	}
	return []*machine.Tool{t.Undo.Tool}
}

// undoesIn reports whether a machine has b among the tools that undo.
func undoesIn(m *machine.Machine, b target) bool {
	return slices.ContainsFunc(m.Order, func(s *machine.State) bool {
		return slices.ContainsFunc(s.Tools, func(t *machine.Tool) bool { return slices.ContainsFunc(undoers(t), b.isTool) })
	})
}

// leftStanding finds a path on which a call of b may be neither undone nor followed by finish.
func (p *Prover) leftStanding(b target, finish []machine.Target) (shortest *witness) {
	for _, t := range b.Tools {
		one := target{machine.Target{Name: b.Name, Tools: []*machine.Tool{t}}}
		if len(undoers(t)) == 0 {
			shortest = shorter(shortest, withReason(p.reach(one)[p.root], "%s has no undo that can run", b))
		}
	}
	for _, m := range p.family() {
		for _, a := range finish {
			shortest = shorter(shortest, p.endsUnfinished(p.graphs[m], b, target{a}))
		}
	}
	return shortest
}

// endsUnfinished searches one machine, since a parent undoes nothing of its children's.
func (p *Prover) endsUnfinished(g *graph, b, finish target) *witness {
	makes := func(s *machine.State) bool { return slices.ContainsFunc(callable(s), b.isTool) }
	stands := func(open count, s *machine.State) bool { return makes(s) || open > 0 && !finish.isState(s) }
	moves, _ := g.shortest(
		func(open count, m move) count {
			s := g.state(m.from)
			if makes(s) && !neverRan(s, m.caught) && (m.caught != machine.Failed || onlyTool(s) == nil) {
				return 1
			}
			return oneIf(open > 0 && !finish.isState(s) && (m.caught != "" || !finish.isTool(onlyTool(s))))
		},
		func(open count, node int) bool {
			return stands(open, g.state(node)) && keepsCalls(g.state(node), finish) != ""
		})
	if moves == nil {
		return nil
	}
	return withReason(p.witness(g, moves), "a call of %s may stand without %s, as %s", b.Name, finish, keepsCalls(g.state(moves[len(moves)-1].to), finish))
}

// keepsCalls says why a run in a state may never undo its earlier calls, if so.
func keepsCalls(s *machine.State, finish target) string {
	isFinal := func(t *machine.Tool) bool { return t.Final && !finish.isTool(t) }
	hasFinal := func(m *machine.Machine) bool {
		return slices.ContainsFunc(m.Order, func(s *machine.State) bool { return slices.ContainsFunc(callable(s), isFinal) })
	}
	switch {
	case s.Success || s.Work == machine.Handoff && !finish.isTool(onlyTool(s)):
		return "the run can succeed"
	case s.Work == machine.Listen:
		return "a conversation's end undoes nothing"
	}
	for _, t := range callable(s) {
		if isFinal(t) || t.Machine != nil && !finish.isTool(t) && slices.ContainsFunc(t.Machine.Family(), hasFinal) {
			return "nothing is undone once " + t.Name + " has succeeded"
		}
	}
	return ""
}

// perUndo bounds what undoing one call adds, until a person is asked.
func (t *tally) perUndo(tool *machine.Tool) count {
	if len(undoers(tool)) == 0 {
		return 0
	}
	return t.perCall(&machine.State{Work: machine.Call, Attempts: tool.Undo.Attempts}, tool.Undo.Tool)
}

func (t *tally) mostPerUndo(m *machine.Machine) (most count) {
	for _, member := range t.graphs[m].family {
		for _, tool := range member.Tools {
			most = max(most, t.perUndo(tool))
		}
	}
	return min(most, machine.MostUndoCalls)
}
