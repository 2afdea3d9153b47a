package check

import (
	"slices"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/testing/sim/plan"
)

// request is a request for approval.
type request struct {
	id   string
	call *call
	// since is when people were first asked, before any correction. replaced says that one has been made.
	asked, since int64
	replaced     bool
	// clock is when its record was stored.
	clock int
	needs []core.Need
	// shown is the call that people were told it is for.
	shown proposal
	// willing names the people who chose to approve it.
	willing map[string]bool
	answers []answer
	// usedBy is the attempt that ran on it.
	usedBy *attempt
}

type answer struct {
	seq    int64
	by     *core.Person
	reject bool
}

func (r *run) request(id string) *request {
	if i := slices.IndexFunc(r.requests, func(q *request) bool { return q.id == id }); i >= 0 {
		return r.requests[i]
	}
	return nil
}

// ChoseToApprove records that a person was shown a call and chose to approve it.
func (c *Checker) ChoseToApprove(runID, id, tool string, args map[string]any, by *core.Person) {
	q := c.runs[runID].request(id)
	if q.willing == nil {
		q.willing, q.shown = map[string]bool{}, proposal{tool, argsOf(args)}
	}
	q.willing[by.ID] = true
}

// Revoked records that a person's token has been revoked.
func (c *Checker) Revoked(p *core.Person) { c.revokedAt[p.TokenID] = c.clock }

// counts reports whether a person's word counts towards a rule in the record at a position.
// A token that is revoked while that record is being decided on may still count.
func (c *Checker) counts(p *core.Person, rule plan.Rule, at position, since int64) bool {
	revokedAt, revoked := c.revokedAt[p.TokenID]
	return admits(rule, p, at.now-since) && (!revoked || revokedAt >= at.previous)
}

// answered notes an approval or a rejection. A rejection that came too late rejects nothing.
func (r *run) answered(entry *core.Entry) {
	in := &entry.Input
	reject := in.Kind == core.InputReject
	refused := slices.ContainsFunc(entry.Events, func(e core.Event) bool { return e.Kind == core.EventRefusal })
	if q := r.request(in.ID); q != nil && (!reject || !refused) {
		q.answers = append(q.answers, answer{r.seq, in.By, reject})
	}
}

// covers reports whether enough of the right people had approved this very call, in
// time and before any rejected it.
func (c *Checker) covers(q *request, call *call, at position, needs []plan.Rule) bool {
	if q.shown != (proposal{call.tool, *call.args}) {
		return false
	}
	for _, rule := range needs {
		people := map[string]bool{}
		for _, a := range q.answers {
			if a.reject || a.seq > at.seq {
				break
			} else if q.willing[a.by.ID] && c.counts(a.by, rule, at, q.since) {
				people[a.by.ID] = true
			}
		}
		if len(people) < rule.Count || rule.ExpiresMS > 0 && at.now >= q.asked+int64(rule.ExpiresMS) {
			return false
		}
	}
	return true
}

// checkApproval checks that the approval which an attempt's dispatch names covers it, and
// no other.
func (c *Checker) checkApproval(call *call, a *attempt, needs []plan.Rule) {
	call.approved = true
	if effect := call.effect(); effect == plan.Read || effect == plan.Idempotent {
		// One approval covers all attempts at such a call, and is used by the first.
		a = call.attempts[slices.IndexFunc(call.attempts, func(first *attempt) bool { return first.request == a.request })]
	}
	q := call.run.request(a.request)
	if q == nil || q.usedBy != nil && q.usedBy != a || !c.covers(q, call, a.position, needs) {
		c.Failf(Approved, "%s ran from record %d on the approval %q, which was not its own, complete and in force", call.id, a.seq, a.request)
		return
	}
	q.usedBy = a
	c.Reached["approval used"]++
	if needs[0].Count > 1 {
		c.Reached["approval by two"]++
	}
}

// checkWorthAsking checks that people are not asked about a call whose `once` key another call
// holds, or has asked for in the same run.
func (c *Checker) checkWorthAsking(asking *call) {
	r := asking.run
	if asking.onceKey == "" || r.inheriting {
		return
	}
	rival := func(other *call) bool {
		return other != asking && other.sameTool(asking) && other.onceKey == asking.onceKey
	}
	dispatchedBefore := func(a *attempt) bool { return !a.inherited && a.clock <= r.previous }
	for other := range c.allCalls {
		if rival(other) && slices.ContainsFunc(other.attempts, dispatchedBefore) && (other.settled == "" || other.wrote() && !other.freedKey()) {
			c.Failf(Approved, "people were asked about %s, whose key %s holds", asking.id, other.id)
		}
	}
	for _, q := range r.requests {
		if rival(q.call) && q.call.settled == "" && !q.call.withdrawn && !q.replaced && len(q.answers) == 0 {
			c.Failf(Approved, "people were asked about %s, and had yet to answer about %s, which has the same key", asking.id, q.call.id)
		}
	}
}

// checkResolvers checks that the people who settle an unknown call could have approved it, and
// each call that led to it. They must say the same of the same attempt, and none may be the
// run's starter.
func (c *Checker) checkResolvers(settled *call, last *core.Input) {
	r := settled.run
	for call := settled; call != nil; call = call.run.caller {
		for _, rule := range call.approvalRules() {
			people := map[string]bool{}
			for _, said := range settled.resolutions {
				if said.Outcome == last.Outcome && said.Attempt == last.Attempt && said.By.ID != r.starter && c.counts(said.By, rule, r.position, 0) {
					people[said.By.ID] = true
				}
			}
			if len(people) < rule.Count {
				c.Failf(Approved, "%s was settled by people who could not have met %s for %s", settled.id, rule.Name, call.id)
			}
		}
	}
}
