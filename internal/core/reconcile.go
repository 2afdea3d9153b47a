package core

import (
	"cmp"
	"fmt"

	"github.com/pawl/pawl/internal/lang/machine"
)

// doubt is what is known about a call that is, or has been, unknown.
type doubt struct {
	// problem is why its outcome is not known.
	problem string
	// stopped is what kept the call from its next attempt, if anything did.
	stopped *Event

	// reconcileAsked says that this driver has tried `reconcile`, and reconcileProblem why
	// that settled nothing. askAgain, unless zero, is when it is tried again.
	reconcileAsked   bool
	reconcileProblem string
	askAgain         int64
	// inheritedID is the id under which a fork's source made the call.
	inheritedID string

	// statements are what people have said became of it, where several must agree.
	statements []statement
}

// waitsInDoubt reports whether the run waits for an answer when a call may have taken
// effect and can't be tried again. Nobody is there to give one in an audit.
func (r *Run) waitsInDoubt(c *call) bool {
	//plant:sim exhausted-idempotent-call-left false 2/3
	return c.tool.Effect == machine.Write || !r.semantics.AssumesNothingDone() && !r.origin.Audit
}

// attemptEnded notes the latest time at which the attempt that has just left flight can have
// been running. A driver that has only lost its lease may be paused and not dead, and may
// have begun the attempt at the last moment.
func (r *Run) attemptEnded(c *call, in *Input) {
	until := r.now
	//plant:sim lost-lease-taken-for-death false
	if in.Kind == InputResume && !in.DriverDead || in.Kind == InputFork {
		until += c.state.Timeout.Milliseconds()
	}
	c.runningUntil = max(c.runningUntil, until)
}

func (c *call) applyUnknown(e *Event) {
	c.attempt.stop(e)
	before := cmp.Or(c.doubt, &doubt{})
	c.mayHaveRun, c.doubt = true, &doubt{problem: e.Error, stopped: before.stopped, inheritedID: before.inheritedID}
	if e.Outcome != "" {
		c.doubt.stopped, c.doubt.problem = new(*e), "it may have taken effect, and can't be repeated: "+e.Error
	}
	if c.request != nil && !c.request.used {
		c.request = nil // it was for an attempt that will not be made
	}
}

// recoverInFlight deals with what an earlier driver left in flight.
func (s *step) recoverInFlight() {
	if s.visit.asking {
		s.emit(Event{Kind: EventLost})
	}
	for _, c := range s.heldCalls() {
		if c.reconciler != nil {
			s.emit(Event{Kind: EventLost, ID: c.reconciler.id})
		}
		switch {
		case c.transient && c.tool.Effect == machine.Read && c.in(phaseReady|phaseRunning) && c.child == nil:
			s.drop(c, Event{Outcome: machine.Failed, Error: "pawl stopped before the read was over, and nobody waits for it"})
		case !c.in(phaseRunning) || c.withAgent(): // no driver had it
			//plant:sim unknown-write-repeated false
			//plant:lab crash_mid_write false
		case c.tool.Effect == machine.Write && c.child == nil:
			s.emit(Event{Kind: EventUnknown, ID: c.id, Error: "pawl stopped while the call was running"})
		default:
			s.emit(Event{Kind: EventLost, ID: c.id})
		}
	}
}

// reconcile asks a tool's `reconcile` what became of an unknown call. Each driver asks once,
// and again when an answer of "failed" would count. The call passes the gate like any
// other, but can't wait for anybody.
func (s *step) reconcile(c *call, reserved int) {
	if c.tool.Reconcile == nil || c.reconciler != nil || s.failure != "" || s.Input.Panic != "" || c.doubt.reconcileAsked && !passed(c.doubt.askAgain, s.now) {
		return
	}
	if s.Input.Pause {
		s.pause()
		return
	}
	if s.lent(limitToolCalls) > 0 && s.free(limitToolCalls) < int64(1+reserved) {
		return
	}
	args := map[string]any{"args": c.args, "call_id": cmp.Or(c.doubt.inheritedID, c.id)}
	p := &proposal{source: fromReconcile, tool: c.tool.Reconcile, args: args}
	switch refused := s.admit(unstarted{calls: reserved}, p); {
	case refused != nil:
		s.emit(Event{Kind: EventNotReconciled, ID: c.id, Error: s.refuse(refused).Error})
	case p.unjudged != "":
		s.emit(Event{Kind: EventNotReconciled, ID: c.id, Error: p.unjudged})
	case len(p.needs) > 0 || p.onceKey != nil:
		s.emit(Event{Kind: EventNotReconciled, ID: c.id, Error: "a call that needs an approval or a `once` key can't reconcile"})
	default:
		id := s.nextCallID()
		s.launch(Event{Kind: EventReconcile, ID: c.id, Name: id, Tool: p.tool.Name, Args: p.args, Shares: s.reserve(nil, p)}, id)
		s.observeRules(c.reconciler)
		s.observeLimits(c.reconciler, p)
	}
}

func (r *Run) applyReconcile(c *call, e *Event) error {
	reconciler, err := r.newCall(e.Name, e.Tool, e.Args, fromReconcile)
	if err != nil {
		return err
	}
	c.doubt.reconcileAsked, c.doubt.askAgain = true, 0
	c.reconciler, reconciler.reconciles, reconciler.state = reconciler, c, c.state
	reconciler.enter(phaseRunning)
	r.applyStart(reconciler, e)
	return nil
}

// reconciled takes the result of a call of `reconcile`.
func (s *step) reconciled(reconciler *call, v verdict, result any) {
	c, answered := reconciler.reconciles, v.outcome == machine.Succeeded
	e := Event{Kind: EventSettle, ID: reconciler.id, Outcome: v.outcome, Status: Failed, Error: v.problem, Last: answered}
	if answered {
		e.Status = Succeeded
	}
	s.emit(e)
	answer, _ := result.(map[string]any)
	said, _ := answer["outcome"].(string)
	outcome := machine.Outcome(said)
	// A write can land late, so "it did nothing" counts only if asked long enough afterwards.
	settles := c.runningUntil + c.tool.Settle.Milliseconds()
	//plant:sim early-reconcile-believed zero
	tooSoon := reconciler.admittedAt < settles && !s.semantics.AssumesNothingDone()
	switch {
	case c.in(phaseSettled): // a person or a late result came first
	case answered && outcome == machine.Failed && c.in(phaseUnknown) && tooSoon:
		problem := fmt.Sprintf("it says that the call failed, which counts only %s after the call can last have been running", c.tool.Settle)
		s.emit(Event{Kind: EventNotReconciled, ID: c.id, Error: problem, Until: max(settles, s.now+1)})
	// A success counts even if the call was taken to have failed: a retry would repeat it.
	case answered && (outcome == machine.Succeeded || outcome == machine.Failed && c.in(phaseUnknown)):
		s.endDoubt(c, outcome, Event{Value: answer["result"], Reason: "reconciled by " + reconciler.tool.Name}, answer["result"])
	case c.in(phaseUnknown):
		s.emit(Event{Kind: EventNotReconciled, ID: c.id, Error: cmp.Or(v.problem, noOutcome), Until: s.afterThrottle(c, reconciler.tool, s.Input.Result)})
	}
}

// endDoubt acts on what `reconcile` or people say of a call. They need not know its result.
func (s *step) endDoubt(c *call, outcome machine.Outcome, e Event, result any) {
	v := verdict{machine.Succeeded, Succeeded, ""}
	if outcome == machine.Failed {
		v = verdict{machine.Failed, Failed, c.doubt.problem}
	} else if result != nil {
		v = s.checkResult(c.tool, result)
	}
	if v.outcome != machine.Succeeded {
		e.Value, e.Last = nil, false
	}
	s.decideCall(c, v, e, 0)
}
