package prove

import (
	"fmt"
	"slices"

	"github.com/pawl/pawl/internal/lang/expr"
	"github.com/pawl/pawl/internal/lang/machine"
)

// untilStable calls learn on each machine of the family, children first, until no call
// learns anything more. This ends even if machines call each other.
func (p *Prover) untilStable(learn func(g *graph) (more bool)) {
	family := slices.Clone(p.family())
	slices.Reverse(family)
	for more := true; more; {
		more = false
		for _, m := range family {
			more = learn(p.graphs[m]) || more
		}
		more = more && (len(family) > 1 || p.reentered())
	}
}

// shortestPaths holds, for each machine, the shortest path to something from its start.
type shortestPaths map[*machine.Machine]*witness

// note reports whether w is the first or a shorter one.
func (f shortestPaths) note(m *machine.Machine, w *witness) bool {
	before := f[m]
	f[m] = shorter(before, w)
	return f[m] != before
}

// within gives the way to b once a state is entered: the state itself, one of its
// tools, or something in a child.
func within(s *machine.State, b target, inChildren shortestPaths) (w *witness) {
	if b.isState(s) {
		return &witness{}
	}
	return inWork(s, b, inChildren)
}

func inWork(s *machine.State, b target, inChildren shortestPaths) (w *witness) {
	for _, t := range callable(s) {
		w = shorter(w, byTool(t, b, inChildren))
	}
	return w
}

func byTool(t *machine.Tool, b target, inChildren shortestPaths) *witness {
	if b.isTool(t) {
		return &witness{}
	}
	return inChildren[t.Machine]
}

// nearest gives the shortest path to a node, in order of distance, with what rest
// adds to it there.
func (p *Prover) nearest(g *graph, order []int, via map[int]move, rest func(node int) *witness) (best *witness) {
	for _, node := range order {
		if tail := rest(node); tail != nil {
			head := p.witness(g, pathTo(via, node))
			if best != nil && len(head.path) >= len(best.path) {
				break
			}
			best = shorter(best, head.then(tail))
		}
	}
	return best
}

// reach finds the shortest path to b in each machine.
func (p *Prover) reach(b target) shortestPaths {
	paths := shortestPaths{}
	p.untilStable(func(g *graph) bool {
		return paths.note(g.m, p.nearest(g, g.reached, g.via, func(node int) *witness { return within(g.state(node), b, paths) }))
	})
	return paths
}

func withReason(w *witness, format string, args ...any) *witness {
	if w == nil {
		return nil
	}
	return &witness{w.path, w.assumptions, fmt.Sprintf(format, args...), w.bySignal}
}

func (p *Prover) unapproved(b machine.Target) *witness {
	b.Tools = slices.DeleteFunc(slices.Clone(b.Tools), func(t *machine.Tool) bool { return alwaysObjects(t, true) })
	w := p.reach(target{b})[p.root]
	for _, t := range b.Tools {
		for _, rule := range t.Rules {
			if rule.Approval != nil && rule.Require == nil {
				return withReason(w, "the rule %s asks nobody about a call of %s with trusted values", rule.Name, b.Name)
			} else if rule.Approval != nil {
				return withReason(w, "the rule %s asks nobody about a call of %s that meets `%s`", rule.Name, b.Name, rule.Require.Brief())
			}
		}
	}
	return withReason(w, "no rule asks a person about %s", b.Name)
}

// pathWithout finds a path to b on which a has not been passed: a state by entering it, a
// tool by a call that succeeded.
func (p *Prover) pathWithout(a, b target) *witness {
	paths, evades := shortestPaths{}, map[*machine.Machine]bool{}
	// early gives the way to b by the tools of a state that no rule holds back until a.
	early := func(g *graph, s *machine.State) (w *witness) {
		for _, t := range callable(s) {
			byAnother := func(own *machine.Tool) bool {
				return own == t || own.Reconcile == t || !a.isTool(own) && slices.Contains(undoers(own), t)
			}
			if !slices.ContainsFunc(s.Tools, byAnother) { // It runs only to undo a call of a, which has succeeded.
				continue
			}
			if !slices.ContainsFunc(a.Tools, func(first *machine.Tool) bool { return g.m.Tools[a.Name] == first && follows(t, first) }) {
				w = shorter(w, byTool(t, b, paths))
			}
		}
		return w
	}
	// skips reports whether a call can succeed without passing a.
	skips := func(t *machine.Tool) bool { return !a.isTool(t) && (t.Machine == nil || evades[t.Machine]) }
	// passes reports whether a state's work can only succeed by passing a.
	passes := func(s *machine.State) bool {
		return s.Each == nil && s.Work != machine.Approve && slices.ContainsFunc(s.Calls, func(c machine.Proposal) bool { return !skips(c.Tool) })
	}
	// shows reports whether a run that makes a move has passed a.
	shows := func(g *graph, m move) bool {
		s := g.state(m.from)
		heard := g.succeededTools(s, m.arc)
		return a.isState(s) || m.caught == "" && passes(s) || len(heard) > 0 && !slices.ContainsFunc(heard, skips) ||
			m.route >= 0 && a.isTool(g.m.Tools[a.Name]) && succeeded(s.Next[m.route].If, a.Name)
	}
	p.untilStable(func(g *graph) bool {
		order, via := g.search(g.starts, func(m move) bool {
			// A state that is full has been entered, and its own catch leads the same way.
			return m.full == nil && (m.from < 0 || !shows(g, m))
		})
		more := paths.note(g.m, p.nearest(g, order, via, func(node int) *witness {
			if s := g.state(node); b.isState(s) {
				return &witness{}
			} else if !a.isState(s) {
				return early(g, s)
			}
			return nil
		}))
		if !evades[g.m] && slices.ContainsFunc(order, func(node int) bool {
			s := g.state(node)
			return !a.isState(s) && (s.Success || s.Work == machine.Handoff && !passes(s))
		}) {
			evades[g.m], more = true, true
		}
		return more
	})
	if a.Tools != nil {
		return withReason(paths[p.root], "%s can be reached before any call of %s has succeeded", b, a.Name)
	}
	return withReason(paths[p.root], "%s can be reached without passing %s", b, a)
}

// follows reports whether a rule denies every call of t until one of first has succeeded.
func follows(t, first *machine.Tool) bool {
	return slices.ContainsFunc(t.Rules, func(r *machine.Rule) bool { return r.Approval == nil && succeeded(r.Require, first.Name) })
}

// succeeded reports whether a condition holds only once a call of a tool has succeeded.
func succeeded(condition *expr.Expr, tool string) bool {
	return slices.ContainsFunc(condition.Bounds(true), func(b expr.Bound) bool { return b.Succeeded == tool })
}

// pathAfter finds a path that reaches b once it has passed a: a state by entering it, a
// tool by starting a call.
func (p *Prover) pathAfter(a, b target) *witness {
	toA, toB, paths := p.reach(a), p.reach(b), shortestPaths{}
	// inVisit gives the way to break the claim within one visit to a state.
	inVisit := func(s *machine.State) (w *witness) {
		if a.isState(s) || inWork(s, a, toA) != nil && overlaps(s, a, b, toA, toB) {
			w = inWork(s, b, toB)
		}
		for _, t := range callable(s) {
			w = shorter(w, paths[t.Machine])
		}
		return w
	}
	p.untilStable(func(g *graph) bool {
		best := p.nearest(g, g.reached, g.via, func(node int) *witness { return inVisit(g.state(node)) })
		best = shorter(best, p.reconciledAfter(g, a, b, toA))
		if undoesIn(g.m, b) {
			best = shorter(best, toA[g.m])
		}
		return paths.note(g.m, shorter(best, p.inLaterState(g, a, b, toA, toB)))
	})
	return withReason(paths[p.root], "%s can be reached after %s", b, a)
}

// overlaps reports whether one visit, whose work can reach a, can then reach b by
// another call or attempt.
func overlaps(s *machine.State, a, b target, toA, toB shortestPaths) bool {
	if takesProposals(s) || s.Each != nil || s.Attempts > 1 {
		return true
	}
	for i, first := range s.Calls {
		t := first.Tool
		if t.Reconcile != nil && (a.isTool(t.Reconcile) || a.isTool(t) && b.isTool(t.Reconcile)) || a.isTool(t) && toB[t.Machine] != nil {
			return true
		}
		for j, second := range s.Calls {
			other := &machine.State{Tools: []*machine.Tool{second.Tool}}
			if i != j && (a.isTool(t) || toA[t.Machine] != nil) && inWork(other, b, toB) != nil {
				return true
			}
		}
	}
	return false
}

// inLaterState finds b in a state that follows one with a.
func (p *Prover) inLaterState(g *graph, a, b target, toA, toB shortestPaths) *witness {
	passes := func(s *machine.State, caught machine.Outcome) bool {
		switch {
		case a.isState(s):
			return true
		case neverRan(s, caught):
			return false
		case s.Work == machine.Handoff: // It is left only if its child never started.
			return a.isTool(s.Calls[0].Tool)
		}
		return inWork(s, a, toA) != nil
	}
	moves, _ := g.shortest(
		func(passed count, m move) count { return oneIf(passed > 0 || passes(g.state(m.from), m.caught)) },
		func(passed count, node int) bool { return passed > 0 && within(g.state(node), b, toB) != nil })
	if moves == nil {
		return nil
	}
	return p.witness(g, moves).then(within(g.state(moves[len(moves)-1].to), b, toB))
}
