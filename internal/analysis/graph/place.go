package graph

import (
	"cmp"
	"math"
	"slices"
)

// Lengths in pixels.
const (
	margin      = 16
	stateGap    = 28 // This is kept free beside a state.
	laneGap     = 16 // This is kept free between labels and long edges.
	portGap     = 22
	minPortGap  = 14
	maxHubWidth = 400
	minLayerGap = 16
	maxLayerGap = 96
)

const maxSettleRounds = 8

// block is a column of vertices that move sideways together, which keeps the
// links between them straight.
type block struct {
	vertices []*vertex
	x        int
	sorted   bool
}

// placeAcross gives every vertex its x, and the layout its width.
func (l *layout) placeAcross() {
	blocks := l.sortBlocks(l.align())
	for _, b := range blocks {
		least, _ := l.room(b)
		b.x = max(0, least)
	}
	for range l.rounds(1, maxSettleRounds) {
		for _, b := range slices.Backward(blocks) {
			l.settle(b)
		}
		for _, b := range blocks {
			l.settle(b)
		}
	}
	left := math.MaxInt
	for _, b := range blocks {
		for _, v := range b.vertices {
			left = min(left, b.x-v.width/2)
		}
	}
	for _, b := range blocks {
		for _, v := range b.vertices {
			v.x = b.x - left + margin
			l.width = max(l.width, v.x+v.width/2+v.extra+margin)
		}
	}
}

// align gathers the vertices into blocks, from the top down.
func (l *layout) align() []*block {
	onward := l.onward()
	var blocks []*block
	for _, layer := range l.layers {
		for _, k := range straightLinks(layer, onward) {
			k.lower.block = k.upper.block
		}
		for _, v := range layer {
			if v.block == nil {
				v.block = &block{}
				blocks = append(blocks, v.block)
			}
			v.block.vertices = append(v.block.vertices, v)
		}
	}
	return blocks
}

// onward counts, by layer and position, the states on the longest way down from
// each vertex, catches aside. Of a fork's branches, the one with most is the
// main line.
func (l *layout) onward() [][]int {
	counts := make([][]int, len(l.layers))
	for i, layer := range slices.Backward(l.layers) {
		counts[i] = make([]int, len(layer))
		for _, v := range layer {
			for _, k := range v.down {
				if k.weight > weightCatch {
					counts[i][v.pos] = max(counts[i][v.pos], counts[i+1][k.lower.pos])
				}
			}
			if v.state {
				counts[i][v.pos]++
			}
		}
	}
	return counts
}

// straightLinks picks the links into a layer that will be vertical, the most
// important first. No two cross or share a vertex, so blocks never cross.
func straightLinks(layer []*vertex, onward [][]int) []*link {
	var links, picked []*link
	for _, v := range layer {
		links = append(links, v.up...)
	}
	slices.SortStableFunc(links, func(a, b *link) int {
		if a.weight != b.weight {
			return b.weight - a.weight
		}
		counts := onward[a.lower.layer]
		return cmp.Or(counts[b.lower.pos]-counts[a.lower.pos], a.offCentre()-b.offCentre())
	})
	for _, k := range links {
		i, taken := slices.BinarySearchFunc(picked, k, func(a, b *link) int { return a.lower.pos - b.lower.pos })
		if !taken && (i == 0 || picked[i-1].upper.pos < k.upper.pos) && (i == len(picked) || k.upper.pos < picked[i].upper.pos) {
			picked = slices.Insert(picked, i, k)
		}
	}
	return picked
}

// offCentre is least for the middle link of a fork or a join.
func (k *link) offCentre() int {
	fork, join := k.upper.down, k.lower.up
	return abs(2*k.lower.pos-fork[0].lower.pos-fork[len(fork)-1].lower.pos) +
		abs(2*k.upper.pos-join[0].upper.pos-join[len(join)-1].upper.pos)
}

// sortBlocks puts each block after all those on its left.
func (l *layout) sortBlocks(blocks []*block) []*block {
	sorted := make([]*block, 0, len(blocks))
	var visit func(*block)
	visit = func(b *block) {
		if b.sorted {
			return
		}
		b.sorted = true
		for _, v := range b.vertices {
			if v.pos > 0 {
				visit(l.layers[v.layer][v.pos-1].block)
			}
		}
		sorted = append(sorted, b)
	}
	for _, b := range blocks {
		visit(b)
	}
	return sorted
}

// room gives the range of x that b's neighbours leave it.
func (l *layout) room(b *block) (least, most int) {
	least, most = math.MinInt, math.MaxInt
	for _, v := range b.vertices {
		layer := l.layers[v.layer]
		if v.pos > 0 {
			left := layer[v.pos-1]
			least = max(least, left.block.x+distance(left, v))
		}
		if v.pos+1 < len(layer) {
			right := layer[v.pos+1]
			most = min(most, right.block.x-distance(v, right))
		}
	}
	return least, most
}

// distance is the least that the centres of two neighbours may be apart.
func distance(left, right *vertex) int {
	gap := laneGap
	if left.state || right.state {
		gap = stateGap
	}
	return left.width/2 + left.extra + gap + right.width/2
}

// settle moves b towards the blocks that it is linked to.
func (l *layout) settle(b *block) {
	sum, weight := 0, 0
	for _, v := range b.vertices {
		for _, links := range [][]*link{v.up, v.down} {
			for _, k := range links {
				if other := k.other(v).block; other != b {
					sum += k.weight * other.x
					weight += k.weight
				}
			}
		}
	}
	if weight > 0 {
		least, most := l.room(b)
		b.x = min(max(sum/weight, least), most)
	}
}

// widenForPorts makes a state with many links wide enough to tell them apart.
func (v *vertex) widenForPorts() {
	if ports := max(len(v.up), len(v.down)); ports > 1 {
		v.width = max(v.width, min(ports*minPortGap+2*endRadius, maxHubWidth))
	}
}

// spreadPorts gives each link its own place on a state's top or bottom side.
func (v *vertex) spreadPorts() {
	for _, links := range [][]*link{v.up, v.down} {
		// Doubled, so that an even number of ports can straddle the centre.
		centre := len(links) - 1
		if i := slices.IndexFunc(links, func(k *link) bool { return k.other(v).x == v.x }); i >= 0 {
			centre = 2 * i
		}
		reach := max(1, centre, 2*(len(links)-1)-centre)
		span := min(reach*portGap/2, max(0, v.width/2-endRadius))
		for i, k := range links {
			port := (2*i - centre) * span / reach
			if k.upper == v {
				k.upperPort = port
			} else {
				k.lowerPort = port
			}
		}
	}
}

// placeDown gives every layer its band, and the layout its height. The further
// a link must move sideways, the more height it gets to do so.
func (l *layout) placeDown() {
	y := margin
	for _, layer := range l.layers {
		height, shift := 0, 0
		for _, v := range layer {
			height = max(height, v.height)
			for _, k := range v.down {
				shift = max(shift, abs(k.lower.x-v.x))
			}
		}
		l.bands = append(l.bands, band{y, y + height})
		l.height = y + height + margin
		y += height + min(minLayerGap+min(shift, 2*arrowLength)+shift/8, maxLayerGap)
	}
}

func abs(n int) int { return max(n, -n) }
