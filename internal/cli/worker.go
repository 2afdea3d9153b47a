package cli

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/internal/backend/store"
	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/serve/cluster"
	"github.com/pawl/pawl/internal/serve/server"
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

func (a *application) workerCommand() *cobra.Command {
	f := serveDefaults
	cmd := a.command("worker FILE...", "Drive the runs of these machines that Temporal hands out", func(ctx context.Context, files []string) error {
		if f.temporal.Address == "" {
			return usagef("give Temporal's address with --temporal; on one host, `%s serve` drives runs itself", a.program)
		} else if err := f.checkLimits(); err != nil {
			return err
		}
		// A run is pinned to its own definition and model, so only the names matter, and the
		// folders, for a run whose own has gone.
		var names []string
		host := a.newHost()
		for _, file := range files {
			m, err := a.loadMachine(file)
			if err != nil {
				return err
			}
			dir, err := filepath.Abs(filepath.Dir(file))
			if err != nil {
				return err
			}
			names = append(names, m.Name)
			host.SetFolder(m.Name, dir)
		}
		return a.work(ctx, host, names, &f)
	})
	cmd.Args = cobra.MinimumNArgs(1)
	f.drivingFlags(cmd)
	return cmd
}

func (a *application) work(ctx context.Context, host *runner.Host, machines []string, f *serveFlags) error {
	driving := a.driving(f)
	w, err := server.NewWorker(driving)
	if err != nil {
		return err
	}
	defer w.Close()
	return a.withStore(ctx, host, func(r *runner.Runner) error {
		if !store.IsURL(a.storeLocation()) {
			driving.Log.Warn("the store is a file, so this worker shares runs with this host alone; see --store", "store", a.storeName())
		}
		return w.Run(ctx, r, machines, func() {
			if a.json {
				a.out.json(map[string]any{"machines": machines, "task_queue": f.temporal.Queue})
			} else {
				a.out.linef("Driving %s in %s, from the task queue %s", strings.Join(machines, ", "), a.storeName(), f.temporal.Queue)
			}
		})
	})
}
