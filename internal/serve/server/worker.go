package server

import (
	"context"

	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/serve/cluster"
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

// Run drives the runs of the named machines until ctx ends, and then lets what is in
// flight finish. It calls ready once it is taking work.
func (w *Worker) Run(ctx context.Context, r *runner.Runner, machines []string, ready func()) error {
	if err := w.driving.adopt(r); err != nil {
		return err
	}
	// Another worker's host may have a program that this one lacks.
	r.Host.OneOfSeveral = true
	defer w.driving.limitStopping(ctx)()
	worker := &cluster.Worker{Client: w.client, Runner: r, Machines: machines, Concurrency: w.driving.Concurrency}
	return worker.Run(ctx, ready)
}
