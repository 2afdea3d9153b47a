package prove

import "slices"

// The limits on a search that follows runs one by one.
const (
	maxCounters = 64
	maxCounted  = 255 // This is the most that one counter holds.
	// These are how many stages it may see beyond two for each node: with counters, and without.
	maxExactStages = 50_000
	maxRoughStages = 200_000
)

// stage is the state of the search as a run enters a node. mark is what the claim has
// counted so far, and used has a byte for each of the graph's counters.
type stage struct {
	node int
	mark count
	used string
}

// shortest gives a shortest path to a node at which breaks holds. carry updates a mark
// along the path, and breaks is given that mark. The path stays within the budget's steps.
// Unless that is too much work, it also obeys max_visits and the conditions on `visits`.
// If no path is found, sure says that none exists.
func (g *graph) shortest(carry func(mark count, m move) count, breaks func(mark count, node int) bool) (moves []move, sure bool) {
	moves, sure = g.searchStages(carry, breaks, nil, maxRoughStages)
	if sure && moves == nil || len(g.limited()) == 0 {
		return moves, sure
	}
	if exact, sure := g.searchStages(carry, breaks, g.limited(), maxExactStages); sure {
		return exact, true
	}
	return moves, sure
}

// limited numbers the first few states and moves that have a small limit.
func (g *graph) limited() map[any]int {
	if g.counters != nil {
		return g.counters
	}
	g.counters = map[any]int{}
	add := func(what any, limit count) {
		if _, known := g.counters[what]; !known && 0 < limit && limit <= maxCounted && len(g.counters) < maxCounters {
			g.counters[what] = len(g.counters)
		}
	}
	for _, node := range g.reached {
		add(g.state(node), g.visits(node))
		for _, a := range g.out[node] {
			add(move{node, a}, a.most)
		}
	}
	return g.counters
}

// searchStages goes breadth first, so each stage is first seen with the most steps left.
func (g *graph) searchStages(carry func(count, move) count, breaks func(count, int) bool, counters map[any]int, extra int) (moves []move, sure bool) {
	type step struct {
		stage
		by           move
		previous, at int
	}
	queue, seen := []step{{stage: stage{node: -1, used: string(make([]byte, len(counters)))}}}, map[stage]bool{}
	for i := 0; i < len(queue); i++ {
		from, arcs := queue[i], g.starts
		if i > 0 && breaks(from.mark, from.node) {
			for ; i > 0; i = queue[i].previous {
				moves = append(moves, queue[i].by)
			}
			slices.Reverse(moves)
			return moves, true
		} else if len(queue) > 2*len(g.out)+extra {
			return nil, false
		} else if i > 0 {
			arcs = g.out[from.node]
		}
		for _, a := range arcs {
			m := move{from.node, a}
			used, allowed := g.use(counters, from.used, m)
			if !allowed || a.to%2 == 0 && int64(from.at) >= g.m.Budget.Steps {
				continue
			}
			to := stage{node: a.to, used: used}
			if i > 0 {
				to.mark = carry(from.mark, m)
			}
			if !seen[to] {
				seen[to], queue = true, append(queue, step{to, m, i, from.at + 1})
			}
		}
	}
	return nil, true
}

// use counts a move, unless the limits rule it out.
func (g *graph) use(counters map[any]int, used string, m move) (after string, allowed bool) {
	if m.most == 0 || len(counters) == 0 {
		return used, m.most > 0
	}
	if i, counted := counters[m.full]; counted && int64(used[i]) < m.full.MaxVisits {
		return "", false
	}
	take := func(what any, limit count) bool {
		i, counted := counters[what]
		if counted && count(used[i]) < limit {
			used = used[:i] + string([]byte{used[i] + 1}) + used[i+1:]
			return true
		}
		return !counted
	}
	allowed = take(g.state(m.to), g.visits(m.to)) && (m.most == many || take(m, m.most))
	return used, allowed
}
