package server

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/serve/api"
	"github.com/pawl/pawl/internal/serve/cluster"
	"github.com/pawl/pawl/internal/serve/service"
	"github.com/pawl/pawl/internal/serve/telemetry"
)

// Worker drives the runs that Temporal hands out.
type Worker struct {
	driving Driving
	client  *cluster.Client
}

// NewWorker checks the settings for Temporal, and needs no store yet. The worker must be closed.
func NewWorker(d Driving) (*Worker, error) {
	client, err := d.dialTemporal()
	if err != nil {
		return nil, err
	}
	return &Worker{d, client}, nil
}

// Close drops the connection to Temporal.
func (w *Worker) Close() { w.client.Close() }

// Run drives the runs of some machines until ctx ends, and then lets what is in flight
// finish. It calls ready once it is taking work. It serves its metrics on l, unless that is nil.
func (w *Worker) Run(ctx context.Context, r *runner.Runner, machines []*machine.Machine, l *Listener, ready func()) error {
	if err := w.driving.adopt(r); err != nil {
		return err
	}
	// Another worker's host may have a program that this one lacks.
	r.Host.OneOfSeveral = true
	defer w.driving.limitStopping(ctx)()
	worker := &cluster.Worker{Client: w.client, Runner: r, Concurrency: w.driving.Concurrency}
	for _, m := range machines {
		worker.Machines = append(worker.Machines, m.Name)
	}
	if l != nil {
		metrics := telemetry.NewMetrics(machines, worker.Load)
		r.Observers = append(r.Observers, metrics)
		tokens, mux := service.New(service.Config{Runner: r, Log: w.driving.Log}), http.NewServeMux()
		mux.Handle("GET /metrics", api.Guard(tokens, service.ReadAll, metrics.Handler()))
		listening, stop := context.WithCancel(context.WithoutCancel(ctx))
		var serving sync.WaitGroup
		defer serving.Wait()
		defer stop()
		serving.Go(func() {
			if err := l.Serve(listening, mux, time.Second, w.driving.Log); err != nil {
				w.driving.Log.Error("metrics can't be served", "error", err)
			}
		})
	}
	return worker.Run(ctx, ready)
}
