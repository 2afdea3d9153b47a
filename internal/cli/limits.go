package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/internal/analysis/prove"
	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/inspect/report"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/runner"
)

// totalsShown is how many keys of each limit a table has.
const totalsShown = 20

func (a *application) limitsCommand() *cobra.Command {
	var name string
	var q runner.UsageQuery
	cmd := a.command("limits", "Say how much of each limit is used", func(ctx context.Context, _ []string) (err error) {
		if !a.json {
			q.Most = totalsShown
		}
		var usages []runner.Usage
		if !a.noStore() {
			err = a.withStore(ctx, nil, func(r *runner.Runner) (err error) {
				usages, err = a.readUsages(ctx, r, name, q)
				return err
			})
		}
		switch {
		case err != nil:
		case len(usages) == 0 && name != "":
			return usagef("no machine called %q has run with limits in %s; see `%s`", name, a.storeName(), a.hint("limits"))
		case a.json:
			a.out.json(report.OfUsages(usages))
		case len(usages) == 0:
			a.err.linef("No machine has run with limits in %s.", a.storeName())
		default:
			a.printLimits(report.OfUsages(usages).Limits)
		}
		return err
	})
	cmd.Flags().StringVar(&name, "machine", "", "only the limits of the machine with this `name`, and those of the policy")
	cmd.Flags().Func("key", "only the total of this `key`: text, or JSON for a list or an object", func(s string) error {
		q.Key = runner.ParseLimitKey(s)
		return nil
	})
	return cmd
}

func (a *application) readUsages(ctx context.Context, r *runner.Runner, name string, q runner.UsageQuery) ([]runner.Usage, error) {
	a.warnIfHalted(ctx, r.Store)
	machines, err := r.LimitedMachines(ctx)
	if err != nil {
		return nil, err
	}
	// Two definitions of one machine do not disagree, as both bind its runs.
	a.warnOfDisagreements(slices.CompactFunc(slices.Clone(machines), func(a, b *machine.Machine) bool { return a.Name == b.Name }))
	usages, err := r.Usages(ctx, slices.DeleteFunc(machines, func(m *machine.Machine) bool { return name != "" && m.Name != name }), q)
	if err != nil {
		return nil, err
	}
	storeWide, err := r.PolicyUsages(ctx, q)
	return append(usages, storeWide...), err
}

func (a *application) warnOfDisagreements(machines []*machine.Machine) {
	for _, problem := range prove.Disagreements(machines) {
		a.err.linef("pawl: warning: %s", problem.Message)
	}
}

func (a *application) printLimits(limits []report.Limit) {
	rows, more := [][]string{{"MACHINE", "LIMIT", "KEY", "USED", "LEFT", "MAX", "ELSE"}}, 0
	for _, l := range limits {
		owner, verdict := cmp.Or(l.Machine, "(the policy)"), l.Else
		if l.Scope != l.Machine {
			owner += " (" + l.Scope + ")"
		}
		if l.Observe {
			verdict += ", only observed"
		}
		if len(l.Totals) == 0 {
			l.Totals = []report.LimitTotal{{Key: "(any)", Used: 0, Left: l.Max}}
		}
		for _, t := range l.Totals {
			rows = append(rows, []string{owner, l.Name, text.Clip(t.KeyText(), 60), fmt.Sprint(t.Used), fmt.Sprint(t.Left), fmt.Sprint(l.Max, " ", l.Per), verdict})
		}
		more += l.More
	}
	a.out.table(rows)
	if more > 0 {
		a.err.linef("… and %s that have used less; name one with --key, or list all with --json", text.Count(more, "more key"))
	}
}

func (a *application) onceCommand() *cobra.Command {
	cmd := a.command("once", "Take once keys for work that was done before pawl", func(context.Context, []string) error {
		return usagef("expected `pawl once add FILE TOOL KEYS.jsonl`")
	})
	cmd.AddCommand(a.command("add FILE TOOL KEYS.jsonl", "Take a tool's once keys for good: each line is a key, or a call's arguments", a.addKeys))
	return cmd
}

func (a *application) addKeys(ctx context.Context, args []string) error {
	m, err := a.readMachine(args[0])
	if err != nil {
		return err
	}
	t, err := runner.OnceTool(m, args[1])
	if err != nil {
		return err
	}
	var keys []any
	err = eachLine(args[2], "keys", func(line []byte, number int, problems *document.Report) {
		given, ok := document.JSONValue(line, number, problems)
		if _, err := t.OnceKeyOf(given); ok && err != nil {
			problems.Addf(document.Pos{Line: number}, "%v", err)
		}
		keys = append(keys, given)
	})
	if err != nil {
		return err
	}
	return a.withStore(ctx, nil, func(r *runner.Runner) error {
		counts, err := r.AddKeys(ctx, m, t.Name, keys)
		switch {
		case err != nil:
		case a.json:
			a.out.json(counts)
		default:
			a.out.linef("Took %s of %s in the scope %s of %s. Taken already: %d.", text.Count(counts.Added, "key"), t.Name, m.Scope, a.storeName(), counts.Already)
		}
		return err
	})
}
