// Package cli is the pawl command.
//
// It may import any package, and only the public package cli imports it.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/internal/backend/store"
	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/runner"
)

// The exit codes.
const (
	exitOK      = 0
	exitFailed  = 1
	exitUsage   = 2
	exitWaiting = 3
	exitStopped = 130
)

// exitError sets the exit code. With no err, there is nothing more to print.
type exitError struct {
	code int
	err  error
}

func (e *exitError) Error() string { return fmt.Sprint(e.err) }
func (e *exitError) Unwrap() error { return e.err }

func usagef(format string, args ...any) error {
	return &exitError{exitUsage, fmt.Errorf(format, args...)}
}

// application is what every command shares.
type application struct {
	out, err *console
	store    string
	index    string
	json     bool
	funcs    map[string]tool.Func
	// sign, unless nil, signs the approval that is being recorded.
	sign func(request value.Digest) (string, error)
	// program is how hints name this command.
	program string
	// parsed says that the command line was understood.
	parsed bool
	// stop ends the command's context.
	stop context.CancelFunc
}

// Main runs the command that the process was started with, and gives its exit code.
func Main(funcs ...tool.Func) int {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	a := &application{out: newConsole(os.Stdout, stop), err: newConsole(os.Stderr, stop), stop: stop}
	a.funcs = a.withBuiltins(funcs)
	// Only a program that has a run's functions can resume it.
	a.program = "pawl"
	if len(funcs) > 0 {
		a.program = shellWord(os.Args[0])
	}
	cmd, err := a.root().ExecuteContextC(ctx)
	if isClosedPipe(a.out.failure) {
		// A reader that has seen enough is not worth a message, but a run that was stopped is.
		if _, saysMore := errors.AsType[*exitError](err); saysMore {
			a.report(err)
		}
		return exitStopped
	} else if a.out.failure != nil {
		err = fmt.Errorf("can't write the output: %w", a.out.failure)
	}
	if err != nil && !a.parsed {
		for line := range strings.Lines("pawl: " + strings.TrimSpace(err.Error())) {
			a.err.line(strings.TrimSpace(line))
		}
		a.err.linef("See `%s --help`.", cmd.CommandPath())
		return exitUsage
	}
	return a.report(err)
}

// report prints an error, and gives its exit code.
func (a *application) report(err error) int {
	if err == nil {
		return exitOK
	}
	if problems, ok := errors.AsType[document.Problems](err); ok {
		for _, p := range problems {
			a.err.line(p.String())
		}
		return exitUsage
	}
	code := exitFailed
	if exit, ok := errors.AsType[*exitError](err); ok && exit.err == nil {
		return exit.code
	} else if isStop(err) {
		code, err = exitStopped, runner.ErrStopped
	} else if ok {
		code = exit.code
	} else if isBadInput(err) {
		code = exitUsage
	}
	a.err.line("pawl: " + text.Clip(err.Error(), 4000))
	return code
}

func isStop(err error) bool {
	return errors.Is(err, runner.ErrStopped) || errors.Is(err, context.Canceled)
}

func isBadInput(err error) bool {
	_, bad := errors.AsType[*core.BadInput](err)
	return bad
}

func (a *application) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "pawl",
		Short: "Run LLM agents inside a state machine that the model cannot change",
		Long: "pawl runs LLM agents inside a state machine that the model cannot change:\n" +
			"the model proposes, the machine decides, the journal proves it.\n\nStart with `pawl demo`.\n\n" +
			"Exit codes: 0 success, 1 the run or check failed, 2 bad usage or a file that\ncan't be loaded, 3 the run is waiting, 130 stopped.",
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.PersistentFlags().StringVar(&a.store, "store", "", "the `store`: a file or a postgres:// URL (default $PAWL_STORE, or "+store.DefaultFile+")")
	root.PersistentFlags().StringVar(&a.index, "index", "", "the document index's `file` (default $PAWL_INDEX, or the store's name with -index added)")
	root.PersistentFlags().BoolVar(&a.json, "json", false, "print JSON alone on standard output")
	cobra.EnableCommandSorting = false
	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Get started:", []*cobra.Command{a.demoCommand(), a.newCommand(), a.initCommand()}},
		{"Before running:", []*cobra.Command{a.checkCommand(), a.testCommand(), a.exprCommand(), a.graphCommand(), a.diffCommand(), a.backtestCommand(), a.auditCommand(), a.labCommand(), a.evalCommand(), a.schemaCommand()}},
		{"Run:", []*cobra.Command{a.runCommand(), a.resumeCommand(), a.limitsCommand(), a.onceCommand(), a.indexCommand()}},
		{"Serve:", []*cobra.Command{a.serveCommand(), a.gatewayCommand(), a.hookCommand(), a.draftCommand(), a.tokenCommand(), a.workerCommand()}},
		{"Decide:", a.decisionCommands()},
		{"Bind every run:", []*cobra.Command{a.policyCommand(), a.pauseCommand(), a.unpauseCommand()}},
		{"Look back:", []*cobra.Command{a.runsCommand(), a.showCommand(), a.fileCommand(), a.replayCommand(), a.healthCommand(), a.compareCommand(), a.forkCommand()}},
		{"Evidence:", []*cobra.Command{a.exportCommand(), a.verifyCommand(), a.keyCommand()}},
		{"Keep the store:", []*cobra.Command{a.eraseCommand(), a.pruneCommand(), a.backupCommand(), a.restoreCommand(), a.restoredCommand(), a.migrateCommand()}},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, cmd := range group.commands {
			cmd.GroupID = group.title
			root.AddCommand(cmd)
		}
	}
	root.AddCommand(a.versionCommand())
	addCompletion(root)
	addHelp(root)
	return root
}

// command takes its arguments from use: a word in brackets is optional.
func (a *application) command(use, short string, run func(ctx context.Context, args []string) error) *cobra.Command {
	words := strings.Fields(use)[1:]
	return &cobra.Command{
		Use:   use,
		Short: short,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) < len(words)-strings.Count(use, "[") || len(args) > len(words) {
				return fmt.Errorf("expected `pawl %s`, and got %s", use, text.Count(len(args), "argument"))
			}
			return nil
		},
		ValidArgsFunction: func(cmd *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
			if len(args) >= len(words) {
				return nil, cobra.ShellCompDirectiveNoFileComp
			}
			return a.complete(cmd.Context(), words[len(args)], args)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			a.parsed = true
			return run(cmd.Context(), append(args, make([]string, max(len(words)-len(args), 0))...))
		},
	}
}
