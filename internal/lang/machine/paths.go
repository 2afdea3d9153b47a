package machine

import "github.com/pawl/pawl/internal/data/document"

// Edge is one way out of a state: by next, by a model's choice, or by catch.
type Edge struct {
	Route
	Chosen bool
	Caught Outcome
}

// Edges lists every way out of s.
func (s *State) Edges() []Edge {
	var edges []Edge
	for _, route := range s.Next {
		edges = append(edges, Edge{Route: route})
	}
	if s.Question != nil {
		for _, to := range s.Question.Choose {
			edges = append(edges, Edge{Route: Route{To: to}, Chosen: true})
		}
	}
	for _, outcome := range Catchable {
		if to, caught := s.Catch[outcome]; caught {
			edges = append(edges, Edge{Route: Route{To: to}, Caught: outcome})
		}
	}
	return edges
}

// checkPaths reports states that can't be reached, and those that can't end.
func (l *loader) checkPaths(states []document.Field) {
	forward, backward := map[*State][]*State{}, map[*State][]*State{}
	// A state whose way out was reported already is taken to end, so that one
	// mistake does not condemn all the states before it.
	ends := []*State{nil}
	for _, s := range l.m.Order {
		edges := s.Edges()
		if len(edges) == 0 || s.Work == Handoff || s.Work == Listen {
			ends = append(ends, s)
		}
		for _, e := range edges {
			forward[s], backward[e.To] = append(forward[s], e.To), append(backward[e.To], s)
		}
	}
	reached, ending := reachable(forward, l.m.Start), reachable(backward, ends...)
	for i, s := range l.m.Order {
		if !reached[s] && l.m.Start != nil {
			l.Addf(states[i].Pos, "the state %s is unreachable from the start; route to it, or remove it", s.Name)
		}
		if !ending[s] {
			l.Addf(states[i].Pos, "the state %s can't reach an end; give it a route towards an `end` state", s.Name)
		}
	}
}

func reachable(edges map[*State][]*State, queue ...*State) map[*State]bool {
	seen := map[*State]bool{}
	for ; len(queue) > 0; queue = queue[1:] {
		if s := queue[0]; !seen[s] {
			seen[s] = true
			queue = append(queue, edges[s]...)
		}
	}
	return seen
}
