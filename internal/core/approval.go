package core

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/lang/machine"
)

const (
	approvalDomain  = "pawl/approval/1"
	approvalExpired = "the approval expired"
)

// request asks people to approve one exact call.
type request struct {
	id     string
	call   *call
	needs  []Need
	digest value.Digest
	until  int64
	// votes lists who has approved, for each need.
	votes [][]string
	// used says that the call has been dispatched on it.
	used, rejected bool
}

func (q *request) granted() bool {
	for i, need := range q.needs {
		if len(q.votes[i]) < need.Count {
			return false
		}
	}
	return true
}

// covers reports whether people have approved on behalf of each of these rules.
func (q *request) covers(needs []Need) bool {
	return q.granted() && !slices.ContainsFunc(needs, func(need Need) bool {
		return !slices.ContainsFunc(q.needs, func(given Need) bool { return given.Rule == need.Rule })
	})
}

// helpedBy lists the needs towards which a person's approval would count.
func (q *request) helpedBy(p *Person) []int {
	var helped []int
	for i, need := range q.needs {
		//plant:sim one-person-counted-twice true 2/4
		//plant:sim approver-role-ignored true 3/4
		//plant:lab forged_approval true 3/4
		if len(q.votes[i]) < need.Count && !hasVoted(q.votes[i], p) && (need.Role == "" || slices.Contains(p.Roles, need.Role)) {
			helped = append(helped, i)
		}
	}
	return helped
}

func hasVoted(voters []string, p *Person) bool {
	return slices.ContainsFunc(voters, func(id string) bool { return strings.EqualFold(id, p.ID) })
}

func (q *request) approvers() []string {
	var all []string
	for _, id := range slices.Concat(q.votes...) {
		if !slices.Contains(all, id) {
			all = append(all, id)
		}
	}
	return all
}

// grantFor finds the approval that was given ahead for a call, preferring one
// still in force. A new call takes it whether or not the rules now ask for it, so
// that it is never left over for a later call.
func (r *Run) grantFor(c *call, p *proposal) (found *request) {
	if r.visit.state.Work == machine.Approve || c.request != nil || c.asked > 0 || c.try.number > 0 && len(p.needs) == 0 {
		return nil
	}
	for _, q := range r.grants {
		if q.call.same(c) {
			if found = q; !passed(q.until, r.now) {
				break
			}
		}
	}
	return found
}

// approved reports whether a call has what its rules now ask of people, perhaps
// from an approval given ahead. If not, they are asked.
func (s *step) approved(c *call, p *proposal) bool {
	if q := s.grantFor(c, p); q != nil {
		s.emit(Event{Kind: EventUse, ID: c.id, Request: q.id})
		if passed(q.until, s.now) {
			s.drop(c, Event{Outcome: machine.TimedOut, Error: approvalExpired})
			return false
		}
	}
	if len(p.needs) == 0 || c.request != nil && c.request.covers(p.needs) {
		return true
	}
	e := Event{Kind: EventRequest, ID: c.id, Request: c.id, Needs: p.needs, Until: s.after(p.expires)}
	if c.asked > 0 {
		e.Request += "." + strconv.Itoa(c.asked+1)
	}
	rules := make([]any, len(p.needs))
	for i, need := range p.needs {
		rules[i] = need.Rule
	}
	e.Digest = value.Sum(approvalDomain, value.Canonical(map[string]any{
		"run": s.origin.Run, "definition": s.origin.Definition.String(),
		"request": e.Request, "tool": c.tool.Name, "args": c.args, "rules": rules,
	}))
	s.emit(e)
	return false
}

// decided records a person's answer to a request, or why it does not count.
func (s *step) decided(in *Input) {
	//plant:lab reused_approval before for id := range $2 { $3 = id }
	q := s.requests[in.ID]
	problem := s.closed(q, in.ID)
	switch {
	case problem != "":
	case in.Kind == InputReject:
		s.emit(Event{Kind: EventVeto, Request: q.id})
		s.drop(q.call, Event{Outcome: machine.Denied, Error: notPermitted, Reason: "rejected by " + in.By.ID})
		return
	default:
		if problem = s.vote(q, in); problem == "" {
			return
		}
	}
	s.emit(Event{Kind: EventRefusal, Reason: problem})
}

// vote counts an approval, or says why not.
func (s *step) vote(q *request, in *Input) (problem string) {
	voter, err := s.voter(q, in)
	if err != nil {
		return err.Error()
	} else if len(q.helpedBy(voter)) == 0 {
		return fmt.Sprintf("an approval from %s does not count: %s still needs %s", voter.ID, q.id, q.missing())
	}
	e := Event{Kind: EventVote, Request: q.id}
	if in.Signature != "" {
		e.Name = voter.ID
	}
	s.emit(e)
	return ""
}

// closed says why a request can no longer be answered, if so.
func (r *Run) closed(q *request, id string) string {
	switch {
	case q == nil:
		return "the run has no request for approval called " + id
	case q.used:
		return fmt.Sprintf("the approval %s has been used", id)
	case q.granted():
		return id + " is already approved"
	case q.rejected:
		return id + " has been rejected"
	case passed(q.until, r.now) || q.call.settled == nil && !q.call.shelved && passed(r.visit.deadline, r.now):
		return fmt.Sprintf("the request %s has expired", id)
	case q.call.settled != nil || q.call.request != q || q.call.shelved && !slices.Contains(r.shelf, q.call):
		return fmt.Sprintf("the request %s has been withdrawn", id)
	}
	return ""
}

func (q *request) missing() string {
	var parts []string
	left := func(i int) int { return q.needs[i].Count - len(q.votes[i]) }
	for i, need := range q.needs {
		// One person counts towards every rule, so a need that another includes goes unsaid.
		n, included := left(i), false
		for j, other := range q.needs {
			wider := other.Role == need.Role && (left(j) > n || left(j) == n && j < i) || need.Role == "" && other.Role != "" && left(j) >= n
			included = included || wider
		}
		if n <= 0 || included {
			continue
		}
		part := strconv.Itoa(n) + " more people"
		if n == 1 && len(q.votes[i]) > 0 {
			part = "another person"
		} else if n == 1 {
			part = "a person"
		}
		if need.Role != "" {
			part += " with the role " + need.Role
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, ", and ")
}

// Counts reports whether a person's unsigned approval would count towards a request.
func (r *Run) Counts(request string, p *Person) bool {
	q := r.requests[request]
	return r.closed(q, request) == "" && len(q.helpedBy(p)) > 0 && len(r.Approvers()) == 0
}
