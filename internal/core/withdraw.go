package core

import (
	"slices"

	"github.com/pawl/pawl/internal/lang/machine"
)

const withdrawnByAgent = "the agent withdrew the call"

// withdraw takes an agent's word that it has not begun a call, and no longer wants it. The
// ticket then never leads to a call, even if its proposal has yet to arrive. A call that
// pawl has begun goes on.
func (s *step) withdraw(in *Input) {
	abandon := Event{Kind: EventAbandon, Outcome: machine.Failed, Error: withdrawnByAgent}
	switch t := s.tickets[in.Ticket]; {
	case t == nil && s.closedToCalls() == "":
		s.decline(abandon)
	case t == nil || t.call == nil:
	case t.call.in(phaseSetAside):
		// An identical call that is still wanted asks afresh.
		//plant:sim withdrawn-call-still-asked-about false
		if q := t.call.request; slices.Contains(s.setAside, t.call) || slices.Contains(s.grants, q) {
			s.emit(Event{Kind: EventWithdraw, Request: q.id})
		}
		s.decline(abandon)
	case t.call.withAgent():
		s.decideCall(t.call, verdict{machine.Failed, Failed, withdrawnByAgent}, Event{}, 0)
	case t.call.in(phaseReady | phaseAsking):
		s.drop(t.call, abandon)
	}
}
