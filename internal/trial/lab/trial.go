package lab

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/pawl/pawl/internal/app"
	"github.com/pawl/pawl/internal/backend/store/sqlite"
	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/effect/model"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/inspect/timeline"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/trial/harness"
)

const (
	// mostAnswers bounds how often the lab answers for people in one run.
	mostAnswers = 200
	lineChars   = 300
)

// faults are what one trial alters.
type faults struct {
	input  func(any) any
	reply  func(model.Request, model.Reply) model.Reply
	result func(call string, recorded tool.Result) tool.Result
	// during is called while a call that is no read is in flight.
	during func(*trial, core.Effect)
}

// trial is one run, with its descendants, in a store of its own.
type trial struct {
	*harness.Harness
	faults
	lab   *lab
	dir   string
	store *crashableStore
	// reconcileTooSoon has the next call of a `reconcile` tool answer "failed", as it would
	// while the write was still in a queue.
	reconcileTooSoon atomic.Bool

	mu sync.Mutex
	// calls are those that got as far as their tool, or its stand-in.
	calls   []core.Effect
	entries []entry
}

// entry is a record of the run or a descendant.
type entry struct {
	*core.Entry
	run    journal.RunID
	record Record
}

// crashableStore refuses every record while crashed is set, as if the process had ended.
type crashableStore struct {
	journal.Store
	crashed atomic.Bool
}

var errCrashed = errors.New("crashed")

func (s *crashableStore) Append(ctx context.Context, c journal.Commit) error {
	if s.crashed.Load() {
		return errCrashed
	}
	return s.Store.Append(ctx, c)
}

// start drives a new run until it first ends or waits.
func (l *lab) start(ctx context.Context, m *machine.Machine, f faults) (*trial, error) {
	t := &trial{faults: f, lab: l, store: &crashableStore{}}
	var err error
	t.dir, err = os.MkdirTemp(l.dir, "")
	if err != nil {
		return nil, err
	} else if err = t.open(ctx); err != nil {
		return nil, err
	}
	l.trials = append(l.trials, t)
	openTaped := func(ref model.Ref, getenv func(string) string) (model.Model, error) {
		real, err := l.host.OpenModel(ref, getenv)
		return recordedModel{real, t}, err
	}
	r := app.Scratch(t.store, app.WithModels(l.host, openTaped, t.dir))
	r.StandIn, r.Watch = t.standIn, t.watch
	r.Past = func(run *runner.Run, e *core.Entry) { describe(run, e) }
	t.Harness = harness.New(r)
	return t, t.startRun(ctx, m)
}

func (t *trial) open(ctx context.Context) error {
	store, err := sqlite.Open(ctx, filepath.Join(t.dir, "pawl.db"))
	if err == nil {
		t.store.Store = store
	}
	return err
}

// discard closes a trial's store before the lab is done.
func (l *lab) discard(t *trial) {
	if t != nil && t.store.Close() == nil {
		l.trials = slices.DeleteFunc(l.trials, func(other *trial) bool { return other == t })
	}
}

// startRun starts another run in the trial's store.
func (t *trial) startRun(ctx context.Context, m *machine.Machine) error {
	o := t.lab.options
	if t.input != nil {
		o.Input = t.input(o.Input)
	}
	return t.Start(ctx, m, o)
}

func (t *trial) standIn(_ *core.Origin, e core.Effect) (tool.Result, bool) {
	t.mu.Lock()
	t.calls = append(t.calls, e)
	t.mu.Unlock()
	if e.Tool.Effect != machine.Read {
		if t.during != nil {
			t.during(t, e)
		}
		return tool.Result{End: tool.Answered, Value: e.Tool.Result.Sample()}, true
	} else if e.Reconciles {
		// The real tool would not know of a write that was stood in for.
		if t.reconcileTooSoon.Swap(false) {
			return tool.Result{End: tool.Answered, Value: map[string]any{"outcome": string(machine.Failed)}}, true
		}
		return tool.Result{End: tool.Refused, Error: "the lab lets nothing reconcile"}, true
	} else if !t.lab.recording.sealed {
		return tool.Result{}, false
	}
	result, known := t.lab.recording.results[callKey(e)]
	if known && t.result != nil {
		result = t.result(callKey(e), result)
	}
	return result, known
}

func describe(run *runner.Run, e *core.Entry) (lines []string) {
	if run.Watcher == nil {
		run.Watcher = &timeline.Teller{Clip: lineChars}
	}
	for _, line := range run.Watcher.(*timeline.Teller).Tell(run.Run, e) {
		lines = append(lines, line.Actor+": "+line.Text)
	}
	return lines
}

func (t *trial) watch(run *runner.Run, e *core.Entry) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.entries = append(t.entries, entry{e, run.ID(), Record{run.Records() - 1, e.Kinds(), describe(run, e)}})
	if i := slices.IndexFunc(t.calls, func(c core.Effect) bool { return c.ID == e.Input.ID }); i >= 0 && e.Input.Result != nil && !e.Input.Result.StandIn {
		t.lab.recording.keep(callKey(t.calls[i]), *e.Input.Result)
	}
}

// find gives the first record that has an event that match accepts.
func (t *trial) find(match func(*core.Input, *core.Event) bool) (*Record, *core.Event) {
	for _, e := range t.entries {
		for i := range e.Events {
			if match(&e.Input, &e.Events[i]) {
				return &e.record, &e.Events[i]
			}
		}
	}
	return nil, nil
}

func (t *trial) lastRecord() *Record { return &t.entries[len(t.entries)-1].record }

// finish answers for people until the run ends.
func (t *trial) finish(ctx context.Context) error {
	_, err := t.answerUntil(ctx, func(core.Waiter) bool { return false })
	return err
}

// answerUntil answers for people until the run waits for something that stop accepts. It
// gives nil if it never does.
func (t *trial) answerUntil(ctx context.Context, stop func(core.Waiter) bool) (found *core.Waiter, err error) {
	answers := 0
	err = t.Drive(ctx, func(waiting []core.Waiter) (bool, error) {
		if len(waiting) == 0 || answers == mostAnswers {
			return false, nil
		}
		if i := slices.IndexFunc(waiting, stop); i >= 0 {
			found = &waiting[i]
			return false, nil
		}
		answers++
		return true, t.answer(ctx, waiting[0])
	})
	return found, err
}

func (t *trial) answer(ctx context.Context, w core.Waiter) error {
	in := core.Input{By: &core.Person{ID: "lab", Via: core.Asserted}}
	if w.IsForTime() {
		t.SkipPast(w)
		return nil
	}
	switch w.Kind {
	case core.ForApproval, core.ForUnknown:
		return t.approve(ctx, w)
	case core.ForSignal:
		in.Kind, in.Name = core.InputSignal, w.ID
		for _, m := range t.Run.Machine().Family() {
			if payload := m.Signals[w.ID]; payload != nil {
				in.Value = payload.Sample()
			}
		}
	default:
		in.Kind = core.InputCancel
	}
	if err := t.Decide(ctx, in); err != nil {
		return fmt.Errorf("the lab can't answer for %s (give its schema `examples`): %w", w.ID, err)
	}
	return nil
}
