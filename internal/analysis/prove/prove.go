// Package prove says what a machine can do before it runs: whether its claims hold,
// and the most that one run can spend and call.
//
// It takes every reply, result and decision to be possible, and any condition that
// it can't decide to go either way. So a proof is never false, and a claim may be
// called broken on a path that no run takes.
package prove

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/lang/machine"
)

// Verdict is what became of one claim.
type Verdict struct {
	// Name is the claim's. A descendant's has its machine's name and a dot before it,
	// as has each of a descendant's states in Path.
	Name  string `json:"name"`
	Holds bool   `json:"holds"`
	// Path is a shortest one that breaks it, and Why says how.
	Path []string `json:"path"`
	Why  string   `json:"why,omitzero"`
	// Doubts are the conditions that the prover could not decide, and assumed to allow the
	// path.
	Doubts []string `json:"doubts,omitzero"`
	// Covers lists the arguments that a proved `needs: trust` is about. * stands for all.
	Covers []string `json:"covers,omitzero"`

	at       document.Problem
	bySignal string
}

// Prover answers questions about one machine and its descendants.
type Prover struct {
	// root is whose claims are being decided, and top the machine that was given.
	root, top *machine.Machine
	graphs    map[*machine.Machine]*graph
}

// New prepares a machine.
func New(m *machine.Machine) *Prover {
	p := &Prover{root: m, top: m, graphs: map[*machine.Machine]*graph{}}
	family := m.Family()
	for _, member := range family[1:] {
		p.graphs[member] = newGraph(member, atAnyTime)
	}
	if isToolOf(family, m) {
		p.graphs[m] = newGraph(m, atAnyTime)
		return p
	}
	p.graphs[m] = newGraph(m, never)
	if m.Listens() || p.most(m, steps) > count(m.Budget.Steps) {
		p.graphs[m] = newGraph(m, onceStarted)
	}
	return p
}

// isToolOf reports whether any of a family has m as a tool.
func isToolOf(family []*machine.Machine, m *machine.Machine) bool {
	for _, member := range family {
		for _, t := range member.Tools {
			if t.Machine == m {
				return true
			}
		}
	}
	return false
}

func (p *Prover) family() []*machine.Machine { return p.graphs[p.root].family }

// reentered reports whether the machine is among its own descendants.
func (p *Prover) reentered() bool { return isToolOf(p.family(), p.root) }

// Claims decides the machine's claims, then each descendant's.
func (p *Prover) Claims() []Verdict {
	var verdicts []Verdict
	var done []value.Digest
	for _, m := range p.family() {
		if slices.Contains(done, m.Hash) {
			continue
		}
		done = append(done, m.Hash)
		own := &Prover{root: m, top: p.top, graphs: p.graphs}
		for _, c := range m.Claims {
			v := Verdict{Name: p.name(m, c.Name), Holds: true, at: document.Problem{File: m.File, Pos: c.Pos}}
			if w := own.breach(c); w != nil {
				v.Holds, v.Path, v.Why, v.Doubts, v.bySignal = false, w.path, w.why, w.assumptions, w.bySignal
			} else if c.Needed == machine.NeedsTrust {
				v.Covers = own.covered(c.Reach[0])
			}
			verdicts = append(verdicts, v)
		}
	}
	return verdicts
}

// Check refuses a machine with a broken claim. Its error is a [document.Problems].
func Check(m *machine.Machine) error {
	if !slices.ContainsFunc(m.Family(), func(m *machine.Machine) bool { return len(m.Claims) > 0 }) {
		return nil
	}
	if problems := Broken(New(m).Claims()); len(problems) > 0 {
		return problems
	}
	return nil
}

// Broken gives a problem, placed in the claim's file, for each verdict that does not hold.
func Broken(verdicts []Verdict) (problems document.Problems) {
	const mostShown = 40
	for _, v := range verdicts {
		if !v.Holds {
			v.at.Message = text.Inert(fmt.Sprintf("the claim %s is broken: %s, by %s", v.Name, v.Why, text.Path(v.Path, mostShown)))
			if v.bySignal != "" {
				v.at.Message += "; " + text.Inert(v.bySignal)
			}
			problems = append(problems, v.at)
		}
	}
	return problems
}

// breach gives the shortest way to break a claim, under any meaning of its names.
func (p *Prover) breach(c *machine.Claim) (shortest *witness) {
	if c.Kind == machine.Hide {
		return p.leak(c.Hidden)
	}
	for _, b := range c.Reach {
		switch c.Kind {
		case machine.AtMost:
			shortest = shorter(shortest, p.tooOften(target{b}, count(c.Most)))
		case machine.Needs:
			lacking := p.unapproved
			if c.Needed == machine.NeedsTrust {
				lacking = p.unguarded
			}
			shortest = shorter(shortest, lacking(b))
		case machine.UndoneUnless:
			return p.leftStanding(target{b}, c.After)
		default:
		}
		for _, a := range c.After {
			if c.Kind == machine.OnlyAfter {
				shortest = shorter(shortest, p.pathWithout(target{a}, target{b}))
			} else {
				shortest = shorter(shortest, p.pathAfter(target{a}, target{b}))
			}
		}
	}
	return shortest
}

// target is what a claim names.
type target struct{ machine.Target }

func (t target) isState(s *machine.State) bool  { return slices.Contains(t.States, s) }
func (t target) isTool(tool *machine.Tool) bool { return slices.Contains(t.Tools, tool) }

func (t target) String() string {
	if t.Tools != nil {
		return "the tool " + t.Name
	}
	return "the state " + t.Name
}

// witness is a path that breaks a claim.
type witness struct {
	path, assumptions []string
	why               string
	// bySignal describes the first step of the path that a signal can take, though it
	// seems to need a call.
	bySignal string
}

func shorter(a, b *witness) *witness {
	if a == nil || b != nil && len(b.path) < len(a.path) {
		return b
	}
	return a
}

// then joins a path to one that follows it, in a child.
func (w *witness) then(rest *witness) *witness {
	return &witness{slices.Concat(w.path, rest.path), slices.Concat(w.assumptions, rest.assumptions), rest.why, cmp.Or(w.bySignal, rest.bySignal)}
}

func (p *Prover) name(m *machine.Machine, name string) string {
	if m.Hash == p.top.Hash {
		return name
	}
	return m.Name + "." + name
}

// witness describes a list of moves, with the assumptions that they rest on.
func (p *Prover) witness(g *graph, moves []move) *witness {
	const mostAssumptions = 10
	w := &witness{}
	assume := func(format string, args ...any) {
		if d := fmt.Sprintf(format, args...); len(w.assumptions) < mostAssumptions && !slices.Contains(w.assumptions, d) {
			w.assumptions = append(w.assumptions, d)
		}
	}
	for _, m := range moves {
		to := g.state(m.to)
		w.path = append(w.path, p.name(g.m, to.Name))
		if m.from >= 0 {
			from := g.state(m.from)
			for i, route := range from.Next[:m.route+1] {
				if _, known := route.If.Constant(); route.If != nil && !known {
					assume("in %s, `%s` is %t", from.Name, route.If.Brief(), i == m.route)
				}
			}
			if m.caught != "" {
				assume("%s catches %s", from.Name, m.caught)
			} else if g.bySignal(from, m.arc) {
				step := fmt.Sprintf("in %s, a signal can take the step to %s, with no call", from.Name, to.Name)
				assume("%s", step)
				w.bySignal = cmp.Or(w.bySignal, step)
			}
		}
		if m.full != nil {
			assume("%s has used up its max_visits", m.full.Name)
		}
		if m.to%2 == 1 && (m.from < 0 || m.from%2 == 0) {
			assume("the budget is spent before %s", to.Name)
		}
	}
	return w
}
