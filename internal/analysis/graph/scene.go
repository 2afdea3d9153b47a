package graph

import "github.com/clipperhouse/displaywidth"

// Lengths in pixels.
const (
	nameFontSize  = 14
	smallFontSize = 11
	lineHeight    = 15
	statePadding  = 14
	labelPadding  = 6
	minStateWidth = 88
	stateRadius   = 8
	endRadius     = 18
	startRadius   = 6
	iconSize      = 16
	iconGap       = 9
	loopReach     = 30 // This is from a state's side to its loop's label.
	loopSpread    = 7  // This is from a loop's middle to each of its ends.
	minLoopHeight = 28
	arrowLength   = 8
)

// scene is a graph with a place for everything.
type scene struct {
	size
	start  *point // This is the centre of the start marker.
	states []placedState
	edges  []placedEdge
}

type point struct{ x, y int }

type box struct {
	point // This is the top left corner.
	size
}

func (b box) centre() point { return point{b.x + b.width/2, b.y + b.height/2} }

func around(centre point, s size) box {
	return box{point{centre.x - s.width/2, centre.y - s.height/2}, s}
}

type placedState struct {
	Node
	box
}

type placedEdge struct {
	Edge
	lines []string // These are the lines of the label.
	label box
	path  []point // It has a first point, then two controls and an end for each Bézier curve.
	arrow point   // This is the head's direction, or zero where the edge joins another.
}

// compose measures and places a graph. It reports false if that is too large.
func compose(ix indexed) (scene, bool) {
	var states []*vertex
	for _, n := range ix.nodes {
		states = append(states, &vertex{size: stateSize(n), state: true})
	}
	arcs, start := ix.arcs, -1
	if ix.start >= 0 {
		start = len(states)
		states = append(states, &vertex{size: size{2 * startRadius, 2 * startRadius}, state: true})
		arcs = append([]arc{{Edge{To: ix.nodes[ix.start].Name}, start, ix.start}}, arcs...)
	}

	var s scene
	var routed []arc
	var labels []size
	loops := make([][]placedEdge, len(states))
	for _, a := range arcs {
		e := placedEdge{Edge: a.Edge, lines: wrap(oneLine(a.Label, maxLabelChars))}
		e.label.size = labelSize(e.lines)
		if a.from == a.to {
			loops[a.from] = append(loops[a.from], e)
			states[a.from].extra = max(states[a.from].extra, loopReach+e.label.width)
			continue
		}
		s.edges, routed, labels = append(s.edges, e), append(routed, a), append(labels, e.label.size)
	}
	for i, v := range states {
		v.height = max(v.height, loopsHeight(loops[i]))
	}

	l, routes, ok := arrange(states, start, routed, labels)
	if !ok {
		return scene{}, false
	}
	s.size = l.size
	for i, r := range routes {
		s.edges[i].label = l.box(r.label)
		s.edges[i].path, s.edges[i].arrow = l.trace(states[routed[i].from], r)
	}
	for i, n := range ix.nodes {
		b := l.box(states[i])
		s.states = append(s.states, placedState{n, b})
		placeLoops(b, loops[i])
		s.edges = append(s.edges, loops[i]...)
	}
	if start >= 0 {
		s.start = new(l.box(states[start]).centre())
	}
	return s, true
}

// textWidth is even, so that boxes centre on whole pixels. Text is monospaced
// because it can then be measured without the font: a cell is about 0.6 em.
func textWidth(s string, fontSize int) int {
	return (displaywidth.String(s)*fontSize*61 + 199) / 200 * 2
}

func stateSize(n Node) size {
	lines := n.lines()
	width := textWidth(lines[0], nameFontSize)
	for _, line := range lines[1:] {
		width = max(width, textWidth(line, smallFontSize))
	}
	return size{max(minStateWidth, even(width+n.iconRoom()+2*statePadding)), 20 + 16*len(lines)}
}

func (n Node) iconRoom() int {
	if looks[n.Kind].icon == "" {
		return 0
	}
	return iconSize + iconGap
}

func labelSize(lines []string) size {
	var s size
	for _, line := range lines {
		s = size{max(s.width, textWidth(line, smallFontSize)+2*labelPadding), even(len(lines)*lineHeight + labelPadding)}
	}
	return s
}

func even(n int) int { return n + n%2 }

func (l *layout) box(v *vertex) box {
	return around(point{v.x, l.bands[v.layer].middle()}, v.size)
}

// trace follows a route from its source, and gives its path and its arrow.
func (l *layout) trace(from *vertex, r route) (path []point, arrow point) {
	step := r.label.layer - from.layer
	side := func(v *vertex, direction int) int { return l.bands[v.layer].middle() + direction*v.height/2 }
	lineTo := func(p point) {
		// A straight piece has its controls on its ends. One that follows another extends it.
		n := len(path)
		if n > 1 && path[n-4].x == p.x {
			path = path[:n-3]
		}
		if last := path[len(path)-1]; last != p {
			path = append(path, last, p, p)
		}
	}
	at := from
	for _, k := range r.links {
		leave := point{k.upper.x + k.upperPort, l.bands[k.upper.layer].bottom}
		enter := point{k.lower.x + k.lowerPort, l.bands[k.lower.layer].top}
		if step < 0 {
			leave, enter = enter, leave
		}
		if at == from {
			path = []point{{leave.x, side(from, step)}}
		}
		at = k.other(at)
		if at.state {
			enter.y -= step * arrowLength // A curve must be vertical again before the head.
		}
		if leave.x != enter.x {
			lineTo(leave)
			middle := (leave.y + enter.y) / 2
			path = append(path, point{leave.x, middle}, point{enter.x, middle}, enter)
		} else {
			lineTo(enter)
		}
	}
	if at.state {
		lineTo(point{path[len(path)-1].x, side(at, -step)})
		arrow = point{0, step}
	}
	return path, arrow
}

func (e placedEdge) loopHeight() int { return max(minLoopHeight, e.label.height+labelPadding) }

func loopsHeight(loops []placedEdge) int {
	height := 0
	for _, e := range loops {
		height += e.loopHeight()
	}
	return height
}

// placeLoops stacks a state's self loops down its right side.
func placeLoops(state box, loops []placedEdge) {
	x, top := state.x+state.width, state.centre().y-loopsHeight(loops)/2
	for i := range loops {
		e := &loops[i]
		y := top + e.loopHeight()/2
		top += e.loopHeight()
		turn, tip := point{x + arrowLength, y + loopSpread}, point{x, y + loopSpread}
		e.path = []point{
			{x, y - loopSpread},
			{x + loopReach, y - 2*loopSpread}, {x + loopReach, turn.y}, turn,
			turn, tip, tip,
		}
		e.arrow = point{-1, 0}
		e.label.point = point{x + loopReach, y - e.label.height/2}
	}
}
