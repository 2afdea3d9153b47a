package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/serve/service"
)

const (
	connectEvery = time.Second
	// leasedSleep is how soon a run that another process drives is looked at again.
	leasedSleep = time.Second
)

// Worker drives the runs that Temporal hands it.
type Worker struct {
	*Client
	Runner *runner.Runner
	// Machines names those whose runs it drives.
	Machines    []string
	Concurrency int

	active atomic.Int64
	// latestBegun is the [service.Work.Since], in milliseconds, of the latest run that it
	// has begun since its last search, or zero.
	latestBegun atomic.Int64
	// driving is held for reading by each drive.
	driving sync.RWMutex
}

// Run works until ctx ends, and returns when its runs have stopped. It waits for a
// Temporal that is away, and fails if Temporal refuses it. ready is called once it polls.
func (w *Worker) Run(ctx context.Context, ready func()) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	running, err := w.start(ctx, fail)
	if running == nil {
		return err
	}
	ready()
	w.search(ctx)
	running.Stop()
	w.driving.Lock()
	defer w.driving.Unlock()
	if err := context.Cause(ctx); !errors.Is(err, context.Canceled) {
		return fmt.Errorf("the worker was refused by Temporal: %w", err)
	}
	return nil
}

// Load gives how many runs it drives. Temporal has the queue.
func (w *Worker) Load() (active, queued int) { return int(w.active.Load()), 0 }

func (w *Worker) start(ctx context.Context, fail func(error)) (worker.Worker, error) {
	slots := newSlots(w.Concurrency)
	tuner, err := slots.tuner()
	if err != nil {
		return nil, err
	}
	for said := false; ctx.Err() == nil; said = true {
		running := worker.New(w.temporal, w.queue, worker.Options{
			Tuner: tuner, WorkerStopTimeout: w.Runner.Drain + time.Second,
			MaxHeartbeatThrottleInterval: heartbeatWithin / 4, OnFatalError: fail,
		})
		running.RegisterWorkflowWithOptions(schedule, workflow.RegisterOptions{Name: workflowName})
		running.RegisterActivityWithOptions(func(task context.Context, id journal.RunID) (driveResult, error) {
			// The drive goes on even if Temporal gives up on the task, because the lease
			// decides who drives.
			defer startHeartbeat(task)()
			slots.awake <- struct{}{}
			defer func() { <-slots.awake }()
			return w.drive(runner.WithSlot(ctx, slots.sleep), id)
		}, activity.RegisterOptions{Name: activityName})
		err := running.Start()
		_, noNamespace := errors.AsType[*serviceerror.NamespaceNotFound](err)
		_, denied := errors.AsType[*serviceerror.PermissionDenied](err)
		if err == nil {
			return running, nil
		} else if noNamespace || denied {
			return nil, fmt.Errorf("the worker was refused by Temporal: %w", err)
		} else if !said {
			w.log.Warn("Temporal is out of reach; waiting for it", "error", err)
		}
		sleep(ctx, connectEvery)
	}
	return nil, nil
}

func startHeartbeat(task context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(task)
	var beating sync.WaitGroup
	beating.Go(func() {
		for sleep(ctx, heartbeatWithin/4) {
			activity.RecordHeartbeat(task)
		}
	})
	return func() {
		cancel()
		beating.Wait()
	}
}

// sleep reports whether all the time has passed.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// drive gives Temporal no error's own words, which may quote a run.
func (w *Worker) drive(ctx context.Context, id journal.RunID) (driveResult, error) {
	w.driving.RLock()
	defer w.driving.RUnlock()
	w.active.Add(1)
	defer w.active.Add(-1)
	r, err := w.attempt(ctx, id)
	switch {
	case err == nil:
		return r, nil
	case errors.Is(err, journal.ErrLeased):
		return driveResult{Sleep: leasedSleep}, nil
	case errors.Is(err, journal.ErrLeaseLost):
		w.log.Warn("this worker has lost a run's lease, and does no more for it", "run", id)
		return driveResult{Sleep: leasedSleep}, nil
	case ctx.Err() == nil:
		w.log.Warn("this worker can't drive a run, and leaves it for another", "run", id, "error", err)
	}
	return driveResult{}, temporal.NewApplicationError("the worker left the run for another; its log says why", "left")
}

func (w *Worker) attempt(ctx context.Context, id journal.RunID) (driveResult, error) {
	info, err := w.Runner.Store.Run(ctx, id)
	if errors.Is(err, journal.ErrNotFound) || errors.Is(err, journal.ErrPruned) {
		// It has been pruned, or lost in a restore. If it is ever back, a search finds it.
		w.log.Warn("the store has no such run, so its workflow ends", "run", id)
		return driveResult{Ended: true}, nil
	} else if err != nil {
		return driveResult{}, err
	} else if r := resultOf(info); r.Ended {
		return r, nil
	} else if !slices.Contains(w.Machines, info.Machine) {
		return driveResult{}, fmt.Errorf("it was not given the machine %s", info.Machine)
	}
	w.latestBegun.Store(service.ReadySince(info).UnixMilli())
	if err := service.Drive(ctx, w.Runner, id); err != nil {
		return driveResult{}, err
	}
	info, err = w.Runner.Store.Run(context.WithoutCancel(ctx), id)
	return resultOf(info), err
}

func resultOf(run journal.Run) driveResult {
	switch status := core.Status(run.Status); {
	case run.Trial || status != core.Running && status != core.Waiting:
		return driveResult{Ended: true}
	case status == core.Running:
		return driveResult{Sleep: leasedSleep}
	case run.Wake.IsZero():
		return driveResult{Sleep: longestSleep}
	}
	return driveResult{Sleep: min(max(time.Until(run.Wake), time.Millisecond), longestSleep)}
}
