package cli

import (
	"context"

	"charm.land/lipgloss/v2"
	"github.com/spf13/cobra"

	"github.com/pawl/pawl/internal/analysis/diff"
	"github.com/pawl/pawl/internal/data/text"
)

func (a *application) diffCommand() *cobra.Command {
	var format string
	names := []string{"text", "markdown"}
	cmd := a.command("diff OLD NEW", "Say what an edit changes in meaning, and whether it may permit more", func(_ context.Context, args []string) error {
		if format != "text" && format != "markdown" {
			return usagef("there is no format %q%s", format, text.Hint(format, names))
		} else if a.json && format != "text" {
			return usagef("--json and --format %s can't go together; give one", format)
		}
		was, err := a.readMachine(args[0])
		if err != nil {
			return err
		}
		is, err := a.readMachine(args[1])
		if err != nil {
			return err
		}
		report := diff.Machines(was, is)
		switch {
		case a.json:
			a.out.json(report)
		case format == "markdown":
			a.out.write(report.Markdown())
		default:
			a.printDiff(report)
		}
		if report.PermitsMore {
			return &exitError{code: exitFailed}
		}
		return nil
	})
	cmd.Flags().StringVar(&format, "format", "text", "`text`, or markdown for a pull request")
	_ = cmd.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(names, cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

func (a *application) printDiff(r *diff.Report) {
	styles := map[diff.Permits]lipgloss.Style{diff.More: bad, diff.Less: good, diff.Same: faint}
	a.out.spans(span{strong, r.Headline()})
	for i, c := range r.Changes {
		if i == 0 || c.Permits != r.Changes[i-1].Permits {
			a.out.line("")
			a.out.spans(span{styles[c.Permits], c.Permits.Heading() + ":"})
		}
		a.out.spans(span{strong, c.Where()}, span{plain, ": " + c.What})
		was, is := c.Quotes()
		if was != "" {
			a.out.field("was", was)
		}
		if is != "" {
			a.out.field("now", is)
		}
	}
}
