package cli

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/internal/backend/store"
	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/runner/token"
	"github.com/pawl/pawl/internal/serve/gateway"
	"github.com/pawl/pawl/internal/serve/server"
)

// gatewayFlags are the flags of `gateway`.
type gatewayFlags struct {
	runFlags
	listen, cert, key string
	limits            gateway.Limits
	observe           bool
}

func (a *application) gatewayCommand() *cobra.Command {
	var f gatewayFlags
	var cmd *cobra.Command
	cmd = a.command("gateway FILE", "Be an MCP server that puts every call to a machine's gate", func(ctx context.Context, args []string) error {
		for _, name := range []string{"tls-cert", "sessions", "idle"} {
			if cmd.Flags().Changed(name) && f.listen == "" {
				return usagef("--%s needs --listen", name)
			}
		}
		if f.limits.Sessions < 1 || f.limits.Idle <= 0 {
			return usagef("--sessions and --idle must be above 0")
		} else if f.listen == "" && (f.input == "-" || args[0] == "-") {
			return usagef("standard input is the MCP client's, so name a file in place of -")
		}
		return a.gateway(ctx, args[0], &f)
	})
	cmd.Long = cmd.Short + ".\n\nIt speaks MCP on standard input and output or, with --listen, over HTTP.\n`pawl draft` writes a first machine from an MCP server's catalogue."
	flags := cmd.Flags()
	flags.StringVar(&f.id, "id", "", "the run's `id`, to continue it after a restart (default: a run for each client, which ends when it leaves)")
	flags.StringVar(&f.input, "input", "", "the run's input: a JSON or YAML `file` (default {})")
	flags.StringVar(&f.model, "model", "", "the `model`, in place of the machine's: PROVIDER/NAME or script:FILE")
	flags.StringVar(&f.subject, "subject", "", "the `person` or thing that the run's data is about")
	f.who.flags(cmd)
	observeFlag(cmd, &f.observe)
	flags.StringVar(&f.listen, "listen", "", "serve streamable HTTP at this `address`, to tokens with the role agent")
	flags.StringVar(&f.cert, "tls-cert", "", "serve HTTPS with the certificate in this `file`")
	flags.StringVar(&f.key, "tls-key", "", "the certificate's private key: a `file`")
	flags.IntVar(&f.limits.Sessions, "sessions", 64, "how many HTTP sessions there may be at once")
	flags.DurationVar(&f.limits.Idle, "idle", 30*time.Minute, "how long an HTTP session lasts with no request open")
	cmd.MarkFlagsRequiredTogether("tls-cert", "tls-key")
	cmd.MarkFlagsMutuallyExclusive("listen", "as")
	cmd.MarkFlagsMutuallyExclusive("listen", "role")
	return cmd
}

// gateway checks all that it is given before it makes a store.
func (a *application) gateway(ctx context.Context, file string, f *gatewayFlags) error {
	m, err := a.loadMachine(file)
	if err != nil {
		return err
	}
	hidden, err := gateway.Check(m)
	if err != nil {
		return usagef("%s: %w", file, err)
	} else if len(hidden) > 0 {
		a.err.linef("pawl: warning: a gateway can't perform external tools, so it hides %s", strings.Join(hidden, ", "))
	}
	a.printWarnings(m)
	g := &gateway.Gateway{Machine: m, Version: version(), Watcher: gatewayLog{a, m}}
	if g.Options, err = f.options(file); err != nil {
		return err
	} else if g.Options.Input, err = loadInput(f.input, m); err != nil {
		return err
	}
	host := a.newHost()
	if f.id == "" || f.listen != "" || a.noStore() {
		if err := host.Check(m, g.Options); err != nil {
			return err
		}
	}
	// A client starts the gateway in a folder of its own choosing, and hints are used from another.
	if !store.IsURL(a.storeLocation()) {
		if a.store, err = filepath.Abs(a.storeLocation()); err != nil {
			return err
		}
	}
	var listener *server.Listener
	if f.listen != "" {
		if listener, err = server.Listen(f.listen, f.cert, f.key); err != nil {
			return usagef("the gateway can't start: %w", err)
		}
		defer listener.Close()
	}
	err = a.withStore(ctx, host, func(r *runner.Runner) error {
		g.Runner, r.Observe = r, f.observe
		if _, err := r.Serve(ctx, []*machine.Machine{m}, f.who.person()); err != nil {
			return err
		}
		if listener != nil {
			return a.gatewayOverHTTP(ctx, g, listener, f.limits)
		}
		// A client that keeps no log may close standard error, and still make calls.
		a.err.onClosedPipe = func() {}
		return g.Serve(ctx, os.Stdin, os.Stdout)
	})
	if errors.Is(err, journal.ErrLeased) || errors.Is(err, journal.ErrLeaseLost) {
		return &exitError{exitWaiting, err}
	}
	return err
}

func (a *application) gatewayOverHTTP(ctx context.Context, g *gateway.Gateway, listener *server.Listener, limits gateway.Limits) error {
	log := a.logger(slog.LevelInfo)
	if listener.Exposed() {
		log.Warn("tokens will cross the network in the clear, unless a proxy adds TLS; see --tls-cert")
	}
	if _, err := g.Runner.Key(); err != nil {
		return &exitError{exitUsage, err}
	}
	if url := listener.URL() + gateway.Path; a.json {
		a.out.json(map[string]any{"url": url, "machine": g.Machine.Name})
	} else {
		a.out.linef("Serving %s over MCP at %s", g.Machine.Name, url)
		a.out.linef("Each client needs a token: %s", a.hint("token", "create", "agent", "--role", token.Agent))
	}
	ctx, stop := context.WithCancel(ctx)
	handler := g.Handler(ctx, limits, log)
	err := listener.Serve(ctx, handler, runner.StopGrace+server.StopSlack, log)
	stop()
	return cmp.Or(err, handler.Wait())
}

// gatewayLog writes to standard error, which clients keep in their logs. So it leaves
// out a call's arguments, which erasing a subject could not reach there.
type gatewayLog struct {
	*application
	file *machine.Machine
}

func (l gatewayLog) Opened(c *runner.Conversation) {
	id := string(c.ID())
	l.err.linef("pawl: run %s takes calls; see them with `%s`", id, l.hint("show", id))
	if c.Observes() {
		l.err.linef("pawl: warning: in this run, the machine's rules and limits only observe, and stop no call")
	}
	if c.Machine().Hash != l.file.Hash {
		l.err.linef("pawl: warning: %s has changed, and the run keeps the machine that it started with; new rules bind it too, but all else needs another --id", l.file.File)
	}
}

func (l gatewayLog) Held(run journal.RunID, tool string, answer core.Answer) {
	id := string(run)
	if answer.Stage == core.StageUnknown {
		l.err.linef("pawl: the outcome of %s is unknown; find out, then say so with `%s`", tool, l.hint("resolve", id, answer.Call, "--outcome", "succeeded|failed"))
		return
	}
	if answer.Held != "" {
		l.err.linef("pawl: %s waits: %s; see `%s`", tool, answer.Held, l.hint("show", id))
		return
	}
	l.err.linef("pawl: %s needs approval; read it with `%s`, then `%s`", tool, l.hint("show", id), l.hint("approve", id, answer.Request))
}

func (l gatewayLog) Closed(run *runner.Run) {
	spans := append([]span{{plain, "pawl: "}}, headline(run)...)
	if id := string(run.ID()); !run.Ended() {
		spans = append(spans, span{plain, "; a gateway with --id " + id + " continues it, and `" + l.hint("cancel", id) + "` ends it"})
	}
	l.err.spans(spans...)
}
