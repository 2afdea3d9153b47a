package core

import (
	"fmt"
	"slices"

	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/lang/machine"
)

const (
	notRun       = "the call was not run"
	maxToolChars = 100
)

// admitEach gates a thread's proposed calls in order, each on its own. Their
// arguments are in the reply, so these events hold only what is bound.
func (s *step) admitEach(v *visit) {
	t := s.thread(v.state.Thread)
	for _, call := range t.proposed[t.taken:] {
		p, d := s.examineProposed(call, t.offered)
		if d != nil {
			s.objections("", text.Clip(call.Name, maxToolChars), nil, d)
			s.emit(Event{Kind: EventSkip, Outcome: machine.Denied, Error: d.told})
		} else if stop := s.stopsAdmitting(v, p); stop != nil {
			stop.Kind = EventSkip
			s.emit(*stop)
		} else {
			s.let(p, p.bound)
		}
	}
}

// examineProposed checks all that needs no budget or person, for a call whose tool
// and arguments are another's choice.
func (s *step) examineProposed(call *proposed, offered []*machine.Tool) (*proposal, *denial) {
	//plant:sim unoffered-tool-accepted after $1 = max($1, 0)
	i := slices.IndexFunc(offered, func(t *machine.Tool) bool { return t.Name == call.Name })
	if i < 0 {
		return nil, mistaken(fmt.Sprintf("no tool %q is offered here", text.Clip(call.Name, maxToolChars)))
	} else if call.args == nil {
		return nil, mistaken("bad arguments: " + call.problem)
	}
	p := &proposal{tool: offered[i], args: call.args}
	if d := s.examine(p, s.calls); d != nil {
		return p, d
	}
	return p, s.checkOnce(p.claim)
}

// mistaken is a denial that gives nothing away, so the model may read it.
func mistaken(reason string) *denial {
	return &denial{objections: []Objection{{Reason: reason}}, told: reason}
}

// stopsAdmitting gives the outcome, if the budget has no room for p beside the
// calls that are admitted and have yet to start.
func (s *step) stopsAdmitting(v *visit, p *proposal) *Event {
	batch := []*machine.Tool{p.tool}
	for c := range v.liveCalls() {
		if c.settled == nil && c.try.number == 0 {
			batch = append(batch, c.tool)
		}
	}
	return s.stopsBeside(batch, v.fresh, int64(v.freshChildren))
}

// skipAll answers the calls that no state acted on, before a thread goes on.
func (s *step) skipAll(t *thread) {
	for range t.proposed[t.taken:] {
		s.emit(Event{Kind: EventSkip, Error: notRun})
	}
}

func (r *Run) applySkip(e *Event) error {
	t := r.thread(r.visit.state.Thread)
	p, err := t.next()
	if err != nil {
		return err
	}
	if p.told = e.Error; r.visit.state.Work == machine.Ask && t.taken == len(t.proposed) {
		t.observe()
	}
	return nil
}
