package core

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/pawl/pawl/internal/lang/machine"
)

// newCall enters a call in the ledger.
func (r *Run) newCall(id, tool string, args map[string]any, from source) (*call, error) {
	if id != r.nextCallID() {
		return nil, fmt.Errorf("the call %q is out of turn", id)
	}
	c := &call{id: id, tool: r.m.Tools[tool], args: args, source: from, state: r.visit.state, admittedAt: r.now, chosen: len(r.arrivals), phase: phaseReady}
	if r.origin.Audit && r.listening() {
		c.tool = asRecorded(tool, c.tool)
	} else if c.tool == nil {
		return nil, fmt.Errorf("there is no tool %q", tool)
	}
	r.ledger.byID[id] = c
	if c.state.Work != machine.Approve || from == fromReconcile { // its call never runs
		r.ledger.list(c, r.newEntry(c.tool.Name, c.args))
	}
	return c, nil
}

func (r *Run) applyAdmit(in *Input, e *Event) (err error) {
	v, from, args := r.visit, fromState, e.Args
	var proposed *proposedCall
	switch v.state.Work {
	case machine.Listen:
		from, proposed = fromAgent, r.readProposal(in)
	case machine.Act:
		from = fromModel
		if proposed, err = r.thread(v.state.Thread).next(); err != nil {
			return err
		}
	}
	if proposed != nil { // the event has only the arguments that the tool binds
		args = map[string]any{}
		//plant:sim bound-argument-overridden swap
		maps.Copy(args, proposed.args)
		maps.Copy(args, e.Args)
	}
	c, err := r.newCall(e.ID, e.Tool, args, from)
	if err != nil {
		return err
	}
	if e.Name != "" {
		c.onceKey = &OnceKey{Tool: e.Tool, Key: e.Name}
		c.onceIdentity = r.identity(*c.onceKey)
	}
	v.begun = true
	v.add(c)
	switch {
	case from == fromAgent:
		c.unwatched = in.Unwatched && c.tool.External
		c.ticket, c.transient = in.Ticket, in.Transient
		r.noteTicket(in, &ticket{call: c})
	case from == fromModel:
		proposed.admitted = c
	case v.state.Work == machine.Approve:
		v.deadline = r.after(v.state.Timeout)
	}
	return nil
}

// applyToCall applies an event that is about one open call.
func (r *Run) applyToCall(in *Input, e *Event) error {
	c := r.openCall(e.ID)
	if c == nil {
		return fmt.Errorf("there is no open call %q", e.ID)
	}
	wasRunning := c.in(phaseRunning)
	if err := c.follow(e.Kind); err != nil {
		return err
	}
	c.keepRaw(in, e)
	c.keepResponse(in, e)
	if !c.in(phaseReady) {
		r.releaseCall(c)
	}
	if wasRunning && !c.in(phaseRunning) {
		r.attemptEnded(c, in)
	}
	if e.Kind != EventTakeKey { // a call that only holds its key is still fresh
		defer r.visit.changed(cmp.Or(c.reconciles, c))
	}
	if done, err := r.applyToChild(c, in, e); done {
		return err
	}
	if err := r.changeCall(c, in, e); err != nil {
		return err
	}
	// What a person has done leaves work for a driver. Under a cancel, the only work left
	// is to reconcile.
	leavesWork := e.Kind != EventAttest && e.Kind != EventAmend && e.Kind != EventRequest
	if !in.Kind.fromDriver() && leavesWork && (!r.cancelling || c.in(phaseUnknown) && c.tool.Reconcile != nil) {
		r.needsTick = true
	}
	return nil
}

// changeCall makes the changes that go with a call's move to its new phase.
func (r *Run) changeCall(c *call, in *Input, e *Event) error {
	c.roomWait = nil
	//exhaustive:ignore [call.follow] has refused the kinds that are not in transitions.
	switch e.Kind {
	case EventAwaitRoom:
		c.applyAwaitRoom(e)
	case EventRequest:
		r.applyRequest(c, e)
		r.noteKeyed(c, "")
	case EventAmend:
		return r.applyAmend(c, e)
	case EventUse:
		c.request = r.requests[e.Request]
		r.grants = slices.DeleteFunc(r.grants, func(q *request) bool {
			//plant:sim approval-given-ahead-reused false 1/3
			return q == c.request || passed(q.until, r.now) && q.call.same(c.tool, c.args)
		})
	case EventSetAside:
		return r.applySetAside(c)
	case EventCarry:
		return r.applyCarry(c)
	case EventTakeKey:
		if c.onceKey == nil {
			return fmt.Errorf("the call %q has no key", e.ID)
		}
		r.holdKey(c, *c.onceKey)
	case EventDispatch:
		r.applyStart(c, e)
	case EventRetry:
		c.attempt.stop(e)
		c.deferral.renewed = false
		c.mayHaveRun, c.unproved = e.Status == Unknown, r.failedWithoutProof(c, in)
		//plant:sim approval-reused-by-retry false
		if c.tool.Effect == machine.Write || c.tool.Machine != nil {
			c.request = nil // an approval is used once
		}
	case EventDefer:
		r.applyDefer(c, in, e)
	case EventLost:
		c.attempt.stop(e)
		c.mayHaveRun = c.tool.Effect != machine.Read
		if c.reconciles != nil {
			r.applySettle(c, &Event{Outcome: machine.Failed, Status: Failed}, nil)
		}
	case EventUnknown:
		c.applyUnknown(e)
		r.carryUnreported(c)
	case EventReconcile:
		return r.applyReconcile(c, e)
	case EventNotReconciled:
		c.doubt.reconcileAsked, c.doubt.reconcileProblem, c.doubt.askAgain = true, e.Error, e.Until
		if in.Result != nil {
			c.deferral.note(in.Result)
		}
	case EventAttest:
		return r.applyAttest(c, in, e)
	case EventSettle:
		if e.Outcome == machine.Succeeded && c.attempt.number == 0 && r.visit.state.Work != machine.Approve {
			return fmt.Errorf("the call %q was never made", e.ID)
		}
		r.applySettle(c, e, in)
	}
	return nil
}

func (r *Run) applyStart(c *call, e *Event) {
	c.attempt.start(e)
	c.reportBy, c.unproved = e.Until, false
	r.denial = ""
	r.spent.ToolCalls++
	if !r.semantics.AdmissionOrder() {
		r.ledger.markStarted(c)
	}
	r.takeWriteKey(c)
	r.applyShares(c, e)
	//plant:sim fork-reconciles-its-source false
	if c.doubt != nil { // A fork makes its own attempts under its own id.
		c.doubt.inheritedID = ""
	}
	if c.request != nil {
		c.request.used, c.approvedUnder = true, c.request.needs
	}
}

func (r *Run) applySettle(c *call, e *Event, in *Input) {
	c.enter(phaseSettled)
	c.settled, c.result, c.attempt.due = new(*e), e.Value, 0
	switch {
	case e.Last && in.Result != nil:
		c.result = in.Result.Value
	case e.Last:
		c.result = in.Value
	case e.Outcome == machine.Invalid && e.Status == Succeeded && c.tool.Undo != nil && in.Result != nil && in.ID == c.id:
		c.unfit = in.Result.Value
	case c.state.Work == machine.Approve && e.Outcome == machine.Succeeded:
		var approvers []string
		if c.request != nil {
			approvers, r.grants = c.request.approvers(), append(r.grants, c.request)
		}
		approval := map[string]any{"approvers": anyList(approvers)}
		if c.tool.Amendable {
			approval["args"] = c.args
		}
		c.result = approval
	}
	if c.reconciles != nil {
		c.reconciles.reconciler = nil
	} else {
		r.forgetSetAside(c)
		r.tellState(c)
	}
	r.forgetCarried()
	r.hadUnknown = r.hadUnknown || e.Status == Unknown && c.source == fromAgent && !r.semantics.AgentCallsBlock()
	r.wrote = r.wrote || c.mayHaveWritten()
	// Keys and shares stay taken unless the call is known to have done nothing.
	if e.Status != Succeeded && e.Status != Unknown {
		r.freeKeys(c)
		c.shares = nil
	}
	if c.entry != nil && c.attempt.number == 0 {
		r.ledger.unlist(c)
	} else if c.entry != nil {
		c.entry["status"], c.entry["result"] = string(e.Status), c.result
	}
}
