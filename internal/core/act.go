package core

import (
	"github.com/pawl/pawl/internal/lang/machine"
)

const notRun = "the call was not run"

// admitReplyCalls puts a thread's proposed calls to the gate in order, each on its own.
func (s *step) admitReplyCalls(v *visit) {
	t := s.thread(v.state.Thread)
	for _, call := range t.proposed[t.taken:] {
		p := call.proposal(fromModel, t.offered)
		if refused := s.admit(v.unstarted(), p); refused != nil {
			e := s.refuse(refused)
			e.Kind = EventSkip
			s.emit(e)
		} else {
			s.letIn(p)
		}
	}
}

func (c *proposedCall) proposal(from source, offered []*machine.Tool) *proposal {
	return &proposal{source: from, name: c.Name, offered: offered, args: c.args, unreadable: c.unreadable}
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
	p.told = e.Error
	if r.visit.state.Work == machine.Ask && t.taken == len(t.proposed) {
		t.observe()
	}
	return nil
}
