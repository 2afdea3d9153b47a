package prove

import (
	"slices"

	"github.com/pawl/pawl/internal/lang/expr"
	"github.com/pawl/pawl/internal/lang/machine"
)

// liveness knows where a variable may yet be read before it is replaced. Dropping it
// elsewhere keeps a long machine from carrying every variable to its end.
type liveness struct {
	into [][]move
	// readers are the nodes that read each variable, and readAll those that read `data` whole.
	readers map[string][]int
	readAll []int
	at      map[string]map[int]bool
}

// mayRead reports whether a run may read what a place holds as it enters a node.
func (g *graph) mayRead(node int, p place) bool {
	if p[0] != "data" {
		return true
	} else if g.live == nil {
		g.live = newLiveness(g)
	}
	l, name := g.live, p[1]
	if l.at[name] == nil {
		at := map[int]bool{}
		for queue := slices.Concat(l.readers[name], l.readAll); len(queue) > 0; queue = queue[1:] {
			if at[queue[0]] {
				continue
			}
			at[queue[0]] = true
			for _, m := range l.into[queue[0]] {
				if !updated(g.state(m.from), m.arc) || !replaces(g.state(m.from), name) {
					queue = append(queue, m.from)
				}
			}
		}
		l.at[name] = at
	}
	return l.at[name][node]
}

func replaces(s *machine.State, name string) bool {
	return s.Save == name || slices.ContainsFunc(s.Set, func(u machine.Update) bool { return u.Name == name })
}

func newLiveness(g *graph) *liveness {
	l := &liveness{into: make([][]move, len(g.out)), readers: map[string][]int{}, at: map[string]map[int]bool{}}
	for _, node := range g.reached {
		for _, a := range g.out[node] {
			l.into[a.to] = append(l.into[a.to], move{node, a})
		}
		s := g.state(node)
		if s.Work == machine.End && !g.child {
			continue
		}
		for _, read := range readsOf(s) {
			if len(read.Path) > 1 && read.Path[0] == "data" {
				l.readers[read.Path[1]] = append(l.readers[read.Path[1]], node)
			} else if read.Path[0] == "data" {
				l.readAll = append(l.readAll, node)
			}
		}
		for _, u := range slices.Concat(s.Append, s.Merge) { // An error may quote the variable.
			l.readers[u.Name] = append(l.readers[u.Name], node)
		}
	}
	return l
}

// readsOf lists all that a state may read, except what it has just saved.
func readsOf(s *machine.State) (reads []expr.Read) {
	for _, e := range s.Expressions() {
		saved := followsSave(s, e)
		for _, read := range e.Reads() {
			if !saved || !read.Path.Within(place{"data", s.Save}) {
				reads = append(reads, read)
			}
		}
	}
	return reads
}

// followsSave reports whether a state evaluates e only after it has saved its result.
func followsSave(s *machine.State, e machine.Expression) bool {
	if e.Purpose == machine.PicksRoute && s.Work == machine.Listen {
		// A listen state also tries its routes after a refusal, which saves nothing.
		succeeded, tool := e.Condition.LastFacts()
		return succeeded || tool != ""
	}
	return e.Purpose == machine.PicksRoute || e.Purpose == machine.UpdatesData
}
