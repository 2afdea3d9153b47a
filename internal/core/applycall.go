package core

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/pawl/pawl/internal/lang/machine"
)

func (r *Run) newCall(id, tool string, args map[string]any) (*call, error) {
	if id != r.nextCallID() {
		return nil, fmt.Errorf("the call %q is out of turn", id)
	}
	c := &call{id: id, tool: r.m.Tools[tool], args: args}
	if r.origin.Audit && r.listening() {
		c.tool = asRecorded(tool, c.tool)
	} else if c.tool == nil {
		return nil, fmt.Errorf("there is no tool %q", tool)
	}
	if r.visit.byID == nil {
		r.visit.byID = map[string]*call{}
	}
	r.visit.byID[id] = c
	r.callCount++
	if r.visit.state.Work != machine.Approve {
		c.entry = ledgerEntry(c.tool, c.args)
		r.calls = append(r.calls, c.entry)
	}
	return c, nil
}

func (r *Run) applyAdmit(in *Input, e *Event) (err error) {
	p := &proposed{args: e.Args}
	if state := r.visit.state; state.Work == machine.Act || state.Work == machine.Listen {
		if state.Work == machine.Listen {
			p = r.readProposal(in)
		} else if p, err = r.thread(state.Thread).next(); err != nil {
			return err
		}
		args := map[string]any{}
		//plant:sim bound-argument-overridden swap
		maps.Copy(args, p.args)
		maps.Copy(args, e.Args)
		p.args = args
	}
	c, err := r.newCall(e.ID, e.Tool, p.args)
	if p.slot = c; err != nil {
		return err
	}
	if e.Name != "" {
		c.claim = &OnceKey{Tool: e.Tool, Key: e.Name}
	}
	v := r.visit
	v.begun = true
	v.add(c)
	switch v.state.Work {
	case machine.Approve:
		v.deadline = r.after(v.state.Timeout)
	case machine.Listen:
		r.issue(in, &ticket{call: c})
	default:
	}
	return nil
}

func (r *Run) applyAnswer(in *Input, e *Event) error {
	q := r.requests[e.Request]
	if q == nil || in.By == nil {
		return fmt.Errorf("there is no request %q, or nobody to answer it", e.Request)
	}
	if q.rejected = e.Kind == EventVeto; q.rejected {
		r.denial = q.call.tool.Name + ": rejected by " + in.By.ID
		return nil
	}
	voter := cmp.Or(r.pinned(func(a machine.Approver) bool { return a.Name == e.Name }), in.By)
	for _, i := range q.helpedBy(voter) {
		q.votes[i] = append(q.votes[i], voter.ID)
	}
	if q.granted() && q.call.shelved {
		r.unshelve(q.call)
		r.grants = append(r.grants, q)
	}
	// A listen state that was waiting for people has its idle time to start.
	r.restless = r.restless || q.granted() && (!q.call.shelved || r.visit.state.Idle > 0)
	return nil
}

func (r *Run) applyToCall(in *Input, e *Event) error {
	c := r.slot(e.ID)
	if c == nil || c.settled != nil {
		return fmt.Errorf("there is no open call %q", e.ID)
	} else if c.shelved && e.Kind != EventSettle {
		return fmt.Errorf("the call %q is shelved", e.ID)
	}
	if e.Kind != EventTakeKey { // a call that only holds its key is still fresh
		defer r.visit.changed(cmp.Or(c.about, c))
	}
	if c.tool.Machine != nil {
		if done, err := r.applyToChild(c, in, e); done {
			return err
		}
	}
	switch e.Kind {
	case EventRequest:
		c.asked++
		c.request = &request{id: e.Request, call: c, needs: e.Needs, digest: e.Digest, until: e.Until, votes: make([][]string, len(e.Needs))}
		c.try.due = 0
		r.requests[e.Request] = c.request
	case EventUse:
		c.request = r.requests[e.Request]
		r.grants = slices.DeleteFunc(r.grants, func(q *request) bool {
			//plant:sim approval-given-ahead-reused false 1/3
			return q == c.request || passed(q.until, r.now) && q.call.same(c)
		})
	case EventSetAside:
		return r.shelve(c)
	case EventTakeKey:
		if c.claim == nil {
			return fmt.Errorf("the call %q has no key", e.ID)
		}
		c.claimed, r.claims[*c.claim] = true, true
	case EventDispatch:
		r.start(c, e)
	case EventRetry:
		c.try.stop(e)
		c.unknown, c.doubted = false, e.Status == Unknown
		//plant:sim approval-reused-by-retry false
		if c.tool.Effect == machine.Write || c.tool.Machine != nil {
			c.request = nil // an approval is used once
		}
		c.mark(Pending)
	case EventLost:
		c.try.stop(e)
		c.doubted = c.tool.Effect != machine.Read
		if c.mark(Pending); c.about != nil {
			r.settle(c, &Event{Outcome: machine.Failed, Status: Failed}, nil)
		}
	case EventUnknown:
		c.try.stop(e)
		c.doubted, c.unknown, c.probed, c.problem = true, true, false, e.Error
		c.unsolved = ""
		if e.Outcome != "" {
			c.stopped, c.problem = new(*e), "it may have taken effect, and can't be repeated: "+e.Error
		}
		if c.request != nil && !c.request.used {
			c.request = nil // it was for an attempt that will not be made
		}
		c.mark(Unknown)
	case EventReconcile:
		probe, err := r.newCall(e.Name, e.Tool, e.Args)
		if err != nil {
			return err
		}
		c.probed, c.probe, probe.about = true, probe, c
		r.start(probe, e)
	case EventNotReconciled:
		c.probed, c.unsolved = true, e.Error
	case EventSettle:
		if e.Outcome == machine.Succeeded && c.try.number == 0 && r.visit.state.Work != machine.Approve {
			return fmt.Errorf("the call %q was never made", e.ID)
		}
		r.settle(c, e, in)
	default:
		return fmt.Errorf("an event of kind %q is not known; upgrade pawl", e.Kind)
	}
	// Under a cancel, all that a person can leave for a driver is to reconcile.
	if !in.Kind.fromDriver() && (!r.cancelling || c.unknown && c.tool.Reconcile != nil) {
		r.restless = true
	}
	return nil
}

func (c *call) mark(status Status) {
	if c.entry != nil {
		c.entry["status"] = string(status)
	}
}

func (r *Run) start(c *call, e *Event) {
	c.try.start(e)
	r.denial = ""
	if c.tool.External {
		c.until, r.external[c.id] = e.Until, c.tool.Name
	}
	c.mark(Running)
	r.spent.ToolCalls++
	if c.request != nil {
		c.request.used = true
	}
}

func (r *Run) settle(c *call, e *Event, in *Input) {
	c.settled, c.result = new(*e), e.Value
	c.try.flying, c.try.due, c.unknown = false, 0, false
	switch {
	case e.Last && in.Result != nil:
		c.result = in.Result.Value
	case e.Last:
		c.result = in.Value
	case r.visit.state.Work == machine.Approve && e.Outcome == machine.Succeeded:
		var approvers []string
		if c.request != nil {
			approvers, r.grants = c.request.approvers(), append(r.grants, c.request)
		}
		c.result = map[string]any{"approvers": anyList(approvers)}
	}
	if c.about != nil {
		c.about.probe = nil
	} else if r.unshelve(c); r.listening() {
		r.unheard = append(r.unheard, news{c.id, e.Outcome, e.Error, c})
	}
	// A key stays taken unless the call is known to have done nothing.
	if c.claimed && e.Status != Succeeded && e.Status != Unknown {
		delete(r.claims, *c.claim)
	}
	if c.entry != nil && c.try.number == 0 {
		r.strike(c)
	} else if c.entry != nil {
		c.entry["status"], c.entry["result"] = string(e.Status), c.result
	}
}
