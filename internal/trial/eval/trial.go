package eval

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/pawl/pawl/internal/app"
	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/trial/harness"
)

// trial drives one run of a case, and stands in for its tools and its people.
type trial struct {
	*harness.Harness
	c *Case
	// problems say how the case's people and the run did not fit together.
	problems []string

	mu sync.Mutex
	// used marks each of the case's results that has answered a call.
	used []bool
	// unrecorded names the writes that had no result.
	unrecorded []string
}

func newTrial(base *runner.Runner, c *Case) *trial {
	t := &trial{Harness: harness.New(app.Clone(base)), c: c, used: make([]bool, len(c.results))}
	t.Runner.StandIn, t.Runner.Watch = t.standIn, t.watch
	return t
}

// watch keeps the clock from skipping a backoff that a real model or tool has caused.
func (t *trial) watch(run *runner.Run, entry *core.Entry) {
	in := entry.Input
	if real := in.Reply != nil && !run.Scripted() || in.Result != nil && in.Child == nil && !in.Result.StandIn; !real {
		return
	}
	for _, e := range entry.Events {
		if e.Kind == core.EventRetry {
			t.PauseInRealTime(time.UnixMilli(e.Until))
		}
	}
}

func (t *trial) standIn(origin *core.Origin, e core.Effect) (tool.Result, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	found := -1
	for i, r := range t.c.results {
		if r.answers(e) {
			found = i
			if !t.used[i] {
				break
			}
		}
	}
	switch {
	case found >= 0:
		t.used[found] = true
		return t.c.results[found].result, true
	case !origin.Dry || e.Tool.Effect == machine.Read:
		return tool.Result{}, false
	case !slices.Contains(t.unrecorded, e.Tool.Name):
		t.unrecorded = append(t.unrecorded, e.Tool.Name)
	}
	return tool.Result{End: tool.Refused, Error: "the case records no result for this write, and the run is not live"}, true
}

func (r *recordedResult) answers(e core.Effect) bool {
	for name, want := range r.args {
		if got, given := e.Args[name]; !given || !value.Equal(got, want) {
			return false
		}
	}
	return r.tool == e.Tool.Name
}

// drive goes on until the run ends, or waits for somebody whom the case does not play.
func (t *trial) drive(ctx context.Context, m *machine.Machine, o runner.Options) error {
	if err := t.Start(ctx, m, o); err != nil {
		return err
	}
	people := t.c.people
	err := t.Drive(ctx, func(waiting []core.Waiter) (bool, error) {
		timer := slices.IndexFunc(waiting, func(w core.Waiter) bool { return w.Kind == core.ForTimer })
		if timer >= 0 && !canAnswer(people, waiting) {
			t.SkipPast(waiting[timer])
			return true, nil
		}
		if len(people) == 0 {
			return false, nil
		}
		next := people[0]
		people = people[1:]
		problem, err := t.answer(ctx, waiting, next)
		if problem != "" {
			t.problems = append(t.problems, fmt.Sprintf("the answer on line %d does not count: %s", next.line, problem))
		}
		return problem == "", err
	})
	if err == nil && t.Run.Ended() && len(people) > 0 {
		t.problems = append(t.problems, fmt.Sprintf("the run ended without needing the answer on line %d", people[0].line))
	}
	return err
}

// canAnswer reports whether the next answer is for something that waits now.
func canAnswer(people []answer, waiting []core.Waiter) bool {
	return len(people) > 0 && slices.ContainsFunc(waiting, people[0].isFor)
}

func (a *answer) isFor(w core.Waiter) bool {
	//exhaustive:ignore A case gives only these inputs, a cancel or a pause.
	switch a.in.Kind {
	case core.InputApprove, core.InputReject:
		return w.Kind == core.ForApproval && (a.tool == "" || a.tool == w.Tool)
	case core.InputResolve:
		return w.Kind == core.ForUnknown
	case core.InputSignal:
		return w.Kind == core.ForSignal && w.ID == a.in.Name
	}
	return w.Kind != core.ForTimer
}

func (t *trial) answer(ctx context.Context, waiting []core.Waiter, a answer) (problem string, err error) {
	//exhaustive:ignore Only these answers name what they are for.
	switch a.in.Kind {
	case "":
		t.Skip(a.pause)
		return "", nil
	case core.InputApprove, core.InputReject, core.InputResolve:
		i := slices.IndexFunc(waiting, a.isFor)
		if i < 0 {
			return "the run waits for something else", nil
		}
		a.in.ID = waiting[i].ID
	}
	err = t.Decide(ctx, a.in)
	if _, refused := errors.AsType[*runner.Refused](err); refused {
		return err.Error(), nil
	} else if _, bad := errors.AsType[*core.BadInput](err); bad {
		return err.Error(), nil
	}
	return "", err
}
