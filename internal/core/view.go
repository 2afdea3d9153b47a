package core

import (
	"slices"

	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/lang/machine"
)

// View is how a run stands. It shares memory with the run, and is not to be changed.
type View struct {
	Status Status
	State  string
	Path   []string
	Result any
	// Cause is the outcome that nothing caught, and Error says more.
	Cause machine.Outcome
	Error string
	// Denied is why the run's last call was refused, if it was.
	Denied     string
	Waiting    []Waiter
	Spent      machine.Budget
	Cancelling bool
}

// WaitKind is what a run waits for.
type WaitKind string

// The things that a run waits for.
const (
	ForApproval WaitKind = "approval"
	ForUnknown  WaitKind = "unknown"
	ForSignal   WaitKind = "signal"
	ForTimer    WaitKind = "timer"
	// ForAgent is a wait for an outside agent: for a call, or with a Tool, for its report.
	ForAgent WaitKind = "listen"
	// ForChild stands for all that a child waits for. Its ID is the child's.
	ForChild WaitKind = "child"
)

// Waiter is one thing that a run waits for.
type Waiter struct {
	// ID is a request's, a call's, a signal's name, or the state of a timer or a listen.
	ID   string
	Kind WaitKind
	// Attempt is an unknown call's. A resolution that gives it can settle no other.
	Attempt int
	Tool    string
	Args    map[string]any
	// Offers names the tools that an outside agent may call.
	Offers []string
	// Until, unless zero, is when the wait ends by itself.
	Until int64
	// Reason is what an approval still needs, or why a call is unknown.
	Reason    string
	Needs     []Need
	Approvers []string
	Digest    value.Digest
	// Signed says that only a signature of Digest counts.
	Signed bool
	// SetAside says that an approval runs nothing, and is for an outside agent's next identical call.
	SetAside bool
	// Run is the descendant that waits, where the runner has put it in a child's place.
	Run string
}

// Machine is the definition to which the run is pinned.
func (r *Run) Machine() *machine.Machine { return r.m }

// Origin is how the run was started, or nil before its first input.
func (r *Run) Origin() *Origin { return r.origin }

// State is the one that the run is in, or ended in. It is nil if there is none.
func (r *Run) State() *machine.State {
	if r.visit == nil {
		return nil
	}
	return r.visit.state
}

// Data is the run's variables. It shares memory with the run, and is not to be changed.
func (r *Run) Data() map[string]any { return r.data }

// View describes the run.
func (r *Run) View() View {
	v := View{Status: r.Status(), Path: slices.Clip(r.path), Spent: r.spent, Cancelling: r.cancelling && r.end == nil}
	if r.visit != nil {
		v.State = r.visit.state.Name
	}
	if r.end != nil {
		v.Denied = r.denial
		v.Result, v.Cause, v.Error = r.end.Value, r.end.Outcome, r.endError()
	} else if r.visit != nil {
		v.Waiting = r.waiters()
	}
	return v
}

// Status is Running whenever a driver has something to do without people.
func (r *Run) Status() Status {
	switch {
	case r.end != nil:
		return r.end.Status
	case r.restless || r.inheriting || r.busy():
		return Running
	}
	return Waiting
}

// NeedsPerson reports whether a call of the run's own needs a person.
func (r *Run) NeedsPerson() bool {
	return r.end == nil && r.visit != nil && (len(r.shelf) > 0 || r.visit.anyLive(func(c *call) bool {
		return c.unknown && c.probe == nil || c.settled == nil && c.request != nil && !c.request.granted()
	}))
}

// Approving reports whether an outside agent's call waits for approval, or has one to use.
func (r *Run) Approving() bool {
	return len(r.shelf) > 0 || slices.ContainsFunc(r.grants, func(q *request) bool { return q.call.shelved && !passed(q.until, r.now) })
}

// Cancelling reports whether a person has cancelled the run.
func (r *Run) Cancelling() bool { return r.cancelling }

// NeedsTick reports whether a driver should give the run a tick at once.
func (r *Run) NeedsTick() bool { return r.restless && r.end == nil }

// busy reports whether an effect is in flight, or waits only for its backoff.
func (r *Run) busy() bool {
	if r.visit == nil {
		return false
	}
	return r.visit.try.flying || r.visit.try.due > r.clock || r.visit.anyLive(func(c *call) bool {
		return c.try.flying && !c.tool.External || c.try.due > r.clock || c.probe != nil
	})
}

// Wake is when, after the given time, its passing next changes anything, or zero.
func (r *Run) Wake(after int64) int64 {
	if r.end != nil || r.visit == nil {
		return 0
	}
	var wake int64
	note := func(at int64) {
		if at > max(after, r.clock) {
			wake = sooner(wake, at)
		}
	}
	note(r.visit.deadline)
	note(r.visit.try.due)
	for _, c := range r.shelf {
		note(c.request.until)
	}
	for c := range r.visit.liveCalls() {
		if note(c.try.due); c.settled == nil && c.request != nil && !c.request.used {
			note(c.request.until)
		} else if c.child != nil {
			note(c.child.wake)
		} else if c.entrusted() {
			note(c.until)
		}
	}
	return wake
}

func (r *Run) waiters() (waiters []Waiter) {
	v := r.visit
	for _, c := range slices.AppendSeq(slices.Clip(r.shelf), v.liveCalls()) {
		if w, waits := r.waiter(c); waits {
			waiters = append(waiters, w)
		}
	}
	switch state := v.state; {
	case state.Timer > 0 && v.begun:
		waiters = append(waiters, Waiter{ID: state.Name, Kind: ForTimer, Until: v.deadline})
	case state.Signal != "" && v.begun && len(r.inbox[state.Signal]) == 0:
		waiters = append(waiters, Waiter{ID: state.Signal, Kind: ForSignal, Until: v.deadline})
	case r.listening() && len(v.slots) == 0 && !r.cancelling:
		w := Waiter{ID: state.Name, Kind: ForAgent, Until: v.deadline}
		for _, t := range r.Offered() {
			w.Offers = append(w.Offers, t.Name)
		}
		waiters = append(waiters, w)
	}
	return waiters
}

func (r *Run) waiter(c *call) (w Waiter, waits bool) {
	w = Waiter{ID: c.id, Tool: c.tool.Name, Args: c.args, SetAside: c.shelved}
	switch q := c.request; {
	case c.child != nil && c.child.parked:
		w = Waiter{ID: ChildID(c.id, c.try.number), Kind: ForChild, Tool: c.tool.Name}
	case c.unknown:
		w.Attempt = c.try.number
		if w.Kind, w.Reason = ForUnknown, c.problem; c.unsolved != "" {
			w.Reason += "; and reconcile gave no answer: " + c.unsolved
		}
	case c.entrusted():
		w.Kind, w.Until = ForAgent, c.until
	case c.settled == nil && q != nil && !q.granted():
		if w.ID, w.Kind, w.Until = q.id, ForApproval, q.until; !c.shelved {
			w.Until = sooner(q.until, r.visit.deadline)
		}
		w.Reason, w.Needs, w.Approvers, w.Digest, w.Signed = q.missing(), q.needs, q.approvers(), q.digest, len(r.Approvers()) > 0
	}
	return w, w.Kind != ""
}
