package prove

import "slices"

// network finds the heaviest circulation: a flow round its edges, within their capacities.
type network struct {
	nodes int
	// edges come in pairs: each is followed by its reverse.
	edges []flowEdge
}

type flowEdge struct {
	from, to       int
	capacity, gain count
}

func (n *network) add(from, to int, capacity, gain count) {
	n.edges = append(n.edges, flowEdge{from, to, capacity, gain}, flowEdge{to, from, 0, -gain})
}

const (
	// maxCycles ends a search that large capacities would drag out.
	maxCycles = 10_000
	// maxGain keeps sums within an int64.
	maxGain = 1 << 36
)

// heaviest fills cycles that gain until there is none.
func (n *network) heaviest() (total count) {
	if slices.ContainsFunc(n.edges, func(p flowEdge) bool { return p.gain > maxGain }) {
		return many
	}
	for range maxCycles {
		cycle := n.gainingCycle()
		if cycle == nil {
			return total
		}
		capacity, gain := many, count(0)
		for _, i := range cycle {
			capacity, gain = min(capacity, n.edges[i].capacity), gain+n.edges[i].gain
		}
		total = total.plus(capacity.times(min(gain, many)))
		if total == many || capacity > many/2 {
			break
		}
		for _, i := range cycle {
			n.edges[i].capacity -= capacity
			n.edges[i^1].capacity += capacity
		}
	}
	return many
}

// gainingCycle is Bellman and Ford's search, from every node at once. It stops as soon
// as the best ways to the nodes go round, as such a cycle always gains.
func (n *network) gainingCycle() (cycle []int) {
	best, via := make([]count, n.nodes), slices.Repeat([]int{-1}, n.nodes)
	for {
		last := -1
		for i, p := range n.edges {
			if p.capacity > 0 && best[p.from]+p.gain > best[p.to] {
				best[p.to], via[p.to], last = best[p.from]+p.gain, i, p.to
			}
		}
		if last < 0 {
			return nil
		}
		for back := 0; back < n.nodes && via[last] >= 0; back++ {
			last = n.edges[via[last]].from
		}
		if via[last] >= 0 {
			for node := last; cycle == nil || node != last; node = n.edges[via[node]].from {
				cycle = append(cycle, via[node])
			}
			return cycle
		}
	}
}
