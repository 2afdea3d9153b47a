package cli

import (
	"context"
	"log/slog"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/internal/backend/store"
	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/serve/cluster"
	"github.com/pawl/pawl/internal/serve/service"
	"github.com/pawl/pawl/internal/serve/telemetry"
)

func temporalFlags(cmd *cobra.Command, s *cluster.Settings) {
	flags := cmd.Flags()
	flags.StringVar(&s.Address, "temporal", "", "Temporal's `address`, as HOST:PORT; an API key is read from $"+cluster.APIKeyVariable)
	flags.StringVar(&s.Namespace, "temporal-namespace", "default", "Temporal's `namespace`")
	flags.StringVar(&s.Queue, "temporal-task-queue", "pawl", "the task `queue`; give each store its own")
	flags.BoolVar(&s.TLS, "temporal-tls", false, "reach Temporal over TLS, as an API key or any --temporal-tls-… flag implies")
	flags.StringVar(&s.CAFile, "temporal-tls-ca", "", "trust the certificates in this `file`, in place of the system's")
	flags.StringVar(&s.CertFile, "temporal-tls-cert", "", "a client certificate: a `file`")
	flags.StringVar(&s.KeyFile, "temporal-tls-key", "", "that certificate's private key: a `file`")
	flags.StringVar(&s.ServerName, "temporal-tls-server-name", "", "the `name` in Temporal's certificate, if not its host")
	cmd.MarkFlagsRequiredTogether("temporal-tls-cert", "temporal-tls-key")
}

func dialTemporal(s cluster.Settings, log *slog.Logger) (*cluster.Client, error) {
	s.APIKey = strings.TrimSpace(os.Getenv(cluster.APIKeyVariable))
	client, err := cluster.Dial(s, log)
	if err != nil {
		return nil, usagef("--temporal: %w", err)
	}
	return client, nil
}

func (a *application) workerCommand() *cobra.Command {
	f := serveDefaults
	cmd := a.command("worker FILE...", "Drive the runs of these machines that Temporal hands out", func(ctx context.Context, files []string) error {
		if f.temporal.Address == "" {
			return usagef("give Temporal's address with --temporal; on one host, `%s serve` drives runs itself", a.program)
		} else if err := f.checkLimits(); err != nil {
			return err
		}
		// A run is pinned to its own definition and model, so only the names matter.
		var names []string
		for _, file := range files {
			m, err := a.loadMachine(file)
			if err != nil {
				return err
			}
			names = append(names, m.Name)
		}
		return a.work(ctx, names, &f)
	})
	cmd.Args = cobra.MinimumNArgs(1)
	f.drivingFlags(cmd)
	return cmd
}

func (a *application) work(ctx context.Context, machines []string, f *serveFlags) error {
	log := a.logger(f.level)
	client, err := dialTemporal(f.temporal, log)
	if err != nil {
		return err
	}
	defer client.Close()
	host := a.newHost()
	host.CheckPrograms = true
	return a.withStore(ctx, host, func(r *runner.Runner) error {
		if _, err := r.Key(); err != nil {
			return &exitError{exitUsage, err}
		}
		r.Stopping, r.Drain, r.Observers = nil, f.drain, append(r.Observers, telemetry.Logger{Log: log})
		w := &cluster.Worker{Client: client, Runner: r, Machines: machines, Concurrency: f.concurrency}
		if !store.IsURL(a.storeLocation()) {
			log.Warn("the store is a file, so this worker shares runs with this host alone; see --store", "store", a.storeName())
		}
		defer f.boundStop(ctx, log)()
		return w.Run(ctx, func() {
			if a.json {
				a.out.json(map[string]any{"machines": machines, "task_queue": f.temporal.Queue})
			} else {
				a.out.linef("Driving %s in %s, from the task queue %s", strings.Join(machines, ", "), a.storeName(), f.temporal.Queue)
			}
		})
	})
}

// scheduler gives what drives a server's runs: itself, or workers.
func (f *serveFlags) scheduler(r *runner.Runner, machines []string, log *slog.Logger) (_ service.Scheduler, release func(), err error) {
	if f.temporal.Address == "" {
		return &service.Pool{Runner: r, Machines: machines, Workers: f.concurrency, Backlog: f.backlog, Log: log}, func() {}, nil
	}
	client, err := dialTemporal(f.temporal, log)
	if err != nil {
		return nil, nil, err
	}
	return cluster.NewRelay(client, f.backlog), client.Close, nil
}
