package core

import (
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/lang/machine"
)

// A fork begins by deciding on another run's inputs again. None of the effects of
// those records is performed, and none of their claims is taken. The input
// [InputFork] ends that, and from there it is a run like any other.

// Fork says where a run's first records came from.
type Fork struct {
	Run string `json:"run"`
	// Head is the hash of that run's last record at the time.
	Head value.Digest `json:"head"`
}

// Inheriting reports whether the run is a fork that is still taking in its past.
func (r *Run) Inheriting() bool { return r.inheriting }

func (s *step) fork() {
	for _, c := range s.visit.slots {
		if c.probe != nil {
			s.emit(Event{Kind: EventLost, ID: c.probe.id})
		}
		if c.entrusted() {
			s.emit(Event{Kind: EventSettle, ID: c.id, Outcome: machine.Failed, Status: Failed, Error: "its agent reports to the run that was forked"})
		}
	}
	s.emit(Event{Kind: EventDetach})
}

// detach takes back what the fork only seemed to have started, and every approval
// and key that an open call seemed to hold.
func (r *Run) detach(in *Input) {
	r.inheriting, r.grants, r.shelf, r.tickets = false, nil, nil, nil
	if in.Name != "" {
		origin := *r.origin
		origin.Model, r.origin = in.Name, &origin
	}
	v := r.visit
	if v.try.flying {
		v.try.undo()
		r.spent.ModelCalls--
	}
	for _, c := range v.slots {
		if c.settled != nil {
			continue
		}
		if c.try.flying || c.child != nil {
			c.try.undo()
			c.mark(Pending)
			r.spent.ToolCalls--
		}
		if c.child != nil {
			*part(&r.spent, r.childLimit())--
		}
		if c.claimed {
			delete(r.claims, *c.claim)
		}
		c.request, c.child, c.claimed = nil, nil, false
	}
	if v.state.Work == machine.Approve {
		v.deadline = r.after(v.state.Timeout)
	}
}

func (a *attempt) undo() { a.number, a.flying = a.number-1, false }
