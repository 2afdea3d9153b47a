package core

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/lang/machine"
)

// To say that a write did nothing lets it be made again, and to say that it succeeded lets
// the run go on as if it had. So an unknown call is settled only by people who could have
// approved it, or the call of any ancestor that led to it, and they must all say the same.

const (
	resolutionDomain = "pawl/resolution/1"
	starterSettles   = "%s started this run, so someone else must settle a call that needed approval"
	noOutcome        = `its outcome is neither "succeeded" nor "failed"`
)

// statement is one person's word on what became of an unknown call.
type statement struct {
	by      Person
	outcome machine.Outcome
	result  any
}

// resolvers gives who must agree to settle a call, or the calls of its child. If it gives
// nobody, any one person may.
func (r *Run) resolvers(c *call) []Need {
	if r.semantics.AnyoneDecides() {
		return nil
	}
	needs := slices.Concat(r.origin.Resolvers, c.approvedUnder)
	for i := range needs {
		needs[i].See, needs[i].Amend, needs[i].Escalate = nil, nil, nil
	}
	return needs
}

// resolverKeys gives the keys of which one must sign a statement about a call, if any must.
func (r *Run) resolverKeys(c *call) (keys []machine.Approver) {
	if len(c.approvedUnder) > 0 {
		keys = r.Approvers()
	}
	if len(r.origin.Resolvers) > 0 {
		keys = slices.Concat(keys, r.origin.Approvers)
	}
	return keys
}

// ResolutionDigest is what a person signs to say that an attempt at a call had an outcome.
func ResolutionDigest(run, call string, attempt int, outcome machine.Outcome, result any) value.Digest {
	return value.Sum(resolutionDomain, value.Canonical(map[string]any{
		"run": run, "call": call, "attempt": int64(attempt), "outcome": string(outcome), "result": result,
	}))
}

// resolve records a person's word on an unknown call, or why it does not count.
func (s *step) resolve(in *Input) {
	var err error
	c := s.openCall(in.ID)
	// Only a person can know that the agent which was to perform a call has gone.
	orphaned := c != nil && c.withAgent() && !c.unwatched && !s.semantics.AgentCallsBlock()
	switch {
	case c != nil && c.in(phaseRunning) && !orphaned:
		err = fmt.Errorf("%s is still under way; after a crash, resume the run first", in.ID)
	case c == nil || !c.in(phaseUnknown) && !orphaned:
		err = fmt.Errorf("the outcome of %s is not waiting to be settled", in.ID)
		//plant:sim stale-resolve-honoured false
	case in.Attempt != 0 && in.Attempt != c.attempt.number:
		err = fmt.Errorf("it is attempt %d at %s whose outcome is unknown, not attempt %d", c.attempt.number, in.ID, in.Attempt)
	case len(s.resolvers(c)) == 0:
		s.stopAwaitingReport(c)
		s.endDoubt(c, in.Outcome, Event{Last: true, Reason: "resolved by " + in.By.ID}, in.Value)
	default:
		err = s.attest(c, in)
	}
	if err != nil {
		s.emit(Event{Kind: EventRefusal, Reason: err.Error()})
	}
}

// stopAwaitingReport makes a call unknown if its agent has yet to report.
func (s *step) stopAwaitingReport(c *call) {
	if c.withAgent() {
		s.emit(Event{Kind: EventUnknown, ID: c.id, Error: "the agent did not report"})
	}
}

// attest counts one person's statement, and settles the call once enough people agree.
func (s *step) attest(c *call, in *Input) error {
	digest := ResolutionDigest(s.origin.Run, c.id, c.attempt.number, in.Outcome, in.Value)
	keys := s.resolverKeys(c)
	if len(keys) > 0 && in.Signature == "" && !s.inheriting {
		return fmt.Errorf("approving %s took a signature, so settling it does too; the digest to sign for this outcome is %s", c.id, digest)
	}
	person, err := s.speaker(keys, digest, in)
	if err != nil {
		return err
		//plant:sim revoked-resolver-has-last-word false
	} else if s.revoked(*person) {
		return fmt.Errorf("the token of %s has been revoked", person.ID)
		//plant:sim starter-resolves false
	} else if in.By.Via != Asserted && strings.EqualFold(in.By.ID, s.origin.Principal.ID) {
		return fmt.Errorf(starterSettles, in.By.ID)
	} else if len(keys) > 0 && in.By.Via != Asserted && strings.EqualFold(person.ID, s.origin.Principal.ID) {
		return fmt.Errorf(starterSettles, person.ID)
	}
	agreed := newTally(s.resolvers(c))
	for _, said := range cmp.Or(c.doubt, &doubt{}).statements {
		//plant:sim revoked-resolver-counted true 3/3
		if said.outcome == in.Outcome && value.Equal(said.result, in.Value) && !s.revoked(said.by) {
			agreed.count(said.by)
		}
	}
	if len(agreed.helpedBy(person)) == 0 {
		return fmt.Errorf("the word of %s does not count: to settle %s as %s still needs %s", person.ID, c.id, in.Outcome, agreed.missing())
	}
	s.stopAwaitingReport(c)
	e := Event{Kind: EventAttest, ID: c.id}
	if len(keys) > 0 {
		e.Name = person.ID
	}
	s.emit(e)
	if agreed.count(*person); agreed.granted() {
		s.endDoubt(c, in.Outcome, Event{Last: true, Reason: "resolved by " + strings.Join(agreed.approvers(), ", ")}, in.Value)
	}
	return nil
}

// applyAttest lets a person's statement replace any that they made before.
func (r *Run) applyAttest(c *call, in *Input, e *Event) error {
	if in.By == nil {
		return errors.New("there is nobody to say what became of the call")
	}
	said := statement{r.recordedSpeaker(r.resolverKeys(c), in, e), in.Outcome, in.Value}
	c.doubt.statements = slices.DeleteFunc(c.doubt.statements, func(other statement) bool { return strings.EqualFold(other.by.ID, said.by.ID) })
	c.doubt.statements = append(c.doubt.statements, said)
	return nil
}

// describeDoubt fills in what a person needs to know to settle an unknown call.
func (r *Run) describeDoubt(c *call, w *Waiter) {
	w.Kind, w.Attempt, w.Reason, w.Until = ForUnknown, c.attempt.number, c.doubt.problem, c.doubt.askAgain
	if problem := c.doubt.reconcileProblem; problem != "" && w.Until != 0 {
		w.Reason += "; reconcile will be asked again: " + problem
	} else if problem == noOutcome {
		w.Reason += `; and reconcile did not answer {"outcome": "succeeded"} or {"outcome": "failed"}`
	} else if problem != "" {
		w.Reason += "; and reconcile gave no answer: " + problem
	}
	w.Needs = r.resolvers(c)
	if len(w.Needs) == 0 {
		return
	}
	w.Signed = len(r.resolverKeys(c)) > 0
	nobody := newTally(w.Needs)
	w.Reason += "; settling it takes " + strings.ReplaceAll(nobody.missing(), " more people", " people who agree")
	for _, said := range c.doubt.statements {
		w.Approvers = append(w.Approvers, said.by.ID)
		w.Reason += fmt.Sprintf("; %s says that it %s", said.by.ID, said.outcome)
	}
}
