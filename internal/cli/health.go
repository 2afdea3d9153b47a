package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/inspect/health"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/runner"
)

func (a *application) healthCommand() *cobra.Command {
	var name string
	var o health.Options
	cmd := a.command("health [RUN]", "Measure how erratically a run, or a machine's runs, behave", func(ctx context.Context, args []string) error {
		report, err := a.measure(ctx, args[0], name, o)
		switch {
		case errors.Is(err, health.ErrNoRuns):
			return usagef("there are no runs of a machine called %q in %s; see `%s`", name, a.storeName(), a.hint("runs"))
		case errors.Is(err, health.ErrPeriods):
			return usagef("--every: %w", err)
		case err != nil:
			return err
		case a.json:
			a.out.json(report)
		default:
			a.printHealth(report)
		}
		return nil
	})
	cmd.Flags().StringVar(&name, "machine", "", "measure the runs of the machine with this `name`")
	sinceFlag(cmd, &o.Since)
	cmd.Flags().Func("every", "also give the figures for each period of this `length`, such as 1h or 1d", func(s string) error {
		var ok bool
		o.Every, ok = machine.ParseDuration(s)
		if !ok || o.Every < time.Second {
			return errors.New("write a length of time from 1s to 3650d, such as 1h or 1d")
		}
		return nil
	})
	return cmd
}

func (a *application) measure(ctx context.Context, run, name string, o health.Options) (report *health.Report, err error) {
	switch {
	case (run == "") == (name == ""):
		return nil, usagef("expected either `pawl health RUN` or `pawl health --machine NAME`")
	case run != "":
		err = a.withRun(ctx, run, func(r *runner.Runner, id journal.RunID) error {
			a.warnIfHalted(ctx, r.Store)
			report, err = health.OfRun(ctx, r.Store, id, o)
			return err
		})
	case a.noStore():
		err = health.ErrNoRuns
	default:
		err = a.withStore(ctx, nil, func(r *runner.Runner) error {
			a.warnIfHalted(ctx, r.Store)
			report, err = health.OfMachine(ctx, r.Store, name, o)
			return err
		})
	}
	return report, err
}

func (a *application) printHealth(r *health.Report) {
	verdict := span{good, "stable"}
	if r.Unstable {
		verdict = span{bad, "unstable"}
	} else if r.Runs == 0 {
		verdict = span{warn, "unmeasured"}
	}
	about := " over " + text.Count(r.Runs, "run")
	if !r.Since.IsZero() {
		about += " since " + r.Since.Local().Format(time.DateTime)
	}
	if r.Scripted > 0 {
		about += fmt.Sprintf(" (%d on a scripted model)", r.Scripted)
	}
	if r.Erased > 0 {
		about += ", leaving out " + text.Count(r.Erased, "erased run")
	}
	a.out.spans(span{strong, "machine " + r.Machine}, span{plain, " is "}, verdict, span{plain, about + ", with " + text.Count(len(r.Alerts), "alert")})
	if r.Spent.USD.Valid {
		a.out.field("cost", r.Spent.InWords())
	}
	for _, rows := range [][][]string{figureRows(r), stateRows(r.States), observedRows(r.Counts), periodRows(r.Periods)} {
		if len(rows) > 1 {
			a.out.line("")
			a.out.table(rows)
		}
	}
}

func figureText(x *float64) string {
	if x == nil {
		return "-"
	}
	return strconv.FormatFloat(*x, 'f', 3, 64)
}

func figureRows(r *health.Report) [][]string {
	own := "the machine"
	if r.Run != "" {
		own = "run " + string(r.Run)
	}
	rows := [][]string{{"FIGURE", "OF", "VALUE", "THRESHOLD"}}
	for _, reading := range r.Readings() {
		row := []string{string(reading.Figure), own, figureText(reading.Value), fmt.Sprint(r.Thresholds[reading.Figure])}
		if reading.OfMachine {
			row[1] = "the machine"
		}
		if slices.Contains(r.Alerts, reading.Figure) {
			row[3] += "  ALERT"
		}
		rows = append(rows, row)
	}
	return append(rows, []string{"pair_entropy", own, figureText(&r.PairEntropy), "-"})
}

// stateRows leaves out the states that have one way out.
func stateRows(states []health.State) [][]string {
	rows := [][]string{{"STATE", "ENTROPY", "MAXIMUM", "DRIFT", "NEXT"}}
	for _, s := range states {
		var next []string
		for _, to := range slices.Sorted(maps.Keys(s.Next)) {
			next = append(next, fmt.Sprintf("%s ×%d", to, s.Next[to]))
		}
		if s.Maximum > 0 || s.Drift != nil && *s.Drift > 0 {
			rows = append(rows, []string{s.State, figureText(&s.Entropy), figureText(&s.Maximum), figureText(s.Drift), text.Clip(strings.Join(next, ", "), 80)})
		}
	}
	return rows
}

func observedRows(c health.Counts) [][]string {
	rows := [][]string{{"ONLY OBSERVES", "OBJECTED TO"}}
	for _, rule := range slices.Sorted(maps.Keys(c.Observed)) {
		rows = append(rows, []string{rule, fmt.Sprintf("%d of %s", c.Observed[rule], text.Count(c.Calls, "call"))})
	}
	return rows
}

func periodRows(periods []health.Period) [][]string {
	rows := [][]string{{"FROM", "RUNS", "ENTROPY", "ROLLBACK", "CHURN", "VIOLATIONS", "PATHS", "SEQUENCES"}}
	for _, p := range periods {
		row := []string{p.Start.Local().Format(time.DateTime), fmt.Sprint(p.Runs)}
		for _, x := range []float64{p.TransitionEntropy, p.RollbackDensity, p.ToolChurn, p.RuleViolationRate, p.PathVariance, p.ToolSequenceVariance} {
			row = append(row, figureText(&x))
		}
		rows = append(rows, row)
	}
	return rows
}
