package cli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/effect/model"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/runner"
)

// runFlags are the flags of `run`.
type runFlags struct {
	input, inputs      string
	model, id, subject string
	subjectFrom        string
	concurrency        int
	who                identity
	files              fileFlags
}

func (a *application) runCommand() *cobra.Command {
	var f runFlags
	cmd := a.command("run FILE", "Start a run, and drive it until it ends or waits", func(ctx context.Context, args []string) error {
		return a.run(ctx, args[0], &f)
	})
	cmd.Flags().StringVar(&f.input, "input", "", "the run's input: a JSON or YAML `file`, a JSON object, or - for JSON on standard input (default {})")
	cmd.Flags().StringVar(&f.inputs, "inputs", "", "a JSON Lines `file`, or -: make a run for each line")
	cmd.Flags().IntVar(&f.concurrency, "concurrency", 1, "how many runs of --inputs go at once")
	cmd.Flags().StringVar(&f.model, "model", "", "the `model`, in place of the machine's: PROVIDER/NAME or script:FILE")
	cmd.Flags().StringVar(&f.id, "id", "", "the run's `id`; the same id and input again continues that run")
	cmd.Flags().StringVar(&f.subject, "subject", "", "the `person` or thing that the run's data is about")
	cmd.Flags().StringVar(&f.subjectFrom, "subject-from", "", "the `field` of each input that is its subject, such as customer.id")
	f.files.add(cmd, "input")
	cmd.Flags().StringVar(&f.files.dir, "files", "", "the `folder` from which a file in the input may be given as {path: NAME}")
	cmd.MarkFlagsMutuallyExclusive("subject", "subject-from")
	cmd.MarkFlagsMutuallyExclusive("input", "inputs")
	f.who.flags(cmd)
	return cmd
}

// run checks all that it is given before it makes a store.
func (a *application) run(ctx context.Context, file string, f *runFlags) error {
	if f.concurrency < 1 || f.concurrency > maxConcurrency {
		return usagef("--concurrency is from 1 to %d", maxConcurrency)
	}
	m, err := a.loadMachine(file)
	if err != nil {
		return err
	}
	o, err := f.options(file)
	if err != nil {
		return err
	}
	var lines [][]byte
	if f.inputs != "" {
		lines, err = f.files.loadLines(f.inputs, m.Input)
	} else if f.files.given() {
		o.Input, err = f.files.load(f.input, m.Input)
	} else {
		o.Input, err = loadInput(f.input, m)
	}
	if err != nil {
		return err
	}
	if err := f.checkSubjects(&o, lines); err != nil {
		return err
	}
	host := a.newHost()
	// A run that is continued needs only what it has yet to use.
	if o.ID == "" || a.noStore() {
		if err := host.Check(m, o); err != nil {
			return err
		}
	}
	return a.withStore(ctx, host, func(r *runner.Runner) error {
		if lines != nil {
			return a.runBatch(ctx, r, m, o, lines, f)
		}
		return a.drive(ctx, r, &f.who, func() (*runner.Run, error) { return r.Start(ctx, m, o) })
	})
}

// options makes paths absolute, so that the run can be resumed from any folder.
func (f *runFlags) options(file string) (o runner.Options, err error) {
	o = runner.Options{ID: journal.RunID(f.id), Model: f.model, Subject: f.subject, Principal: f.who.person()}
	if script, scripted := strings.CutPrefix(f.model, model.Script+":"); scripted && script != "" {
		if script, err = filepath.Abs(script); err != nil {
			return o, err
		}
		o.Model = model.Script + ":" + script
	}
	o.Dir, err = filepath.Abs(filepath.Dir(file))
	return o, err
}

// takeSubject sets a run's subject from its input, if that was asked for.
func (f *runFlags) takeSubject(o *runner.Options) error {
	if f.subjectFrom == "" {
		return nil
	}
	v := o.Input
	for field := range strings.SplitSeq(strings.TrimPrefix(f.subjectFrom, "input."), ".") {
		object, _ := v.(map[string]any)
		v = object[field]
	}
	if kind := value.TypeName(v); v == "" || kind != "string" && kind != "integer" {
		return usagef("it has no text or whole number at %s, to be its subject", f.subjectFrom)
	}
	o.Subject = value.Text(v)
	return nil
}

func (f *runFlags) checkSubjects(o *runner.Options, lines [][]byte) error {
	if lines == nil {
		if err := f.takeSubject(o); err != nil {
			return usagef("the input: %w", err)
		}
	}
	for i := 0; i < len(lines) && f.subjectFrom != ""; i++ {
		input, _ := value.Parse(lines[i]) // loadLines has checked it.
		if err := f.takeSubject(&runner.Options{Input: input}); err != nil {
			return usagef("input %d: %w", i+1, err)
		}
	}
	return nil
}

func loadInput(file string, m *machine.Machine) (any, error) {
	if file != "" {
		return loadValue(file, m.Input)
	}
	empty := map[string]any{}
	if err := m.Input.Check(empty); err != nil {
		return nil, usagef("the machine %s needs an input (%v); give one with --input FILE", m.Name, err)
	}
	return empty, nil
}

func (a *application) resumeCommand() *cobra.Command {
	var who identity
	cmd := a.command("resume RUN", "Drive a run on, until it ends or waits", func(ctx context.Context, args []string) error {
		return a.withRun(ctx, args[0], func(r *runner.Runner, id journal.RunID) error {
			return a.drive(ctx, r, &who, func() (*runner.Run, error) { return r.Resume(ctx, id) })
		})
	})
	who.flags(cmd)
	return cmd
}

// drive calls begin, prints the run's steps if a person is watching, and then its status.
func (a *application) drive(ctx context.Context, r *runner.Runner, who *identity, begin func() (*runner.Run, error)) error {
	live := a.err.terminal && !a.json
	if live {
		printSteps(r, a.err)
	}
	run, err := begin()
	if err == nil && a.canPrompt() {
		run, err = a.promptForApprovals(ctx, r, run, who.person())
	}
	if run == nil {
		return err
	}
	code, err := a.outcome(run, err)
	if code != exitFailed || err == nil {
		if live {
			a.err.line("")
		}
		a.printStatus(run)
	}
	return &exitError{code, err}
}

// outcome gives the exit code for a run that a driver has left with err, and what
// is to be said about that.
func (a *application) outcome(run *runner.Run, err error) (int, error) {
	resume := a.hint("resume", string(run.ID()))
	_, gone := errors.AsType[runner.GoneError](err)
	switch {
	case err == nil:
		return exitCode(run.Status()), nil
	case isStop(err):
		return exitStopped, fmt.Errorf("stopped, with nothing lost; go on with `%s`", resume)
	case errors.Is(err, journal.ErrLeased), errors.Is(err, journal.ErrLeaseLost):
		return exitWaiting, drivenElsewhere(run.ID(), a.storeName())
	case errors.Is(err, journal.ErrErased), journal.Halted(err):
		return exitFailed, err
	case gone && run.Status() == core.Waiting:
		return exitWaiting, err
	case isBadInput(err):
		return exitUsage, err
	}
	return exitFailed, fmt.Errorf("%w; what was committed is kept, so go on with `%s`", err, resume)
}

// drivenElsewhere says that a run's lease is held. Only on PostgreSQL can its holder be dead.
func drivenElsewhere(id journal.RunID, store string) error {
	err := fmt.Errorf("another process is driving the run %s, so this one did nothing more", id)
	if strings.HasPrefix(store, "postgres://") || strings.HasPrefix(store, "postgresql://") {
		return fmt.Errorf("%w; if that process has died, try again when its lease has run out, by default in 10 seconds", err)
	}
	return err
}
