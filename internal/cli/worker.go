package cli

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/internal/backend/store"
	"github.com/pawl/pawl/internal/lang/machine"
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
	f.listen = ""
	cmd := a.command("worker FILE...", "Drive the runs of these machines that Temporal hands out", func(ctx context.Context, files []string) error {
		if f.temporal.Address == "" {
			return usagef("give Temporal's address with --temporal; on one host, `%s serve` drives runs itself", a.program)
		} else if err := f.checkLimits(); err != nil {
			return err
		}
		// A run is pinned to its own definition and model, so only the names matter, and the
		// folders, for a run whose own has gone.
		var machines []*machine.Machine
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
			machines = append(machines, m)
			host.SetFolder(m.Name, dir)
		}
		return a.work(ctx, host, machines, &f)
	})
	cmd.Args = cobra.MinimumNArgs(1)
	cmd.Flags().StringVar(&f.listen, "listen", "", "serve /metrics at this `address`; port 0 picks a free one")
	f.drivingFlags(cmd)
	return cmd
}

func (a *application) work(ctx context.Context, host *runner.Host, machines []*machine.Machine, f *serveFlags) error {
	driving := a.driving(f)
	w, err := server.NewWorker(driving)
	if err != nil {
		return err
	}
	defer w.Close()
	var names []string
	for _, m := range machines {
		names = append(names, m.Name)
	}
	var l *server.Listener
	said := map[string]any{"machines": names, "task_queue": f.temporal.Queue}
	if f.listen != "" {
		if l, err = server.Listen(f.listen, "", ""); err != nil {
			return usagef("--listen: %v", err)
		}
		defer l.Close()
		said["metrics"] = l.URL() + "/metrics"
	}
	return a.withStore(ctx, host, func(r *runner.Runner) error {
		if !store.IsURL(a.storeLocation()) {
			driving.Log.Warn("the store is a file, so this worker shares runs with this host alone; see --store", "store", a.storeName())
		}
		return w.Run(ctx, r, machines, l, func() {
			if a.json {
				a.out.json(said)
				return
			}
			a.out.linef("Driving %s in %s, from the task queue %s", strings.Join(names, ", "), a.storeName(), f.temporal.Queue)
			if l != nil {
				a.out.linef("Its metrics are at %s", said["metrics"])
			} else {
				a.err.line("Its runs are counted nowhere. To serve /metrics, give --listen.")
			}
		})
	})
}
