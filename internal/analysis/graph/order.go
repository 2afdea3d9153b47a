package graph

import (
	"cmp"
	"math/rand/v2"
	"slices"
)

const (
	maxSweeps    = 160
	sweepsPerTry = 8
)

// order arranges each layer so that few links cross. It sweeps down and up,
// moving each vertex towards its neighbours, and keeps the best order seen.
// Sweeps soon get stuck, so a small graph is tried from several shuffles.
// It leaves each vertex's links in order from left to right.
func (l *layout) order() {
	l.orderByWalk()
	best, fewest := l.snapshot(), l.crossings()
	random := rand.New(rand.NewPCG(1, 1)) //nolint:gosec // The layout must be repeatable.
	sweeps := l.rounds(1, maxSweeps)
	for sweep := 0; sweep < sweeps && fewest > 0; sweep++ {
		if sweep > 0 && sweep%sweepsPerTry == 0 {
			for _, layer := range l.layers {
				for _, v := range layer {
					random.Shuffle(len(v.down), func(i, j int) { v.down[i], v.down[j] = v.down[j], v.down[i] })
				}
			}
			l.orderByWalk()
		}
		l.sweep(sweep%2 == 1)
		if n := l.crossings(); n < fewest {
			best, fewest = l.snapshot(), n
		}
	}
	l.layers = best
	for _, layer := range l.layers {
		number(layer)
	}
	for _, v := range slices.Concat(l.layers...) {
		slices.SortFunc(v.up, func(a, b *link) int { return a.upper.pos - b.upper.pos })
		slices.SortFunc(v.down, func(a, b *link) int { return a.lower.pos - b.lower.pos })
	}
}

// orderByWalk orders vertices as a depth-first walk meets them, which draws a
// tree without crossings.
func (l *layout) orderByWalk() {
	const unseen = -1
	all := slices.Concat(l.layers...)
	for _, v := range all {
		v.pos = unseen
	}
	l.layers, l.vertices = nil, 0
	var walk func(*vertex)
	walk = func(v *vertex) {
		if v.pos == unseen {
			l.add(v)
			for _, k := range v.down {
				walk(k.lower)
			}
		}
	}
	for _, v := range all {
		walk(v)
	}
}

func (l *layout) sweep(downwards bool) {
	layers := slices.Backward(l.layers)
	if downwards {
		layers = slices.All(l.layers)
	}
	for _, layer := range layers {
		sortByNeighbours(layer, downwards)
	}
}

// sortByNeighbours sorts a layer by the mean position of each vertex's
// neighbours above, or below. A vertex with none there keeps its place.
func sortByNeighbours(layer []*vertex, above bool) {
	type pulled struct {
		v    *vertex
		mean float64
	}
	moving := make([]pulled, 0, len(layer))
	places := make([]int, 0, len(layer))
	for _, v := range layer {
		links := v.down
		if above {
			links = v.up
		}
		if len(links) == 0 {
			continue
		}
		sum, weight := 0, 0
		for _, k := range links {
			sum += k.weight * k.other(v).pos
			weight += k.weight
		}
		moving = append(moving, pulled{v, float64(sum) / float64(weight)})
		places = append(places, v.pos)
	}
	slices.SortFunc(moving, func(a, b pulled) int {
		return cmp.Or(cmp.Compare(a.mean, b.mean), a.v.pos-b.v.pos)
	})
	for i, place := range places {
		layer[place] = moving[i].v
	}
	number(layer)
}

// crossings counts the pairs of links that cross, with a Fenwick tree over the
// lower ends of the links passed so far.
func (l *layout) crossings() int {
	total := 0
	for i := 1; i < len(l.layers); i++ {
		tree := make([]int, len(l.layers[i])+1)
		passed := 0
		for _, v := range l.layers[i-1] {
			for _, k := range v.down {
				total += passed
				for j := k.lower.pos + 1; j > 0; j -= j & -j {
					total -= tree[j]
				}
			}
			for _, k := range v.down {
				passed++
				for j := k.lower.pos + 1; j < len(tree); j += j & -j {
					tree[j]++
				}
			}
		}
	}
	return total
}

func (l *layout) snapshot() [][]*vertex {
	layers := make([][]*vertex, len(l.layers))
	for i, layer := range l.layers {
		layers[i] = slices.Clone(layer)
	}
	return layers
}

func number(layer []*vertex) {
	for i, v := range layer {
		v.pos = i
	}
}
