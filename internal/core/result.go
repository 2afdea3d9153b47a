package core

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/lang/expr"
	"github.com/pawl/pawl/internal/lang/machine"
)

// verdict is what one attempt comes to. Its status says what the tool did:
// Failed only if that is known to be nothing.
type verdict struct {
	outcome machine.Outcome
	status  Status
	problem string
}

func (s *step) takeResult(in *Input) {
	c := s.openCall(in.ID)
	if c == nil || c.attempt.number == 0 || in.Kind == InputResult && in.Attempt != c.attempt.number {
		s.emit(Event{Kind: EventLate, ID: in.ID})
		return
	}
	if c.tool.Machine != nil {
		s.childReported(c, in)
		return
	}
	switch v := s.judge(c, in.Result); {
	case c.reconciles != nil:
		s.reconciled(c, v, in.Result.Value)
	case !c.in(phaseRunning) && !c.learnsFrom(v):
		s.emit(Event{Kind: EventLate, ID: in.ID})
	case s.deferredAfter(c, v, in.Result):
	default:
		s.decideCall(c, v, Event{Last: v.outcome == machine.Succeeded}, in.Result.RetryAfterMS)
	}
}

// learnsFrom reports whether a late result of a call's latest attempt counts.
func (c *call) learnsFrom(v verdict) bool {
	if v.status == Succeeded { // even if it was taken to have failed: a retry would repeat it
		return c.tool.Effect != machine.Read
	}
	// Of an idempotent call, an earlier attempt may be the one in doubt.
	return v.status == Failed && c.in(phaseUnknown) && (c.tool.Effect == machine.Write || c.attempt.number == 1)
}

// judge says what a tool's result comes to.
func (s *step) judge(c *call, r *tool.Result) verdict {
	switch r.End {
	case tool.Answered:
	case tool.Refused:
		return verdict{machine.Failed, Failed, describe(r)}
		//plant:sim timeout-taken-for-failure previous
	case tool.TimedOut:
		return verdict{machine.TimedOut, Unknown, "the call timed out"}
	default:
		return verdict{machine.Failed, Unknown, describe(r)}
	}
	succeeded, successErr := s.saysSuccess(c, r)
	if !succeeded && s.refusedByStatus(c.tool, r.Status) {
		return verdict{machine.Failed, Failed, describe(r)}
	}
	failed, err := s.attemptMeets(c.tool.FailedIf, c, r)
	switch {
	case err != nil:
		return verdict{machine.Failed, Unknown, "failed_if: " + s.explain(err)}
	case failed && succeeded && c.tool.SucceededIf != nil:
		return verdict{machine.Failed, Unknown, "both failed_if and succeeded_if hold"}
	case failed:
		return verdict{machine.Failed, Failed, describe(r)}
	case successErr != nil:
		return verdict{machine.Failed, Unknown, "succeeded_if: " + s.explain(successErr)}
	case !succeeded && reportsSuccess(r):
		return verdict{machine.Failed, Unknown, "succeeded_if does not hold"}
	case !succeeded:
		return verdict{machine.Failed, Unknown, describe(r)}
	case r.Unfit != "":
		return verdict{machine.Invalid, Succeeded, r.Unfit}
	}
	return s.checkResult(c.tool, r.Value)
}

// saysSuccess reports whether an answer is a success by the tool's `succeeded_if`, or by its
// own account if the tool has none.
func (s *step) saysSuccess(c *call, r *tool.Result) (bool, error) {
	if c.tool.SucceededIf == nil {
		return reportsSuccess(r), nil
	}
	return s.attemptMeets(c.tool.SucceededIf, c, r)
}

func reportsSuccess(r *tool.Result) bool {
	return r.Exit == 0 && !r.IsError && (r.Status == 0 || r.Status/100 == 2)
}

// attemptMeets tests a condition on an answer. One that is absent, or that errs, is not met.
func (s *step) attemptMeets(condition *expr.Expr, c *call, r *tool.Result) (bool, error) {
	if condition == nil {
		return false, nil
	}
	met, err := condition.Test(s.with(map[string]any{
		"args": c.args, "tool": c.tool.Name, "result": r.Value,
		"exit": int64(r.Exit), "status": int64(r.Status), "is_error": r.IsError,
	}))
	return met && err == nil, err
}

// refusedByStatus reports whether an HTTP status alone shows that a call did nothing. A
// tool's `failed_if` takes the place of the list.
func (r *Run) refusedByStatus(t *machine.Tool, status int) bool {
	//plant:sim any-4xx-taken-for-refusal true
	if r.semantics.AssumesNothingDone() {
		return status/100 == 4 && status != 408 && status != 409
	}
	return t.FailedIf == nil && tool.RefusesRequest(status)
}

func (s *step) checkResult(t *machine.Tool, result any) verdict {
	if err := t.Result.Check(result); err != nil {
		return verdict{machine.Invalid, Succeeded, "the result does not fit its schema: " + s.explain(err)}
	}
	return verdict{machine.Succeeded, Succeeded, ""}
}

func describe(r *tool.Result) string {
	what := "the tool reported a failure"
	if r.Exit != 0 {
		what = fmt.Sprintf("exit status %d", r.Exit)
	} else if r.Status != 0 {
		what = "HTTP " + strconv.Itoa(r.Status)
	}
	return joined(cmp.Or(r.Error, what), r.Log)
}

// decideCall acts on a verdict: the call is settled, tried again, or unknown. e
// brings its result, and the reason if another than the tool gave the verdict.
func (s *step) decideCall(c *call, v verdict, e Event, retryAfterMS int64) {
	e.ID, e.Outcome, e.Status, e.Error = c.id, v.outcome, v.status, v.problem
	// A child has settled its own calls, so nothing is left to learn about it. Its effects
	// are its own, whatever its tool declares, and a second child would repeat them.
	final := c.child != nil && v.status != Failed
	switch {
	case final:
	case v.status == Unknown && c.tool.Effect == machine.Read:
		e.Status = Failed
	case v.status == Failed && c.mayHaveRun && !c.in(phaseUnknown):
		// That this attempt did nothing says nothing of an earlier one.
		e.Status = Unknown
	}
	switch {
	case c.doubt != nil && c.doubt.stopped != nil && e.Status == Failed:
		stopped := c.doubt.stopped
		e.Outcome, e.Limit, e.Error = stopped.Outcome, stopped.Limit, stopped.Error
	case v.outcome == machine.TimedOut && c.attempt.clipped:
		over := s.overBudget(limitTime)
		e.Outcome, e.Limit, e.Error = over.Outcome, over.Limit, over.Error
	case !final && c.source != fromAgent && v.outcome != machine.Succeeded && repeatable(c.tool.Effect, e.Status):
		e.Until = s.retryAt(&c.attempt, retryAfterMS)
	}
	switch {
	case e.Until != 0:
		e.Kind = EventRetry
	case !final && !c.unwatched && e.Status == Unknown && (s.waitsInDoubt(c) || c.tool.Reconcile != nil || s.cancelling):
		e = Event{Kind: EventUnknown, ID: c.id, Error: v.problem}
	default:
		e.Kind = EventSettle
	}
	s.emit(e)
}

// repeatable reports whether another attempt is safe. A write is repeated only
// when it is known to have done nothing.
func repeatable(effect machine.Effect, status Status) bool {
	return status == Failed || effect == machine.Read || effect == machine.Idempotent && status == Unknown
}
