package cli

import (
	"cmp"
	"context"
	"io"
	"log/slog"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/internal/inspect/report"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/runner/token"
	"github.com/pawl/pawl/internal/serve/api"
	"github.com/pawl/pawl/internal/serve/cluster"
	"github.com/pawl/pawl/internal/serve/server"
	"github.com/pawl/pawl/internal/serve/service"
	"github.com/pawl/pawl/internal/trial/eval"
)

// serveFlags are the flags of `serve`.
type serveFlags struct {
	listen, cert, key          string
	model, reports             string
	lend                       []string
	untilEOF, observe          bool
	concurrency, backlog, rate int
	drain                      time.Duration
	level                      slog.Level
	webhook                    webhookFlag
	temporal                   cluster.Settings
}

const maxBacklog = 1_000_000

var serveDefaults = serveFlags{listen: "127.0.0.1:8470", concurrency: 64, backlog: 10_000, rate: 2000, drain: 25 * time.Second}

func (a *application) serveCommand() *cobra.Command {
	f := serveDefaults
	cmd := a.command("serve [FILE...]", "Serve machines: an HTTP API, an approval inbox and a dashboard", func(ctx context.Context, files []string) error {
		if err := cmp.Or(f.checkLimits(), f.webhook.check()); err != nil {
			return err
		}
		if folder, err := os.Stat(f.reports); f.reports != "" && (err != nil || !folder.IsDir()) {
			return usagef("--reports names a folder, and %s is not one", f.reports)
		}
		files[0] = cmp.Or(files[0], "machine.yaml")
		machines, err := a.loadServed(files, f.model)
		if err != nil {
			return err
		}
		return a.serve(ctx, machines, &f)
	})
	cmd.Args = cobra.ArbitraryArgs
	flags := cmd.Flags()
	flags.StringVar(&f.listen, "listen", f.listen, "the `address` to listen on; port 0 picks a free one")
	flags.StringVar(&f.cert, "tls-cert", "", "serve HTTPS with the certificate in this `file`")
	flags.StringVar(&f.key, "tls-key", "", "the certificate's private key: a `file`")
	cmd.MarkFlagsRequiredTogether("tls-cert", "tls-key")
	flags.StringVar(&f.model, "model", "", "the `model` for new runs, in place of each machine's: PROVIDER/NAME or script:FILE")
	flags.StringVar(&f.reports, "reports", "", "the `folder` of evaluation and lab reports for the dashboard (default: where eval saves them)")
	flags.IntVar(&f.backlog, "backlog", f.backlog, "how many runs of one machine may queue before its new ones are refused")
	flags.IntVar(&f.rate, "rate", f.rate, "how many requests a token may make a second, or 0 for any number")
	flags.StringArrayVar(&f.lend, "lend", nil, "print a token that lasts as long as this server, for `NAME=ROLE,...`; may be repeated")
	flags.BoolVar(&f.untilEOF, "until-eof", false, "stop when standard input closes, as a pipe does when the parent process dies")
	observeFlag(cmd, &f.observe)
	f.webhook.add(cmd)
	f.drivingFlags(cmd)
	return cmd
}

const onlyObserving = "in the runs that start here, the machine's rules and limits only observe, and stop no call"

func observeFlag(cmd *cobra.Command, observe *bool) {
	cmd.Flags().BoolVar(observe, "observe", false, "in the runs that this process starts, record what the machine's rules and limits object to, and enforce none")
}

// drivingFlags adds those that a worker has too.
func (f *serveFlags) drivingFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.IntVar(&f.concurrency, "concurrency", f.concurrency, "how many runs are driven at once; those that wait don't count")
	flags.DurationVar(&f.drain, "drain", f.drain, "how long calls in flight have to finish, after SIGTERM")
	flags.TextVar(&f.level, "log-level", f.level, "the least `level` to log: debug, info, warn or error")
	temporalFlags(cmd, &f.temporal)
}

func (f *serveFlags) checkLimits() error {
	if f.concurrency < 1 || f.concurrency > maxConcurrency {
		return usagef("--concurrency is from 1 to %d", maxConcurrency)
	} else if f.backlog < 1 || f.backlog > maxBacklog || f.rate < 0 || f.drain <= 0 {
		return usagef("--backlog is from 1 to %d, --drain above 0, and --rate not below 0", maxBacklog)
	}
	return nil
}

func (a *application) driving(f *serveFlags) server.Driving {
	return server.Driving{
		Concurrency: f.concurrency, Drain: f.drain, Temporal: f.temporal, Log: a.logger(f.level), Exit: func() { os.Exit(exitFailed) },
	}
}

// loadServed checks all that it can before there is a store.
func (a *application) loadServed(files []string, model string) (machines []service.Served, err error) {
	for _, file := range files {
		m, err := a.loadMachine(file)
		if err != nil {
			return nil, err
		}
		o, err := (&runFlags{model: model}).options(file)
		if err != nil {
			return nil, err
		}
		machines = append(machines, service.Served{Machine: m, Dir: o.Dir, Cast: o.Model, Check: report.OfMachine(m)})
	}
	var all []*machine.Machine
	for _, m := range machines {
		all = append(all, m.Family()...)
	}
	a.warnOfDisagreements(all)
	return machines, service.Ready(a.newHost(), machines)
}

// logger writes JSON, unless a person is reading.
func (a *application) logger(level slog.Level) *slog.Logger {
	o := &slog.HandlerOptions{Level: level}
	if a.err.terminal {
		return slog.New(slog.NewTextHandler(logWriter{a.err}, o))
	}
	return slog.New(slog.NewJSONHandler(logWriter{a.err}, o))
}

func (a *application) serve(ctx context.Context, machines []service.Served, f *serveFlags) error {
	if err := service.CheckWebhooks(a.newHost(), machines); err != nil {
		return err
	}
	listener, err := server.Listen(f.listen, f.cert, f.key)
	if err != nil {
		return usagef("the server can't start: %w", err)
	}
	defer listener.Close()
	c := server.Config{
		Driving: a.driving(f), Machines: machines, Backlog: f.backlog, Rate: f.rate, Version: version(), By: new(identity).person(),
		Reports: cmp.Or(f.reports, eval.Folder(a.storePath())), Webhook: f.webhook.target, EraseDocuments: a.eraseDocuments,
	}
	for _, m := range machines {
		for _, w := range m.Check.Warnings {
			c.Log.Warn(w.String(), "machine", m.Name)
		}
	}
	if f.observe {
		c.Log.Warn(onlyObserving)
	}
	if listener.Exposed() {
		c.Log.Warn("tokens will cross the network in the clear, unless a proxy adds TLS; see --tls-cert")
	}
	c.Ready = func(s *service.Service) error {
		err := a.announce(ctx, s, listener.URL(), c.MachineNames(), f.lend)
		if err == nil && f.untilEOF {
			go func() { // A read can't be interrupted, so nothing waits for this.
				_, _ = io.Copy(io.Discard, os.Stdin)
				a.stop()
			}()
		}
		return err
	}
	return a.withStore(ctx, nil, func(r *runner.Runner) error {
		r.Observe = f.observe
		return server.Run(ctx, listener, r, c)
	})
}

// announce prints where the server is, with the tokens that it lends or, if the store
// has none, a link to sign in with.
func (a *application) announce(ctx context.Context, s *service.Service, url string, machines, lend []string) error {
	out, lent := map[string]any{"url": url, "machines": machines}, map[string]string{}
	for _, holder := range lend {
		if insideTool() {
			return errTokenInsideTool
		}
		name, roles, _ := strings.Cut(holder, "=")
		secret, err := s.Tokens.Lend(name, strings.Split(roles, ","))
		if err != nil {
			return usagef("--lend %q: %w", holder, err)
		} else if lent[name] != "" {
			return usagef("--lend names %s twice", name)
		}
		lent[name], out["tokens"] = secret, lent
	}
	tokens, err := s.Tokens.List(ctx)
	if err != nil {
		return err
	} else if len(tokens) == 0 && !insideTool() {
		code, err := s.Tokens.Link(ctx, token.Admin, token.Admin)
		if err != nil {
			return err
		}
		out["sign_in"] = url + "/signin?code=" + code
	}
	if a.json {
		a.out.json(out)
		return nil
	}
	a.out.linef("Serving %s at %s", strings.Join(machines, ", "), url)
	for _, m := range s.Machines {
		for _, t := range m.Triggers {
			if t.Webhook != nil {
				a.out.linef("The trigger %s takes events at %s%s", t.Name, url, api.WebhookPath(m.Name, t.Name))
			} else {
				a.out.linef("The trigger %s next fires at %s", t.Name, t.Schedule.NextText(time.Now()))
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(lent)) {
		a.out.linef("The token of %s, until this server stops: %s", name, lent[name])
	}
	if link, ok := out["sign_in"]; ok {
		a.out.line("There are no tokens yet. This link signs one browser in as admin, within the hour:")
		a.out.linef("  %s", link)
		a.out.linef("For the API, make a token: %s", a.hint("token", "create", "app", "--role", token.Starter))
	}
	return nil
}
