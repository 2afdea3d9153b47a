package core

import (
	"cmp"
	"slices"

	"github.com/pawl/pawl/internal/lang/machine"
)

// A call is held while a pause covers it, or while a rule from outside the run's definition
// can't say whether it may start. It stays ready, and spends nothing. An outside agent's call is
// not admitted meanwhile, so that it never starts after the agent has given up. Every hold is
// released when what is in force changes, and the gate then looks at those calls again. For
// that reason alone, a call that waits for room in a limit from outside counts as held too.

// Pause keeps writes from starting. Machine and Tool narrow it, unless they are empty.
type Pause struct {
	Machine string `json:"machine,omitzero"`
	Tool    string `json:"tool,omitzero"`
	By      string `json:"by"`
	At      int64  `json:"at"`
	Note    string `json:"note,omitzero"`
}

// String says who paused what.
func (p Pause) String() string {
	what := "all writes"
	switch {
	case p.Tool != "" && p.Machine != "":
		what = "the calls of " + p.Tool + " by " + p.Machine
	case p.Tool != "":
		what = "the calls of " + p.Tool
	case p.Machine != "":
		what = "the writes of " + p.Machine
	}
	return joined(p.By+" paused "+what, p.Note)
}

// hold is a call that is kept from starting. An outside agent's has no call, and stands for
// all of its proposals of that tool.
type hold struct {
	call   *call
	tool   string
	kind   WaitKind
	reason string
}

// pauseOn gives the reason why a tool's calls are paused, if they are. The run is given only
// the pauses of its own machine and of those above it.
func (r *Run) pauseOn(t *machine.Tool) string {
	if r.origin.Dry && !r.inheriting {
		return ""
	}
	for _, p := range r.inForce.Pauses {
		if p.Tool == t.Name || p.Tool == "" && t.Effect != machine.Read {
			return p.String()
		}
	}
	return ""
}

// unpaused reports whether no pause covers a call. If one does, the call is held.
func (s *step) unpaused(c *call) bool {
	if s.visit.state.Work == machine.Approve { // its call never runs
		return true
	}
	return !s.held(c, c.tool, ForUnpause, s.pauseOn(c.tool))
}

// held reports whether there is a reason to hold a call, and records the first one.
func (s *step) held(c *call, t *machine.Tool, kind WaitKind, reason string) bool {
	switch {
	case reason == "":
		return false
	case c == nil && s.HeldFor(t.Name) == "":
		s.emit(Event{Kind: EventHold, Tool: t.Name, Name: string(kind), Reason: reason})
	case c != nil && !c.held:
		s.emit(Event{Kind: EventHold, ID: c.id, Tool: t.Name, Name: string(kind), Reason: reason})
	}
	if c != nil && kind != ForLimit {
		s.endRoomWaitIfDue(c)
	}
	return true
}

// withdrawLapsedApprovals closes the approvals that have run out while the run was held. None
// may outlast its `expires`, and the wait is no fault of the run's, so people are asked again.
func (s *step) withdrawLapsedApprovals() {
	if len(s.holds) == 0 {
		return
	}
	for _, q := range s.unusedRequests() {
		if q.granted() && passed(q.until, s.now) {
			s.emit(Event{Kind: EventWithdraw, Request: q.id, Reason: "it expired while the run was held"})
		}
	}
}

func (r *Run) applyHold(e *Event) {
	c := r.openCall(e.ID)
	if c != nil {
		c.held = true
	}
	// An agent that is kept waiting is not idle, and people who have not been asked are not late.
	if c == nil && r.listening() || r.visit.state.Work == machine.Approve {
		r.visit.deadline = 0
	}
	r.holds = append(r.holds, hold{c, e.Tool, WaitKind(e.Name), e.Reason})
}

// release ends the holds that match.
func (r *Run) release(match func(hold) bool) {
	r.holds = slices.DeleteFunc(r.holds, func(h hold) bool {
		if !match(h) {
			return false
		} else if h.call != nil {
			h.call.held = false
		}
		if state := r.visit.state; state.Work == machine.Approve {
			r.visit.deadline = r.after(state.Timeout)
		}
		return true
	})
}

func (r *Run) releaseAll() { r.release(func(hold) bool { return true }) }

// releaseCall ends the hold on a call that is no longer ready, and on proposals like it.
func (r *Run) releaseCall(c *call) {
	startsProposal := c.source == fromAgent && c.in(phaseRunning)
	if c.held || startsProposal {
		r.release(func(h hold) bool { return h.call == c || startsProposal && h.call == nil && h.tool == c.tool.Name })
	}
}

// Held says what the run's first held call waits for, if it has one.
func (r *Run) Held() WaitKind {
	if len(r.holds) == 0 || r.end != nil || r.cancelling {
		return ""
	}
	return r.holds[0].kind
}

// HeldFor says why an outside agent's calls of a tool wait, if they do, in words that a model may read.
func (r *Run) HeldFor(tool string) string {
	i := slices.IndexFunc(r.holds, func(h hold) bool { return h.tool == tool && h.call == nil })
	switch {
	case i < 0:
		return ""
	case r.holds[i].kind == ForUnpause:
		return "an operator has paused calls of this tool"
	}
	return "calls of this tool wait for an operator"
}

func (r *Run) heldWaiters() (waiters []Waiter) {
	if r.Held() == "" {
		return nil
	}
	for _, h := range r.holds {
		if h.kind == ForLimit { // The call has a waiter of its own.
			continue
		}
		c := cmp.Or(h.call, &call{id: r.visit.state.Name})
		waiters = append(waiters, Waiter{ID: c.id, Kind: h.kind, Tool: h.tool, Args: c.args, Reason: h.reason, Machine: r.m.Name})
	}
	return waiters
}
