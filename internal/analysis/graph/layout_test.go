package graph

import (
	"fmt"
	"image"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/testing/testenv"
)

func randomGraph(seed uint64) Graph {
	random := rand.New(rand.NewPCG(seed, 0))
	words := func() string {
		return strings.Repeat([]string{"", "ok ", "界", "data.total > 0 "}[random.IntN(4)], 1+random.IntN(8))
	}
	states := 1 + random.IntN(14)
	var g Graph
	if random.IntN(5) > 0 {
		g.Start = stateName(random.IntN(states))
	}
	for i := range states {
		g.Nodes = append(g.Nodes, Node{Name: stateName(i), Detail: words(), Kind: Kind(random.IntN(len(looks)))})
	}
	for range random.IntN(3 * states) {
		g.Edges = append(g.Edges, Edge{From: stateName(random.IntN(states)), To: stateName(random.IntN(states)), Label: words(), Catch: random.IntN(3) == 0})
	}
	return g
}

func TestDrawingsAreSound(t *testing.T) {
	graphs := map[string]Graph{
		"empty": {}, "refund": refund, "deploy": deploy, "agent": agent,
		"pipeline": pipeline(60), "fan": fan(60), "tangle": tangle(60),
	}
	for seed := range uint64(testenv.Rounds(200)) {
		graphs[fmt.Sprint("seed", seed)] = randomGraph(seed)
	}
	for name, g := range graphs {
		t.Run(name, func(t *testing.T) {
			svg := SVG(g)
			if svg != SVG(g) {
				t.Error("two drawings differ")
			}
			d := read(t, svg)
			d.checkComplete(t, g)
			d.checkBoxes(t)
			d.checkEnds(t)
		})
	}
}

func TestCrossingsAreAvoided(t *testing.T) {
	// Drawn in the order given, a's and c's edges to x would cross b's to y.
	g := Graph{Edges: []Edge{{From: "a", To: "x"}, {From: "b", To: "y"}, {From: "c", To: "x"}}}
	states := read(t, SVG(g)).states
	if a, b, c := states["a"].Min.X, states["b"].Min.X, states["c"].Min.X; (a < b) == (b < c) {
		t.Errorf("b at %d lies between a at %d and c at %d", b, a, c)
	}
}

func TestMainLineIsStraight(t *testing.T) {
	states := read(t, SVG(deploy)).states
	line := []string{"Idle", "Planning", "Plan", "Review", "Approved", "Executing"}
	for i, name := range line[1:] {
		above, below := states[line[i]], states[name]
		if above.Max.Y >= below.Min.Y || above.Min.X+above.Max.X != below.Min.X+below.Max.X {
			t.Errorf("%s %v is not straight under %s %v", name, below, line[i], above)
		}
	}
}

func TestCatchesShareOneLane(t *testing.T) {
	few, many := read(t, SVG(pipeline(10))).page, read(t, SVG(pipeline(1000))).page
	if many.Dx() > 2*few.Dx() {
		t.Errorf("10 states are %d wide, and 1000 are %d", few.Dx(), many.Dx())
	}
}

// drawing is the geometry read back from an SVG.
type drawing struct {
	page   image.Rectangle
	states map[string]image.Rectangle // the start marker is ""
	labels []image.Rectangle
	edges  []drawnEdge
}

type drawnEdge struct {
	Edge
	points []image.Point // along the line, to the arrow's tip
	arrow  bool
}

var (
	digits  = regexp.MustCompile(`-?\d+`)
	command = regexp.MustCompile(`[MLC][^MLC]+`)
)

func points(s string) []image.Point {
	var found []image.Point
	for pair := range slices.Chunk(digits.FindAllString(s, -1), 2) {
		x, _ := strconv.Atoi(pair[0])
		y, _ := strconv.Atoi(pair[1])
		found = append(found, image.Pt(x, y))
	}
	return found
}

func (e element) point(x, y string) image.Point { return points(e.get(x) + " " + e.get(y))[0] }

func (e element) rectangle() image.Rectangle {
	rect := e.all("rect")[0]
	return image.Rectangle{Max: rect.point("width", "height")}.Add(rect.point("x", "y"))
}

func read(t *testing.T, svg string) drawing {
	t.Helper()
	root := parse(t, svg)
	d := drawing{page: image.Rectangle{Max: root.point("width", "height")}, states: map[string]image.Rectangle{}}
	for _, e := range root.Children {
		switch class, more, _ := strings.Cut(e.get("class"), " "); class {
		case "start":
			centre, radius := e.point("cx", "cy"), e.point("r", "r")
			d.states[""] = image.Rectangle{centre.Sub(radius), centre.Add(radius)}
		case "state":
			d.states[e.get("data-state")] = e.rectangle()
		case "label":
			d.labels = append(d.labels, e.rectangle())
		case "edge":
			edge := drawnEdge{Edge: Edge{From: e.get("data-from"), To: e.get("data-to"), Catch: more == "catch"}}
			edge.points = follow(e.all("path")[0].get("d"))
			for _, head := range e.all("polygon") {
				edge.points, edge.arrow = append(edge.points, points(head.get("points"))[0]), true
			}
			d.edges = append(d.edges, edge)
		}
	}
	return d
}

// follow gives every pixel of a path's vertical lines, and samples of its curves.
func follow(path string) []image.Point {
	var along []image.Point
	for _, c := range command.FindAllString(path, -1) {
		p := points(c)
		switch c[0] {
		case 'L':
			from := along[len(along)-1]
			for i, n := 1, abs(p[0].Y-from.Y); i < n; i++ {
				along = append(along, from.Add(p[0].Sub(from).Mul(i).Div(n)))
			}
		case 'C':
			const n = 16
			from := along[len(along)-1]
			for i := 1; i < n; i++ {
				j := n - i
				sum := from.Mul(j * j * j).Add(p[0].Mul(3 * j * j * i)).Add(p[1].Mul(3 * j * i * i)).Add(p[2].Mul(i * i * i))
				along = append(along, sum.Div(n*n*n))
			}
		}
		along = append(along, p[len(p)-1])
	}
	return along
}

func (d drawing) checkComplete(t *testing.T, g Graph) {
	t.Helper()
	missing, labels := map[Edge]int{}, 0
	if g.Start != "" {
		missing[Edge{To: g.Start}]++
	}
	for _, e := range g.Edges {
		missing[Edge{From: e.From, To: e.To, Catch: e.Catch}]++
		labels += min(1, len(e.Label))
	}
	for _, e := range d.edges {
		missing[e.Edge]--
	}
	for e, n := range missing {
		if n != 0 {
			t.Errorf("%v is drawn %d times too few", e, n)
		}
	}
	if len(d.labels) != labels {
		t.Errorf("got %d labels, want %d", len(d.labels), labels)
	}
	for _, n := range g.Nodes {
		if d.states[n.Name].Empty() {
			t.Errorf("%s is not drawn", n.Name)
		}
	}
}

// checkBoxes wants every box on the page and clear of the others, no edge
// through a state, and no more than its own edge through a label.
func (d drawing) checkBoxes(t *testing.T) {
	t.Helper()
	boxes := slices.Clone(d.labels)
	for _, b := range d.states {
		boxes = append(boxes, b)
	}
	for i, b := range boxes {
		if !b.In(d.page) || slices.ContainsFunc(boxes[:i], b.Overlaps) {
			t.Errorf("%v is off the page or on another box", b)
		}
		through, allowed := 0, 0
		if i < len(d.labels) {
			allowed = 1
		}
		inside := b.Inset(1)
		for _, e := range d.edges {
			if slices.ContainsFunc(e.points, func(p image.Point) bool { return p.In(inside) }) {
				through++
			}
		}
		if through > allowed {
			t.Errorf("%d edges run through %v", through, b)
		}
	}
}

// checkEnds wants every edge to leave its source and to point at its target,
// either itself or through the edges of its style that it joins.
func (d drawing) checkEnds(t *testing.T) {
	t.Helper()
	var arrived []drawnEdge
	for _, e := range d.edges {
		first, last := e.points[0], e.points[len(e.points)-1]
		if !first.In(d.states[e.From].Inset(-1)) {
			t.Errorf("%v starts at %v, off its source", e.Edge, first)
		}
		joins := slices.ContainsFunc(arrived, func(other drawnEdge) bool {
			return other.To == e.To && other.Catch == e.Catch && slices.Contains(other.points, last)
		})
		if e.arrow && last.In(d.states[e.To].Inset(-1)) || !e.arrow && joins {
			arrived = append(arrived, e)
		} else {
			t.Errorf("%v ends at %v, off its target", e.Edge, last)
		}
	}
}
