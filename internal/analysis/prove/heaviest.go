package prove

import "slices"

// Past these sizes a cheaper bound is used, which is as safe and may be higher.
const (
	maxExactNodes  = 200       // This counts the nodes of one loop.
	maxSteppedWork = 1_000_000 // This is the number of steps times the number of moves.
)

// heaviest bounds the total weight of the states that one run enters. Loops are bound
// by max_visits and by conditions on `visits`, and if stepped is set by the steps too.
func (g *graph) heaviest(w nodeWeights, stepped bool) count {
	loops, loopOf := g.loops()
	best, total := make([]count, len(loops)), count(0)
	for i, loop := range loops { // Each loop comes after all those that it leads to.
		// last is the most that a stay's last visit, and all that follows, can add.
		last := func(node int) count {
			most := w.entering[node]
			for _, a := range g.out[node] {
				if a.most > 0 && loopOf[a.to] != i {
					most = max(most, w.leaving(node, a.caught).plus(best[loopOf[a.to]]))
				}
			}
			return most
		}
		best[i] = g.inLoop(loop, w, last)
		total = max(total, best[i])
	}
	if stepped && total > slices.Max(w.entering) {
		total = min(total, g.inSteps(w))
	}
	return total
}

// loops gives the strongly connected components, by Tarjan's algorithm.
func (g *graph) loops() ([][]int, []int) {
	if g.loopOf != nil {
		return g.components, g.loopOf
	}
	const open = -1
	g.loopOf, g.entered = make([]int, len(g.out)), make([]bool, len(g.out))
	number, stack := make([]int, len(g.out)), []int(nil)
	var visit func(node int) int
	visit = func(node int) int {
		stack = append(stack, node)
		number[node], g.loopOf[node] = len(stack), open
		low := number[node]
		for _, a := range g.out[node] {
			if a.most > 0 && number[a.to] == 0 {
				low = min(low, visit(a.to))
			} else if a.most > 0 && g.loopOf[a.to] == open {
				low = min(low, number[a.to])
			}
		}
		if low == number[node] {
			for _, member := range stack[low-1:] {
				g.loopOf[member] = len(g.components)
			}
			g.components, stack = append(g.components, slices.Clone(stack[low-1:])), stack[:low-1]
		}
		return low
	}
	for _, a := range g.starts {
		g.entered[a.to] = true
		if number[a.to] == 0 {
			visit(a.to)
		}
	}
	for _, node := range g.reached {
		for _, a := range g.out[node] {
			g.entered[a.to] = g.entered[a.to] || a.most > 0 && g.loopOf[a.to] != g.loopOf[node]
		}
	}
	return g.components, g.loopOf
}

func (g *graph) visits(node int) count {
	if most := g.state(node).MaxVisits; most > 0 {
		return count(most)
	}
	return many
}

// inLoop bounds the weight of one stay in a component, and of what follows. It treats the
// stay as a flow problem: one unit enters and leaves, and any further units circulate.
func (g *graph) inLoop(loop []int, w nodeWeights, last func(node int) count) count {
	after := count(0)
	for _, node := range loop {
		after = max(after, last(node))
	}
	switch node := loop[0]; {
	case after == many, !slices.ContainsFunc(loop, func(node int) bool { return w.entering[node] > 0 }),
		len(loop) == 1 && !slices.ContainsFunc(g.out[node], func(a arc) bool { return a.to == node }):
		return after
	case len(loop) > maxExactNodes:
		return g.inLargeLoop(loop, w.entering).plus(after)
	}
	// Each node is a way in and a way out, and two more stand for the outside.
	inward, outward := 2*len(loop), 2*len(loop)+1
	n := &network{nodes: outward + 1}
	n.add(outward, inward, 1, 0)
	for i, node := range loop {
		n.add(2*i, 2*i+1, g.visits(node), 0)
		n.add(2*i+1, outward, 1, last(node))
		if g.entered[node] {
			n.add(inward, 2*i, 1, 0)
		}
		for _, a := range g.out[node] {
			if j := slices.Index(loop, a.to); j >= 0 {
				n.add(2*i+1, 2*j, a.most, w.leaving(node, a.caught))
			}
		}
	}
	return n.heaviest()
}

// inLargeLoop cuts a stay at each bounded node and arc. If no loop is left, each piece
// weighs at most the heaviest path.
func (g *graph) inLargeLoop(loop []int, weight []count) count {
	const (
		unseen = iota
		open
		done
	)
	pieces, heaviest := count(1), count(0)
	mark, best := make(map[int]int, len(loop)), make(map[int]count, len(loop))
	var visit func(node int) count
	visit = func(node int) count {
		switch mark[node] {
		case open:
			return many
		case unseen:
			mark[node] = open
			var rest count
			for _, a := range g.out[node] {
				switch {
				case g.loopOf[a.to] != g.loopOf[node] || g.visits(node) < many:
				case a.most < many:
					pieces = pieces.plus(a.most)
				default:
					rest = max(rest, visit(a.to))
				}
			}
			mark[node], best[node] = done, rest.plus(weight[node])
			if g.visits(node) < many {
				pieces = pieces.plus(g.visits(node))
			}
		}
		return best[node]
	}
	alone := count(0)
	for _, node := range loop {
		heaviest, alone = max(heaviest, visit(node)), alone.plus(weight[node].times(g.visits(node)))
	}
	return min(alone, pieces.times(heaviest))
}

// inSteps bounds the weight by the budget's steps alone. A run whose budget is spent
// may enter as many more states as the machine has, none of which works.
func (g *graph) inSteps(w nodeWeights) count {
	var heaviest [2]count
	moves := 0
	for _, node := range g.reached {
		heaviest[node%2], moves = max(heaviest[node%2], w.entering[node]), moves+len(g.out[node])+1
	}
	steps, grace := count(g.m.Budget.Steps), heaviest[1].times(count(len(g.m.States)))
	if steps.times(count(moves)) > maxSteppedWork {
		return heaviest[0].times(steps).plus(grace)
	}
	// best is the most that can follow from entering each node, in so many steps.
	best, next := make([]count, len(g.out)), make([]count, len(g.out))
	for range steps {
		for _, node := range g.reached {
			if node%2 == 1 {
				continue
			}
			next[node] = w.entering[node]
			for _, a := range g.out[node] {
				if a.most > 0 {
					next[node] = max(next[node], w.leaving(node, a.caught).plus(best[a.to]))
				}
			}
		}
		best, next = next, best
		if slices.Equal(best, next) {
			break
		}
	}
	most := count(0)
	for _, a := range g.starts {
		most = max(most, best[a.to])
	}
	return most.plus(grace)
}
