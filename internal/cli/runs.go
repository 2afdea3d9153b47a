package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/inspect/report"
	"github.com/pawl/pawl/internal/runner"
)

// runsShown is how many runs a table has, unless asked for more.
const runsShown = 100

func (a *application) runsCommand() *cobra.Command {
	var filter runner.Search
	var cmd *cobra.Command
	cmd = a.command("runs", "List runs, newest first", func(ctx context.Context, _ []string) error {
		if filter.Status != "" && !slices.Contains(report.Statuses, filter.Status) {
			return usagef("there is no status %q%s", filter.Status, text.Hint(filter.Status, report.Statuses))
		} else if filter.Limit < 0 {
			return usagef("--limit is a number of runs, or 0 for all")
		}
		capped := !a.json && !cmd.Flags().Changed("limit")
		if capped {
			filter.Limit = runsShown + 1
		}
		runs, err := a.listRuns(ctx, filter)
		switch {
		case err != nil:
			return err
		case a.json:
			a.out.json(runs)
		case len(runs) == 0:
			a.err.linef("No runs are found in %s.", a.storeName())
		case capped && len(runs) > runsShown:
			a.printRuns(runs[:runsShown])
			a.err.line("There are more; list them all with --limit 0.")
		default:
			a.printRuns(runs)
		}
		return nil
	})
	cmd.Flags().StringVar(&filter.Machine, "machine", "", "only runs of the machine with this `name`")
	cmd.Flags().StringVar(&filter.Status, "status", "", "only runs with this `status`: "+strings.Join(report.Statuses, ", "))
	cmd.Flags().StringVar(&filter.Subject, "subject", "", "only runs about this `subject`")
	cmd.Flags().StringVar(&filter.Text, "search", "", "only runs that have each word of this `text` in their id, labels or input")
	cmd.Flags().StringVar(&filter.EndState, "state", "", "only runs that ended in this `state`")
	cmd.Flags().StringVar(&filter.StartedBy, "started-by", "", "only runs started by the person or token of this `name`")
	sinceFlag(cmd, &filter.Since)
	timeFlag(cmd, "until", "only runs started before", &filter.Until)
	cmd.Flags().IntVar(&filter.Limit, "limit", 0, fmt.Sprintf("the most runs to list, or 0 for all (default %d, and all with --json)", runsShown))
	_ = cmd.RegisterFlagCompletionFunc("status", cobra.FixedCompletions(report.Statuses, cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

// listRuns makes no store.
func (a *application) listRuns(ctx context.Context, search runner.Search) (list []report.Listed, err error) {
	if a.noStore() {
		return nil, nil
	}
	err = a.withStore(ctx, nil, func(r *runner.Runner) error {
		a.warnIfHalted(ctx, r.Store)
		filter, err := r.Narrow(ctx, search)
		if err != nil {
			return err
		}
		runs, err := r.Store.Runs(ctx, filter)
		if err == nil {
			list, err = report.ListAsNow(ctx, r.Store, runs)
		}
		return err
	})
	return list, err
}

func (a *application) printRuns(runs []report.Listed) {
	rows := [][]string{{"RUN", "MACHINE", "STATUS", "STATE", "STARTED"}}
	for _, run := range runs {
		cells := []string{string(run.Run), run.Machine, run.Status, run.State, run.Started.Local().Format(time.DateTime)}
		if run.Cause != nil {
			cells[2] += " (" + *run.Cause + ")"
		} else if run.Held != "" {
			cells[2] += " (" + string(run.Held) + ")"
		}
		if run.Spent.USD.Valid {
			cells[4] += "  " + run.Spent.InWords()
		}
		if run.Scripted {
			cells[4] += "  scripted"
		}
		if run.Trial {
			cells[4] += "  trial"
		}
		if run.Erased {
			cells[4] += "  erased"
		}
		if run.Fork != "" {
			cells[4] += "  fork of " + string(run.Fork)
		}
		if run.Parent != "" {
			cells[4] += "  child of " + string(run.Parent)
		}
		for _, name := range slices.Sorted(maps.Keys(run.Labels)) {
			cells[4] += "  " + name + "=" + run.Labels[name]
		}
		if run.Why != "" {
			cells[4] += "  (" + text.Clip(run.Why, 80) + ")"
		}
		rows = append(rows, cells)
	}
	a.out.table(rows)
}
