// Package server puts together the processes that last: a server, with its API, dashboard
// and monitoring, and a worker for Temporal. It listens for them, and stops them in order.
package server

import (
	"context"
	"net/http"
	"sync"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/serve/api"
	"github.com/pawl/pawl/internal/serve/cluster"
	"github.com/pawl/pawl/internal/serve/service"
	"github.com/pawl/pawl/internal/serve/telemetry"
	"github.com/pawl/pawl/internal/serve/web"
	"github.com/pawl/pawl/internal/serve/webhook"
)

// Config says what a server serves, and how.
type Config struct {
	Driving
	Machines []service.Served
	// By is who started the server.
	By core.Person
	// Backlog is how many runs may queue. Rate is how many requests a token may make a
	// second, or 0 for any number.
	Backlog, Rate int
	// Reports is the folder of the reports that the dashboard shows.
	Reports string
	// Version is pawl's.
	Version string
	// Webhook, unless nil, is told when a run needs a person or ends.
	Webhook *webhook.Target
	// EraseDocuments is as in [service.Config].
	EraseDocuments func(ctx context.Context, subjects []string) (int, error)
	// Ready is called just before the first request is taken. Its error stops the server.
	Ready func(*service.Service) error
}

// Run serves on l until ctx ends, and then lets what is in flight finish.
func Run(ctx context.Context, l *Listener, r *runner.Runner, c Config) error {
	if err := c.adopt(r); err != nil {
		return err
	}
	names := c.MachineNames()
	scheduler, closeScheduler, err := c.scheduler(r, names)
	if err != nil {
		return err
	}
	defer closeScheduler()
	s := service.New(service.Config{Runner: r, Machines: c.Machines, Scheduler: scheduler, Log: c.Log, Reports: c.Reports, EraseDocuments: c.EraseDocuments})

	// The observers and the subscription must be in place before any run is driven.
	metrics := telemetry.NewMetrics(c.definitions(), scheduler.Load)
	measureHealth := metrics.WithHealth(s)
	r.Observers = append(r.Observers, metrics)
	sender := &webhook.Sender{Target: c.Webhook, Store: r.Store, Machines: names, Log: c.Log, Sent: metrics.Delivery}
	if err := sender.Subscribe(ctx); err != nil {
		return err
	}

	routes, mux := api.New(s, c.Version, c.Rate), http.NewServeMux()
	mux.Handle("/api/", routes)
	mux.Handle("GET /metrics", routes.Guard(service.ReadAll, metrics.Handler()))
	mux.Handle("/", web.New(s, routes.Spec(), c.Reports))
	if err := c.putInForce(ctx, r); err != nil {
		return err
	} else if err := c.Ready(s); err != nil {
		return err
	}

	ctx, stop := context.WithCancel(ctx)
	defer c.limitStopping(ctx)()
	var background sync.WaitGroup
	defer background.Wait()
	defer stop()
	for _, task := range []func(context.Context){scheduler.Run, s.Listen, s.WakeHeld, s.SweepFiles, s.RunSchedules, measureHealth, sender.Run} {
		background.Go(func() { task(ctx) })
	}
	context.AfterFunc(ctx, s.Close)
	return l.Serve(ctx, metrics.Count(mux), c.Drain, c.Log)
}

// putInForce has the rules of the served machines bind their older runs too.
func (c Config) putInForce(ctx context.Context, r *runner.Runner) error {
	edited, err := r.Serve(ctx, c.definitions(), c.By)
	for _, edit := range edited {
		c.Log.Info("the machine has changed; its older runs keep their rules, and the new ones bind them too", "machine", edit.Machine)
		if len(edit.Dropped) > 0 {
			c.Log.Warn("older runs can still call tools that the machine no longer has, and no new rule or limit binds those calls; name them in the policy, or pause them",
				"machine", edit.Machine, "tools", edit.Dropped)
		}
	}
	return err
}

func (c Config) definitions() (all []*machine.Machine) {
	for _, m := range c.Machines {
		all = append(all, m.Machine)
	}
	return all
}

// MachineNames names the machines that are served, in order.
func (c Config) MachineNames() (names []string) {
	for _, m := range c.Machines {
		names = append(names, m.Name)
	}
	return names
}

// scheduler gives what drives the server's runs: the server itself, or Temporal's workers.
func (c Config) scheduler(r *runner.Runner, machines []string) (_ service.Scheduler, closeScheduler func(), err error) {
	if c.Temporal.Address == "" {
		return &service.Pool{Runner: r, Machines: machines, Workers: c.Concurrency, Backlog: c.Backlog, Log: c.Log}, func() {}, nil
	}
	client, err := c.dialTemporal()
	if err != nil {
		return nil, nil, err
	}
	return cluster.NewRelay(client, c.Backlog), client.Close, nil
}
