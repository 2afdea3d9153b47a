package graph

import "slices"

// The layout is layered, after Sugiyama, Tagawa and Toda. States lie on even
// layers. An edge has its label on the odd layer next to its source, and holds a
// place on every further layer that it crosses. Edges run straight through a
// layer and bend only in the empty gaps between layers, so none can cut a box.
//
// Lengths are whole pixels, which keeps the output the same on every processor.

// maxVertices bounds the time and memory that a layout takes.
const maxVertices = 1_000_000

// maxVisits bounds the vertices visited by a step that improves the layout over
// rounds. Effort is counted in work, never in time, so the result is repeatable.
const maxVisits = 300_000

// vertex is a place on a layer: a state, a label, or a point on a long edge.
type vertex struct {
	layer, pos int
	x          int // This is the position of the centre.
	size
	extra    int  // This much room is kept on the right, for self loops.
	state    bool // A state's links get a port each, rather than meeting at the centre.
	up, down []*link
	block    *block
}

type size struct{ width, height int }

// link joins vertices on neighbouring layers.
type link struct {
	upper, lower         *vertex
	upperPort, lowerPort int // These are offsets from the vertices' centres.
	weight               int // This is how much it matters that the link is short and straight.
}

func (l *link) other(v *vertex) *vertex {
	if l.upper == v {
		return l.lower
	}
	return l.upper
}

// Weights of links. Long edges are kept straightest, then the ordinary flow.
const (
	weightCatch = 1
	weightBack  = 2
	weightFlow  = 4
	weightTrunk = 16
)

// route is the way that an edge takes. Long edges of one style to one state
// share a trunk, so that a catch on every state costs one lane and not one each.
type route struct {
	label *vertex
	links []*link // They lead from the source to the target, or to a trunk that leads there.
}

type layout struct {
	layers   [][]*vertex
	vertices int
	trunks   map[trunkKey][]*vertex
	bands    []band // There is one for each layer.
	size
}

type trunkKey struct {
	to   *vertex
	step int // It is 1 for downwards, and -1 for upwards.
	// Only edges that look alike share one.
	catch, marked bool
}

// band is the vertical extent of a layer.
type band struct{ top, bottom int }

func (b band) middle() int { return (b.top + b.bottom) / 2 }

// arrange places states, and routes arcs with labels of the given sizes. No arc
// may be a self loop. It reports false when that takes more than maxVertices.
func arrange(states []*vertex, start int, arcs []arc, labels []size) (*layout, []route, bool) {
	l := &layout{trunks: map[trunkKey][]*vertex{}}
	for i, rank := range ranks(len(states), start, arcs) {
		states[i].layer = 2 * rank
		l.add(states[i])
	}
	routes := make([]route, len(arcs))
	for i, a := range arcs {
		routes[i] = l.route(a, states[a.from], states[a.to], labels[i])
		if l.vertices > maxVertices {
			return nil, nil, false
		}
	}
	for _, v := range states {
		v.widenForPorts()
	}
	l.order()
	l.placeAcross()
	for _, v := range states {
		v.spreadPorts()
	}
	l.placeDown()
	return l, routes, true
}

// ranks gives each state its row. Only an edge that closes a cycle, in a
// depth-first walk from the start, points upwards.
func ranks(states, start int, arcs []arc) []int {
	next := make([][]int, states)
	for _, catch := range []bool{false, true} {
		for _, a := range arcs {
			if a.Catch == catch {
				next[a.from] = append(next[a.from], a.to)
			}
		}
	}
	var finished []int
	seen := make([]bool, states)
	var walk func(int)
	walk = func(state int) {
		if seen[state] {
			return
		}
		seen[state] = true
		for _, to := range next[state] {
			walk(to)
		}
		finished = append(finished, state)
	}
	if start >= 0 {
		walk(start)
	}
	for state := range states {
		walk(state)
	}

	rank := make([]int, states)
	ranked := make([]bool, states)
	for _, state := range slices.Backward(finished) {
		ranked[state] = true
		for _, to := range next[state] {
			if !ranked[to] {
				rank[to] = max(rank[to], rank[state]+1)
			}
		}
	}
	return rank
}

// rounds gives how many times a step may visit every vertex.
func (l *layout) rounds(least, most int) int {
	return min(least+maxVisits/(l.vertices+1), most)
}

func (l *layout) add(v *vertex) *vertex {
	for len(l.layers) <= v.layer {
		l.layers = append(l.layers, nil)
	}
	v.pos = len(l.layers[v.layer])
	l.layers[v.layer] = append(l.layers[v.layer], v)
	l.vertices++
	return v
}

func (l *layout) route(a arc, from, to *vertex, label size) route {
	step, weight := 1, weightFlow
	if to.layer < from.layer {
		step, weight = -1, weightBack
	}
	if a.Catch {
		weight = weightCatch
	}
	r := route{label: l.add(&vertex{layer: from.layer + step, size: label})}
	leave := join(from, r.label, weight)

	// A trunk starts at its target, and grows to meet the furthest label.
	key := trunkKey{to, step, a.Catch, a.Marked}
	trunk := l.trunks[key]
	if trunk == nil {
		trunk = []*vertex{to}
	}
	meets := abs(to.layer-r.label.layer) - 1
	var grown []*link
	for len(trunk) <= meets {
		tip, pull := trunk[len(trunk)-1], weightTrunk
		if tip == to {
			pull = weight
		}
		v := l.add(&vertex{layer: tip.layer - step})
		trunk, grown = append(trunk, v), append(grown, join(v, tip, pull))
	}
	l.trunks[key] = trunk
	slices.Reverse(grown)
	r.links = append([]*link{leave, join(r.label, trunk[meets], weight)}, grown...)
	return r
}

func join(upper, lower *vertex, weight int) *link {
	if upper.layer > lower.layer {
		upper, lower = lower, upper
	}
	l := &link{upper: upper, lower: lower, weight: weight}
	upper.down = append(upper.down, l)
	lower.up = append(lower.up, l)
	return l
}
