package prove

import (
	"math/big"
	"slices"

	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/lang/expr"
	"github.com/pawl/pawl/internal/lang/machine"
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
	// idempotentOnce counts only an idempotent call so, whose attempts share one id.
	idempotentOnce bool
	// withoutApproval counts the calls that need no person.
	withoutApproval bool
	// unbudgeted ignores the budget's limit on steps.
	unbudgeted bool
	// singleItems takes every `each` to have one item.
	singleItems bool
}

func none[T any](T) count { return 0 }

func oneIf(is bool) count {
	if is {
		return 1
	}
	return 0
}

var steps = measure{visit: func(*machine.State) count { return 1 }, call: none[*machine.Tool], unbudgeted: true}

var modelCalls = measure{
	visit: func(s *machine.State) count { return count(s.MostRequests()) },
	call:  none[*machine.Tool], limit: func(b machine.Budget) int64 { return b.ModelCalls },
}

func callsOf(is func(*machine.Tool) bool) measure {
	return measure{
		visit: none[*machine.State], call: func(t *machine.Tool) count { return oneIf(is(t)) },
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
		limit = min(count(t.limit(m.Budget)), t.byChildren(m))
		limit = limit.plus(count(t.limit(m.Budget)).times(t.mostPerUndo(m))) // An undo has an allowance of its own.
	}
	// If it recurs, only the budget bounds it, unless nothing in the family counts.
	t.known[m] = limit.times(oneIf(slices.ContainsFunc(t.graphs[m].family, t.counts)))
	if t.known[m] > 0 {
		t.known[m] = min(limit, t.graphs[m].heaviest(t.weightsOf(m), !t.unbudgeted))
		t.known[m] = min(t.known[m], t.byRules(m))
	}
	return t.known[m]
}

func (t *tally) counts(m *machine.Machine) bool {
	return slices.ContainsFunc(m.Order, func(s *machine.State) bool {
		return t.visit(s) > 0 || slices.ContainsFunc(s.Tools, func(tool *machine.Tool) bool {
			return t.call(tool) > 0 || slices.ContainsFunc(tool.Helpers(), func(helper *machine.Tool) bool { return t.call(helper) > 0 })
		})
	})
}

// nodeWeights says how much each node of one machine adds to a measure.
type nodeWeights struct {
	// entering bounds what a visit to each node adds.
	entering []count
	// leaving bounds that more closely, once the way out is known.
	leaving func(node int, caught machine.Outcome) count
}

func (t *tally) weightsOf(m *machine.Machine) nodeWeights {
	g := t.graphs[m]
	entering := make([]count, len(g.out))
	for _, node := range g.reached {
		entering[node] = t.weight(g, g.state(node))
	}
	return nodeWeights{entering, func(node int, caught machine.Outcome) count {
		if entering[node] == 0 || caught == "" {
			return entering[node]
		}
		s := g.state(node)
		switch tool := onlyTool(s); {
		case neverRan(s, caught):
			return t.visit(s)
		case s.Work == machine.Handoff: // A handoff is caught only if its child never started.
			return min(entering[node], t.visit(s).plus(t.call(tool)))
		case t.effects && caught == machine.Failed && tool != nil && tool.Machine == nil && tool.Effect == machine.Write:
			return t.visit(s) // The write is known to have done nothing.
		}
		return entering[node]
	}}
}

// weight bounds what one visit to a state adds.
func (t *tally) weight(g *graph, s *machine.State) (sum count) {
	if takesProposals(s) {
		for _, tool := range s.Tools { // One reply may repeat one tool.
			sum = max(sum, t.perCall(s, tool).times(g.mostProposed(s, tool)))
		}
	}
	for _, c := range s.Calls {
		sum = sum.plus(t.perCall(s, c.Tool))
	}
	if s.Each != nil && !t.singleItems {
		sum = sum.times(count(s.MostItems))
	}
	return sum.plus(t.visit(s))
}

// perCall bounds what one admitted call adds.
func (t *tally) perCall(s *machine.State, tool *machine.Tool) count {
	n, attempts := t.call(tool), count(s.Attempts)
	once := t.effects || t.idempotentOnce && tool.Effect == machine.Idempotent
	if !once || tool.Machine != nil {
		n = n.times(attempts)
	}
	if tool.Machine != nil {
		n = n.plus(t.most(tool.Machine).times(attempts))
	}
	if tool.Reconcile != nil {
		n = n.plus(t.call(tool.Reconcile).times(many)) // It is called again at each resume.
	}
	n = n.plus(t.perUndo(tool))
	if n > 0 && (s.Work == machine.Approve || alwaysObjects(tool, false)) {
		return 0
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
			if n := t.perCall(s, tool); n > 0 {
				each[tool] = max(each[tool], n)
			}
		}
	}
	for tool, n := range each {
		// Whoever approves a child has not approved its calls.
		sum = sum.plus(n.times(mostAdmitted(tool, t.withoutApproval && tool.Machine == nil && t.perUndo(tool) == 0)))
	}
	return sum
}

// mostAdmitted is how many calls of a tool its rules let one run make: in all or, if
// unasked is set, with no person.
func mostAdmitted(t *machine.Tool, unasked bool) count {
	n := many
	for _, rule := range t.Rules {
		for _, b := range rule.Require.Bounds(true) {
			// A rule sees the calls before the one that it judges.
			if (b.Calls == t.Name || b.Calls == expr.AnyTool || b.Calls == expr.JudgedTool) && (rule.Approval == nil || unasked) {
				n = min(n, countOf(b.Whole().Add(b.Whole(), big.NewInt(1))))
			}
		}
	}
	return n
}

// mostProposed is how many calls may be proposed to one visit, if any is of this tool.
func (g *graph) mostProposed(s *machine.State, tool *machine.Tool) count {
	if s.Work != machine.Act {
		return many
	}
	if g.threads == nil {
		g.threads = map[string]map[*machine.Tool]count{}
		for _, ask := range g.m.Order {
			if ask.Work != machine.Ask {
				continue
			} else if g.threads[ask.Thread] == nil {
				g.threads[ask.Thread] = map[*machine.Tool]count{}
			}
			for _, offered := range ask.Question.Tools {
				g.threads[ask.Thread][offered] = max(g.threads[ask.Thread][offered], count(ask.Question.MaxCalls))
			}
		}
	}
	return g.threads[s.Thread][tool]
}

// tooOften finds a shortest path that reaches b more than limit times, unless the
// count is proved to stay within that.
func (p *Prover) tooOften(b target, limit count) *witness {
	if slices.ContainsFunc(p.family(), func(m *machine.Machine) bool { return undoesIn(m, b) }) {
		return withReason(p.reach(b)[p.root], "people can have an undo by %s tried any number of times", b.Name)
	}
	w := callsOf(b.isTool)
	w.idempotentOnce = true
	if b.Tools == nil {
		w = measure{visit: func(s *machine.State) count { return oneIf(b.isState(s)) }, call: none[*machine.Tool]}
	}
	t, g := p.tally(w), p.graphs[p.root]
	most := t.most(p.root)
	if len(b.States) == 1 && b.States[0].MaxVisits > 0 && p.root.States[b.Name] != nil && !p.reentered() {
		most = min(most, count(b.States[0].MaxVisits))
	}
	if most <= limit {
		return nil
	}
	weights := t.weightsOf(p.root)
	moves, sure := g.shortest(
		func(sum count, m move) count { return sum.plus(weights.leaving(m.from, m.caught)) },
		func(sum count, node int) bool { return sum.plus(weights.entering[node]) > limit })
	var path *witness
	switch {
	case moves != nil:
		path = p.witness(g, moves)
	case sure:
		return nil
	default:
		path = p.reach(b)[p.root]
		if path != nil {
			path.assumptions = append(slices.Clip(path.assumptions), "the run goes on from there: a whole path is too long to find")
		}
	}
	if most == many {
		return withReason(path, "nothing bounds how often %s is reached%s", b, t.explainLongEach(limit))
	}
	return withReason(path, "%s can be reached up to %s%s", b, text.Count(int64(most), "time"), t.explainLongEach(limit))
}

// explainLongEach names the longest `each` that counts, if the count would be within limit but for lists.
func (t *tally) explainLongEach(limit count) string {
	single := t.measure
	single.singleItems = true
	if t.Prover.most(t.root, single) > limit {
		return ""
	}
	var longest *machine.State
	var name string
	for _, m := range t.family() {
		g := t.graphs[m]
		for _, node := range g.reached {
			if s := g.state(node); s.Each != nil && t.weight(g, s) > t.visit(s) && (longest == nil || s.MostItems > longest.MostItems) {
				longest, name = s, t.name(m, s.Name)
			}
		}
	}
	switch {
	case longest == nil:
		return ""
	case longest.MostItems == machine.MaxItems:
		return ", as the `each` in " + name + " has no known length (write the list out, or give it maxItems in the input, under data or in an ask's output)"
	}
	return ", as the `each` in " + name + " can have " + text.Count(longest.MostItems, "item")
}
