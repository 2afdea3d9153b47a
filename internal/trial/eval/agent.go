package eval

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/backend/footprint"
	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/runner"
)

// call plays an outside agent for one call: it proposes it, performs it if it is external,
// and holds the gate's answer to what the step expects.
func (t *trial) call(ctx context.Context, s *step) error {
	t.setCalling(s)
	defer t.setCalling(nil)
	proposal := runner.Proposal{Key: fmt.Sprint("step-", t.Run.Records()), Tool: s.in.Name, Args: s.in.Args, By: s.in.By}
	if called := t.Run.Machine().Tools[s.in.Name]; footprint.Wanted(called) {
		proposal.Args = t.withFootprint(called, s.in.Args)
	}
	answer := core.Answer{Stage: core.StageQueued}
	// A call stays queued while the run has other work, and for good once a turn changes nothing.
	for records := int64(-1); answer.Stage == core.StageQueued && records != t.Run.Records(); {
		records = t.Run.Records()
		var err error
		if answer, err = t.turn(ctx, proposal); err != nil {
			refusal, err := refusalIn(err)
			if err == nil {
				t.fail(s, "the call on line %d can't be made: %s", s.line, refusal)
			}
			return err
		}
	}
	t.judgeCall(s, answer)
	return nil
}

// withFootprint gives a call's arguments as a hook would, were its agent at the top of the workspace.
func (t *trial) withFootprint(called *machine.Tool, written string) string {
	parsed, _ := value.Parse([]byte(written)) // The step wrote them from an object.
	args, _ := parsed.(map[string]any)
	return string(value.Canonical(footprint.Add(called, args, footprint.PlaceOf(t.Run.Origin().Input))))
}

func (t *trial) setCalling(s *step) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.calling = s
}

// turn proposes a call, and lets the run do all that follows from that.
func (t *trial) turn(ctx context.Context, p runner.Proposal) (core.Answer, error) {
	run, err := t.Runner.LoadForAgent(ctx, t.Run.ID())
	if err != nil {
		return core.Answer{}, err
	}
	answer, err := run.Propose(ctx, p)
	if err == nil && answer.Stage == core.StagePerform {
		called := run.ToolOf(answer.Call)
		result, found := t.recorded(called, answer.Args)
		if !found && footprint.Wanted(called) && called.Result == nil { // A hook records no output of it.
			result.End = tool.Answered
		} else if !found {
			result = t.lackResult(called, answer.Args)
		}
		result.StandIn = true
		err = run.RecordReport(ctx, answer.Call, result, p.By)
	}
	if err == nil {
		err = t.Resume(ctx)
	}
	return t.Run.Answer(p.Key), err
}

func (t *trial) judgeCall(s *step, answer core.Answer) {
	got, objections := allowed, answer.Objections
	switch {
	// The run has come to rest, so a call that is not over waits for something.
	case answer.Stage == core.StageQueued || answer.Stage == core.StageRunning:
		got = queued
	case answer.Stage == core.StageApproval:
		got = held
		for _, need := range answer.Needs {
			objections = append(objections, core.Objection{Rule: need.Rule, Reason: need.Reason})
		}
	case answer.Status == "" && answer.Outcome != machine.Succeeded && answer.Stage == core.StageDone:
		got = denied
	}
	var said, by []string
	for _, o := range objections {
		if o.Rule == "" {
			said = append(said, o.Reason)
		} else {
			said, by = append(said, "by "+o.Rule+": "+o.Reason), append(by, o.Rule)
		}
	}
	if got == denied && len(said) == 0 {
		said = []string{answer.Told}
	}
	slices.Sort(by)
	what, why := fmt.Sprintf("the call of %s on line %d was %s", s.in.Name, s.line, got), ""
	if len(said) > 0 {
		why = " (" + strings.Join(said, "; ") + ")"
	}
	switch {
	case got != s.want:
		t.fail(s, "%s%s, and should have been %s", what, why, s.want)
	case s.by != nil && !slices.Equal(slices.Compact(by), s.by):
		t.fail(s, "%s%s, and should have been by just %s", what, why, strings.Join(s.by, ", "))
	case !strings.Contains(why, s.reason) && !strings.Contains(answer.Told, s.reason):
		t.fail(s, "%s%s, but not with the reason %q", what, why, s.reason)
	// A misspelt argument would otherwise pass for the denial that the step is about.
	case s.reason == "" && slices.ContainsFunc(objections, core.Objection.Erred):
		t.fail(s, "%s%s; if a rule is meant to err here, add `reason: could not be evaluated`", what, why)
	case s.reason == "" && got == denied && by == nil:
		t.fail(s, "%s%s, but by no rule; if that is meant, add `reason` with some of those words", what, why)
	}
}
