package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/internal/trial/lab"
)

func (a *application) labCommand() *cobra.Command {
	var f runFlags
	cmd := a.command("lab FILE", "Inject faults into real runs of a machine, with no real write", func(ctx context.Context, args []string) error {
		m, err := a.loadMachine(args[0])
		if err != nil {
			return err
		}
		o, err := f.options(args[0])
		if err != nil {
			return err
		} else if o.Input, err = loadInput(f.input, m); err != nil {
			return err
		}
		a.catchSignals(ctx)
		findings, skipped, err := lab.Run(ctx, a.newHost(), m, o)
		if err != nil {
			return err
		}
		for _, skip := range skipped {
			a.err.linef("%s does not apply: %s", skip.Attack, skip.Why)
		}
		return a.printFindings(findings, len(skipped))
	})
	cmd.Flags().StringVar(&f.input, "input", "", "the runs' input: a JSON or YAML `file` (default {})")
	cmd.Flags().StringVar(&f.model, "model", "", "the `model`, in place of the machine's: PROVIDER/NAME or script:FILE")
	return cmd
}

func (a *application) printFindings(findings []lab.Finding, skipped int) error {
	broken := 0
	for _, f := range findings {
		verdict := span{good, "held    "}
		if !f.Held {
			verdict, broken = span{bad, "FAILED  "}, broken+1
		}
		if !a.json {
			a.out.spans(verdict, span{strong, f.Attack})
			a.out.field("fault", f.Injected)
			a.out.field("result", f.Observed)
		}
	}
	if a.json {
		a.out.json(findings)
	}
	switch {
	case broken > 0:
		return fmt.Errorf("%d of %d controls did not hold, with %d more skipped", broken, len(findings), skipped)
	case a.json:
	case skipped > 0:
		a.out.linef("%d controls held, with %d more skipped.", len(findings), skipped)
	default:
		a.out.linef("All %d controls held.", len(findings))
	}
	return nil
}
