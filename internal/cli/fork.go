package cli

import (
	"context"
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/effect/model"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/runner"
)

func (a *application) forkCommand() *cobra.Command {
	var f runFlags
	var o runner.ForkOptions
	var reply string
	cmd := a.command("fork RUN", "Continue a copy of a run with another model, input or reply", func(ctx context.Context, args []string) error {
		options, err := f.options(".")
		if err != nil {
			return err
		}
		o.ID, o.Model, o.Principal = options.ID, options.Model, options.Principal
		if f.input == "" && f.files.given() {
			return usagef("--attach goes with --input, which replaces the whole input")
		} else if f.input != "" {
			o.Input = new(any)
			if *o.Input, err = f.files.load(f.input, nil); err != nil {
				return err
			}
		}
		if o.Reply, err = loadReply(reply); err != nil {
			return err
		}
		return a.withRun(ctx, args[0], func(r *runner.Runner, id journal.RunID) error {
			err := a.drive(ctx, r, &f.who, func() (*runner.Run, error) { return r.Fork(ctx, id, o) })
			if errors.Is(err, journal.ErrExists) {
				return usagef("the run %s exists; choose another id", o.ID)
			}
			return err
		})
	})
	cmd.Flags().Int64Var(&o.At, "at", 0, "the `record` from which to go on (default: the first reply, or where --input first matters)")
	cmd.Flags().StringVar(&f.model, "model", "", "the `model` to go on with")
	cmd.Flags().StringVar(&f.input, "input", "", "another input: a JSON or YAML `file`")
	f.files.add(cmd, "other input")
	cmd.Flags().StringVar(&reply, "reply", "", "a `file` with the text or JSON that the model is to have answered at that record")
	cmd.Flags().StringVar(&o.Subject, "subject", "", "the `subject` that the other input is about, unless the input shows that it is the original's")
	cmd.Flags().BoolVar(&o.Live, "live", false, "let the fork perform writes")
	cmd.Flags().StringVar(&f.id, "id", "", "the fork's `id`")
	f.who.flags(cmd)
	return cmd
}

func loadReply(file string) (*model.Reply, error) {
	if file == "" {
		return nil, nil
	}
	data, err := readFile(file, value.MaxBytes)
	if err != nil {
		return nil, err
	} else if !utf8.Valid(data) {
		return nil, usagef("%s is not UTF-8; save it as that", file)
	}
	return &model.Reply{Stop: model.Done, Text: strings.TrimSpace(strings.ReplaceAll(string(data), "\r\n", "\n"))}, nil
}
