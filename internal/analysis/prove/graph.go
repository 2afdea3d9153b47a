package prove

import (
	"slices"

	"github.com/pawl/pawl/internal/lang/machine"
)

// graph has every move that a run of one machine can make, and perhaps more.
//
// Each state has two nodes. The second is for a run whose budget is spent: it enters
// no state that works, but passes through that state's `catch` without entering it.
type graph struct {
	m      *machine.Machine
	family []*machine.Machine
	index  map[*machine.State]int
	out    [][]arc
	// workless has, for a state that works, the one that a spent run enters in its place.
	workless map[*machine.State]*machine.State
	// child says that another run may take this one's result.
	child bool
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
	threads    map[string]map[*machine.Tool]count
	live       *liveness
	// counters number the states and arcs whose limits [graph.searchStages] keeps to.
	counters map[any]int
}

type arc struct {
	to int
	// caught is the outcome that leads along it, or empty for `next` and `choose`.
	caught machine.Outcome
	// route is its place in `next`, or -1.
	route int
	// full is the last state that it passes whose max_visits is used up, if any.
	full *machine.State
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

// stepShortage says when a run's steps may run out.
type stepShortage int

const (
	never stepShortage = iota
	onceStarted
	atAnyTime // A child may be given no steps at all.
)

func newGraph(m *machine.Machine, short stepShortage) *graph {
	g := &graph{
		m: m, family: m.Family(), child: short == atAnyTime, index: make(map[*machine.State]int, len(m.Order)),
		out: make([][]arc, 2*len(m.Order)), workless: map[*machine.State]*machine.State{},
	}
	for i, s := range m.Order {
		g.index[s] = i
	}
	g.starts = g.enter(nil, arc{route: -1, most: many}, m.Start, false, short == atAnyTime)
	// An outside agent's refused calls can spend the budget in any state that waits.
	listens := m.Listens()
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
			g.out[node] = g.enter(g.out[node], a, e.To, spent, short != never)
			if !spent && (maySpend(s, e.Caught) || listens && s.Works()) {
				g.out[node] = g.enter(g.out[node], a, e.To, true, false)
			}
		}
	}
	g.limitArcs()
	g.reached, g.via = g.search(g.starts, func(move) bool { return true })
	return g
}

// enter adds the arcs by which a run that makes for a state enters it, or another that
// catches `budget` for it.
func (g *graph) enter(arcs []arc, a arc, to *machine.State, spent, short bool) []arc {
	if short && !spent {
		arcs = g.enter(arcs, a, to.Catch[machine.OverBudget], true, false)
	}
	for full := map[*machine.State]bool{}; ; to = to.Catch[machine.OverBudget] {
		if spent {
			to = g.firstWorkless(to)
		}
		if to == nil || full[to] {
			return arcs
		}
		a.to = g.node(to, spent)
		arcs = append(arcs, a)
		if to.MaxVisits == 0 {
			return arcs
		}
		a.full, full[to] = to, true
	}
}

// firstWorkless follows catches of `budget` to a state that does no work, if there is one.
func (g *graph) firstWorkless(s *machine.State) *machine.State {
	if s == nil || !s.Works() {
		return s
	}
	if _, known := g.workless[s]; !known {
		g.workless[s] = nil // This ends the search if the catches form a cycle.
		g.workless[s] = g.firstWorkless(s.Catch[machine.OverBudget])
	}
	return g.workless[s]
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
	if a.caught != "" && s.Work == machine.Listen {
		return listenCanCatch(s, a.caught)
	} else if a.caught != "" {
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

// maySpend reports whether the run's budget can be spent when a state is left so. One
// call's outcome may hide another's, and a call whose repeat the budget stopped may yet
// be reconciled as a success.
func maySpend(s *machine.State, caught machine.Outcome) bool {
	return caught == machine.OverBudget || takesProposals(s) || caught != "" && (s.Each != nil || s.Work == machine.Parallel) ||
		slices.ContainsFunc(s.Tools, func(t *machine.Tool) bool { return t.Reconcile != nil && t.Effect != machine.Write })
}

// takesProposals reports whether a state's calls are another's choice among its tools.
func takesProposals(s *machine.State) bool { return len(s.Calls) == 0 && len(s.Tools) > 0 }

// onlyTool gives the tool of a state that makes exactly one call, or nil.
func onlyTool(s *machine.State) *machine.Tool {
	if s.Each != nil || s.Work != machine.Call && s.Work != machine.Handoff {
		return nil
	}
	return s.Calls[0].Tool
}

// neverRan reports whether an outcome shows that a state's one call never started. A
// call that is safe to repeat may be denied on its way back from a crash.
func neverRan(s *machine.State, caught machine.Outcome) bool {
	t := onlyTool(s)
	return caught == machine.Denied && t != nil && s.Attempts == 1 && (t.Effect == machine.Write || t.Machine != nil)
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

// pathTo gives the moves from the start to a node.
func pathTo(via map[int]move, node int) (moves []move) {
	for ; node >= 0; node = via[node].from {
		moves = append(moves, via[node])
	}
	slices.Reverse(moves)
	return moves
}

// callable lists the tools that a state can run: its own that no rule always denies,
// and those that reconcile or undo them.
func callable(s *machine.State) (tools []*machine.Tool) {
	for _, t := range s.Tools {
		if s.Work == machine.Approve || alwaysObjects(t, false) {
			continue
		}
		tools = append(tools, t)
		if t.Reconcile != nil {
			tools = append(tools, t.Reconcile)
		}
		tools = append(tools, undoers(t)...)
	}
	return tools
}

// alwaysObjects reports whether some rule asks a person about every call of a tool or, if
// approve is not set, denies every one.
func alwaysObjects(t *machine.Tool, approve bool) bool {
	return slices.ContainsFunc(t.Rules, func(r *machine.Rule) bool {
		if r.Require != nil {
			if holds, known := r.Require.Constant(); holds || !known {
				return false
			}
		} else if !r.Unconditional() {
			return false
		}
		return (r.Approval != nil) == approve
	})
}
