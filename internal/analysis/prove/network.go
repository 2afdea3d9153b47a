package prove

import "slices"

// network finds the heaviest circulation: a flow round its pipes, within their room.
type network struct {
	nodes int
	// pipes come in pairs: each is followed by its reverse.
	pipes []pipe
}

type pipe struct {
	from, to   int
	room, gain count
}

func (n *network) add(from, to int, room, gain count) {
	n.pipes = append(n.pipes, pipe{from, to, room, gain}, pipe{to, from, 0, -gain})
}

const (
	// maxCycles ends a search that large capacities would drag out.
	maxCycles = 10_000
	// maxGain keeps sums within an int64.
	maxGain = 1 << 36
)

// heaviest fills cycles that gain until there is none.
func (n *network) heaviest() (total count) {
	if slices.ContainsFunc(n.pipes, func(p pipe) bool { return p.gain > maxGain }) {
		return many
	}
	for range maxCycles {
		cycle := n.gainingCycle()
		if cycle == nil {
			return total
		}
		room, gain := many, count(0)
		for _, i := range cycle {
			room, gain = min(room, n.pipes[i].room), gain+n.pipes[i].gain
		}
		total = total.plus(room.times(min(gain, many)))
		if total == many || room > many/2 {
			break
		}
		for _, i := range cycle {
			n.pipes[i].room -= room
			n.pipes[i^1].room += room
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
		for i, p := range n.pipes {
			if p.room > 0 && best[p.from]+p.gain > best[p.to] {
				best[p.to], via[p.to], last = best[p.from]+p.gain, i, p.to
			}
		}
		if last < 0 {
			return nil
		}
		for back := 0; back < n.nodes && via[last] >= 0; back++ {
			last = n.pipes[via[last]].from
		}
		if via[last] >= 0 {
			for node := last; cycle == nil || node != last; node = n.pipes[via[node]].from {
				cycle = append(cycle, via[node])
			}
			return cycle
		}
	}
}
