package check

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/testing/sim/plan"
)

// request is a request for approval.
type request struct {
	id    string
	asked int64
	// shown is the call that people were told it is for.
	shown proposal
	// approverRoles has the roles of each person who chose to approve it.
	approverRoles map[string][]string
	answers       []answer
}

type answer struct {
	seq    int64
	by     string
	reject bool
}

// use is a dispatch that must have an approval to itself.
type use struct {
	call  *call
	at    position
	needs []plan.Rule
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
	if q.approverRoles == nil {
		q.approverRoles, q.shown.tool = map[string][]string{}, tool
		text, _ := json.Marshal(args)
		_ = json.Unmarshal(text, &q.shown.args) // Arguments that can't be read match no call.
	}
	q.approverRoles[by.ID] = by.Roles
}

func (c *Checker) answered(r *run, in *core.Input) {
	if q := r.request(in.ID); q != nil {
		q.answers = append(q.answers, answer{r.seq, in.By.ID, in.Kind == core.InputReject})
	}
}

// covers reports whether enough of the right people had approved this very call, in
// time and before any rejected it.
func (q *request) covers(u use) bool {
	if q.shown != (proposal{u.call.tool, *u.call.args}) {
		return false
	}
	for _, rule := range u.needs {
		people := map[string]bool{}
		for _, a := range q.answers {
			if a.reject || a.seq > u.at.seq {
				break
			} else if roles, willing := q.approverRoles[a.by]; willing && (rule.Role == "" || slices.Contains(roles, rule.Role)) {
				people[a.by] = true
			}
		}
		if len(people) < rule.Count || rule.ExpiresMS > 0 && u.at.now >= q.asked+int64(rule.ExpiresMS) {
			return false
		}
	}
	return true
}

// checkApproval checks that each dispatch that needs an approval can be given a request of its
// own. Taking the earliest request that fits is always safe, since it is the first to expire.
func (c *Checker) checkApproval(call *call, a *attempt, needs []plan.Rule) {
	r := call.run
	if effect := r.machine.Tool(call.tool).Effect; effect == plan.Read || effect == plan.Idempotent {
		// One approval covers all attempts at such a call.
		if a = call.attempts[0]; slices.ContainsFunc(r.uses, func(u use) bool { return u.call == call }) {
			return
		}
	}
	r.uses = append(r.uses, use{call, a.position, needs})
	slices.SortStableFunc(r.uses, func(a, b use) int { return cmp.Compare(a.at.seq, b.at.seq) })
	free := slices.Clone(r.requests)
	for _, u := range r.uses {
		i := slices.IndexFunc(free, func(q *request) bool { return q.covers(u) })
		if i < 0 {
			c.Failf(Approved, "%s ran from record %d with no approval of its own that was complete and in force", u.call.id, u.at.seq)
			return
		}
		free = slices.Delete(free, i, i+1)
	}
	if c.Reached["approval used"]++; needs[0].Count > 1 {
		c.Reached["approval by two"]++
	}
}
