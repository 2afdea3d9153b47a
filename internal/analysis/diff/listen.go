package diff

import (
	"slices"

	"github.com/pawl/pawl/internal/lang/machine"
)

// Where another state would fail, a listen state stays, and goes on taking calls. So to
// take away a route or a catch permits more.

// staying is the destination of a run that stays in its listen state. No state has this
// name.
const staying = ""

func (p place) listen(a, b *machine.State) {
	p.endingIn(b, machine.Denied).set("listen", toolNames(a.Tools), toolNames(b.Tools))
	if to := b.Catch[machine.TimedOut]; to != nil && !endsInFailure(to) && b.Idle > 0 && (a.Idle == 0 || b.Idle < a.Idle) {
		p.note(More, "it goes on to "+to.Name+" sooner, with no call", "", b.Idle.String())
	} else {
		compareOptionalLimit(p.withRefusals(takingCatch(p.is, b, machine.TimedOut)), "idle", a.Idle, b.Idle)
	}
}

// listenDestinations gives where a listen state's routes lead in two cases: after a
// success or a signal, and after any other call.
func (p *pair) listenDestinations(routes []machine.Route) []destinations {
	conditional := slices.DeleteFunc(slices.Clone(routes), func(r machine.Route) bool { return r.If == nil })
	stay := machine.Route{To: &machine.State{Name: staying}}
	otherwise := p.destinationsOf(append(conditional, stay))
	if len(conditional) == len(routes) {
		return []destinations{otherwise, otherwise}
	}
	return []destinations{p.destinationsOf(routes), otherwise}
}

// followListenCall follows a call of a listen state that is refused or, unless unrun is set, that
// runs and comes out otherwise.
func (a *refusalSearch) followListenCall(at position, unrun bool, outcomes []machine.Outcome) {
	s := at.state
	for _, outcome := range outcomes {
		if to := s.Catch[outcome]; to != nil && outcome.OfCalls() {
			a.add(at, position{at.m, to, entered})
		}
	}
	if canObserveCalls(s, !unrun) {
		a.followEdges(at)
	}
	// An agent could always have left a call out. But one that has run, and no longer
	// counts as a success, may keep the run here with its effect made.
	before, after := reads(s, true)
	all := slices.Concat(before, after)
	if !unrun && (readsPath(all, "calls") || readsPath(all, "last") || followsSuccess(s)) {
		a.add(at, position{at.m, s, entered})
	}
}

// followsSuccess reports whether a listen state does something after any success or signal.
func followsSuccess(s *machine.State) bool {
	return s.Save != "" || len(s.Set)+len(s.Append)+len(s.Merge) > 0 || slices.ContainsFunc(s.Next, func(r machine.Route) bool { return r.If == nil })
}
