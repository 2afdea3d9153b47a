package core

import (
	"slices"

	"github.com/pawl/pawl/internal/lang/machine"
)

// dispatch is the gate's second pass, and the only way by which a state's call comes to
// run. A call that it does not start is ended, or asks people, or stays ready for a later
// step. reserved is how many other calls have yet to start.
func (s *step) dispatch(c *call, reserved int) {
	//plant:sim pause-ignored false
	if !s.unpaused(c) {
		return
	}
	if s.deferredByOthers(c) {
		return
	}
	p := c.proposal()
	start := Event{Kind: EventDispatch, ID: c.id}
	var cleared bool
	//plant:sim asked-about-a-held-key true
	if s.semantics.UnorderedChecks() {
		cleared = s.hasRoom(c, reserved, &start) && s.meetsRules(c, p) && s.approved(c, p) && s.hasKeys(c)
	} else {
		// The keys and limits are looked at before anybody is asked again, and are taken last.
		cleared = s.meetsRules(c, p) && s.hasRoom(c, reserved, &start) && s.hasKeys(c) && s.withinLimits(c, p) && s.approved(c, p)
	}
	switch {
	case !cleared:
	case s.visit.state.Work == machine.Approve:
		s.emit(Event{Kind: EventSettle, ID: c.id, Outcome: machine.Succeeded})
	default:
		s.start(c, p, start)
	}
}

// meetsRules judges a call against those that have really started before it.
func (s *step) meetsRules(c *call, p *proposal) bool {
	s.showAdmittedCall(c, p)
	//plant:sim gate-skipped-at-dispatch zero
	refused := s.checkRules(p, s.history(c))
	return !s.dependsOnOpenCalls(c, p, refused) && s.passes(c, refused) && !s.held(c, c.tool, ForRule, p.unjudged)
}

func (s *step) hasKeys(c *call) bool {
	return s.passes(c, s.checkRepeat(c.tool, c.args)) && s.passes(c, s.checkKeys(c))
}

// passes reports whether there is no refusal. If there is one, it ends the call.
func (s *step) passes(c *call, r *refusal) bool {
	if r != nil {
		s.object(Event{ID: c.id, Tool: c.tool.Name}, r)
		s.drop(c, r.outcome)
	}
	return r == nil
}

// hasRoom checks the budget and the tool's circuit breaker, and gives a child its allowance.
func (s *step) hasRoom(c *call, reserved int, start *Event) bool {
	needed := unstarted{calls: reserved}
	needed.add(c.tool)
	if !s.passes(c, s.checkBudget(needed)) {
		return false
	}
	runs := s.visit.state.Work != machine.Approve
	if runs && slices.Contains(s.Input.Open, c.tool.Name) {
		s.drop(c, Event{Outcome: machine.Failed, Error: breakerOpen})
		return false
	}
	// What open children hold comes back, or is spent, when they end.
	room := s.free(limitToolCalls) >= int64(needed.calls)
	if room && runs && c.tool.Machine != nil {
		start.Allowance = s.allowanceFor(c, reserved)
		room = start.Allowance != nil
	}
	if !room {
		s.waitingForBudget = append(s.waitingForBudget, c.tool)
	}
	return room
}

// start takes a call's keys and its shares of limits, and makes its next attempt due. An
// outside agent performs an external call, and the run waits for its report with no driver.
func (s *step) start(c *call, p *proposal, e Event) {
	if c.tool.External && s.origin.Dry && !s.inheriting && c.tool.Effect != machine.Read {
		s.drop(c, Event{Outcome: machine.Failed, Error: NotLive})
		return
	}
	s.observeRules(c)
	s.observeLimits(c, p)
	s.takeOnceKey(c)
	e.Shares = s.reserve(c, p)
	if c.request != nil && !s.semantics.UnnamedApprovals() {
		e.Request = c.request.id
	}
	if c.tool.External {
		e.Until = s.after(s.visit.state.Timeout)
		s.emit(e)
		return
	}
	s.launch(e, c.id)
}

// NotLive is why a dry run performs no write.
const NotLive = "the run is not live, so it performs no write"

// launch records an event that puts the call with that id in flight, and adds its effect.
func (s *step) launch(e Event, id string) {
	var effect Effect
	if e.Allowance == nil && e.Kind != EventChildResumed {
		effect.Timeout, e.TimeoutMS = s.timeout(s.ledger.byID[e.ID].state)
	}
	s.emit(e)
	c := s.ledger.byID[id]
	if c.child != nil {
		//plant:sim anyone-resolves-in-a-child after zero(&$2)
		effect.Allowance, effect.Resolvers = new(c.child.allowance), s.resolvers(c)
		effect.Trust = s.handOverTo(c)
	}
	effect.ID, effect.Attempt, effect.Tool, effect.Args = c.id, c.attempt.number, c.tool, c.args
	effect.Proposed, effect.Ticket, effect.Reconciles = c.source.proposes(), c.ticket, c.reconciles != nil
	s.Effects = append(s.Effects, effect)
}
