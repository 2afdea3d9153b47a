package core

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/pawl/pawl/internal/lang/machine"
)

// recover deals with what an earlier driver left in flight.
func (s *step) recover() {
	if s.visit.try.flying {
		s.emit(Event{Kind: EventLost})
	}
	for _, c := range s.visit.slots {
		if c.probe != nil {
			s.emit(Event{Kind: EventLost, ID: c.probe.id})
		}
		if c.entrusted() {
			continue // no driver had it
			//plant:sim unknown-write-repeated false
			//plant:lab crash_mid_write false
		} else if c.try.flying && c.tool.Effect == machine.Write && c.child == nil {
			s.emit(Event{Kind: EventUnknown, ID: c.id, Error: "pawl stopped while the call was running"})
		} else if c.try.flying {
			s.emit(Event{Kind: EventLost, ID: c.id})
		}
	}
}

// reconcile asks the tool's `reconcile` what became of a call, once for each
// driver. The probe passes the gate like any call, but waits for nobody.
func (s *step) reconcile(c *call, reserved int) {
	if c.tool.Reconcile == nil || c.probed || c.probe != nil {
		return
	}
	if s.Input.Pause {
		s.pause()
		return
	}
	if s.lent(limitToolCalls) > 0 && s.free(limitToolCalls) < int64(1+reserved) {
		return
	}
	p := &proposal{tool: c.tool.Reconcile, args: map[string]any{"args": c.args, "call_id": c.id}}
	var problem string
	if d := s.examine(p, s.calls); d != nil {
		s.deny("", p, d)
		problem = d.told
	} else if limit := s.stopsCalls(1 + reserved); limit != "" {
		problem = s.overspent(limit)
	} else if len(p.needs) > 0 || p.claim != nil {
		problem = "a call that needs an approval or a `once` key can't reconcile"
	}
	if problem != "" {
		s.emit(Event{Kind: EventNotReconciled, ID: c.id, Error: problem})
		return
	}
	id := s.nextCallID()
	s.launch(Event{Kind: EventReconcile, ID: c.id, Name: id, Tool: p.tool.Name, Args: p.args}, id)
}

func (s *step) reconciled(probe *call, v verdict, result any) {
	c, answered := probe.about, v.outcome == machine.Succeeded
	e := Event{Kind: EventSettle, ID: probe.id, Outcome: v.outcome, Status: Failed, Error: v.problem, Last: answered}
	if answered {
		e.Status = Succeeded
	}
	s.emit(e)
	answer, _ := result.(map[string]any)
	said, _ := answer["outcome"].(string)
	switch outcome := machine.Outcome(said); {
	case c.settled != nil: // a person or a late result came first
	// A success counts even if the call was taken to have failed: a retry would repeat it.
	case answered && (outcome == machine.Succeeded || outcome == machine.Failed && c.unknown):
		s.learn(c, outcome, Event{Value: answer["result"], Reason: "reconciled by " + probe.tool.Name}, answer["result"])
	case c.unknown:
		s.emit(Event{Kind: EventNotReconciled, ID: c.id, Error: cmp.Or(v.problem, `its outcome is neither "succeeded" nor "failed"`)})
	}
}

func (s *step) resolved(in *Input) {
	//plant:sim stale-resolve-honoured false
	if c := s.slot(in.ID); c != nil && c.unknown && in.Attempt != 0 && in.Attempt != c.try.number {
		s.emit(Event{Kind: EventRefusal, Reason: fmt.Sprintf("it is attempt %d at %s whose outcome is unknown, not attempt %d", c.try.number, in.ID, in.Attempt)})
	} else if c != nil && c.unknown {
		s.learn(c, in.Outcome, Event{Last: true, Reason: "resolved by " + in.By.ID}, in.Value)
	} else if c != nil && c.try.flying {
		s.emit(Event{Kind: EventRefusal, Reason: fmt.Sprintf("%s is still under way; after a crash, resume the run first", in.ID)})
	} else {
		s.emit(Event{Kind: EventRefusal, Reason: fmt.Sprintf("the outcome of %s is not waiting to be settled", in.ID)})
	}
}

// learn ends the doubt about a call. Whoever settles it need not know its result.
func (s *step) learn(c *call, outcome machine.Outcome, e Event, result any) {
	v := verdict{machine.Succeeded, Succeeded, ""}
	if outcome == machine.Failed {
		v = verdict{machine.Failed, Failed, c.problem}
	} else if result != nil {
		v = checkResult(c.tool, result)
	}
	if v.outcome != machine.Succeeded {
		e.Value, e.Last = nil, false
	}
	s.decideCall(c, v, e, 0)
}

func (s *step) cancel() {
	if s.inheriting { // it has started nothing
		s.emit(Event{Kind: EventEnd, Status: Cancelled})
	} else if !s.cancelling {
		s.emit(Event{Kind: EventStop})
	}
}

// windDown drops the calls that have done nothing, and ends the run once no
// write is in flight or unknown, and no child is open.
func (s *step) windDown() {
	open := false
	for _, c := range slices.Concat(s.visit.slots, s.shelf) {
		switch {
		case c.settled != nil:
		case c.child != nil && s.Input.Kind.fromDriver():
			s.attach(c)
		case c.child != nil:
		case c.try.flying && c.tool.Effect != machine.Read:
		case c.doubted && !c.unknown:
			s.emit(Event{Kind: EventUnknown, ID: c.id, Error: "the run was cancelled before the call could be repeated"})
		case !c.unknown:
			s.drop(c, Event{Outcome: machine.Failed, Error: "the run was cancelled"})
		}
		if c.unknown && s.Input.Kind.fromDriver() {
			s.reconcile(c, 0)
		}
		open = open || c.settled == nil
	}
	if !open {
		s.emit(Event{Kind: EventEnd, Status: Cancelled})
	}
}
