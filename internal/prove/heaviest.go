package prove

import (
	"slices"

	"github.com/pawl/pawl/internal/machine"
)

// Past these sizes a cheaper bound is used, which is as safe and may be higher.
const (
	maxExactNodes  = 200       // of one loop
	maxSteppedWork = 5_000_000 // steps times moves, or nodes times a claim's count
)

// heaviest bounds the total weight of the states that one run enters. Loops are bound
// by max_visits and by conditions on `visits`, and if stepped is set by the steps too.
func (g *graph) heaviest(weigh func(*machine.State) count, stepped bool) count {
	weight := make([]count, len(g.out))
	for _, node := range g.reached {
		weight[node] = weigh(g.state(node))
	}
	loops, loopOf := g.loops()
	best, total := make([]count, len(loops)), count(0)
	for i, loop := range loops { // each comes after all that it leads to
		for _, node := range loop {
			for _, a := range g.out[node] {
				if a.most > 0 && loopOf[a.to] != i {
					best[i] = max(best[i], best[loopOf[a.to]])
				}
			}
		}
		best[i] = best[i].plus(g.inLoop(loop, weight))
		total = max(total, best[i])
	}
	if stepped {
		total = min(total, g.inSteps(weight))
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
		if g.entered[a.to] = true; number[a.to] == 0 {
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

// inLoop bounds the weight of one stay in a component. A stay is a flow: one unit
// comes in and leaves anywhere, and any more goes round.
func (g *graph) inLoop(loop []int, weight []count) (total count) {
	if !slices.ContainsFunc(loop, func(node int) bool { return weight[node] > 0 }) {
		return 0
	} else if node := loop[0]; len(loop) == 1 && !slices.ContainsFunc(g.out[node], func(a arc) bool { return a.to == node }) {
		return weight[node]
	} else if len(loop) > maxExactNodes {
		return g.inLargeLoop(loop, weight)
	}
	// Each node is a way in and a way out, and two more stand for the outside.
	inward, outward := 2*len(loop), 2*len(loop)+1
	n := &network{nodes: outward + 1}
	n.add(outward, inward, 1, 0)
	for i, node := range loop {
		n.add(2*i, 2*i+1, g.visits(node), weight[node])
		if n.add(2*i+1, outward, 1, 0); g.entered[node] {
			n.add(inward, 2*i, 1, 0)
		}
		for _, a := range g.out[node] {
			if j := slices.Index(loop, a.to); j >= 0 {
				n.add(2*i+1, 2*j, a.most, 0)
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
		if mark[node] == open {
			return many
		} else if mark[node] == unseen {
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
			if mark[node], best[node] = done, rest.plus(weight[node]); g.visits(node) < many {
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
func (g *graph) inSteps(weight []count) count {
	var heaviest [2]count
	moves := 0
	for _, node := range g.reached {
		heaviest[node%2], moves = max(heaviest[node%2], weight[node]), moves+len(g.out[node])+1
	}
	steps, grace := count(g.m.Budget.Steps), heaviest[1].times(count(len(g.m.States)))
	if len(g.components) == len(g.reached) && int(steps) >= len(g.reached) && moves > maxExactNodes || steps.times(count(moves)) > maxSteppedWork {
		return heaviest[0].times(steps).plus(grace)
	}
	// best is the most that can follow from entering each node, in so many steps.
	best, next := make([]count, len(g.out)), make([]count, len(g.out))
	for range steps {
		for _, node := range g.reached {
			if next[node] = 0; node%2 == 0 {
				for _, a := range g.out[node] {
					next[node] = max(next[node], best[a.to])
				}
				next[node] = next[node].plus(weight[node])
			}
		}
		if best, next = next, best; slices.Equal(best, next) {
			break
		}
	}
	return slices.Max(best).plus(grace)
}

// exceeding gives a shortest path whose weight is over a limit, or nil if that is too
// much work to find.
func (g *graph) exceeding(weigh func(*machine.State) count, limit count) []move {
	size := len(g.out)
	if (limit + 2).times(count(size)) > maxSteppedWork {
		return nil
	}
	weight := make([]count, size)
	for _, node := range g.reached {
		weight[node] = weigh(g.state(node))
	}
	via, queue := map[int]move{}, []int{-1}
	for ; len(queue) > 0; queue = queue[1:] {
		from, arcs, sum := queue[0], g.starts, count(0)
		if from >= 0 {
			arcs, sum = g.out[from%size], count(from/size)
		}
		if sum > limit {
			moves := trail(via, from)
			for i := range moves {
				moves[i].from, moves[i].to = moves[i].from%size, moves[i].to%size
			}
			return moves
		}
		for _, a := range arcs {
			a.to += size * int(min(sum.plus(weight[a.to]), limit+1))
			if _, seen := via[a.to]; !seen && a.most > 0 {
				via[a.to], queue = move{from, a}, append(queue, a.to)
			}
		}
	}
	return nil
}
