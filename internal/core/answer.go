package core

import (
	"strings"

	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/lang/machine"
)

// Stage is how far an outside agent's call has come.
type Stage string

// The stages. Only StageDone and StageUnknown leave the agent nothing to do or to wait for.
const (
	StageQueued   Stage = "queued"   // it is to be proposed again
	StageApproval Stage = "approval" // it waits for people
	StagePerform  Stage = "perform"  // the agent is to perform it, and report
	StageRunning  Stage = "running"  // pawl is performing it
	StageUnknown  Stage = "unknown"  // it may have taken effect, and is settled later
	StageDone     Stage = "done"
)

// Objection is one reason for a refusal, and the rule that has it, if one does.
type Objection struct {
	Rule   string       `json:"rule,omitzero"`
	From   machine.From `json:"from,omitzero" enum:"policy,edit" doc:"Where the rule is from, if not from the run's own definition."`
	Reason string       `json:"reason"`
}

// Erred reports whether the rule objects only because it could not be evaluated.
func (o Objection) Erred() bool {
	return strings.HasPrefix(o.Reason, ruleErred) || strings.HasPrefix(o.Reason, seeErred)
}

// Answer is how an outside agent's call stands. It shares memory with the run.
type Answer struct {
	Stage Stage
	// Call is set once it is admitted. Args then include those that are bound.
	Call string
	Args map[string]any
	// Corrected, unless nil, are the arguments as people corrected them, without those that are bound.
	// With a Call, it has them, and Correction tells a model so. Without one, the agent is to make that call instead.
	Corrected  map[string]any
	Correction string

	// Request and Needs are set while it is at StageApproval. Until, unless zero, is when
	// that ends by itself, or by when the agent must report.
	Request string
	Needs   []Need
	Until   int64

	// Outcome is set once it is at StageDone, and Status too if it ran.
	Outcome machine.Outcome
	Status  Status
	Result  any
	// Raw, unless nil, is what the tool gave, be that a success or an error. An agent gets
	// it in place of Result.
	Raw *tool.Raw
	// Told is all that a model may learn of a call that has not succeeded.
	// Objections are for people.
	Told       string
	Objections []Objection
	// Held says why a call at StageQueued waits, if an operator must let it go on. A model may read it.
	Held string
	// Observed are the objections that were not enforced, once it has started.
	Observed []Observation
}

// withRejection tells an agent if it was a person who said no, so that it does not look for a rule
// to satisfy. Who that was, and their note, stay with the people.
func withRejection(told string, objections []Objection) string {
	if told == notPermitted && len(objections) == 1 && objections[0].Rule == "" && strings.HasPrefix(objections[0].Reason, rejectedBy) {
		return told + ": a person rejected it"
	}
	return told
}

// Answer says how the call that was proposed under a ticket stands.
func (r *Run) Answer(name string) Answer {
	t, closed := r.tickets[name], r.closedToCalls()
	switch {
	case closed != "" && (t == nil || t.call != nil && t.call.in(phaseSetAside)):
		a := Answer{Stage: StageDone, Outcome: machine.Denied, Told: closed, Objections: []Objection{{Reason: closed}}}
		if r.spentLimit != "" {
			a.Outcome = machine.OverBudget
		}
		return a
	case t.due():
		return Answer{Stage: StageQueued}
	case t.call == nil:
		return Answer{Stage: StageDone, Outcome: t.declined.Outcome, Told: withRejection(t.declined.Error, t.objections), Objections: t.objections, Corrected: t.declined.Args}
	}
	c := t.call
	a := Answer{Stage: StageRunning, Call: c.id, Args: c.args, Observed: c.observed, Raw: c.raw}
	if note := c.correctionNote(); note != "" && c.attempt.number > 0 {
		a.Corrected, a.Correction = unbound(c.tool, c.args), note
	}
	switch e := c.settled; {
	case e != nil:
		a.Stage, a.Outcome, a.Status, a.Result, a.Objections = StageDone, e.Outcome, e.Status, c.result, c.objections
		if told, isError := observation(c); isError {
			a.Told = told
		}
		if e.Outcome == machine.Denied && e.Reason != "" {
			a.Objections = []Objection{{Reason: e.Reason}}
			a.Told = withRejection(a.Told, a.Objections)
		}
	case c.leftUnknown():
		a.Stage, a.Status, a.Told = StageUnknown, Unknown, "the call may have taken effect: "+c.doubt.problem
	case c.in(phaseAsking | phaseSetAside):
		a.Stage, a.Request, a.Needs, a.Until = StageApproval, c.request.id, c.request.needs, c.request.until
	case c.withAgent():
		a.Stage, a.Until = StagePerform, c.reportBy
	}
	return a
}
