package core

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/lang/machine"
)

// verdict is what one attempt comes to. Its status says what the tool did:
// Failed only if that is known to be nothing.
type verdict struct {
	outcome machine.Outcome
	status  Status
	problem string
}

func (s *step) returned(in *Input) {
	c := s.slot(in.ID)
	if c == nil || c.settled != nil || c.try.number == 0 || in.Kind == InputResult && in.Attempt != c.try.number {
		s.emit(Event{Kind: EventLate, ID: in.ID})
		return
	}
	if c.tool.Machine != nil {
		s.reported(c, in)
		return
	}
	switch v := s.judge(c, in.Result); {
	case c.about != nil:
		s.reconciled(c, v, in.Result.Value)
	case !c.try.flying && !c.learnsFrom(v):
		s.emit(Event{Kind: EventLate, ID: in.ID})
	default:
		s.decideCall(c, v, Event{Last: v.outcome == machine.Succeeded}, in.Result.RetryAfterMS)
	}
}

// learnsFrom reports whether a late result of a call's latest attempt counts.
func (c *call) learnsFrom(v verdict) bool {
	switch v.status {
	case Succeeded: // even if it was taken to have failed: a retry would repeat it
		return c.tool.Effect != machine.Read
	case Failed: // of an idempotent call, an earlier attempt may be the one in doubt
		return c.unknown && (c.tool.Effect == machine.Write || c.try.number == 1)
	}
	return false
}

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
	if r.Status/100 == 4 && r.Status != 408 && r.Status != 409 {
		return verdict{machine.Failed, Failed, describe(r)}
	}
	if c.tool.FailedIf != nil {
		failed, err := c.tool.FailedIf.Test(s.with(map[string]any{
			"args": c.args, "tool": c.tool.Name, "result": r.Value,
			"exit": int64(r.Exit), "status": int64(r.Status), "is_error": r.IsError,
		}))
		if err != nil {
			return verdict{machine.Failed, Unknown, "failed_if: " + err.Error()}
		} else if failed {
			return verdict{machine.Failed, Failed, describe(r)}
		}
	}
	switch {
	case r.Exit != 0 || r.IsError || r.Status != 0 && r.Status/100 != 2:
		return verdict{machine.Failed, Unknown, describe(r)}
	case r.Unfit != "":
		return verdict{machine.Invalid, Succeeded, r.Unfit}
	}
	return checkResult(c.tool, r.Value)
}

func checkResult(t *machine.Tool, result any) verdict {
	if err := t.Result.Check(result); err != nil {
		return verdict{machine.Invalid, Succeeded, "the result does not fit its schema: " + err.Error()}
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
	switch {
	case v.status == Unknown && c.tool.Effect == machine.Read:
		e.Status = Failed
	case v.status == Failed && c.doubted && !c.unknown:
		// That this attempt did nothing says nothing of an earlier one.
		e.Status = Unknown
	}
	switch {
	case c.stopped != nil && e.Status == Failed:
		e.Outcome, e.Limit, e.Error = c.stopped.Outcome, c.stopped.Limit, c.stopped.Error
	case v.outcome == machine.TimedOut && c.try.clipped:
		over := s.overBudget(limitTime)
		e.Outcome, e.Limit, e.Error = over.Outcome, over.Limit, over.Error
	case c.child != nil && e.Status == Succeeded: // its effects are its own, whatever is declared
	case v.outcome != machine.Succeeded && repeatable(c.tool.Effect, e.Status):
		e.Until = s.retryAt(&c.try, retryAfterMS)
	}
	switch {
	case e.Until != 0:
		e.Kind = EventRetry
	case e.Status == Unknown && (c.tool.Effect == machine.Write || c.tool.Reconcile != nil || s.cancelling):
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
