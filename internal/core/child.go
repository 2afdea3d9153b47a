package core

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/lang/machine"
)

// A child is a run of its own. Its parent reserves an allowance for it, has it
// driven, and takes its report. While it waits, its call is parked.

// child is the open child of a call.
type child struct {
	allowance machine.Budget
	// began is the time that its parent had spent by then.
	began int64
	// parked says that it waits: until wake, if that is set, or until it is stirred.
	parked, stirred bool
	wake            int64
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
	// Head is the hash of its last record, which ties its journal to its parent's.
	Head value.Digest `json:"head"`
}

// Report describes the run to its parent, and gives its result.
func (r *Run) Report(head value.Digest) (*Report, any) {
	if r.end == nil {
		return &Report{Status: Waiting, Wake: r.Wake(0), Head: head}, nil
	}
	limit := cmp.Or(r.exhausted, r.short)
	return &Report{Status: r.end.Status, State: r.View().State, Cause: r.end.Outcome, Limit: limit, Spent: r.spent, Head: head}, r.end.Value
}

// Child is a child that has not reported its end.
type Child struct {
	// Run is its id, and Call and Attempt are its parent's.
	Run, Call string
	Attempt   int
	Waiting   bool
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
			open = append(open, Child{ChildID(c.id, c.try.number), c.id, c.try.number, c.child.parked})
		}
	}
	return open
}

// attach has a parked child driven again, if it has something to do.
func (s *step) attach(c *call) {
	switch {
	case !c.child.parked || !c.child.stirred && !passed(c.child.wake, s.now):
	case s.Input.Pause:
		s.pause()
	default:
		s.launch(Event{Kind: EventChildResumed, ID: c.id}, c.id)
	}
}

func (s *step) stirred(in *Input) {
	if c := s.slot(in.ID); c != nil && c.child != nil && !c.child.stirred {
		s.emit(Event{Kind: EventChildReady, ID: c.id})
	}
}

// reported takes a child's report. A child knows what became of its own calls, so
// its parent's is never unknown.
func (s *step) reported(c *call, in *Input) {
	report := in.Child
	switch {
	case c.child == nil || report == nil || report.Status == Waiting && c.child.parked:
		s.emit(Event{Kind: EventLate, ID: c.id})
	case report.Status == Waiting:
		s.emit(Event{Kind: EventChildWaits, ID: c.id, Until: report.Wake})
	default:
		v := s.judgeChild(c, in)
		e := Event{Last: v.outcome == machine.Succeeded}
		if v.outcome == machine.OverBudget {
			e.Short = report.Limit
		}
		s.decideCall(c, v, e, 0)
	}
}

// refusal reports whether an input says that a child could not be started.
func refusal(in *Input) bool { return in.Result != nil && in.Result.End == tool.Refused }

// starved reports whether a child failed for want of its parent's budget: it was
// given less than its own, or all that the parent had.
func (r *Run) starved(c *call, report *Report) bool {
	given := part(&c.child.allowance, report.Limit)
	if report.Cause != machine.OverBudget || given == nil {
		return false
	}
	left := *part(&r.budget, report.Limit) - *part(&r.spent, report.Limit)
	return *given < *part(&c.tool.Machine.Budget, report.Limit) || slices.Contains(shared, report.Limit) && *given >= left
}

// judgeChild quotes none of a child's errors, which may hold what it alone saw.
func (s *step) judgeChild(c *call, in *Input) verdict {
	name, state, report, result := c.tool.Machine.Name, s.visit.state, in.Child, in.Result
	switch {
	case refusal(in):
		return verdict{machine.Failed, Failed, describe(result)}
	case report.Status == Succeeded:
		return checkResult(c.tool, result.Value)
	case report.Status == Cancelled:
		return verdict{machine.Failed, Failed, fmt.Sprintf("the machine %s was cancelled", name)}
	case !s.starved(c, report):
		return verdict{machine.Failed, Failed, joined(fmt.Sprintf("the machine %s failed in %s", name, cmp.Or(report.State, c.tool.Machine.Start.Name)), string(report.Cause))}
	case report.Limit == limitTime && c.child.allowance.TimeMS == state.Deadline.Milliseconds():
		return verdict{machine.TimedOut, Failed, fmt.Sprintf("the machine %s did not finish within %s", name, state.Deadline)}
	}
	return verdict{machine.OverBudget, Failed, fmt.Sprintf("the machine %s spent its share of the run's budget (%s)", name, report.Limit)}
}

// handedOff ends the run as the child that took it over ended.
func (s *step) handedOff(c *call) {
	e, report := Event{Kind: EventEnd, Status: Failed, Outcome: c.settled.Outcome, Error: c.settled.Error}, s.Input.Child
	switch {
	case e.Outcome == machine.Succeeded:
		e = Event{Kind: EventEnd, Status: Succeeded, Value: c.result}
	case e.Outcome == machine.Failed && report != nil:
		e.Status, e.Outcome, e.Value = report.Status, report.Cause, s.Input.Result.Value
	}
	s.emit(e)
}

// applyToChild makes the changes that an event brings to a call of a machine. It
// reports whether that is all.
func (r *Run) applyToChild(c *call, in *Input, e *Event) (done bool, err error) {
	needsOpen := slices.Contains([]EventKind{EventChildWaits, EventLost, EventChildReady, EventChildResumed}, e.Kind)
	if needsOpen && c.child == nil || e.Kind == EventDispatch && c.child != nil {
		return true, fmt.Errorf("the child of %q is out of step", c.id)
	}
	switch e.Kind {
	case EventDispatch:
		c.child = &child{allowance: *cmp.Or(e.Allowance, &machine.Budget{}), began: r.spent.TimeMS}
		*part(&r.spent, r.childLimit())++
		return false, nil
	case EventChildWaits, EventLost:
		c.try.flying, c.child.parked, c.child.wake = false, true, e.Until
		c.child.stirred = c.child.stirred || e.Kind == EventLost
	case EventChildReady:
		r.stir(c)
	case EventChildResumed:
		c.try.flying, c.child.parked, c.child.stirred, c.child.wake = true, false, false, 0
	default:
		if c.child != nil && in.Child != nil && (e.Kind == EventSettle || e.Kind == EventRetry) {
			//plant:sim child-spending-not-charged skip
			r.charge(&in.Child.Spent)
			// A crash hides from the parent the time for which its child had worked.
			r.spent.TimeMS = max(r.spent.TimeMS, c.child.began+min(in.Child.Spent.TimeMS, c.child.allowance.TimeMS))
			c.child = nil
		}
		return false, nil
	}
	return true, nil
}

func (r *Run) stir(c *call) {
	c.child.stirred, r.restless = true, r.restless || c.child.parked
}
