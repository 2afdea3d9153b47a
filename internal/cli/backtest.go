package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/spf13/cobra"

	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/inspect/timeline"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/trial/backtest"
)

func (a *application) backtestCommand() *cobra.Command {
	o := backtest.Options{Differs: a.printDifference, Damaged: func(id journal.RunID, err error) {
		a.err.linef("pawl: %s is left out: %s", id, text.Clip(err.Error(), 1000))
	}}
	var policy string
	cmd := a.command("backtest NEW", "List the stored runs that an edited machine would have decided otherwise", func(ctx context.Context, args []string) error {
		m, err := a.readMachine(args[0])
		if err == nil && policy != "" {
			o.Policy, _, err = loadPolicy(policy)
		}
		if err != nil {
			return err
		} else if a.noStore() {
			return usagef("there are no runs to decide again: no store is at %s; name one with --store", a.storeName())
		}
		return a.withStore(ctx, nil, func(r *runner.Runner) error {
			// The list is written as it is found, so that it is never held whole.
			if comma := ""; a.json {
				a.out.write(`{"machine":` + marshalInert(m.Name) + `,"differences":[`)
				o.Differs = func(d *backtest.Difference) {
					a.out.write(comma + marshalInert(d))
					comma = ","
				}
			}
			o.Others = r
			s, err := backtest.Run(ctx, r.Store, m, o)
			switch {
			case err != nil:
				return err
			case a.json:
				a.out.write("]," + strings.TrimPrefix(marshalInert(s), "{") + "\n")
			default:
				a.printBacktest(m.Name, s)
			}
			if s.Damaged > 0 {
				return fmt.Errorf("%s could not be decided again; see `%s`", text.Count(s.Damaged, "run"), a.hint("replay", "RUN"))
			}
			return nil
		})
	})
	cmd.Flags().StringVar(&policy, "policy", "", "decide under the policy in this `file`, in place of any that a run had")
	sinceFlag(cmd, &o.Since)
	return cmd
}

func marshalInert(v any) string {
	data, _ := json.Marshal(v) // It holds only numbers, times and valid text.
	return inertJSON(data)
}

func (a *application) printDifference(d *backtest.Difference) {
	where := fmt.Sprintf("record %d", d.Record)
	if d.Child != "" {
		where += " of its child " + string(d.Child)
	}
	a.out.spans(span{strong, "run " + string(d.Run)}, span{plain, fmt.Sprintf(", started %s, differs in %s at %s", timeline.Time(d.Started.UnixMilli()), d.State, where)})
	a.out.field("did", d.Old.Text)
	a.out.field("would", d.New.Text)
	if d.After != "" {
		a.out.field("if", "the run "+string(d.After)+", which differs earlier, does otherwise with its once key or its share of a limit")
	}
	a.out.line("")
}

func (a *application) printBacktest(name string, s backtest.Summary) {
	if s.Runs == 0 {
		a.out.linef("there are no runs of %s to decide again in %s", name, a.storeName())
	} else {
		a.out.linef("%d of %s of %s would have gone differently", s.Different, text.Count(s.Runs, "run"), name)
	}
	if s.Unfinished > 0 {
		a.out.line("the same so far: " + text.Count(s.Unfinished, "unfinished run"))
	}
	var left []string
	for i, n := range []int{s.Erased, s.Trials, s.Damaged} {
		if n > 0 {
			left = append(left, text.Count(n, []string{"erased run", "trial run", "damaged run"}[i]))
		}
	}
	if left != nil {
		a.out.line("left out: " + strings.Join(left, ", "))
	}
}
