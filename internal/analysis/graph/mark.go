package graph

import "slices"

// Mark marks a path's states, and the edges between them. Names that the graph lacks,
// such as a child's states, are passed over.
func (g *Graph) Mark(path []string) {
	known, out := map[string]int{}, map[string][]int{}
	for i, n := range g.Nodes {
		known[n.Name] = i
	}
	for i, e := range g.Edges {
		out[e.From] = append(out[e.From], i)
	}
	from := ""
	for _, name := range path {
		node, own := known[name]
		if !own {
			continue
		}
		g.Nodes[node].Marked = true
		for _, edge := range g.between(out, from, name) {
			g.Edges[edge].Marked = true
		}
		from = name
	}
}

// between gives the edges from one state to the next of a path. Where there is none,
// the run was barred from the states between, and took their catches.
func (g *Graph) between(out map[string][]int, from, to string) []int {
	var direct []int
	ways, queue := map[string][]int{from: nil}, []string{from}
	for ; len(queue) > 0 && direct == nil; queue = queue[1:] {
		for _, i := range out[queue[0]] {
			e := g.Edges[i]
			if e.From != from && !e.Catch {
				continue
			} else if e.To == to {
				direct = append(direct, append(slices.Clip(ways[e.From]), i)...)
			} else if _, seen := ways[e.To]; !seen {
				ways[e.To], queue = append(slices.Clip(ways[e.From]), i), append(queue, e.To)
			}
		}
	}
	return direct
}
