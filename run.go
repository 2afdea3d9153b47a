package pawl

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/file"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/runner"
)

// Errors to test for with [errors.Is]. A run that fails is no error: see [Run].
var (
	// ErrNotFound says that the store has no such run.
	ErrNotFound = journal.ErrNotFound
	// ErrBusy says that another driver has the run, and that nothing was done.
	ErrBusy = journal.ErrLeased
	// ErrEnded refuses a decision on a run that has ended.
	ErrEnded = core.ErrEnded
	// ErrErased says that a run's data has been erased, so it can't be read or go on.
	ErrErased = journal.ErrErased
	// ErrRefused says that a decision did not count, such as an approval that was
	// already used, or one from a person without the role.
	ErrRefused = errors.New("refused")
)

// Status is how a run stands.
type Status string

// The statuses. A Running run has work to do without people, whether or not
// anything is driving it.
const (
	Running   Status = "running"
	Waiting   Status = "waiting"
	Succeeded Status = "succeeded"
	Failed    Status = "failed"
	Cancelled Status = "cancelled"
)

// Run is how a run stood at one moment.
type Run struct {
	ID, Machine string
	Status      Status
	// State is the present or last one, and Path every state entered.
	State string
	Path  []string
	// Result is the end state's, as JSON. It is null until there is one.
	Result json.RawMessage
	// Cause is the outcome that nothing caught, and Error says more.
	Cause, Error string
	// Waiting lists what the run and its descendants wait for.
	Waiting []Wait
	// Scripted says that a script stands in for a model.
	Scripted bool
}

// Wait is one thing that a run waits for.
type Wait struct {
	// ID is what a decision names: a request, a call, or a signal.
	ID string
	// Kind is "approval", "unknown", "signal", "timer", "limit", "blocked", "paused", "rule" or "listen". The last is a wait for
	// an outside agent: for its next call or, with a Tool, for its report on that one.
	Kind string
	// Tool and Args are the call's, if it is about one.
	Tool string
	Args json.RawMessage
	// Reason is what an approval still needs, or why a call is unknown or held.
	Reason string
	// Attempt says which attempt at a call is unknown, from 1.
	Attempt int
	// Limit names the limit in which a call waits for room.
	Limit string
	// AlsoWantedBy names other waiting runs that want the `once` key of a call that needs approval.
	AlsoWantedBy []string
	// Amend names the arguments that an approver may correct. AmendedBy is who last did, if anyone.
	Amend     []string
	AmendedBy string
	// Digest identifies a request for approval, and is what an approver signs.
	Digest string
	// Until, unless zero, is when the wait ends by itself, at the next Resume.
	Until time.Time
}

// Options say how a run starts. Every field is optional.
type Options struct {
	// ID names the run. The same ID and Input again continues that run.
	ID string
	// Input is anything that encoding/json can write, and may hold a [File]. The default is {}.
	Input any
	// Model takes the place of the machine's: PROVIDER/NAME, script:FILE from the
	// machine's folder, or a name in [Config].
	Model string
	// Subject is whom or what the run's data is about.
	Subject string
	// By is the run's `principal`.
	By Person
}

// Run starts a run, and drives it until it ends or waits. If ctx ends first, writes
// in flight get a few seconds to finish, and the run can be resumed. Once the run
// exists it is returned, even beside an error.
func (rt *Runtime) Run(ctx context.Context, m *Machine, o Options) (*Run, error) {
	input, err := toValue(o.Input, map[string]any{})
	if err != nil {
		return nil, fmt.Errorf("the input: %w", err)
	}
	run, err := rt.runner.Start(ctx, m.m, runner.Options{
		ID: journal.RunID(o.ID), Input: input, Model: o.Model, Dir: m.dir, Subject: o.Subject, Principal: o.By.asserted(),
	})
	return publicRun(run), publicError(ctx, err)
}

// Resume drives a run on, as Run does. It needs no machine file.
func (rt *Runtime) Resume(ctx context.Context, run string) (resumed *Run, err error) {
	err = rt.runner.Borrow(ctx, journal.RunID(run), func(r *runner.Run) error {
		err := r.Resume(ctx)
		resumed = publicRun(r)
		return err
	})
	return resumed, publicError(ctx, err)
}

// Get says how a run stands.
func (rt *Runtime) Get(ctx context.Context, run string) (found *Run, err error) {
	err = rt.runner.BorrowWhole(ctx, journal.RunID(run), func(r *runner.Run) error {
		found = publicRun(r)
		return nil
	})
	return found, err
}

func toValue(v, absent any) (any, error) {
	if v == nil {
		return absent, nil
	}
	encoded, err := json.Marshal(v)
	if err != nil {
		return nil, err
	}
	parsed, err := value.Parse(encoded)
	return file.Restore(parsed, file.Within(v)), err
}

func publicError(ctx context.Context, err error) error {
	if _, refused := errors.AsType[*runner.Refused](err); refused {
		return fmt.Errorf("%w: %w", ErrRefused, err)
	} else if errors.Is(err, runner.ErrStopped) {
		return fmt.Errorf("%w: %w", err, ctx.Err())
	}
	return err
}

func publicRun(run *runner.Run) *Run {
	if run == nil {
		return nil
	}
	v := run.View()
	out := &Run{
		ID: string(run.ID()), Machine: run.Machine().Name, Status: Status(v.Status), State: v.State, Path: slices.Clone(v.Path),
		Result: value.Canonical(v.Result), Cause: string(v.Cause), Error: v.Error, Scripted: run.Scripted(),
	}
	for _, w := range v.Waiting {
		wait := Wait{ID: w.ID, Kind: string(w.Kind), Tool: w.Tool, Reason: w.Reason, Attempt: w.Attempt, Limit: w.Limit, AlsoWantedBy: w.Rivals}
		if w.Tool != "" {
			wait.Args = value.Canonical(w.Args)
		}
		if w.Kind == core.ForApproval {
			wait.Digest = w.Digest.String()
		}
		if w.Until != 0 {
			wait.Until = time.UnixMilli(w.Until)
		}
		out.Waiting = append(out.Waiting, wait)
	}
	return out
}
