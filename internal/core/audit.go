package core

import (
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/lang/machine"
)

// observe enters in an audit's history a call that the gate has stopped, and that the
// transcript's agent made all the same. It has what its tool binds and any key that is
// free, as later calls are judged by those. It spends the budget like any other, which
// bounds the history.
func (s *step) observe(in *Input) {
	if !s.listening() || s.closedToCalls() != "" {
		return
	} else if refused := s.checkBudget(unstarted{calls: 1}); refused != nil {
		s.decline(refused.outcome)
		return
	}
	p := s.readProposal(in).proposal(fromAgent, nil)
	p.tool = s.m.Tools[in.Name]
	if _, depth := value.Measure(p.args); p.tool != nil && p.args != nil && depth < value.MaxDepth {
		s.checkArguments(p, s.ledger.entries)
		s.workOutOnceKey(p, s.ledger.entries)
		s.workOutCharges(p, s.ledger.entries, nil, nil)
	}
	if p.onceKey != nil && s.keyHeld(*p.onceKey) {
		p.onceKey = nil
	}
	c := s.enterInLedger(p)
	s.start(c, p, Event{Kind: EventDispatch, ID: c.id})
}

// asRecorded gives a tool as an audit treats it: the transcript's agent performed
// it, and nobody is there to settle a doubt.
func asRecorded(name string, t *machine.Tool) *machine.Tool {
	recorded := machine.Tool{Name: name}
	if t != nil {
		recorded = *t
	}
	recorded.Kind, recorded.External, recorded.Machine, recorded.Reconcile = machine.ExternalTool, true, nil, nil
	if recorded.Effect != machine.Read {
		recorded.Effect = machine.Idempotent
	}
	return &recorded
}
