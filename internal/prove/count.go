package prove

import (
	"maps"
	"math/big"
	"slices"

	"github.com/pawl/pawl/internal/machine"
)

// count is a number of times. It stops at many, which is above any budget.
type count int64

const many count = 1 << 50

func countOf(n *big.Int) count {
	if n.Sign() < 0 {
		return 0
	} else if !n.IsInt64() {
		return many
	}
	return min(count(n.Int64()), many)
}

func (a count) plus(b count) count { return min(a+b, many) }

func (a count) times(b count) count {
	if b != 0 && a > many/b {
		return many
	}
	return a * b
}

// measure is something that is counted along a run.
type measure struct {
	// visit is what one visit to a state adds, apart from its calls.
	visit func(*machine.State) count
	// call is what one attempt at a call adds, apart from its child's.
	call func(*machine.Tool) count
	// limit is the part of a budget that it can't pass, if any.
	limit func(machine.Budget) int64
	// effects counts a call once however often it is tried, as only one try can take effect.
	effects bool
	// unasked counts the calls that need no person.
	unasked bool
	// unbudgeted leaves the budget's steps out of account.
	unbudgeted bool
}

func none[T any](T) count { return 0 }

func one(is bool) count {
	if is {
		return 1
	}
	return 0
}

var steps = measure{visit: func(*machine.State) count { return 1 }, call: none[*machine.Tool], unbudgeted: true}

var modelCalls = measure{
	visit: func(s *machine.State) count { return one(s.Work == machine.Ask).times(count(s.Attempts)) },
	call:  none[*machine.Tool], limit: func(b machine.Budget) int64 { return b.ModelCalls },
}

func callsOf(is func(*machine.Tool) bool) measure {
	return measure{
		visit: none[*machine.State], call: func(t *machine.Tool) count { return one(is(t)) },
		limit: func(b machine.Budget) int64 { return b.ToolCalls },
	}
}

// most bounds a measure over one run of a machine and its descendants.
func (p *Prover) most(m *machine.Machine, w measure) count {
	return p.tally(w).most(m)
}

type tally struct {
	*Prover
	measure
	known map[*machine.Machine]count
}

func (p *Prover) tally(w measure) *tally { return &tally{p, w, map[*machine.Machine]count{}} }

func (t *tally) most(m *machine.Machine) count {
	if n, known := t.known[m]; known {
		return n
	}
	limit := many
	if t.limit != nil {
		limit = count(t.limit(m.Budget))
	}
	// If it recurs, only the budget bounds it, unless nothing in the family counts.
	t.known[m] = limit.times(one(slices.ContainsFunc(m.Family(), t.counts)))
	if t.known[m] > 0 {
		t.known[m] = min(limit, t.graphs[m].heaviest(func(s *machine.State) count { return t.weight(m, s) }, !t.unbudgeted))
		t.known[m] = min(t.known[m], t.byRules(m))
	}
	return t.known[m]
}

func (t *tally) counts(m *machine.Machine) bool {
	return slices.ContainsFunc(m.Order, func(s *machine.State) bool {
		return t.visit(s) > 0 || slices.ContainsFunc(callable(s), func(tool *machine.Tool) bool { return t.call(tool) > 0 })
	})
}

// weight bounds what one visit to a state adds.
func (t *tally) weight(m *machine.Machine, s *machine.State) count {
	sum, tools := count(0), callable(s)
	if s.Work == machine.Act {
		// The reply that it acts on came from one state, and may repeat one tool.
		for _, ask := range t.graphs[m].asks(s.Thread) {
			for _, tool := range ask.Tools {
				if slices.Contains(tools, tool) {
					sum = max(sum, t.perCall(s, tool).times(count(ask.MaxCalls)))
				}
			}
		}
	}
	for _, c := range s.Calls {
		if slices.Contains(tools, c.Tool) {
			sum = sum.plus(t.perCall(s, c.Tool))
		}
	}
	if s.Each != nil {
		sum = sum.times(count(s.MostItems))
	}
	return sum.plus(t.visit(s))
}

// perCall bounds what one admitted call adds.
func (t *tally) perCall(s *machine.State, tool *machine.Tool) count {
	n, attempts := t.call(tool), count(s.Attempts)
	if !t.effects || tool.Machine != nil {
		n = n.times(attempts)
	}
	if tool.Machine != nil {
		n = n.plus(t.most(tool.Machine).times(attempts))
	}
	if tool.Reconcile != nil {
		n = n.plus(t.call(tool.Reconcile).times(many)) // it is asked again at each resume
	}
	return n
}

// byRules bounds a measure of calls by the rules that count them.
func (t *tally) byRules(m *machine.Machine) (sum count) {
	each := map[*machine.Tool]count{}
	for _, s := range m.Order {
		if t.visit(s) > 0 {
			return many
		}
		for _, tool := range s.Tools {
			each[tool] = max(each[tool], t.perCall(s, tool))
		}
	}
	for tool, n := range each {
		if n > 0 {
			sum = sum.plus(n.times(admitted(tool, t.unasked)))
		}
	}
	return sum
}

// admitted is how many calls of a tool its rules let one run make: in all or, if
// unasked is set, with no person.
func admitted(t *machine.Tool, unasked bool) count {
	n := many
	for _, rule := range t.Rules {
		for _, b := range rule.Require.Bounds(true) {
			// A rule sees the calls before the one that it judges.
			if (b.Calls == t.Name || b.Calls == "*") && (rule.Approval == nil || unasked) {
				n = min(n, countOf(b.Whole().Add(b.Whole(), big.NewInt(1))))
			}
		}
	}
	return n
}

func (g *graph) asks(thread string) []*machine.Question {
	if g.threads == nil {
		g.threads = map[string][]*machine.Question{}
		for _, s := range g.m.Order {
			if s.Work == machine.Ask {
				g.threads[s.Thread] = append(g.threads[s.Thread], s.Question)
			}
		}
	}
	return g.threads[thread]
}

// tooOften finds a shortest path that reaches b more than limit times, unless the
// count is proved to stay within that.
func (p *Prover) tooOften(b target, limit count) *witness {
	w := callsOf(b.isTool)
	if b.Tools == nil {
		w = measure{visit: func(s *machine.State) count { return one(b.isState(s)) }, call: none[*machine.Tool]}
	}
	t, g := p.tally(w), p.graphs[p.root]
	most := t.most(p.root)
	if len(b.States) == 1 && b.States[0].MaxVisits > 0 && p.root.States[b.Name] != nil && !p.reentered() {
		most = min(most, count(b.States[0].MaxVisits))
	}
	if most <= limit {
		return nil
	}
	path := p.reach(b)[p.root]
	if moves := g.exceeding(func(s *machine.State) count { return t.weight(p.root, s) }, limit); moves != nil {
		path = p.witness(g, moves)
	}
	if most == many {
		return because(path, "nothing bounds how often %s is reached", b)
	}
	return because(path, "%s can be reached up to %d times", b, most)
}

// reentered reports whether the machine is among its own descendants.
func (p *Prover) reentered() bool {
	return slices.ContainsFunc(p.root.Family(), func(m *machine.Machine) bool {
		return slices.ContainsFunc(slices.Collect(maps.Values(m.Tools)), func(t *machine.Tool) bool { return t.Machine == p.root })
	})
}
