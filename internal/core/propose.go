package core

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/pawl/pawl/internal/effect/model"
	"github.com/pawl/pawl/internal/lang/machine"
)

// An outside agent proposes a call under a ticket of its own choosing, and gives the
// same input again for as long as its [Answer] is [StageQueued]. To repeat it at any other
// time changes nothing.
//
// A call that needs a person is set aside: it holds up nothing, and never runs. Once
// approved, it is an approval given ahead, which the next identical call uses. So
// nothing is done on behalf of an agent that has gone away.

// The limits on an outside agent.
const (
	MaxProposalBytes = 4 << 20
	maxTicketBytes   = 200
	maxSetAside      = 100
)

// ticket is what became of one proposal: it has a call, or was declined.
type ticket struct {
	tool, args string
	call       *call
	declined   *Event
	objections []Objection
	// withdrawn says that the agent has given it up, perhaps before it said what the call was.
	withdrawn bool
}

// due reports whether the proposal may be put to the gate.
func (t *ticket) due() bool {
	return t == nil || t.call != nil && t.call.in(phaseSetAside) && (t.call.request.granted() || t.call.request.withdrawn)
}

// closedToCalls says why the run takes no more calls, if so.
func (r *Run) closedToCalls() string {
	switch {
	case r.end != nil:
		return "the run has ended, and takes no more calls"
	case r.cancelling:
		return "the run is being cancelled, and takes no more calls"
	case r.closing != nil || r.undoing != nil:
		return "the run is ending, and takes no more calls"
	case r.isBlocked():
		return "the run can't go on for now, and takes no calls"
	case r.spentLimit != "":
		return r.overspent(r.spentLimit)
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
	case t != nil && !t.withdrawn && in.Kind != InputWithdraw && (t.tool != in.Name || t.args != in.Args):
		return fmt.Errorf("the key %q is that of another call", in.Ticket)
	}
	return nil
}

func (r *Run) readProposal(in *Input) *proposedCall {
	return readCalls(r.m.Semantics, []model.Call{{Name: in.Name, Args: in.Args}})[0]
}

// takeProposal puts an outside agent's call to the gate, once the run has done all else
// that it can. With no event, the call is to be proposed again.
func (s *step) takeProposal(in *Input) {
	s.advance()
	if s.closedToCalls() != "" || !s.tickets[in.Ticket].due() {
		return
	}
	v, working := s.visit, s.needsTick || s.busy()
	if !s.listening() && working || s.listening() && s.paused && len(v.calls) == 0 {
		return // it may soon listen, or has more to hear
	}
	p := s.readProposal(in).proposal(fromAgent, s.Offered())
	p.throughGateway = in.Transient
	refused := s.admit(v.unstarted(), p)
	isDenied := refused != nil && refused.outcome.Outcome == machine.Denied
	if s.semantics.AgentCallsBlock() && !isDenied && v.anyLive(func(c *call) bool { return c.in(phaseUnknown) }) {
		if working {
			return // reconcile may yet settle it
		}
		refused = deniedOpenly("the outcome of an earlier call is unknown, and no call is taken until a person has settled it").of(p)
	}
	if refused == nil {
		refused = cmp.Or(s.checkRejected(p), s.checkCanStartAtOnce(v, p))
	}
	if in.AskOnly && (refused != nil || len(p.needs) == 0 || s.grantFor(nil, p) != nil) {
		return
	}
	if refused != nil {
		s.decline(s.refuse(refused))
	} else if !s.held(nil, p.tool, ForRule, p.unjudged) {
		s.receive(v, p)
	}
}

// checkRejected gives a call the answer that people gave to an identical one, unless they
// have approved it since.
func (s *step) checkRejected(p *proposal) *refusal {
	i := slices.IndexFunc(s.rejected, func(c *call) bool { return c.repeatedBy(p.tool, p.args) || c.standsFor(p) })
	//plant:sim rejection-forgotten true
	if i < 0 || s.semantics.AgentCallsBlock() || s.grantFor(nil, p) != nil {
		return nil
	}
	return deniedBy(machine.ByPerson, s.rejected[i].settled.Reason).of(p)
}

// receive takes a call that the gate has passed, if its turn has come.
func (s *step) receive(v *visit, p *proposal) {
	granted := s.grantFor(nil, p) != nil // If a vote has been revoked, this sets its request aside again.
	i := slices.IndexFunc(s.setAside, func(c *call) bool { return c.standsFor(p) })
	// A correction that waits is people's last word on the call, whatever the rules now say.
	asks := (len(p.needs) > 0 || i >= 0 && s.setAside[i].correction != nil) && !granted
	switch {
	// The client of an unwatched agent may ask its own user, and then make the call at once.
	case (!asks || s.Input.Unwatched) && s.held(nil, p.tool, ForUnpause, s.pauseOn(p.tool)):
	case asks && i >= 0:
		s.decline(Event{Kind: EventJoin, ID: s.setAside[i].id})
	case asks && len(s.setAside) >= maxSetAside:
		s.decline(s.refuse(deniedOpenly(fmt.Sprintf("%d calls wait for people already, which is the limit", maxSetAside)).from(machine.ByLimit).of(p)))
	case asks || p.tool.AsksClient() || p.waitsFor == nil && s.mayStartNow(v, p):
		if c := s.letIn(p); c.in(phaseAsking) {
			s.emit(Event{Kind: EventSetAside, ID: c.id})
		}
	}
}

// mayStartNow reports whether an agent's call can start beside those that are open. One that
// can't is not admitted, so that it never starts after its agent has given up.
func (s *step) mayStartNow(v *visit, p *proposal) bool {
	if len(v.calls) == 0 {
		return len(s.unheard) == 0
	} else if v.open() >= v.state.Concurrency || s.mustHearFirst(v.state) || s.wouldRepeatOpenWrite(v, p) {
		return false
	}
	return !s.verdictAwaitsOpenCalls(p)
}

// verdictAwaitsOpenCalls is [step.dependsOnOpenCalls] for a call that has not been admitted.
func (s *step) verdictAwaitsOpenCalls(p *proposal) bool {
	now := p.again()
	return s.dependsOnOpenCalls(nil, now, s.checkRules(now, s.history(nil)))
}

// mustHearFirst reports whether a state has something to hear that may change what it
// takes next. It can hear only once its open calls are over.
func (s *step) mustHearFirst(state *machine.State) bool {
	if len(s.unheard) == 0 && s.oldestSignal() == "" {
		return false
	} else if state.FollowsCalls {
		return true
	}
	to, _, err := s.route(state.Next, false)
	return to != nil || err != nil
}

// wouldRepeatOpenWrite reports whether an identical write is open, and so may yet be unknown.
func (s *step) wouldRepeatOpenWrite(v *visit, p *proposal) bool {
	return p.tool.Effect != machine.Read && !s.semantics.AgentCallsBlock() &&
		slices.ContainsFunc(v.calls, func(c *call) bool { return !c.in(phaseSettled) && c.repeatedBy(p.tool, p.args) })
}

// decline answers a proposal that makes no new call. That spends a step, so that
// no agent can go on for ever.
func (s *step) decline(e Event) {
	if s.spent.Steps >= s.budget.Steps && !s.origin.Audit {
		e = s.overBudget(limitSteps)
	}
	if e.Kind != EventJoin && e.Kind != EventAbandon {
		e.Kind = EventDecline
	}
	s.emit(e)
}

func (r *Run) noteTicket(in *Input, t *ticket) {
	if r.tickets == nil {
		r.tickets = map[string]*ticket{}
	}
	t.tool, t.args, r.tickets[in.Ticket] = in.Name, in.Args, t
	if r.listening() {
		r.visit.deadline = 0
	}
}

func (r *Run) applyDecline(in *Input, e *Event, objections []Objection) error {
	t := &ticket{declined: new(*e), objections: objections, withdrawn: in.Kind == InputWithdraw}
	if e.Kind == EventJoin {
		t = &ticket{call: r.openCall(e.ID)}
		if t.call == nil {
			return fmt.Errorf("there is no open call %q", e.ID)
		}
	} else if e.Outcome == machine.Succeeded {
		return errors.New("a call that was declined can't have succeeded")
	}
	r.noteTicket(in, t)
	if r.origin.Audit {
		return nil
	}
	r.spent.Steps = min(r.spent.Steps+1, max(r.spent.Steps, r.budget.Steps))
	if e.Kind == EventDecline && r.listening() {
		r.unheard = append(r.unheard, finishedCall{outcome: e.Outcome, problem: e.Error, cause: r.latestCause})
	}
	return nil
}

// applySetAside takes a call out of its state, and out of `calls`.
func (r *Run) applySetAside(c *call) error {
	v := r.visit
	if c.source != fromAgent || !v.has(c) {
		return fmt.Errorf("the call %q is not one to set aside", c.id)
	}
	r.ledger.unlist(c)
	r.freeKeys(c)
	v.remove(c)
	if !r.origin.Audit {
		r.setAside = append(r.setAside, c)
	}
	return nil
}

func (r *Run) forgetSetAside(c *call) {
	r.setAside = slices.DeleteFunc(r.setAside, func(other *call) bool { return other == c })
}
