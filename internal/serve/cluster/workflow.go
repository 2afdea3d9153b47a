package cluster

import (
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/pawl/pawl/internal/journal"
)

// These names, and the commands that schedule gives, are in the histories of runs
// that wait. A change to them needs a new workflow name, with the old one kept.
const (
	workflowName = "pawl-run"
	activityName = "pawl-drive"
	wakeSignal   = "wake"
	// turnsPerHistory keeps a history short enough to replay quickly.
	turnsPerHistory = 200
)

const (
	heartbeatWithin = 10 * time.Second
	// longestSleep ends the workflow of a run that was cancelled or erased with no word to Temporal.
	longestSleep = 7 * 24 * time.Hour
)

// driveResult is all that a drive tells Temporal.
type driveResult struct {
	Ended bool          `json:"ended"`
	Sleep time.Duration `json:"sleep"`
}

// schedule is a run's workflow.
func schedule(ctx workflow.Context, id journal.RunID) error {
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		StartToCloseTimeout: 365 * 24 * time.Hour, // The run's budget is the real bound.
		HeartbeatTimeout:    heartbeatWithin,
		RetryPolicy:         &temporal.RetryPolicy{InitialInterval: 200 * time.Millisecond, BackoffCoefficient: 1.5, MaximumInterval: 10 * time.Second},
	})
	wakes := workflow.GetSignalChannel(ctx, wakeSignal)
	drain := func() {
		for wakes.Len() > 0 {
			wakes.ReceiveAsync(nil)
		}
	}
	for range turnsPerHistory {
		// The next drive sees all the work that these signals announced. So does the first
		// drive of a new history.
		drain()
		var r driveResult
		if err := workflow.ExecuteActivity(ctx, activityName, id).Get(ctx, &r); err != nil || r.Ended {
			drain()
			return err
		}
		if _, err := workflow.AwaitWithTimeout(ctx, r.Sleep, func() bool { return wakes.Len() > 0 }); err != nil {
			return err
		} else if workflow.GetInfo(ctx).GetContinueAsNewSuggested() {
			break
		}
	}
	drain()
	return workflow.NewContinueAsNewError(ctx, workflowName, id)
}
