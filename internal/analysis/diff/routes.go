package diff

import (
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/lang/expr"
	"github.com/pawl/pawl/internal/lang/machine"
)

// next compares a state's routes. A change permits less if each run goes where it went
// before, or else to a failure.
func (p place) next(a, b *machine.State) {
	if slices.EqualFunc(a.Next, b.Next, func(x, y machine.Route) bool { return x.To.Name == y.To.Name && p.SameExpr(x.If, y.If) }) {
		return
	}
	was, is := []destinations{p.destinationsOf(a.Next)}, []destinations{p.destinationsOf(b.Next)}
	same, less := len(a.Next) > 0 && len(b.Next) > 0, len(b.Next) > 0
	if b.Work == machine.Listen {
		was, is, same, less = p.listenDestinations(a.Next), p.listenDestinations(b.Next), true, true
	}
	for i := range was {
		for _, to := range allKeys(was[i], is[i]) {
			x, y := expr.Any(was[i][to]...), expr.Any(is[i][to]...)
			// A state that the model could choose was open to every run.
			kept := y.Implies(x) || a.Question != nil && slices.Contains(stateNames(a.Question.Choose), to)
			same, less = same && kept && x.Implies(y), less && (kept || p.is.States[to] != nil && endsInFailure(p.is.States[to]))
		}
	}
	if !same {
		p.withRefusals(takingCatch(p.is, b, machine.Invalid)).differs(lessIf(less), "next", routesText(a.Next), routesText(b.Next))
	}
}

// destinations has, by state, the conditions under which routes lead there.
type destinations map[string][]*expr.Condition

func (p *pair) destinationsOf(routes []machine.Route) destinations {
	to, passed := destinations{}, []*expr.Condition(nil)
	for _, r := range routes {
		to[r.To.Name] = append(to[r.To.Name], expr.All(expr.All(passed...), p.holds(r.If)))
		if r.If != nil {
			passed = append(passed, p.When(r.If, false))
		}
	}
	return to
}

func routesText(routes []machine.Route) string {
	words := make([]string, len(routes))
	for i, r := range routes {
		words[i] = r.To.Name
		if r.If != nil {
			words[i] += " if " + r.If.Expanded()
		}
	}
	return strings.Join(words, "; else ")
}

func (p place) catch(a, b *machine.State) {
	type turn struct {
		was, is string
		stays   bool
	}
	var turns []turn
	outcomes := map[turn][]string{}
	for _, outcome := range machine.Catchable {
		var t turn
		if to := a.Catch[outcome]; to != nil {
			t.was = to.Name
		}
		if to := b.Catch[outcome]; to != nil {
			t.is = to.Name
		} else {
			t.stays = b.Work == machine.Listen && outcome.OfCalls()
		}
		outcomes[t] = append(outcomes[t], string(outcome))
		if len(outcomes[t]) == 1 {
			turns = append(turns, t)
		}
	}
	for _, t := range turns {
		p.withRefusals(failingRun(p.is)).text(lessIf(t.is == "" && !t.stays || t.is != "" && endsInFailure(p.is.States[t.is])), "the catch of "+strings.Join(outcomes[t], ", "), t.was, t.is)
	}
}

// paths gives, for each tool that writes, a shortest path to it that the old machine lacks.
func (p *pair) paths() {
	type node struct {
		state *machine.State
		// fresh says that the way here has a move that the old machine can't make.
		fresh bool
	}
	queue := []node{{p.is.Start, p.is.Start.Name != p.was.Start.Name}}
	from, found := map[node]node{queue[0]: {}}, map[*machine.Tool]bool{}
	for ; len(queue) > 0; queue = queue[1:] {
		at := queue[0]
		var moves, tools []string
		if old := p.was.States[at.state.Name]; old != nil {
			for _, e := range old.Edges() {
				moves = append(moves, e.To.Name)
			}
			if old.Work != machine.Approve {
				tools = toolNames(old.Tools)
			}
		}
		for _, t := range at.state.Tools {
			if !found[t] && at.state.Work != machine.Approve && writes(t) && (at.fresh || !slices.Contains(tools, t.Name)) {
				var path []string
				for n := at; n.state != nil; n = from[n] {
					path = append(path, n.state.Name)
				}
				slices.Reverse(path)
				const mostShown = 40
				found[t] = true
				p.at("tool", t.Name).note(More, "there is a new path to this write", "", text.Path(path, mostShown))
			}
		}
		for _, e := range at.state.Edges() {
			next := node{e.To, at.fresh || !slices.Contains(moves, e.To.Name)}
			if _, seen := from[next]; !seen {
				from[next], queue = at, append(queue, next)
			}
		}
	}
}

func writes(t *machine.Tool) bool {
	if t.Machine == nil {
		return t.Effect != machine.Read
	}
	for _, m := range t.Machine.Family() {
		for _, s := range m.Order {
			if slices.ContainsFunc(s.Tools, func(t *machine.Tool) bool { return t.Machine == nil && t.Effect != machine.Read }) {
				return true
			}
		}
	}
	return false
}
