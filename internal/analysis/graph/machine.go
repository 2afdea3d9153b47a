package graph

import (
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/lang/machine"
)

// Of gives a machine's graph.
func Of(m *machine.Machine) Graph {
	g := Graph{Name: m.Name, Start: m.Start.Name}
	for _, s := range m.Order {
		g.Nodes = append(g.Nodes, nodeOf(s))
		g.Edges = append(g.Edges, edgesOf(s)...)
	}
	return g
}

func nodeOf(s *machine.State) Node {
	n := Node{Name: s.Name, Detail: string(s.Work)}
	switch s.Work {
	case machine.Ask:
		n.Kind = Model
	case machine.Act, machine.Call, machine.Parallel, machine.Approve, machine.Handoff, machine.Listen:
		var tools []string
		for _, t := range s.Tools {
			tools = append(tools, t.Name)
		}
		n.Kind, n.Detail = Tool, strings.TrimSpace(n.Detail+" "+strings.Join(tools, ", "))
		if s.Each != nil {
			n.Detail += " for each"
		} else if s.Work == machine.Approve {
			n.Kind = Person
		}
	case machine.Wait:
		n.Kind, n.Detail = Person, "wait "+s.Awaited()
	case machine.End:
		n.Kind, n.Detail = Failure, "failure"
		if s.Success {
			n.Kind, n.Detail = Success, "success"
		}
	case machine.NoWork:
	}
	return n
}

// edgesOf draws the outcomes that one state catches as one edge.
func edgesOf(s *machine.State) (edges []Edge) {
	for _, e := range s.Edges() {
		edge := Edge{From: s.Name, To: e.To.Name, Label: string(e.Caught), Catch: e.Caught != ""}
		switch {
		case e.If != nil:
			edge.Label = e.If.Brief()
		case e.Chosen:
			edge.Label = "chosen"
		case !edge.Catch && s.Work == machine.Listen:
			edge.Label = "a success or a signal"
		case !edge.Catch && len(s.Next) > 1:
			edge.Label = "otherwise"
		}
		if i := slices.IndexFunc(edges, func(o Edge) bool { return o.Catch && o.To == edge.To }); i < 0 {
			edges = append(edges, edge)
		} else {
			edges[i].Label += ", " + edge.Label
			if strings.Count(edges[i].Label, ",")+1 == len(machine.Catchable) {
				edges[i].Label = "any other outcome"
			}
		}
	}
	return edges
}
