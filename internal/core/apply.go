package core

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/effect/model"
	"github.com/pawl/pawl/internal/lang/machine"
)

// applyInput makes the changes that an input brings whatever is decided.
func (r *Run) applyInput(in *Input) {
	r.now = max(r.now, in.At)
	r.receiveFiles(in)
	if !in.Kind.fromDriver() {
		if !r.busy() { // a person may start a backoff, which must not cover the wait for them
			r.chargedUntil = r.now
		}
		return
	}
	// The time that a run lay with no driver is not its to pay for.
	//plant:sim budget-reset-on-resume before if $1 == $2 { zero(&$4) }
	if in.Kind != InputResume && in.Kind != InputFork && r.busy() {
		r.spent.TimeMS += r.now - r.chargedUntil
	}
	r.drivenAt, r.chargedUntil, r.needsTick = r.now, r.now, false
	//exhaustive:ignore The other inputs change a run only through their events.
	switch in.Kind {
	case InputStart:
		r.inheriting, r.semantics, r.family = in.Origin.Fork != nil, in.Origin.Semantics, in.Origin.Family
		r.origin, r.budget = in.Origin, *cmp.Or(in.Origin.Allowance, &r.m.Budget)
		if in.Origin.Session != nil {
			r.joinSession(in.Origin.Session)
		}
		r.startCounting()
		r.noteOrigin(in.Origin)
	case InputResume, InputFork:
		for _, c := range r.heldCalls() {
			if c.in(phaseUnknown) { // each driver asks once
				c.doubt.reconcileAsked = false
			}
		}
	case InputReply:
		r.visit.asking = false
		r.countReply()
		r.chargeReply(in.Reply.Usage)
	}
}

// apply makes the change that an event records. It fails only on an event that
// no decision could have given.
func (r *Run) apply(in *Input, e *Event) error {
	if r.end != nil || r.visit == nil && e.Kind != EventEnter && e.Kind != EventBar && e.Kind != EventEnd && e.Kind != EventInForce {
		return errors.New("the run is in no state")
	}
	for _, limit := range [...]string{e.Limit, e.Short} {
		if limit != "" && budgetPart(&r.budget, limit) == nil {
			return fmt.Errorf("a budget has no part %q", limit)
		}
	}
	r.spentLimit = cmp.Or(r.spentLimit, e.Limit)
	if e.Short != "" || e.Kind == EventOutcome || e.Kind == EventBar {
		r.shortLimit = e.Short
	}
	objections := r.objections
	r.objections = nil
	r.noteArrival(in, e)
	switch v := r.visit; e.Kind {
	case EventEnter:
		return r.enter(e.State)
	case EventBar:
		r.setLast(machine.OverBudget, nil, e.Error)
	case EventAsk:
		r.applyAttached(e)
		return r.applyAsk(e)
	case EventSkip:
		return r.applySkip(e)
	case EventDecline, EventJoin, EventAbandon:
		return r.applyDecline(in, e, objections)
	case EventHear:
		return r.applyHear(e)
	case EventWait:
		if v.state.Work != machine.Wait && v.state.Work != machine.Listen {
			return fmt.Errorf("the state %s waits for nothing", v.state.Name)
		}
		v.begun, v.deadline, v.timesOut = true, e.Until, e.Outcome == machine.TimedOut
	case EventOutcome:
		result, err := r.workResult(in, e.Outcome)
		r.setLast(e.Outcome, result, e.Error)
		r.showResponse()
		r.noteSetback(e)
		if e.Outcome == machine.Denied {
			r.lastCause = r.causeOfOutcome()
		}
		if q := v.state.Question; q != nil && v.state.Thread != "" && e.Outcome == machine.Succeeded && in.Reply != nil {
			t := r.thread(v.state.Thread)
			t.addReply(r.m.Semantics, q, in.Reply)
			r.last["calls"] = listCalls(t.proposed)
		}
		return err
	case EventFault:
		r.setLast(machine.Invalid, r.last["result"], e.Error)
	case EventClose:
		return r.applyClose(e)
	case EventEnd:
		r.end = new(*e)
		r.endUndoing()
	case EventUndoing, EventUndone, EventUndoFailed, EventUndoAgain:
		return r.applyUndo(in, e)
	case EventSet, EventAppend, EventMerge:
		return r.applyChange(e)
	case EventReceive:
		received, _ := r.signals[e.Name].([]any)
		r.signals[e.Name] = append(received, in.Value)
		r.inbox[e.Name] = append(r.inbox[e.Name], signal{r.signalCount, r.now, in.Value})
		r.signalCount++
		r.needsTick = r.needsTick || v.state.Signal == e.Name || r.listening() && len(v.calls) == 0
	case EventDetach:
		r.detach(in)
	case EventPause:
		r.needsTick = true
	case EventStop:
		r.cancelling, r.failure, r.keepsCalls = true, cmp.Or(e.Error, r.failure), r.keepsCalls || in.KeepsCalls
		r.cancelledInRestore = r.cancelledInRestore || in.Restored
		if in.By != nil && r.cancelledBy == "" {
			r.cancelledBy = saying("cancelled", in)
		}
		for _, c := range v.calls {
			if c.child != nil {
				r.markChildReady(c)
			}
		}
	case EventDeny:
		if len(objections) == 0 {
			r.noteCause(e)
		}
		r.objections = append(objections, Objection{e.Name, e.From, e.Reason})
		if c := r.openCall(e.ID); c != nil {
			c.objections = r.objections
		}
		r.denial = e.Tool + ": " + e.Reason
		if e.Name != "" {
			r.denial = e.Tool + ", by " + r.Objector(e.Name, e.From) + ": " + e.Reason
		}
	case EventInForce:
		return r.applyInForce(in)
	case EventHold:
		r.applyHold(e)
	case EventObserved:
		r.applyObserved(e)
	case EventLate, EventWake, EventRefusal:
	case EventAdmit:
		return r.applyAdmit(in, e)
	case EventVote:
		return r.applyAnswer(in, e)
	case EventVeto:
		r.noteRejection(in, e)
		return r.applyAnswer(in, e)
	case EventEscalate:
		return r.applyEscalate(e)
	case EventWithdraw:
		return r.applyWithdraw(e)
	case EventUpgrade:
		return r.applyUpgrade(in)
	case EventBlock:
		r.blocked, r.blockedAt = e.Reason, r.now
	case EventUnblock:
		r.blocked = ""
	case EventMove:
		r.applyMove(e)
	case EventShare:
		r.applyShare(e)
	case EventRetry, EventLost:
		if e.ID != "" {
			return r.applyToCall(in, e)
		}
		v.asking = false
		v.attempt.stop(e)
		r.applyAskAgain(in, e)
	case EventRequest, EventAmend, EventUse, EventTakeKey, EventSetAside, EventCarry, EventDispatch, EventUnknown, EventReconcile, EventNotReconciled,
		EventAwaitRoom, EventRoom, EventDefer, EventAttest, EventSettle, EventChildWaits, EventChildReady, EventChildResumed:
		return r.applyToCall(in, e)
	default:
		return fmt.Errorf("an event of kind %q is not known", e.Kind)
	}
	return nil
}

func (r *Run) applyAsk(e *Event) error {
	v := r.visit
	switch q := v.state.Question; {
	case q == nil:
		return fmt.Errorf("the state %s asks nothing", v.state.Name)
	case v.begun:
	case v.state.Thread == "":
		v.see = e.Value
	case q.See != nil && !e.Last:
		t := r.thread(v.state.Thread)
		t.see = value.Canonical(e.Value)
		t.add(model.Message{Role: model.User, Text: string(t.see)})
	}
	if v.state.Thread != "" {
		t := r.thread(v.state.Thread)
		t.askedAt = len(r.path)
		if err := t.applyCuts(e.Cuts); err != nil {
			return err
		}
	}
	v.begun, v.asking = true, true
	v.attempt.start(e)
	r.spent.ModelCalls++
	return nil
}

func (r *Run) enter(name string) error {
	state := r.m.States[name]
	if state == nil {
		return fmt.Errorf("there is no state %q", name)
	}
	visits, _ := r.visits[name].(int64)
	r.visits[name] = visits + 1
	r.spent.Steps++
	if r.spentLimit != "" {
		r.statesSinceSpent++
	}
	r.path = append(r.path, state.Name)
	r.releaseAll()
	r.visit, r.unheard = &visit{state: state}, nil
	r.tellMissed()
	return nil
}

// workResult gathers the result of the state's work from what is already on record.
func (r *Run) workResult(in *Input, outcome machine.Outcome) (any, error) {
	state, calls := r.visit.state, r.visit.calls
	switch {
	case outcome != machine.Succeeded && len(calls) == 0:
	case state.Work == machine.Ask && in.Reply != nil:
		return readReply(r.m.Semantics, state.Question, in.Reply)
	case state.Work == machine.Act:
		return r.thread(state.Thread).observe(), nil
	case len(r.inbox[state.Signal]) > 0:
		inbox := r.inbox[state.Signal]
		r.inbox[state.Signal] = inbox[1:]
		return inbox[0].payload, nil
	case state.Each != nil:
		results := make([]any, len(calls))
		for i, c := range calls {
			results[i] = c.result
		}
		return results, nil
	case state.Work == machine.Parallel && len(calls) == len(state.Calls):
		results := make(map[string]any, len(calls))
		for i, c := range calls {
			results[state.Calls[i].Name] = c.result
		}
		return results, nil
	case len(calls) > 0:
		return calls[0].result, nil
	}
	return nil, nil
}
