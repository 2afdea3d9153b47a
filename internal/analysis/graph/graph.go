// Package graph draws a state machine as Mermaid, DOT or SVG.
//
// The same graph always gives the same bytes. Names, details and labels may be
// any text: they are shown as text, with control characters written as escapes,
// and clipped when long.
package graph

import (
	"strings"

	"github.com/pawl/pawl/internal/data/text"
)

// Graph is a machine's states and transitions. A name that Start or an edge
// uses and Nodes lacks is drawn as a Plain state. Of two nodes with one name,
// the first is drawn.
type Graph struct {
	Name  string
	Start string // If it is empty, no start marker is drawn.
	Nodes []Node
	Edges []Edge
}

// Node is a state. Detail is an optional second line, such as "call refund".
type Node struct {
	Name   string
	Detail string
	Kind   Kind
	// Marked, here and on an edge, draws it bold and in a colour of its own.
	Marked bool
}

// Edge is a transition. A Catch edge is dashed.
type Edge struct {
	From, To string
	Label    string
	Catch    bool
	Marked   bool
}

// Kind says who acts in a state, or how a run ends there.
type Kind int

// The kinds of state. Any other value is drawn as Plain.
const (
	Plain Kind = iota
	Model
	Tool
	Person
	Success
	Failure
)

const (
	maxNameChars  = 48
	maxLabelChars = 80
)

// indexed is a graph whose edges refer to nodes by position. Positions serve as
// identifiers in every format, so no name can be taken for syntax.
type indexed struct {
	nodes []Node
	arcs  []arc
	start int // It is -1 if there is no start marker.
}

type arc struct {
	Edge
	from, to int
}

func index(g Graph) indexed {
	out := indexed{start: -1}
	positions := map[string]int{}
	position := func(n Node) int {
		if _, ok := positions[n.Name]; !ok {
			if n.Kind < Plain || n.Kind > Failure {
				n.Kind = Plain
			}
			positions[n.Name] = len(out.nodes)
			out.nodes = append(out.nodes, n)
		}
		return positions[n.Name]
	}
	for _, n := range g.Nodes {
		position(n)
	}
	if g.Start != "" {
		out.start = position(Node{Name: g.Start})
	}
	for _, e := range g.Edges {
		out.arcs = append(out.arcs, arc{e, position(Node{Name: e.From}), position(Node{Name: e.To})})
	}
	return out
}

func (k Kind) ends() bool { return k == Success || k == Failure }

// lines gives the name, then the detail if there is one.
func (n Node) lines() []string {
	lines := []string{oneLine(n.Name, maxNameChars)}
	if detail := oneLine(n.Detail, maxNameChars); detail != "" {
		lines = append(lines, detail)
	}
	return lines
}

// oneLine folds white space, since conditions are often written over several
// lines, and leaves at most limit visible characters and an ellipsis.
func oneLine(s string, limit int) string {
	folded := strings.Join(strings.Fields(s), " ")
	return text.Clip(text.Inert(text.Clip(folded, limit)), limit)
}
