package prove

import (
	"slices"

	"github.com/pawl/pawl/internal/lang/expr"
	"github.com/pawl/pawl/internal/lang/machine"
)

// maxGuardedNodes is the longest stretch between a condition and the state that it counts.
const maxGuardedNodes = 1000

// limitArcs bounds each route by what its conditions say of `visits`.
func (g *graph) limitArcs() {
	g.reached, _ = g.search(g.starts, func(move) bool { return true })
	g.loops()
	into := make([][]int, len(g.out))
	for _, node := range g.reached {
		for _, a := range g.out[node] {
			if g.loopOf[a.to] == g.loopOf[node] {
				into[a.to] = append(into[a.to], node)
			}
		}
	}
	for _, node := range g.reached {
		arcs := g.out[node]
		for i, a := range arcs {
			for j, route := range g.state(node).Next[:a.route+1] {
				if !slices.ContainsFunc(route.If.Reads(), func(r expr.Read) bool { return r.Path[0] == "visits" }) {
					continue
				}
				for _, b := range route.If.Bounds(j == a.route) {
					if len(b.Path) == 2 && b.Path[0] == "visits" && g.m.States[b.Path[1]] != nil {
						arcs[i].most = min(arcs[i].most, g.mostGuardedMoves(into, move{node, a}, g.m.States[b.Path[1]], countOf(b.Whole())))
					}
				}
			}
		}
	}
	g.components, g.loopOf = nil, nil // An arc that turns out never to be taken may break a loop, so they are found again.
}

// mostGuardedMoves bounds how often a move can be made, if its condition holds only while
// the state counted has had at most so many visits. It searches backwards, within the
// move's loop, for ways round that avoid counted.
func (g *graph) mostGuardedMoves(into [][]int, m move, counted *machine.State, visits count) count {
	if g.state(m.from) == counted {
		return visits
	}
	most, seen := visits, map[int]bool{m.from: true}
	for queue := []int{m.from}; len(queue) > 0; queue = queue[1:] {
		if queue[0] == m.to || len(seen) > maxGuardedNodes {
			return many
		} else if g.entered[queue[0]] {
			most = visits.plus(1) // The first such move may come before any visit.
		}
		for _, from := range into[queue[0]] {
			if !seen[from] && g.state(from) != counted {
				seen[from], queue = true, append(queue, from)
			}
		}
	}
	return most
}
