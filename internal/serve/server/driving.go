package server

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"time"

	"github.com/pawl/pawl/internal/backend/room"
	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/serve/cluster"
	"github.com/pawl/pawl/internal/serve/telemetry"
)

// StopSlack is how long past its drain a process may take to record what has finished.
const StopSlack = 4 * time.Second

// Driving says how a server or a worker drives runs.
type Driving struct {
	// Concurrency is how many runs are driven at once.
	Concurrency int
	// Drain is how long calls in flight have to finish, once the process is told to stop.
	Drain time.Duration
	// Temporal is not used if it has no Address. Its API key comes from the environment.
	Temporal cluster.Settings
	Log      *slog.Logger
	// Exit ends the process. It is called if stopping takes too long, as it does while
	// a database is away. Runs survive that like any crash.
	Exit func()
}

// adopt sets r up for a process that lasts. A key that can't be used fails now, and
// not at the first run.
func (d Driving) adopt(r *runner.Runner) error {
	if _, err := r.Key(); err != nil {
		return &core.BadInput{Err: err}
	}
	r.Stopping, r.Drain, r.Scheduled = nil, d.Drain, true
	r.Room, r.DriversRoom = room.OfProcess()
	r.StoreUnavailable = func(run journal.RunID, fault error) {
		d.Log.Warn("a run keeps its results, and waits for the store", "run", run, "error", fault)
	}
	r.Observers = append(r.Observers, telemetry.Logger{Log: d.Log})
	return nil
}

func (d Driving) dialTemporal() (*cluster.Client, error) {
	d.Temporal.APIKey = strings.TrimSpace(os.Getenv(cluster.APIKeyVariable))
	client, err := cluster.Dial(d.Temporal, d.Log)
	if err != nil {
		return nil, &core.BadInput{Err: fmt.Errorf("--temporal: %w", err)}
	}
	return client, nil
}

// limitStopping calls Exit unless stopped is called soon enough after ctx ends.
func (d Driving) limitStopping(ctx context.Context) (stopped func()) {
	done, returned := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(returned)
		select {
		case <-done:
			return
		case <-ctx.Done():
		}
		d.Log.Info("stopping; a second signal ends at once, and leaves writes in flight unknown", "drain", d.Drain.String())
		select {
		case <-done:
		case <-time.After(d.Drain + StopSlack):
			d.Log.Error("it could not record all that was in flight; the next driver will take that up")
			d.Exit()
		}
	}()
	return func() {
		close(done)
		<-returned
	}
}
