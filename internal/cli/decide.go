package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/internal/backend/tool/adapter"
	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/lang/approver"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/runner"
)

const maxKeyBytes = 1 << 20

func (a *application) decisionCommands() []*cobra.Command {
	return []*cobra.Command{
		a.approveCommand(),
		a.decision("reject RUN [ID]", "Reject a call that waits", func(args []string) (core.Input, error) {
			return core.Input{Kind: core.InputReject, ID: args[1]}, nil
		}),
		a.resolveCommand(),
		a.signalCommand(),
		a.decision("cancel RUN", "Cancel a run: it starts nothing new", func([]string) (core.Input, error) {
			return core.Input{Kind: core.InputCancel}, nil
		}),
	}
}

func (a *application) approveCommand() *cobra.Command {
	var signing signingFlags
	var corrected string
	var cmd *cobra.Command
	cmd = a.decision("approve RUN [ID]", "Approve a call that waits", func(args []string) (in core.Input, err error) {
		in = core.Input{Kind: core.InputApprove, ID: args[1]}
		if cmd.Flags().Changed("args") {
			if in.Value, err = loadArgs(corrected); err != nil {
				return in, err
			}
		}
		return a.prepareSignature(signing, in)
	})
	signing.add(cmd)
	cmd.Flags().StringVar(&corrected, "args", "", "correct the call: a JSON or YAML `file`, or -, with its whole arguments")
	return cmd
}

// loadArgs reads a correction. One that is missing or empty must not pass for a plain approval.
func loadArgs(file string) (any, error) {
	if file == "" {
		return nil, usagef("--args needs the name of a file, or -")
	}
	args, err := loadValue(file, nil)
	if _, isObject := args.(map[string]any); err == nil && !isObject {
		err = document.Problems{{File: file, Message: "it must hold an object with the call's whole arguments, and has a value of type " + value.TypeName(args)}}
	}
	return args, err
}

// signingFlags name the files by which a decision is signed, where a machine pins keys.
type signingFlags struct{ key, signature string }

func (f *signingFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.key, "key", "", "sign with the private SSH key in this `file`")
	cmd.Flags().StringVar(&f.signature, "signature", "", "a `file` with the digest's signature, from ssh-keygen -Y sign")
	cmd.MarkFlagsMutuallyExclusive("key", "signature")
}

// prepareSignature adds a signature that was made elsewhere, or prepares to make one.
func (a *application) prepareSignature(f signingFlags, in core.Input) (_ core.Input, err error) {
	var data []byte
	if file := cmp.Or(f.key, f.signature); file != "" {
		data, err = readFile(file, maxKeyBytes)
	}
	if f.key != "" {
		a.sign = func(digest value.Digest) (string, error) { return approver.Sign(digest, data) }
	} else {
		in.Signature = strings.ToValidUTF8(string(data), "")
	}
	return in, err
}

// withSignature adds a signature for the one request or unknown call that is meant. Without such
// a one it adds none, and the run says what is wrong.
func withSignature(run *runner.Run, in core.Input, sign func(value.Digest) (string, error)) (_ core.Input, err error) {
	kind := core.ForApproval
	if in.Kind == core.InputResolve {
		kind = core.ForUnknown
	}
	meant := slices.DeleteFunc(run.View().Waiting, func(w core.Waiter) bool {
		unreported := kind == core.ForUnknown && w.Kind == core.ForAgent && w.ID == in.ID
		return w.Kind != kind && !unreported || w.ID != in.ID
	})
	if len(meant) != 1 {
		return in, nil
	}
	in.Signature, err = sign(run.DigestToSign(meant[0], &in))
	return in, err
}

func (a *application) resolveCommand() *cobra.Command {
	var outcome, result string
	var attempt uint16
	var signing signingFlags
	cmd := a.decision("resolve RUN [ID]", "Say what became of a call whose outcome is unknown", func(args []string) (in core.Input, err error) {
		in = core.Input{Kind: core.InputResolve, ID: args[1], Attempt: int(attempt), Outcome: machine.Outcome(outcome)}
		switch {
		case in.Outcome != machine.Succeeded && in.Outcome != machine.Failed:
			err = usagef("give --outcome succeeded if the call took effect, or --outcome failed if it did nothing")
		case result != "" && in.Outcome == machine.Failed:
			err = usagef("a call that failed has no result; leave --result out")
		case result != "":
			in.Value, err = loadValue(result, nil)
		}
		if err != nil {
			return in, err
		}
		return a.prepareSignature(signing, in)
	})
	signing.add(cmd)
	cmd.Flags().StringVar(&outcome, "outcome", "", "`succeeded` if the call took effect, or failed if it did nothing")
	cmd.Flags().StringVar(&result, "result", "", "the call's result: a JSON or YAML `file`, or - (default null)")
	cmd.Flags().Uint16Var(&attempt, "attempt", 0, "settle only attempt `N` at the call, and not a later one")
	outcomes := []string{string(machine.Succeeded), string(machine.Failed)}
	_ = cmd.RegisterFlagCompletionFunc("outcome", cobra.FixedCompletions(outcomes, cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

func (a *application) signalCommand() *cobra.Command {
	var payload, id string
	var files fileFlags
	cmd := a.decision("signal RUN NAME", "Send a run a signal", func(args []string) (in core.Input, err error) {
		in = core.Input{Kind: core.InputSignal, Name: args[1], Ticket: id}
		in.Value, err = files.load(payload, nil)
		return in, err
	})
	files.add(cmd, "payload")
	cmd.Flags().StringVar(&payload, "payload", "", "the signal's payload: a JSON or YAML `file`, or - (default {})")
	cmd.Flags().StringVar(&id, "id", "", "your own `id` for the signal, under which it counts once however often it is sent")
	return cmd
}

// decision is a command that records what a person says, and starts nothing.
func (a *application) decision(use, short string, input func(args []string) (core.Input, error)) *cobra.Command {
	var who identity
	var note string
	cmd := a.command(use, short, func(ctx context.Context, args []string) error {
		if insideTool() {
			return fmt.Errorf("%s is set, so this is a tool's process; only a person may decide", adapter.CallIDVariable)
		}
		in, err := input(args)
		if err != nil {
			return err
		}
		person := who.person()
		in.By, in.Note = &person, note
		return a.withRun(ctx, args[0], func(r *runner.Runner, id journal.RunID) error { return a.decide(ctx, r, id, in) })
	})
	who.flags(cmd)
	cmd.Flags().StringVar(&note, "note", "", "`text` to record with the decision")
	return cmd
}

func (a *application) decide(ctx context.Context, r *runner.Runner, id journal.RunID, in core.Input) error {
	if a.sign != nil {
		run, err := r.Load(ctx, id, nil)
		if err != nil {
			return err
		} else if in.ID, err = run.Meant(&in); err != nil {
			return err
		} else if in, err = withSignature(run, in, a.sign); err != nil {
			return &exitError{exitUsage, err}
		}
	}
	if !a.json {
		printSteps(r, a.out)
	}
	run, err := r.Decide(ctx, id, in)
	if errors.Is(err, core.ErrEnded) {
		return fmt.Errorf("the run %s has already ended (%s), so this changes nothing", id, run.Status())
	} else if err != nil {
		return err
	}
	a.printStatus(run)
	return nil
}
