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
	var key, signature string
	cmd := a.decision("approve RUN [ID]", "Approve a call that waits", func(args []string) (in core.Input, err error) {
		in = core.Input{Kind: core.InputApprove, ID: args[1]}
		var data []byte
		if file := cmp.Or(key, signature); file != "" {
			data, err = readFile(file, maxKeyBytes)
		}
		if key != "" {
			a.sign = func(request value.Digest) (string, error) { return approver.Sign(request, data) }
		} else {
			in.Signature = strings.ToValidUTF8(string(data), "")
		}
		return in, err
	})
	cmd.Flags().StringVar(&key, "key", "", "sign with the private SSH key in this `file`")
	cmd.Flags().StringVar(&signature, "signature", "", "a `file` with the request's signature, from ssh-keygen -Y sign")
	cmd.MarkFlagsMutuallyExclusive("key", "signature")
	return cmd
}

// withSignature adds a signature of the one request that is meant. Without such a request
// it adds none, and the run says what is wrong.
func withSignature(run *runner.Run, in core.Input, sign func(value.Digest) (string, error)) (_ core.Input, err error) {
	meant := slices.DeleteFunc(run.View().Waiting, func(w core.Waiter) bool {
		return w.Kind != core.ForApproval || in.ID != "" && w.ID != in.ID
	})
	if len(meant) == 1 {
		in.ID = meant[0].ID
		in.Signature, err = sign(meant[0].Digest)
	}
	return in, err
}

func (a *application) resolveCommand() *cobra.Command {
	var outcome, result string
	var attempt uint16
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
		return in, err
	})
	cmd.Flags().StringVar(&outcome, "outcome", "", "`succeeded` if the call took effect, or failed if it did nothing")
	cmd.Flags().StringVar(&result, "result", "", "the call's result: a JSON or YAML `file`, or - (default null)")
	cmd.Flags().Uint16Var(&attempt, "attempt", 0, "settle only attempt `N` at the call, and not a later one")
	outcomes := []string{string(machine.Succeeded), string(machine.Failed)}
	_ = cmd.RegisterFlagCompletionFunc("outcome", cobra.FixedCompletions(outcomes, cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

func (a *application) signalCommand() *cobra.Command {
	var payload string
	cmd := a.decision("signal RUN NAME", "Send a run a signal", func(args []string) (in core.Input, err error) {
		in = core.Input{Kind: core.InputSignal, Name: args[1], Value: map[string]any{}}
		if payload != "" {
			in.Value, err = loadValue(payload, nil)
		}
		return in, err
	})
	cmd.Flags().StringVar(&payload, "payload", "", "the signal's payload: a JSON or YAML `file`, or - (default {})")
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
