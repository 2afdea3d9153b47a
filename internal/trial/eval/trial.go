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
)

// trial drives one run of a case, and plays the world for it.
type trial struct {
	c      *Case
	runner *runner.Runner
	// problems say how the case's people and the run did not fit together.
	problems []string

	mu   sync.Mutex
	used []bool // of the case's results
	// unrecorded names the writes that had no result.
	unrecorded []string
	// ahead is the time that has been skipped.
	ahead time.Duration
	// realPause is the end of the last backoff that a real model or tool brought about.
	realPause time.Time
}

func newTrial(base *runner.Runner, c *Case) *trial {
	t := &trial{c: c, used: make([]bool, len(c.results))}
	r := app.Clone(base)
	r.StandIn, r.Watch, r.Now, r.Sleep = t.standIn, t.watch, t.now, t.sleep
	t.runner = r
	return t
}

func (t *trial) now() time.Time {
	t.mu.Lock()
	defer t.mu.Unlock()
	return time.Now().Add(t.ahead)
}

func (t *trial) skip(d time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.ahead += max(d, 0)
}

// sleep leaves a pause to the real clock if a real service is owed it.
func (t *trial) sleep(d time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !time.Now().Add(t.ahead).Before(t.realPause) {
		t.ahead += d
	}
}

func (t *trial) watch(run *runner.Run, entry *core.Entry) {
	in := entry.Input
	if real := in.Reply != nil && !run.Scripted() || in.Result != nil && in.Child == nil && !in.Result.StandIn; !real {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, e := range entry.Events {
		if until := time.UnixMilli(e.Until); e.Kind == core.EventRetry && until.After(t.realPause) {
			t.realPause = until
		}
	}
}

func (t *trial) standIn(origin *core.Origin, e core.Effect) (tool.Result, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	found := -1
	for i, r := range t.c.results {
		if r.answers(e) {
			if found = i; !t.used[i] {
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

func (r *recorded) answers(e core.Effect) bool {
	for name, want := range r.args {
		if got, given := e.Args[name]; !given || !value.Equal(got, want) {
			return false
		}
	}
	return r.tool == e.Tool.Name
}

// drive goes on until the run ends, or waits for somebody whom the case does not play.
func (t *trial) drive(ctx context.Context, m *machine.Machine, o runner.Options) error {
	run, err := t.runner.Start(ctx, m, o)
	people := t.c.people
	for err == nil && !run.Ended() {
		waiting := run.View().Waiting
		if timer := slices.IndexFunc(waiting, func(w core.Waiter) bool { return w.Kind == core.ForTimer }); timer >= 0 && !canAnswer(people, waiting) {
			t.skip(time.UnixMilli(waiting[timer].Until + 1).Sub(t.now()))
		} else if len(people) == 0 {
			break
		} else if problem, err := t.answer(ctx, run, people[0]); err != nil {
			return err
		} else if problem != "" {
			t.problems = append(t.problems, fmt.Sprintf("the answer on line %d does not count: %s", people[0].line, problem))
			return nil
		} else {
			people = people[1:]
		}
		run, err = t.runner.Resume(ctx, o.ID)
	}
	if err == nil && len(people) > 0 {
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

func (t *trial) answer(ctx context.Context, run *runner.Run, a answer) (problem string, err error) {
	//exhaustive:ignore Only these answers name what they are for.
	switch waiting := run.View().Waiting; a.in.Kind {
	case "":
		t.skip(a.pause)
		return "", nil
	case core.InputApprove, core.InputReject, core.InputResolve:
		i := slices.IndexFunc(waiting, a.isFor)
		if i < 0 {
			return "the run waits for something else", nil
		}
		a.in.ID = waiting[i].ID
	}
	_, err = t.runner.Decide(ctx, run.ID(), a.in)
	if _, refused := errors.AsType[*runner.Refused](err); refused {
		return err.Error(), nil
	} else if _, bad := errors.AsType[*core.BadInput](err); bad {
		return err.Error(), nil
	}
	return "", err
}
