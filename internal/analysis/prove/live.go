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
		for _, u := range slices.Concat(s.Append, s.Merge) { // an error may quote the variable
			l.readers[u.Name] = append(l.readers[u.Name], node)
		}
	}
	return l
}

// readsOf lists all that a state may read, but for what it has just saved.
func readsOf(s *machine.State) []expr.Read {
	before, after := slices.Concat(s.Each.Reads(), s.Result.Reads()), []expr.Read(nil)
	if s.Question != nil {
		before = slices.Concat(s.Question.See.Reads(), s.Question.Require.Reads())
	}
	for _, c := range s.Calls {
		before = append(before, c.Args.Reads()...)
	}
	for _, t := range s.Tools {
		if before = slices.Concat(before, t.Bind.Reads(), t.Once.Reads(), t.FailedIf.Reads()); t.Reconcile != nil {
			before = append(before, t.Reconcile.Bind.Reads()...)
		}
		for _, rule := range t.Rules {
			if before = append(before, rule.Require.Reads()...); rule.Approval != nil {
				before = append(before, rule.Approval.See.Reads()...)
			}
		}
	}
	for _, u := range slices.Concat(s.Set, s.Append, s.Merge) {
		after = append(after, u.Value.Reads()...)
	}
	for _, route := range s.Next {
		if succeeded, tool := route.If.LastFacts(); s.Work == machine.Listen && !succeeded && tool == "" {
			before = append(before, route.If.Reads()...) // it is tried after a refusal too
		} else {
			after = append(after, route.If.Reads()...)
		}
	}
	return append(before, slices.DeleteFunc(after, func(r expr.Read) bool { return r.Path.Within(place{"data", s.Save}) })...)
}
