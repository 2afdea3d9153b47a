package core

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/lang/machine"
)

const (
	approvalDomain  = "pawl/approval/1"
	approvalExpired = "the approval expired"
	rejectedBy      = "rejected by "
)

// request asks people to approve one exact call.
type request struct {
	tally
	id     string
	call   *call
	digest value.Digest
	// since is when people were first asked about the call, however it has been corrected since.
	since, until int64
	// used says that a call has been dispatched on it.
	used, rejected, withdrawn, amended bool
}

func (r *Run) applyRequest(c *call, e *Event) {
	q := &request{tally: newTally(e.Needs), id: e.Request, call: c, digest: e.Digest, since: r.now, until: e.Until}
	if c.correction != nil && c.attempt.number == 0 {
		q.since, c.correction.needs = c.correction.since, e.Needs
		c.correction.expires = time.Duration(max(e.Until-r.now, 0)) * time.Millisecond
	}
	c.requestCount++
	c.request, c.attempt.due, r.requests[e.Request] = q, 0, q
}

// grantFor finds the approval that was given ahead for a call: the latest that is still in
// force, or else one that has expired. c is nil if the call has not been admitted. A new call
// takes it whether or not the rules now ask for it, so that it is never left for a later call.
func (s *step) grantFor(c *call, p *proposal) (found *request) {
	if s.visit.state.Work == machine.Approve || c != nil && (c.request != nil || c.requestCount > 0 || c.attempt.number > 0 && len(p.needs) == 0) {
		return nil
	}
	for _, q := range slices.Clone(s.grants) {
		if !q.call.same(p.tool, p.args) || !s.stillGranted(q) {
			continue
		}
		if found == nil || passed(found.until, s.now) || !passed(q.until, s.now) && !s.semantics.UnnamedApprovals() {
			found = q
		}
	}
	return found
}

// unusedRequests lists the requests on which a call could yet start.
func (r *Run) unusedRequests() []*request {
	requests := slices.Clone(r.grants)
	for _, c := range slices.Concat(r.visit.calls, r.setAside) {
		if c.request != nil && !c.request.used && !c.in(phaseSettled) {
			requests = append(requests, c.request)
		}
	}
	return requests
}

// stillGranted takes back the votes of tokens that have been revoked, and reports whether
// the request has all that it needs without them.
func (s *step) stillGranted(q *request) bool {
	for _, voter := range slices.Clone(q.voters) {
		//plant:sim revoked-vote-counted false
		if !q.used && s.revoked(voter) {
			s.emit(Event{Kind: EventWithdraw, Request: q.id, Name: voter.ID})
		}
	}
	return q.granted()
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
	if c.request != nil && !s.stillGranted(c.request) && c.in(phaseAsking) {
		// Nothing would wake the run for a deadline that has passed already.
		//plant:sim overdue-request-reopened skip
		s.dropIfOverdue(c)
		return false
	}
	// A corrected call that has lost its approval asks again, even if no rule objects to it.
	if c.correction != nil && c.request == nil && c.attempt.number == 0 && len(p.needs) == 0 {
		p.needs, p.expires = c.correction.needs, c.correction.expires
	}
	if len(p.needs) == 0 || c.request != nil && c.request.covers(p.needs) {
		return true
	}
	// A rule that came into force meanwhile would ask again, and nobody could answer any more.
	if c.requestCount > 0 && passed(s.visit.deadline, s.now) && !s.semantics.UnorderedChecks() {
		s.dropIfOverdue(c)
		return false
	}
	s.askPeople(c, p)
	return false
}

// askPeople makes a new request for what the gate has found that a call needs.
func (s *step) askPeople(c *call, p *proposal) {
	e := Event{Kind: EventRequest, ID: c.id, Request: c.id, Needs: p.needs, Until: s.after(p.expires)}
	if c.requestCount > 0 {
		e.Request += "." + strconv.Itoa(c.requestCount+1)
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
	s.escalate(c.request)
}

// takeAnswer records a person's answer to a request, or why it does not count.
func (s *step) takeAnswer(in *Input) {
	//plant:lab reused_approval before for id := range $2 { $3 = id }
	q := s.requests[in.ID]
	if q != nil && !q.amended && !q.call.in(phaseSettled) { // A revoked vote must not keep out another.
		s.stillGranted(q)
		s.escalate(q)
	}
	problem := s.whyClosed(q, in.ID)
	if problem == "" && in.Kind == InputReject {
		problem = s.whyMayNotReject(q, in.By)
	}
	switch {
	case problem != "":
	case in.Kind == InputReject:
		s.emit(Event{Kind: EventVeto, Request: q.id})
		s.drop(q.call, Event{Outcome: machine.Denied, Error: notPermitted, Reason: rejectedBy + in.By.ID})
	default:
		problem = s.vote(q, in)
	}
	if problem != "" {
		s.emit(Event{Kind: EventRefusal, Reason: problem})
	}
}

// vote counts an approval, which may come with a correction, or says why not.
func (s *step) vote(q *request, in *Input) (problem string) {
	digest := q.digest
	args, givesArgs := in.Value.(map[string]any)
	if givesArgs {
		digest = AmendmentDigest(q.digest, args)
	}
	voter, err := s.speaker(s.Approvers(), digest, in)
	switch {
	case err != nil:
		return err.Error()
	case givesArgs && len(q.call.changesIn(args)) > 0:
		return s.amend(q, voter, args)
	case len(q.helpedBy(voter)) == 0:
		return fmt.Sprintf("an approval from %s does not count: %s still needs %s", voter.ID, q.id, q.missing())
	}
	s.recordVote(q, voter)
	return ""
}

func (s *step) recordVote(q *request, voter *Person) {
	e := Event{Kind: EventVote, Request: q.id}
	if s.Input.Signature != "" {
		e.Name = voter.ID
	}
	s.emit(e)
}

// whyClosed says why a request can no longer be answered, if so.
func (r *Run) whyClosed(q *request, id string) string {
	switch {
	case q == nil:
		return "the run has no request for approval called " + id
	case q.amended:
		return fmt.Sprintf("%s has corrected the call, so %s no longer stands; read the call as it is now", q.call.correction.by, id)
	case q.used:
		return fmt.Sprintf("the approval %s has been used", id)
	case q.granted():
		return id + " is already approved"
	case q.rejected:
		return id + " has been rejected"
	case passed(q.until, r.now) || q.call.in(inState) && passed(r.visit.deadline, r.now):
		return fmt.Sprintf("the request %s has expired", id)
	case q.call.in(phaseSettled) || q.call.request != q || q.call.in(phaseSetAside) && !slices.Contains(r.setAside, q.call):
		return fmt.Sprintf("the request %s has been withdrawn", id)
	}
	return ""
}

// Counts reports whether a person's unsigned approval would count towards a request.
func (r *Run) Counts(request string, p *Person) bool {
	q := r.requests[request]
	return r.whyClosed(q, request) == "" && len(q.helpedBy(p)) > 0 && len(r.Approvers()) == 0
}

func (r *Run) applyAnswer(in *Input, e *Event) error {
	q := r.requests[e.Request]
	if q == nil || in.By == nil {
		return fmt.Errorf("there is no request %q, or nobody to answer it", e.Request)
	}
	if e.Kind == EventVeto {
		q.rejected, r.denial = true, q.call.tool.Name+": rejected by "+in.By.ID
		if q.call.source == fromAgent {
			r.rejected = append(r.rejected, q.call)
		}
		return nil
	}
	q.count(r.recordedSpeaker(r.Approvers(), in, e))
	q.call.followRequest()
	if !q.granted() {
		return nil
	}
	if q.call.in(phaseSetAside) {
		r.forgetSetAside(q.call)
		r.grants = append(r.grants, q)
	}
	// A listen state that was waiting for people has its idle time to start.
	r.needsTick = r.needsTick || !q.call.in(phaseSetAside) || r.visit.state.Idle > 0
	return nil
}

// applyWithdraw takes back one person's vote, which opens the request again, or else closes
// it altogether. A call that has lost an approval given ahead asks afresh.
func (r *Run) applyWithdraw(e *Event) error {
	q := r.requests[e.Request]
	if q == nil || q.used {
		return fmt.Errorf("there is no unused request %q", e.Request)
	}
	q.withdrawn = e.Name == ""
	q.recountWithout(func(p Person) bool { return q.withdrawn || p.ID == e.Name })
	if q.granted() {
		return nil
	}
	wasGrant := slices.Contains(r.grants, q)
	r.grants = slices.DeleteFunc(r.grants, func(other *request) bool { return other == q })
	if q.withdrawn {
		r.forgetSetAside(q.call)
	} else if wasGrant && q.call.in(phaseSetAside) {
		r.setAside = append(r.setAside, q.call)
	}
	for c := range r.visit.liveCalls() {
		if c.request == q && (c != q.call || q.withdrawn) {
			c.request = nil
		}
		c.followRequest()
	}
	return nil
}
