package core

import (
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/effect/model"
	"github.com/pawl/pawl/internal/lang/machine"
)

// An outside agent proposes a call under a ticket of its own choosing, and gives the
// same input again for as long as its [Answer] is Queued. To repeat it at any other
// time changes nothing.
//
// A call that needs a person is shelved: it holds up nothing, and never runs. Once
// approved, it is an approval given ahead, which the next identical call uses. So
// nothing is done on behalf of an agent that has gone away.

// The limits on an outside agent.
const (
	MaxProposalBytes = 4 << 20
	maxTicketBytes   = 200
	maxShelved       = 100
)

// ticket is what became of one proposal: it has a call, or was declined.
type ticket struct {
	tool, args string
	call       *call
	declined   *Event
	objections []Objection
}

// due reports whether the proposal may be put to the gate.
func (t *ticket) due() bool {
	return t == nil || t.call != nil && t.call.shelved && t.call.settled == nil && t.call.request.granted()
}

// shut says why the run takes no more calls, if so.
func (r *Run) shut() string {
	switch {
	case r.end != nil:
		return "the run has ended, and takes no more calls"
	case r.cancelling:
		return "the run is being cancelled, and takes no more calls"
	case r.exhausted != "":
		return r.overspent(r.exhausted)
	}
	return ""
}

func (r *Run) checkProposal(in *Input) error {
	switch t := r.tickets[in.Ticket]; {
	case !r.m.Listens():
		return fmt.Errorf("the machine %s has no listen state, so it takes no calls from outside", r.m.Name)
	case len(in.Ticket) > maxTicketBytes || len(in.Name) > maxTicketBytes:
		return fmt.Errorf("a call's key, or its tool's name, is longer than the limit of %d bytes", maxTicketBytes)
	case len(in.Args) > MaxProposalBytes:
		return fmt.Errorf("the arguments are larger than the limit of %d MiB", MaxProposalBytes>>20)
	case !utf8.ValidString(in.Ticket + in.Name + in.Args):
		return errors.New("the call is not valid UTF-8")
	case t != nil && (t.tool != in.Name || t.args != in.Args):
		return fmt.Errorf("the key %q is that of another call", in.Ticket)
	}
	return nil
}

func (r *Run) readProposal(in *Input) *proposed {
	return readCalls(r.m.Semantics, []model.Call{{Name: in.Name, Args: in.Args}})[0]
}

// proposed puts an outside agent's call to the gate, once the run has done all else
// that it can. With no event, the call is to be proposed again.
func (s *step) proposed(in *Input) {
	if s.advance(); s.shut() != "" || !s.tickets[in.Ticket].due() {
		return
	}
	v, working := s.visit, s.restless || s.busy()
	if !s.listening() && working || s.listening() && s.paused && len(v.slots) == 0 {
		return // it may soon listen, or has more to hear
	}
	p, d := s.examineProposed(s.readProposal(in), s.Offered())
	if slices.ContainsFunc(v.slots, func(c *call) bool { return c.unknown }) && d == nil {
		if working {
			return // reconcile may yet settle it
		}
		d = mistaken("the outcome of an earlier call is unknown, and no call is taken until a person has settled it")
	}
	if d != nil {
		s.objections("", text.Clip(in.Name, maxToolChars), nil, d)
		s.decline(Event{Outcome: machine.Denied, Error: d.told})
	} else if stop := s.stopsAdmitting(v, p); stop != nil {
		s.decline(*stop)
	} else {
		s.receive(v, p)
	}
}

// receive takes a call that no rule denies.
func (s *step) receive(v *visit, p *proposal) {
	like := &call{tool: p.tool, args: p.args}
	asks := len(p.needs) > 0 && s.grantFor(like, p) == nil
	switch i := slices.IndexFunc(s.shelf, like.same); {
	case asks && i >= 0:
		s.decline(Event{Kind: EventJoin, ID: s.shelf[i].id})
	case asks && len(s.shelf) >= maxShelved:
		d := mistaken(fmt.Sprintf("%d calls wait for people already, which is the limit", maxShelved))
		s.objections("", p.tool.Name, nil, d)
		s.decline(Event{Outcome: machine.Denied, Error: d.told})
	case asks || len(s.unheard) == 0 && len(v.slots) < v.state.Concurrency && (len(v.slots) == 0 || s.oldestSignal() == ""):
		if c := s.let(p, p.bound); c.settled == nil && c.waitsForPeople() {
			s.emit(Event{Kind: EventSetAside, ID: c.id})
		}
	}
}

// decline answers a proposal that makes no new call. That spends a step, so that
// no agent can go on for ever.
func (s *step) decline(e Event) {
	if s.spent.Steps >= s.budget.Steps && !s.origin.Audit {
		e = s.overBudget(limitSteps)
	}
	if e.Kind != EventJoin {
		e.Kind = EventDecline
	}
	s.emit(e)
}

func (r *Run) issue(in *Input, t *ticket) {
	if r.tickets == nil {
		r.tickets = map[string]*ticket{}
	}
	t.tool, t.args, r.tickets[in.Ticket] = in.Name, in.Args, t
	if r.listening() {
		r.visit.deadline = 0
	}
}

func (r *Run) applyDecline(in *Input, e *Event, objections []Objection) error {
	t := &ticket{declined: new(*e), objections: objections}
	if e.Kind == EventJoin {
		if t = (&ticket{call: r.slot(e.ID)}); t.call == nil {
			return fmt.Errorf("there is no open call %q", e.ID)
		}
	} else if e.Outcome == machine.Succeeded {
		return errors.New("a call that was declined can't have succeeded")
	}
	if r.issue(in, t); r.origin.Audit {
		return nil
	}
	r.spent.Steps = min(r.spent.Steps+1, max(r.spent.Steps, r.budget.Steps))
	if e.Kind == EventDecline && r.listening() {
		r.unheard = append(r.unheard, news{outcome: e.Outcome, problem: e.Error})
	}
	return nil
}

// shelve takes a call out of its state, and out of `calls`.
func (r *Run) shelve(c *call) error {
	v := r.visit
	if c.request == nil || c.entry == nil || !v.has(c) || c.place != len(v.slots)-1 {
		return fmt.Errorf("the call %q is not one to shelve", c.id)
	}
	r.calls = r.calls[:len(r.calls)-1]
	v.pop()
	delete(v.byID, c.id)
	if c.entry, c.shelved = nil, true; !r.origin.Audit {
		r.shelf = append(r.shelf, c)
	}
	return nil
}

func (r *Run) unshelve(c *call) {
	r.shelf = slices.DeleteFunc(r.shelf, func(other *call) bool { return other == c })
}

// observed enters in an audit's history a call that the gate would have stopped, and
// that was made all the same. It spends the budget like any other, which bounds the history.
func (s *step) observed(in *Input) {
	if !s.listening() || s.shut() != "" {
		return
	} else if limit := s.stopsCalls(1); limit != "" {
		s.decline(s.overBudget(limit))
		return
	}
	p := &proposal{tool: s.m.Tools[in.Name], args: s.readProposal(in).args}
	if _, depth := value.Measure(p.args); p.tool != nil && p.args != nil && depth < value.MaxDepth {
		s.examine(p, s.calls) // for what it binds
		_ = s.keyOf(p, s.calls)
	}
	e := Event{Kind: EventAdmit, ID: s.nextCallID(), Tool: in.Name, Args: p.bound}
	if p.claim != nil && s.checkOnce(p.claim) == nil {
		e.Name = p.claim.Key
	}
	s.emit(e)
	s.entrust(s.slot(e.ID))
}

// asRecorded gives a tool as an audit treats it: the transcript's agent performed
// it, and nobody is there to settle a doubt.
func asRecorded(name string, t *machine.Tool) *machine.Tool {
	recorded := machine.Tool{Name: name}
	if t != nil {
		recorded = *t
	}
	recorded.External, recorded.Machine, recorded.Reconcile = true, nil, nil
	if recorded.Effect != machine.Read {
		recorded.Effect = machine.Idempotent
	}
	return &recorded
}
