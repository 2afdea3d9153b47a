package core

import (
	"errors"
	"fmt"
	"slices"

	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/lang/machine"
)

// An outside agent's conversation goes on when the outcome of one of its writes is unknown.
// The call leaves its state and is carried by the run, with all that it holds, until a late
// report, `reconcile` or people settle it. Meanwhile no identical write starts, rules must
// hold whatever became of it (see mixtures.go), and the run does not end.
//
// A call that its agent may never report is carried from the start. Rules allow for
// it too, but it holds up nothing and needs nobody.

const repeatsUnknown = "an identical call may have taken effect, so this one is refused until that is settled"

// carryCalls takes out of a listen state the calls that it is not to wait for, and reports
// whether there were any.
func (s *step) carryCalls(v *visit) bool {
	//plant:sim error-freezes-conversation true
	if s.semantics.AgentCallsBlock() {
		return false
	}
	before := len(v.calls)
	for _, c := range slices.Collect(v.liveCalls()) {
		switch {
		case c.toBeCarried():
			s.emit(Event{Kind: EventCarry, ID: c.id})
		case c.in(phaseAsking): // Its rules have come to ask for people since it was admitted.
			s.emit(Event{Kind: EventSetAside, ID: c.id})
		}
	}
	return len(v.calls) < before
}

func (c *call) toBeCarried() bool {
	return c.source == fromAgent && (c.leftUnknown() || c.unwatched && c.withAgent())
}

// leftUnknown reports whether a call is unknown, and `reconcile` is not about to answer.
func (c *call) leftUnknown() bool {
	return c.in(phaseUnknown) && c.reconciler == nil && (c.doubt.reconcileAsked || c.tool.Reconcile == nil)
}

func (r *Run) applyCarry(c *call) error {
	if !r.visit.has(c) || c.entry == nil || !c.toBeCarried() {
		return fmt.Errorf("the call %q is not one to carry", c.id)
	}
	r.visit.remove(c)
	r.hadUnknown, c.entry["status"] = true, string(Unknown)
	if c.unwatched {
		r.hadUnwatched, r.unreported = true, append(r.unreported, c)
	} else {
		r.carried = append(r.carried, c)
	}
	return nil
}

// carryUnreported has the run wait for a call that it had let go unwatched, once that is unknown.
func (r *Run) carryUnreported(c *call) {
	if i := slices.Index(r.unreported, c); i >= 0 {
		c.unwatched, r.unreported, r.carried = false, slices.Delete(r.unreported, i, i+1), append(r.carried, c)
	}
}

// forgetCarried lets go of the carried calls that are over.
func (r *Run) forgetCarried() {
	over := func(c *call) bool { return c.in(phaseSettled) && c.reconciler == nil }
	r.carried, r.unreported = slices.DeleteFunc(r.carried, over), slices.DeleteFunc(r.unreported, over)
}

// heldCalls gives the calls of the present state, and then the unknown ones that are carried.
func (r *Run) heldCalls() []*call { return slices.Concat(r.visit.calls, r.carried) }

// reconcileCarried asks about the carried calls for which that is due, in whatever state.
func (s *step) reconcileCarried() {
	for _, c := range s.carried {
		if c.in(phaseUnknown) && !s.refusedDefinition() {
			s.reconcile(c, s.visit.fresh)
		}
	}
}

// checkRepeat refuses a write that would repeat one whose outcome is unknown.
func (s *step) checkRepeat(t *machine.Tool, args map[string]any) *refusal {
	//plant:sim unknown-write-repeated-by-agent false
	if slices.ContainsFunc(s.carried, func(c *call) bool { return c.in(phaseUnknown) && c.repeatedBy(t, args) }) {
		return deniedOpenly(repeatsUnknown).from(machine.ByOnce)
	}
	return nil
}

// repeatedBy reports whether another call is identical to this one. A time that the tool
// binds does not set the two apart.
func (c *call) repeatedBy(t *machine.Tool, args map[string]any) bool {
	if c.tool.Name != t.Name || len(c.args) != len(args) {
		return false
	}
	for name, own := range c.args {
		other, given := args[name]
		if slices.Contains(t.Bound, name) {
			own, other = essence(own), essence(other)
		}
		if !given || !value.Equal(own, other) {
			return false
		}
	}
	return true
}

// closesFirst reports whether the run must wait before it ends as e says. A sealed journal
// could not record what became of a carried call.
func (s *step) closesFirst(e Event) bool {
	//plant:sim unknown-call-hidden-by-end true
	if len(s.carried) == 0 || s.cancelling {
		return false
	}
	e.Kind = EventClose
	s.emit(e)
	return true
}

func (r *Run) applyClose(e *Event) error {
	if len(r.carried) == 0 {
		return errors.New("no call keeps the run from ending")
	}
	r.closing, r.visit.deadline, r.setAside, r.grants = new(*e), 0, nil, nil
	return nil
}

// endOnceSettled ends a run that is closing. An end state's result is worked out only now,
// from what really happened.
func (s *step) endOnceSettled() {
	switch {
	case len(s.carried) > 0:
	case s.visit.state.Work == machine.End:
		s.endState(s.visit.state)
	default:
		s.endRun(*s.closing)
	}
}

// giveUpUnreported settles the calls for which no report will now come.
func (s *step) giveUpUnreported() {
	for _, c := range slices.Clone(s.unreported) {
		s.decideCall(c, verdict{machine.Failed, Unknown, "the agent never reported on it"}, Event{}, 0)
	}
}

// UnknownCall is a write that may have taken effect.
type UnknownCall struct {
	ID   string         `json:"id"`
	Tool string         `json:"tool"`
	Args map[string]any `json:"args"`
}

// maxUnknownShown bounds the calls that go with each request for approval.
const maxUnknownShown = 10

// showUnknown tells whoever is asked for an approval of the run's unknown calls.
func showUnknown(waiters []Waiter) {
	var unknown []UnknownCall
	for _, w := range waiters {
		if w.Kind == ForUnknown {
			unknown = append(unknown, UnknownCall{w.ID, w.Tool, w.Args})
		}
	}
	older := max(len(unknown)-maxUnknownShown, 0)
	for i := range waiters {
		if w := &waiters[i]; w.Kind == ForApproval {
			w.Unknown, w.MoreUnknown = unknown[older:], older
		}
	}
}
