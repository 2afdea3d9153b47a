package prove

import (
	"fmt"
	"slices"

	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/lang/expr"
	"github.com/pawl/pawl/internal/lang/machine"
)

// A listen state makes any number of calls in one visit, and its updates after each
// that succeeds and after each signal. A route with an `if` is also tried after a call
// that came to nothing, so to leave by one shows only what its condition says.

// listenCanCatch reports whether a listen state can be left with an outcome.
func listenCanCatch(s *machine.State, caught machine.Outcome) bool {
	switch caught {
	case machine.TimedOut:
		return s.Idle > 0
	case machine.Failed:
		return len(callable(s)) > 0
	default: // Any agent can ask for a tool that is not offered.
		return true
	}
}

// updated reports whether a state has surely made its updates when it is left by an arc.
func updated(s *machine.State, a arc) bool {
	if s.Work != machine.Listen || a.caught != "" {
		return a.caught == ""
	}
	condition := s.Next[a.route].If
	succeeded, tool := condition.LastFacts()
	return condition == nil || succeeded || tool != ""
}

// succeededTools lists tools such that one of them has just succeeded when a listen state
// is left by an arc. It gives none if that is not certain.
func (g *graph) succeededTools(s *machine.State, a arc) []*machine.Tool {
	if s.Work != machine.Listen || !updated(s, a) {
		return nil
	} else if _, name := s.Next[a.route].If.LastFacts(); g.m.Tools[name] != nil {
		return []*machine.Tool{g.m.Tools[name]}
	} else if len(g.m.Signals) > 0 {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(s.Tools), func(t *machine.Tool) bool { return alwaysObjects(t, false) })
}

// visitListen follows a hidden value through a visit to a listen state: what one round of
// updates leaves, the next call or round may read. The agent is given whatever a call
// gives, so only the updates can move the value without a leak.
func (t *tracer) visitListen(s *machine.State, from place) *visit {
	all := &visit{}
	places := []place{from}
	for i := 0; i < len(places) && all.leak == nil; i++ {
		v := t.workAndUpdate(s, places[i])
		all.leak, all.faults = v.leak, all.faults || v.faults
		for _, p := range v.halfway {
			if len(places) >= maxPlacesEach {
				p = p[:min(len(p), 2)]
			}
			places = with(places, p)
		}
	}
	all.held = without(places, "last")
	all.failed, all.halfway = all.held, all.held
	for _, route := range s.Next {
		all.faults = all.faults || touches(route.If.Reads(), all.held)
	}
	return all
}

// outlasting lists the tools whose calls a listen state can leave unknown. The run carries
// such a call, so it may be reconciled, or its late result judged, in any later state.
func outlasting(s *machine.State) []*machine.Tool {
	if s.Work != machine.Listen {
		return nil
	}
	return slices.DeleteFunc(callable(s), func(t *machine.Tool) bool { return t.Effect == machine.Read })
}

// reconciledAfter finds a path that passes a once an agent may have left a call for b to reconcile.
func (p *Prover) reconciledAfter(g *graph, a, b target, toA shortestPaths) *witness {
	var leaving target
	for _, s := range g.m.Order {
		if slices.ContainsFunc(outlasting(s), func(t *machine.Tool) bool { return b.isTool(t.Reconcile) }) {
			leaving.States = append(leaving.States, s)
		}
	}
	if leaving.States == nil {
		return nil
	}
	return p.inLaterState(g, leaving, a, nil, toA)
}

// lateReads lists what is read to settle an agent's unknown call, and so may be quoted to it.
func lateReads(g *graph) (reads []expr.Read) {
	for _, node := range g.reached {
		for _, t := range outlasting(g.state(node)) {
			reads = append(reads, verdictReads(t)...)
			if t.Reconcile != nil {
				reads = append(reads, t.Reconcile.Bind.Reads()...)
			}
		}
	}
	return reads
}

// warnOfIdleListens finds what a listen state is written to do, and never can.
func warnOfIdleListens(g *graph, report *document.Report) {
	for _, s := range g.m.Order {
		if s.Work != machine.Listen {
			continue
		}
		// A `catch` that names one state has both of these.
		if to := s.Catch[machine.TimedOut]; to != nil && s.Idle == 0 && to != s.Catch[machine.Invalid] {
			report.Addf(s.Pos, "the state %s catches timeout, which it never has without `idle`; a call that times out is the agent's to deal with", s.Name)
		}
		if len(s.Tools) == 0 && len(g.m.Signals) == 0 && s.Idle == 0 {
			report.Addf(s.Pos, "the state %s offers no tool, and the machine has no signal, so all that it can hear is a refusal", s.Name)
		}
	}
}

// bySignal reports whether a signal is enough to take an arc out of a state that offers tools.
func (g *graph) bySignal(s *machine.State, a arc) bool {
	return s.Work == machine.Listen && len(s.Tools) > 0 && len(g.m.Signals) > 0 && updated(s, a) && g.succeededTools(s, a) == nil
}

// warnOfListenRoutes finds an entry of a listen state's `next` that expects only calls that succeed.
func warnOfListenRoutes(m *machine.Machine, report *document.Report) {
	for _, s := range m.Order {
		if s.Work != machine.Listen {
			continue
		}
		test := "last.calls.exists(c, c.tool == 'NAME')"
		if len(s.Tools) == 1 {
			test = fmt.Sprintf("last.calls.exists(c, c.tool == '%s')", s.Tools[0].Name)
		}
		if indexesNoCall(m, s) {
			report.Addf(s.Pos, "the state %s indexes last.calls in `next`, which is empty after a signal or a call that does not succeed, and then that is an error; write `%s`", s.Name, test)
		}
		if len(s.Tools) > 1 {
			test = "size(last.calls) > 0"
		}
		if len(m.Signals) == 0 || len(s.Tools) == 0 || len(s.Next) == 0 {
			continue
		} else if route := s.Next[len(s.Next)-1]; route.If == nil && route.To != s {
			report.Addf(s.Pos, "any signal moves the state %s on to %s, with no call; to require one, write that entry of `next` as {if: %q, to: %[2]s}", s.Name, route.To.Name, test)
		}
	}
}

// indexesNoCall reports whether `next` can come to index an empty last.calls.
func indexesNoCall(m *machine.Machine, s *machine.State) bool {
	outcomes := []machine.Outcome{machine.Denied, machine.Failed}
	if len(m.Signals) > 0 {
		outcomes = append(outcomes, machine.Succeeded)
	}
	for _, outcome := range outcomes {
		for _, route := range s.Next {
			if holds, indexes := route.If.WithNoCall(string(outcome)); indexes {
				return true
			} else if holds {
				break
			}
		}
	}
	return false
}
