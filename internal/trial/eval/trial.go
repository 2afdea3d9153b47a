package eval

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/pawl/pawl/internal/app"
	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/lang/approver"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/trial/harness"
)

// trial drives one run of a case, and stands in for its tools, its people and its agent.
type trial struct {
	*harness.Harness
	c        *Case
	isolated bool
	// keys are private, and stand in for each pinned approver's, by name.
	keys map[string][]byte
	// problems say how the case's steps and the run did not fit together.
	problems []Unmet

	mu sync.Mutex
	// used marks each of the case's results that has answered a call.
	used []bool
	// calling is the agent's step that is under way, if one is.
	calling *step
	// lacking has the stand-ins that the run needed and the case does not have.
	lacking []Unmet
}

func newTrial(base *runner.Runner, m *machine.Machine, c *Case, isolated bool) *trial {
	t := &trial{Harness: harness.New(app.Clone(base)), c: c, isolated: isolated, used: make([]bool, len(c.results))}
	t.Runner.StandIn, t.Runner.Watch = t.standIn, t.watch
	if isolated {
		t.Runner.Host = t.isolatedHost(m)
		t.StopClock(cmp.Or(c.now, time.Now()))
	} else if !c.now.IsZero() {
		t.SetClock(c.now)
	}
	t.Runner.Earlier = pastRuns{c, t.Runner.Now().UnixMilli()}
	return t
}

// watch keeps the clock from skipping a backoff that a real model or tool has caused.
func (t *trial) watch(run *runner.Run, entry *core.Entry) {
	in := entry.Input
	if real := in.Reply != nil && !run.Scripted() || in.Kind == core.InputResult && in.Child == nil && !in.Result.StandIn; !real {
		return
	}
	for _, e := range entry.Events {
		if e.Kind == core.EventRetry {
			t.PauseInRealTime(time.UnixMilli(e.Until))
		}
	}
}

// drive goes on until the run ends, or waits for somebody whom the case does not play.
func (t *trial) drive(ctx context.Context, m *machine.Machine, o runner.Options) error {
	if err := t.Start(ctx, m, o); err != nil {
		return err
	}
	steps := t.c.steps
	for len(t.problems) == 0 && (!t.isolated || len(t.lacking) == 0) {
		waiting := t.Run.View().Waiting
		timer := slices.IndexFunc(waiting, core.Waiter.IsForTime)
		var err error
		switch {
		case timer >= 0 && (len(steps) == 0 || !slices.ContainsFunc(waiting, steps[0].isFor)):
			t.SkipPast(waiting[timer])
		case len(steps) == 0:
			return nil
		case t.Run.Ended() && steps[0].want != refused && steps[0].want != denied:
			t.fail(&steps[0], "the run ended without needing the %s on line %d", steps[0].noun(), steps[0].line)
		case steps[0].in.Kind == core.InputPropose:
			err, steps = t.call(ctx, &steps[0]), steps[1:]
		default:
			err, steps = t.decide(ctx, waiting, &steps[0]), steps[1:]
		}
		if err == nil && !t.Run.Ended() {
			err = t.Resume(ctx)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (t *trial) fail(s *step, format string, args ...any) {
	t.problems = append(t.problems, Unmet{Name: t.c.stepsKey, Line: s.line, Why: fmt.Sprintf(format, args...)})
}

func (s *step) noun() string {
	if s.in.Kind == core.InputPropose {
		return "call"
	}
	return "answer"
}

// isFor reports whether the step is for something that waits now.
func (s *step) isFor(w core.Waiter) bool {
	//exhaustive:ignore A case gives only these inputs, a call, a cancel or a pause.
	switch s.in.Kind {
	case core.InputApprove, core.InputReject:
		return w.Kind == core.ForApproval && (s.tool == "" || s.tool == w.Tool)
	case core.InputResolve:
		return w.Needing(core.ForUnknown)
	case core.InputSignal:
		return w.Kind == core.ForSignal && w.ID == s.in.Name
	}
	return !w.IsForTime()
}

// decide gives the run a person's decision, and holds the answer to what the step expects.
func (t *trial) decide(ctx context.Context, waiting []core.Waiter, s *step) error {
	in := s.in
	//exhaustive:ignore Only these answers name what they are for.
	switch in.Kind {
	case "":
		t.Skip(s.pause)
		return nil
	case core.InputApprove, core.InputReject, core.InputResolve:
		if i := slices.IndexFunc(waiting, s.isFor); i >= 0 {
			in.ID = waiting[i].ID
			if in.Kind == core.InputReject && in.By.ID == unnamed && len(in.By.Roles) == 0 {
				in.By = new(t.Run.Origin().Principal) // The starter may turn down any call.
			}
			if ok, err := t.sign(&in, waiting[i], s); !ok {
				return err
			}
		} else if s.want == accepted || s.reason == "" {
			// Otherwise a test of who may approve would pass once nobody was asked at all.
			t.fail(s, "the answer on line %d does not count: %s", s.line, t.waitsFor())
			return nil
		}
	}
	refusal := t.waitsFor()
	if in.ID != "" || in.Kind == core.InputSignal || in.Kind == core.InputCancel {
		var err error
		if refusal, err = refusalIn(t.Decide(ctx, in)); err != nil {
			return err
		}
	}
	switch {
	case s.want == accepted && refusal != "":
		t.fail(s, "the answer on line %d was refused: %s", s.line, refusal)
	case s.want == refused && refusal == "":
		t.fail(s, "the answer on line %d was accepted, and should have been refused", s.line)
	case !strings.Contains(refusal, s.reason):
		t.fail(s, "the answer on line %d was refused for another reason than %q: %s", s.line, s.reason, refusal)
	}
	return nil
}

// sign signs a decision that needs it, if the step is by a pinned approver. Anybody else's
// stays unsigned, for the run to refuse. It reports whether to go on with the step.
func (t *trial) sign(in *core.Input, w core.Waiter, s *step) (ok bool, err error) {
	if !w.Signed || in.Kind == core.InputReject || t.keys == nil {
		return true, nil
	}
	if key := t.keys[in.By.ID]; key != nil {
		in.Signature, err = approver.Sign(t.Run.DigestToSign(w, in), key)
		return err == nil, err
	} else if s.want == accepted {
		t.fail(s, "the answer on line %d does not count: the machine pins its approvers' keys, so say under `as` who signs: %s",
			s.line, strings.Join(slices.Sorted(maps.Keys(t.keys)), ", "))
		return false, nil
	}
	return true, nil
}

func (t *trial) waitsFor() string {
	if t.Run.Ended() {
		return core.ErrEnded.Error()
	}
	return "the run waits for something else"
}

// refusalIn tells an input that the run would not take from a failure to give it.
func refusalIn(err error) (refusal string, _ error) {
	_, isRefused := errors.AsType[*runner.Refused](err)
	_, isBad := errors.AsType[*core.BadInput](err)
	if isRefused || isBad || errors.Is(err, core.ErrEnded) {
		return err.Error(), nil
	}
	return "", err
}
