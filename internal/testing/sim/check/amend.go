package check

import (
	"encoding/json"
	"slices"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/testing/sim/plan"
)

func argsOf(v any) (args plan.Args) {
	text, _ := json.Marshal(v)
	_ = json.Unmarshal(text, &args) // Arguments that can't be read match no call.
	return args
}

// amended follows a correction. One that a person has just made must be what they sent, and change
// only what the rules list.
func (c *Checker) amended(call *call, in *core.Input, e *core.Event) {
	args, r := argsOf(e.Args), call.run
	call.corrected = &args
	if call.onceKey != "" {
		call.onceKey = args.Key
	}
	q := r.request(e.Request)
	if r.inheriting || q == nil || q.call != call {
		return
	}
	if args != argsOf(in.Value) || args.By != q.shown.args.By {
		c.Failf(Approved, "%s was corrected to %v, which nobody may have made of it", call.id, args)
	}
	q.replaced, r.corrector = true, in.By
	c.Reached["call corrected"]++
}

// requested begins to follow a request. One that follows a correction has its maker's vote, and no other.
func (r *run) requested(call *call, e *core.Event) {
	q := &request{id: e.Request, call: call, asked: r.now, since: r.now, clock: r.clock, needs: e.Needs}
	if i := slices.IndexFunc(r.requests, func(old *request) bool { return old.call == call }); i >= 0 && call.corrected != nil {
		q.since = r.requests[i].since
	}
	if maker := r.corrector; maker != nil {
		q.shown, q.willing = proposal{call.tool, *call.corrected}, map[string]bool{maker.ID: true}
		q.answers, r.corrector = []answer{{seq: r.seq, by: maker}}, nil
	}
	r.requests = append(r.requests, q)
}

// checkVeto checks that whoever rejects a request started the run, or could have approved.
func (c *Checker) checkVeto(r *run, id string, by *core.Person) {
	q := r.request(id)
	could := func(need core.Need) bool {
		i := slices.IndexFunc(r.machine.Rules, func(rule plan.Rule) bool { return rule.Name == need.Rule })
		return i < 0 || admits(r.machine.Rules[i], by, r.now-q.since)
	}
	if q != nil && !r.inheriting && by.ID != r.starter && !slices.ContainsFunc(q.needs, could) {
		c.Failf(Approved, "%s rejected %s, and could not have approved it", by.ID, id)
	}
}

// admits reports whether a rule lets a person decide on a request that has stood so long.
func admits(rule plan.Rule, p *core.Person, stoodMS int64) bool {
	own := (rule.Role == "" || slices.Contains(p.Roles, rule.Role)) && (!rule.By || slices.Contains(plan.Named, p.ID))
	escalated := rule.EscalateMS > 0 && stoodMS >= int64(rule.EscalateMS) && slices.Contains(p.Roles, plan.Escalated)
	return (own || escalated) && (!rule.Not || p.ID != plan.Barred)
}
