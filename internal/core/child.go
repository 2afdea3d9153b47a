package core

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/lang/trust"
)

// A child is a run of its own. Its parent reserves an allowance for it, has it
// driven, and takes its report. While it waits, nothing drives it.

// child is the open child of a call.
type child struct {
	allowance machine.Budget
	// parentTimeAtStart is the time that its parent had spent by then.
	parentTimeAtStart int64
	// labelled says that it is told where its input came from: as things stood after so many
	// arrivals, and with another run of the family writing beside it or not.
	labelled, besideWriter bool
	arrivalsAtStart        int
	// A child that waits is driven again at wake, if that is set, or once it is ready.
	ready bool
	wake  int64
}

// Report is how a child stood when its driver left it.
type Report struct {
	Status Status          `json:"status"`
	State  string          `json:"state,omitzero"`
	Cause  machine.Outcome `json:"cause,omitzero"`
	// Limit names the part of its budget that stopped it or its own child, if any.
	Limit string         `json:"limit,omitzero"`
	Spent machine.Budget `json:"spent,omitzero"`
	Wake  int64          `json:"wake,omitzero"`
	// WroteNothing says, of a child that has ended, that none of its writes or its
	// descendants' can have taken effect.
	WroteNothing bool `json:"wrote_nothing,omitzero"`
	// Trust is what it knows of its result.
	Trust *trust.Handover `json:"trust,omitzero"`
	// Final says that a final call of its own, or of a descendant, has succeeded.
	Final bool `json:"final,omitzero"`
	// Head is the hash of its last record, which ties its journal to its parent's.
	Head value.Digest `json:"head"`
}

// Report describes the run to its parent, and gives its result.
func (r *Run) Report(head value.Digest) (*Report, any) {
	if r.end == nil {
		return &Report{Status: Waiting, Wake: r.Wake(0), Head: head}, nil
	}
	return &Report{
		Status: r.end.Status, State: r.View().State, Cause: r.end.Outcome, Limit: cmp.Or(r.spentLimit, r.shortLimit), Spent: r.spent,
		WroteNothing: !r.wrote && !r.semantics.AssumesNothingDone(), Final: slices.ContainsFunc(r.ledger.listed, (*call).isFinal),
		Trust: r.handBack(), Head: head,
	}, r.end.Value
}

// Child is a child that has not reported its end.
type Child struct {
	// Run is its id, and Call and Attempt are its parent's.
	Run, Call string
	Attempt   int
	Waiting   bool
	// Resolvers is what its [Origin] is given.
	Resolvers []Need
}

// ChildID names the run for an attempt at a call.
func ChildID(call string, attempt int) string {
	if attempt > 1 {
		return call + "." + strconv.Itoa(attempt)
	}
	return call
}

// Children lists the run's open children.
func (r *Run) Children() (open []Child) {
	if r.visit == nil {
		return nil
	}
	for c := range r.visit.liveCalls() {
		if c.child != nil {
			open = append(open, Child{ChildID(c.id, c.attempt.number), c.id, c.attempt.number, c.in(phaseChildWaits), r.resolvers(c)})
		}
	}
	return open
}

// resumeChild has a waiting child driven again, if it has something to do.
func (s *step) resumeChild(c *call) {
	switch {
	case !c.in(phaseChildWaits) || !c.child.ready && !passed(c.child.wake, s.now):
	case s.Input.Pause:
		s.pause()
	default:
		s.launch(Event{Kind: EventChildResumed, ID: c.id}, c.id)
	}
}

func (s *step) childReady(in *Input) {
	if c := s.openCall(in.ID); c != nil && c.child != nil && !c.child.ready {
		s.emit(Event{Kind: EventChildReady, ID: c.id})
	}
}

// childReported takes a child's report. A child knows what became of its own calls, so
// its parent never waits to learn more.
func (s *step) childReported(c *call, in *Input) {
	report := in.Child
	switch {
	case c.child == nil || report == nil || report.Status == Waiting && c.in(phaseChildWaits):
		s.emit(Event{Kind: EventLate, ID: c.id})
	case report.Status == Waiting:
		wake := report.Wake
		// After a clock has gone back, a time can have passed for this run and not for its child,
		// which would then be driven again and again with nothing to do.
		if wake > in.At && !s.semantics.WakesChildEarly() {
			wake = max(wake, s.now+1)
		}
		s.emit(Event{Kind: EventChildWaits, ID: c.id, Until: wake})
	default:
		v := s.judgeChild(c, in)
		//plant:sim failed-child-assumed-idle false
		if v.status == Failed && childMayHaveWritten(in) && !s.semantics.AssumesNothingDone() {
			v.status, v.problem = Unknown, v.problem+", after a write that may have taken effect"
		}
		e := Event{Last: v.outcome == machine.Succeeded}
		if v.outcome == machine.OverBudget {
			e.Short = report.Limit
		}
		s.decideCall(c, v, e, 0)
	}
}

// childRefused reports whether an input says that a child could not be started.
func childRefused(in *Input) bool { return in.Result != nil && in.Result.End == tool.Refused }

func childMayHaveWritten(in *Input) bool { return !childRefused(in) && !in.Child.WroteNothing }

// lackedBudget reports whether a child failed for want of its parent's budget: it was
// given less than its own, or all that the parent had.
func (r *Run) lackedBudget(c *call, report *Report) bool {
	given := budgetPart(&c.child.allowance, report.Limit)
	if report.Cause != machine.OverBudget || given == nil {
		return false
	}
	if report.Limit == limitUSD && !r.budget.USD.Valid {
		return false
	}
	left := *budgetPart(&r.budget, report.Limit) - *budgetPart(&r.spent, report.Limit)
	return *given < *budgetPart(new(ownBudget(c.tool.Machine)), report.Limit) || slices.Contains(sharedLimits, report.Limit) && *given >= left
}

// judgeChild quotes none of a child's errors, which may hold what it alone saw.
func (s *step) judgeChild(c *call, in *Input) verdict {
	name, state, report, result := c.tool.Machine.Name, s.visit.state, in.Child, in.Result
	switch {
	case childRefused(in):
		return verdict{machine.Failed, Failed, describe(result)}
	case report.Status == Succeeded:
		return s.checkResult(c.tool, result.Value)
	case report.Status == Cancelled:
		return verdict{machine.Failed, Failed, fmt.Sprintf("the machine %s was cancelled", name)}
	case !s.lackedBudget(c, report):
		return verdict{machine.Failed, Failed, joined(fmt.Sprintf("the machine %s failed in %s", name, cmp.Or(report.State, c.tool.Machine.Start.Name)), string(report.Cause))}
	case report.Limit == limitTime && c.child.allowance.TimeMS == state.Deadline.Milliseconds():
		return verdict{machine.TimedOut, Failed, fmt.Sprintf("the machine %s did not finish within %s", name, state.Deadline)}
	}
	return verdict{machine.OverBudget, Failed, fmt.Sprintf("the machine %s spent its share of the run's budget (%s)", name, report.Limit)}
}

// handedOff ends the run as the child that took it over ended.
func (s *step) handedOff(c *call) {
	e, report := Event{Status: Failed, Outcome: c.settled.Outcome, Error: c.settled.Error}, s.Input.Child
	switch {
	case e.Outcome == machine.Succeeded:
		e = Event{Status: Succeeded, Value: c.result}
	case e.Outcome == machine.Failed && report != nil:
		e.Status, e.Outcome, e.Value = report.Status, report.Cause, s.Input.Result.Value
	}
	s.endRun(e)
}

// applyToChild makes the changes that an event brings to a call's child. It reports
// whether there are no others to make.
func (r *Run) applyToChild(c *call, in *Input, e *Event) (done bool, err error) {
	aboutChild := slices.Contains([]EventKind{EventChildWaits, EventChildReady, EventChildResumed}, e.Kind)
	switch {
	case e.Kind == EventDispatch && c.tool.Machine != nil:
		c.child = &child{allowance: *cmp.Or(e.Allowance, &machine.Budget{}), parentTimeAtStart: r.spent.TimeMS}
		if r.m.UsesTrust || r.origin.Trust != nil {
			c.child.labelled, c.child.besideWriter, c.child.arrivalsAtStart = true, r.besideWriter(c, true), len(r.arrivals)
		}
		*budgetPart(&r.spent, r.childLimit())++
		return false, nil
	case c.child == nil && aboutChild:
		return true, fmt.Errorf("the call %q has no child", c.id)
	case c.child == nil:
		return false, nil
	case e.Kind == EventChildWaits || e.Kind == EventLost:
		c.child.wake, c.child.ready = e.Until, c.child.ready || e.Kind == EventLost
	case e.Kind == EventChildReady:
		r.markChildReady(c)
	case e.Kind == EventChildResumed:
		c.child.ready, c.child.wake = false, 0
	case in.Child != nil && (e.Kind == EventSettle || e.Kind == EventRetry):
		//plant:sim child-spending-not-charged skip
		r.charge(&in.Child.Spent)
		// A crash hides from the parent the time for which its child had worked.
		r.spent.TimeMS = max(r.spent.TimeMS, c.child.parentTimeAtStart+min(in.Child.Spent.TimeMS, c.child.allowance.TimeMS))
		c.child, c.childWrote = nil, c.childWrote || childMayHaveWritten(in)
		c.childFinal = c.childFinal || in.Child.Final
		r.wrote = r.wrote || c.childWrote
		return false, nil
	default:
		return true, fmt.Errorf("the child of %q has not reported", c.id)
	}
	return true, nil
}

func (r *Run) markChildReady(c *call) {
	c.child.ready, r.needsTick = true, r.needsTick || c.in(phaseChildWaits)
}
