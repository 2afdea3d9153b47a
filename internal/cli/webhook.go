package cli

import (
	"context"
	"log/slog"
	"os"
	"sync"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/serve/service"
	"github.com/pawl/pawl/internal/serve/telemetry"
	"github.com/pawl/pawl/internal/serve/webhook"
)

// traced sends the spans of what use does, if the environment asks for them. A
// setting that is wrong stops no command.
func (a *application) traced(ctx context.Context, r *runner.Runner, use func(*runner.Runner) error) error {
	log := a.logger(slog.LevelWarn)
	if tracer, err := telemetry.NewTracer(ctx, r.Store, version(), log); err != nil {
		log.Warn("no spans will be sent", "error", err)
	} else if tracer != nil {
		defer tracer.Close()
		r.Observers = append(r.Observers, tracer)
	}
	return use(r)
}

// webhookFlag is `serve --webhook`. It is checked apart from the parsing of flags,
// whose messages would repeat the URL.
type webhookFlag struct {
	url    string
	given  func() bool
	target *webhook.Target
}

func (w *webhookFlag) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&w.url, "webhook", "", "tell this `URL` when a run needs a person or ends; signed with $"+webhook.SecretVariable)
	w.given = func() bool { return cmd.Flags().Changed("webhook") }
}

func (w *webhookFlag) check() (err error) {
	if !w.given() {
		return nil
	} else if w.target, err = webhook.NewTarget(w.url, os.Getenv(webhook.SecretVariable)); err != nil {
		return &exitError{exitUsage, err}
	}
	return nil
}

// monitor is how a server tells others what it does: metrics, logs and a webhook.
type monitor struct {
	*telemetry.Metrics
	sender *webhook.Sender
}

// newMonitor must come before any run is driven.
func newMonitor(ctx context.Context, s *service.Service, machines []string, target *webhook.Target) (*monitor, error) {
	metrics := telemetry.NewMetrics(s, s.Scheduler.Load)
	s.Runner.Observers = append(s.Runner.Observers, metrics, telemetry.Logger{Log: s.Log})
	sender := &webhook.Sender{Target: target, Store: s.Runner.Store, Machines: machines, Log: s.Log, Sent: metrics.Delivery}
	return &monitor{metrics, sender}, sender.Subscribe(ctx)
}

func (m *monitor) run(ctx context.Context) {
	var running sync.WaitGroup
	running.Go(func() { m.sender.Run(ctx) })
	m.Run(ctx)
	running.Wait()
}
