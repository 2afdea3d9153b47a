package prove

import (
	"slices"

	"github.com/pawl/pawl/internal/expr"
	"github.com/pawl/pawl/internal/machine"
)

// graph has every move that a run of one machine can make, and perhaps more.
//
// Each state has two nodes. The second is for a run whose budget is spent: it enters
// no state that works, but passes through that state's `catch` without entering it.
type graph struct {
	m     *machine.Machine
	index map[*machine.State]int
	out   [][]arc
	// starts are the moves into the first state.
	starts []arc
	// reached lists the nodes that a run can enter, nearest first, and via the move
	// by which each is first entered.
	reached []int
	via     map[int]move

	// These are worked out when first needed. entered marks where a component can be entered.
	components [][]int
	loopOf     []int
	entered    []bool
	threads    map[string][]*machine.Question
}

type arc struct {
	to int
	// caught is the outcome that leads along it, or empty for `next` and `choose`.
	caught machine.Outcome
	// route is its place in `next`, or -1.
	route int
	// full says that it passes a state whose max_visits is used up.
	full bool
	// most is how often one run can take it.
	most count
}

// move is an arc, and the node that it leaves: -1 at the start.
type move struct {
	from int
	arc
}

func (g *graph) state(node int) *machine.State { return g.m.Order[node/2] }

func (g *graph) node(s *machine.State, spent bool) int {
	if spent {
		return 2*g.index[s] + 1
	}
	return 2 * g.index[s]
}

// newGraph builds one. short says that the steps may run out before the run ends.
func newGraph(m *machine.Machine, short bool) *graph {
	g := &graph{m: m, index: make(map[*machine.State]int, len(m.Order)), out: make([][]arc, 2*len(m.Order))}
	for i, s := range m.Order {
		g.index[s] = i
	}
	g.starts = g.enter(nil, arc{route: -1, most: many}, m.Start, false, short)
	for node := range g.out {
		s, spent := g.state(node), node%2 == 1
		if spent && s.Works() {
			continue
		}
		for i, e := range s.Edges() {
			a := arc{caught: e.Caught, route: -1, most: many}
			if i < len(s.Next) {
				a.route = i
			}
			if !possible(s, a) {
				continue
			}
			g.out[node] = g.enter(g.out[node], a, e.To, spent, short)
			if !spent && maySpend(s, e.Caught) {
				g.out[node] = g.enter(g.out[node], a, e.To, true, short)
			}
		}
	}
	g.limitArcs()
	g.reached, g.via = g.search(g.starts, func(move) bool { return true })
	return g
}

// enter adds the arcs by which a run that makes for a state enters it, or another.
func (g *graph) enter(arcs []arc, a arc, to *machine.State, spent, short bool) []arc {
	type try struct {
		state       *machine.State
		spent, full bool
	}
	for tries, i := []try{{to, spent, false}}, 0; i < len(tries); i++ {
		t := tries[i]
		add := func(next try) {
			if next.state != nil && !slices.Contains(tries, next) {
				tries = append(tries, next)
			}
		}
		if !t.spent || !t.state.Works() {
			a.to, a.full = g.node(t.state, t.spent), t.full
			arcs = append(arcs, a)
		}
		catch := t.state.Catch[machine.OverBudget]
		if t.state.MaxVisits > 0 {
			add(try{catch, t.spent, true})
		}
		if t.spent || short {
			add(try{catch, true, t.full})
		}
	}
	return arcs
}

// outcomes are those that each kind of work can have. Any state's `catch` may also
// take `budget`, when it or the next is barred, and `invalid`.
var outcomes = map[machine.Work][]machine.Outcome{
	machine.Ask:     {machine.Failed, machine.TimedOut},
	machine.Wait:    {machine.TimedOut},
	machine.Approve: {machine.Denied, machine.TimedOut},
	machine.NoWork:  {},
	machine.Act:     {},
}

func possible(s *machine.State, a arc) bool {
	if a.caught != "" {
		own, limited := outcomes[s.Work]
		return !limited || a.caught == machine.OverBudget || a.caught == machine.Invalid || slices.Contains(own, a.caught)
	}
	for i, route := range s.Next[:a.route+1] {
		if route.If != nil {
			if holds, known := route.If.Constant(); known && holds != (i == a.route) {
				return false
			}
		}
	}
	return true
}

// maySpend reports whether the run's budget can be spent when a state is left so.
func maySpend(s *machine.State, caught machine.Outcome) bool {
	return caught == machine.OverBudget || s.Work == machine.Act || caught != "" && (s.Each != nil || s.Work == machine.Parallel)
}

// search goes breadth first, by the moves that take accepts.
func (g *graph) search(starts []arc, take func(move) bool) (order []int, via map[int]move) {
	via = map[int]move{}
	try := func(from int, arcs []arc) {
		for _, a := range arcs {
			if _, seen := via[a.to]; !seen && a.most > 0 && take(move{from, a}) {
				via[a.to], order = move{from, a}, append(order, a.to)
			}
		}
	}
	try(-1, starts)
	for i := 0; i < len(order); i++ {
		try(order[i], g.out[order[i]])
	}
	return order, via
}

// trail gives the moves from the start to a node.
func trail(via map[int]move, node int) (moves []move) {
	for ; node >= 0; node = via[node].from {
		moves = append(moves, via[node])
	}
	slices.Reverse(moves)
	return moves
}

// limitArcs bounds each route by what its conditions say of `visits`.
func (g *graph) limitArcs() {
	for node, arcs := range g.out {
		for i, a := range arcs {
			for j, route := range g.state(node).Next[:a.route+1] {
				if !slices.ContainsFunc(route.If.Reads(), func(r expr.Read) bool { return r.Path[0] == "visits" }) {
					continue
				}
				for _, b := range route.If.Bounds(j == a.route) {
					if len(b.Path) == 2 && b.Path[0] == "visits" && g.m.States[b.Path[1]] != nil {
						arcs[i].most = min(arcs[i].most, g.guarded(node, a, g.m.States[b.Path[1]], countOf(b.Whole())))
					}
				}
			}
		}
	}
}

// guarded is how often an arc can be taken, if only while counted has had at most so
// many visits.
func (g *graph) guarded(node int, a arc, counted *machine.State, visits count) count {
	avoids := func(starts []arc) bool {
		_, via := g.search(starts, func(m move) bool { return g.state(m.to) != counted })
		_, reached := via[node]
		return reached
	}
	switch a.most = many; {
	case avoids([]arc{a}):
		return many
	case avoids(g.starts):
		return visits.plus(1)
	}
	return visits
}

// callable lists the tools that a state can run: its own that no rule always denies,
// and those that reconcile them.
func callable(s *machine.State) (tools []*machine.Tool) {
	for _, t := range s.Tools {
		if s.Work == machine.Approve || always(t, false) {
			continue
		}
		if tools = append(tools, t); t.Reconcile != nil {
			tools = append(tools, t.Reconcile)
		}
	}
	return tools
}

// always reports whether some rule asks a person about every call of a tool or, if
// approve is not set, denies every one.
func always(t *machine.Tool, approve bool) bool {
	return slices.ContainsFunc(t.Rules, func(r *machine.Rule) bool {
		if r.Require != nil {
			if holds, known := r.Require.Constant(); holds || !known {
				return false
			}
		}
		return (r.Approval != nil) == approve
	})
}
