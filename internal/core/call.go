package core

import (
	"slices"

	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/lang/machine"
)

// call is an admitted call, or a probe that asks after one.
type call struct {
	id   string
	tool *machine.Tool
	args map[string]any
	// entry is its place in `calls`. An approve state's call has none.
	entry map[string]any
	// place and fresh are its [lineup]'s.
	place int
	fresh bool

	request *request
	asked   int
	claim   *OnceKey
	claimed bool

	try   attempt
	child *child
	// doubted says that an attempt may have taken effect, and unknown that the run
	// waits to learn whether it did. problem is why.
	doubted, unknown bool
	problem          string
	// stopped is what kept a call in doubt from its next attempt, if anything did.
	stopped *Event
	// probed says that this driver has tried reconcile, and probe is that try while
	// it is out. In a probe, about is the call in question.
	probed       bool
	unsolved     string // why reconcile gave no answer
	probe, about *call

	// shelved says that only its request is left. until is when an outside agent
	// must have reported.
	shelved bool
	until   int64

	settled    *Event
	result     any
	objections []Objection
}

func (c *call) same(other *call) bool {
	return c.tool.Name == other.tool.Name && value.Equal(c.args, other.args)
}

func (r *Run) slot(id string) *call {
	if r.visit == nil {
		return nil
	}
	if i := slices.IndexFunc(r.shelf, func(c *call) bool { return c.id == id }); i >= 0 {
		return r.shelf[i]
	}
	return r.visit.byID[id]
}

// call admits a state's calls, and finishes the state when all are settled.
func (s *step) call(v *visit) {
	acting := v.state.Work == machine.Act
	if acting {
		s.admitEach(v)
	} else if !v.begun && !s.admit(v) {
		return
	}
	switch {
	case s.progress(v):
	case acting:
		s.finish(Event{Outcome: machine.Succeeded})
	case v.state.Work == machine.Handoff && v.slots[0].try.number > 0 && !refusal(&s.Input):
		s.handedOff(v.slots[0])
	default:
		s.finish(batchOutcome(v.slots))
	}
}

// progress moves each call on as far as it can go, and reports whether any is open.
func (s *step) progress(v *visit) (open bool) {
	acting := v.state.Work == machine.Act
	active, reserved := 0, v.fresh
	for c := range v.liveCalls() {
		switch {
		case c.settled != nil:
		case c.try.flying || c.child != nil && !acting:
			active++
		case c.try.number == 0:
			reserved++
		}
	}
	// With a concurrency of 1, a call that can't go yet holds up those after it. A
	// model's calls are each on their own, so one that waits for a person does not.
	blocked, mayStart, held := false, true, false
	s.queued = nil
	for c := v.from(0, true); c != nil; c = v.from(c.place+1, !held) {
		if c.settled == nil && !c.try.flying {
			counted := c.child != nil && !acting
			if c.try.number == 0 {
				reserved--
			}
			if c.child == nil {
				mayStart = active < v.state.Concurrency && (v.state.Concurrency > 1 || !blocked)
				s.move(c, mayStart, reserved)
			} else if counted || active < v.state.Concurrency {
				s.attach(c)
			}
			if c.try.flying && !counted {
				active++
			} else if c.try.number == 0 && c.settled == nil {
				reserved++
			}
		}
		if c.settled == nil || c.probe != nil {
			open, blocked = true, blocked || !acting || !c.waitsForPeople()
		}
		// What kept this call fresh keeps the rest so, unless it lay with a tool that they don't share.
		held = held || c.fresh && (!mayStart || v.state.Each != nil)
	}
	return open
}

func (c *call) waitsForPeople() bool {
	return c.child != nil && c.child.parked || c.request != nil && !c.request.granted()
}

// batchOutcome is that of the first call that did not succeed.
func batchOutcome(slots []*call) Event {
	for _, c := range slots {
		if e := c.settled; e.Outcome != machine.Succeeded {
			return Event{Outcome: e.Outcome, Error: e.Error, Limit: e.Limit, Short: e.Short}
		}
	}
	return Event{Outcome: machine.Succeeded}
}

// move takes the next step with a call that is neither in flight nor settled.
// reserved is how much of the budget other admitted calls are owed.
func (s *step) move(c *call, mayStart bool, reserved int) {
	request := c.request
	switch {
	case c.unknown:
	//plant:sim expired-approval-honoured narrow
	case request != nil && !request.used && passed(request.until, s.now):
		s.drop(c, Event{Outcome: machine.TimedOut, Error: approvalExpired})
	case request != nil && !request.granted():
		if passed(s.visit.deadline, s.now) {
			s.drop(c, Event{Outcome: machine.TimedOut, Error: "nobody approved in time"})
		}
	case !mayStart || c.probe != nil || c.try.due > s.now || slices.Contains(s.queued, c.tool):
	case s.Input.Pause && !c.tool.External:
		s.pause()
	default:
		s.dispatch(c, reserved)
	}
	if c.unknown {
		s.reconcile(c, reserved)
	}
}

// dispatch is the only way by which a state's call comes to run.
func (s *step) dispatch(c *call, reserved int) {
	if limit := s.stopsCalls(1 + reserved); limit != "" {
		s.drop(c, s.overBudget(limit))
		return
	}
	if stop := s.stopsBatch([]*machine.Tool{c.tool}); stop != nil {
		s.drop(c, *stop)
		return
	}
	if slices.Contains(s.Input.Open, c.tool.Name) && s.visit.state.Work != machine.Approve {
		s.drop(c, Event{Outcome: machine.Failed, Error: breakerOpen})
		return
	}
	// What children hold comes back, or is spent, when they end.
	e := Event{Kind: EventDispatch, ID: c.id}
	room := s.free(limitToolCalls) >= int64(1+reserved)
	if room && c.tool.Machine != nil && s.visit.state.Work != machine.Approve {
		e.Allowance = s.allow(c, reserved)
		room = e.Allowance != nil
	}
	if !room {
		s.queued = append(s.queued, c.tool)
		return
	}
	if !s.clear(c) {
		return
	}
	if s.visit.state.Work == machine.Approve {
		s.emit(Event{Kind: EventSettle, ID: c.id, Outcome: machine.Succeeded})
		return
	}
	if c.tool.External {
		s.entrust(c)
		return
	}
	s.claim(c)
	s.launch(e, c.id)
}

func (s *step) launch(e Event, id string) {
	var effect Effect
	if e.Allowance == nil && e.Kind != EventChildResumed {
		effect.Timeout, e.TimeoutMS = s.timeout()
	}
	s.emit(e)
	c := s.slot(id)
	if c.child != nil {
		effect.Allowance = new(c.child.allowance)
	}
	effect.ID, effect.Attempt, effect.Tool, effect.Args = c.id, c.try.number, c.tool, c.args
	s.Effects = append(s.Effects, effect)
}

// drop settles a call that will not be tried, or not again. One in doubt whose
// tool can reconcile is unknown instead, as it would be after its last attempt.
func (s *step) drop(c *call, e Event) {
	e.Kind, e.ID = EventSettle, c.id
	switch {
	case c.doubted && c.tool.Reconcile != nil:
		e.Kind = EventUnknown
	case c.doubted:
		e.Status = Unknown
	case c.try.number > 0:
		e.Status = Failed
	}
	s.emit(e)
}
