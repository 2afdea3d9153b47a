package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/internal/app"
	"github.com/pawl/pawl/internal/backend/footprint"
	"github.com/pawl/pawl/internal/backend/store"
	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/serve/hook"
)

// exitBlocks is the only exit code on which a client stops a call. Bad usage has it too, and so
// has a Go program that crashes.
const exitBlocks = 2

const defaultHookTimeout = 20 * time.Second

// hookFlags are the flags of `hook`.
type hookFlags struct {
	observe  bool
	timeout  time.Duration
	settings string
}

func (a *application) hookCommand() *cobra.Command {
	var f hookFlags
	cmd := a.command("hook CLIENT FILE", "Judge one event of a coding agent: CLIENT is claude or codex", func(ctx context.Context, args []string) error {
		client := hook.Client(args[0])
		switch {
		case client != hook.Claude && client != hook.Codex:
			return usagef("the client must be claude or codex, not %q", args[0])
		case f.timeout <= 0:
			return usagef("--timeout must be above 0")
		case args[1] == "-":
			return usagef("standard input is the client's, so name a file in place of -")
		case f.settings != "":
			return a.writeHookSettings(client, args[1], &f)
		}
		err := blockingOnFailure(ctx, f.timeout, func(ctx context.Context) error { return a.hook(ctx, client, args[1], &f) })
		if _, listed := errors.AsType[document.Problems](err); err == nil || listed {
			return err
		}
		// It wraps nothing, so that no cause can give another exit code.
		return &exitError{exitBlocks, errors.New("blocked, because the hook failed: " + err.Error())}
	})
	cmd.Long = cmd.Short + ".\n\nIt reads the event on standard input, and prints nothing unless a rule objects. Any failure\n" +
		"exits with 2, which blocks the call. Unless one is named, the store is " + store.DefaultFile + "\nbeside FILE. `pawl init coding` writes a machine to start from."
	observeFlag(cmd, &f.observe)
	cmd.Flags().DurationVar(&f.timeout, "timeout", defaultHookTimeout, "how long to take before blocking; keep it below the client's own limit")
	cmd.Flags().StringVar(&f.settings, "settings", "", "judge nothing, and add this hook to the client's settings in a `file`, or print them for -")
	return cmd
}

// blockingOnFailure turns a panic, a signal and the passing of time into errors. It does not
// wait for work that is stuck: the process is about to end, which a store survives.
func blockingOnFailure(ctx context.Context, timeout time.Duration, work func(context.Context) error) error {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	done := make(chan error, 1)
	go func() {
		defer func() {
			if p := recover(); p != nil {
				done <- fmt.Errorf("a bug in pawl: %v", p)
			}
		}()
		done <- work(ctx)
	}()
	select {
	case err := <-done:
		return err
	case received := <-signals:
		return fmt.Errorf("it was stopped (%v)", received)
	case <-time.After(timeout):
		return fmt.Errorf("it had no answer within %s", timeout)
	}
}

func (a *application) hook(ctx context.Context, client hook.Client, file string, f *hookFlags) error {
	// The process is short and small, so collecting garbage would mostly be wasted.
	debug.SetGCPercent(800)
	event, err := hook.ReadEvent(os.Stdin)
	if err != nil || event == nil {
		return err
	}
	m, file, err := a.loadHookMachine(file)
	if err != nil {
		return err
	}
	r, err := app.Open(ctx, a.config())
	if err != nil {
		return err
	}
	// What is recorded is durable by then, so a failure to close changes no answer.
	defer r.Store.Close()
	r.Observe = f.observe
	h := &hook.Hook{
		Client: client, Machine: m, Runner: r, Dir: filepath.Dir(file), User: new(identity).person(),
		Place: a.hookPlace(file), Lock: a.storePath() + "-hook", Hint: a.hint,
	}
	answer, err := h.Handle(ctx, event)
	if err != nil || answer == nil {
		return err
	}
	written, err := value.From(answer)
	if err == nil {
		_, err = os.Stdout.Write(append(value.Canonical(written), '\n'))
	}
	return err
}

// loadHookMachine also gives the file's absolute path, and fixes the store's. A client runs a
// hook in whatever folder its agent has moved to, so the usual store lies beside the machine.
func (a *application) loadHookMachine(file string) (m *machine.Machine, absolute string, err error) {
	if m, err = a.loadMachine(file); err != nil {
		return nil, "", err
	} else if err := hook.Check(m); err != nil {
		return nil, "", usagef("%s: %w", file, err)
	}
	if absolute, err = filepath.Abs(file); err != nil {
		return nil, "", err
	}
	if a.store == "" && os.Getenv("PAWL_STORE") == "" {
		a.store = filepath.Join(filepath.Dir(absolute), store.DefaultFile)
	} else if !store.IsURL(a.storeLocation()) {
		a.store, err = filepath.Abs(a.storeLocation())
	}
	return m, absolute, err
}

func (a *application) hookPlace(file string) (place footprint.Place) {
	// A file can be replaced under the name that is used for it, or under its real one.
	both := func(names ...string) (paths []string) {
		for _, name := range names {
			if absolute, err := filepath.Abs(name); err == nil && name != "" {
				paths = append(paths, filepath.ToSlash(absolute), footprint.RealPath(absolute))
			}
		}
		return paths
	}
	program, _ := os.Executable()
	home, _ := os.UserHomeDir()
	return footprint.Place{Home: filepath.ToSlash(home), Own: both(file, program), Private: both(a.storePath(), a.config().KeyFile().Path)}
}

// hookSetupCommands add the hook of the machine in a folder to each client's settings for a project.
func hookSetupCommands(dir string) []string {
	file := shellWord(filepath.Join(dir, "machine.yaml"))
	return []string{
		"pawl hook claude " + file + " --settings .claude/settings.local.json",
		"pawl hook codex " + file + " --settings .codex/hooks.json",
	}
}

func (a *application) writeHookSettings(client hook.Client, file string, f *hookFlags) error {
	_, file, err := a.loadHookMachine(file)
	if err != nil {
		return err
	} else if a.store != "" && a.storeName() != a.store {
		return usagef("the store's URL would be written into the settings; give it to the client as PAWL_STORE")
	}
	program, err := os.Executable()
	if err != nil {
		return err
	}
	words := []string{"hook", string(client), file}
	if f.observe {
		words = append(words, "--observe")
	}
	if f.timeout != defaultHookTimeout {
		words = append(words, "--timeout", f.timeout.String())
	}
	var existing []byte
	if f.settings != "-" {
		if existing, err = readText(f.settings, document.MaxBytes); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return unreadable(f.settings, err)
		}
	}
	typed := a.program
	a.program = shellWord(program)
	settings, err := hook.Settings(client, existing, a.hint(words...), f.timeout)
	a.program = typed
	if err != nil {
		return usagef("%s: %w", f.settings, err)
	} else if f.settings == "-" {
		_, err := os.Stdout.Write(settings)
		return err
	}
	if err := os.MkdirAll(filepath.Dir(f.settings), 0o755); err != nil {
		return err
	} else if err := os.WriteFile(f.settings, settings, 0o644); err != nil {
		return err
	}
	a.out.linef("wrote %s; `%s` lists the sessions", f.settings, a.hint("runs"))
	if client == hook.Codex {
		a.out.line("Codex skips a hook until you trust it: start codex, and type /hooks")
	}
	return nil
}
