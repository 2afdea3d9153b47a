package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/internal/backend/tool/adapter"
	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/inspect/report"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/runner/inforce"
)

const changesShown = 10

// changeFlags say who changes what is in force, and why.
type changeFlags struct {
	who  identity
	note string
}

func (f *changeFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.who.name, "as", "", "your `name`, recorded as asserted (default: the OS user)")
	cmd.Flags().StringVar(&f.note, "note", "", "`text` to record with the change")
}

func (a *application) policyCommand() *cobra.Command {
	var f changeFlags
	var name string
	set := a.command("set FILE", "Make a file the store's policy, in place of any other", func(ctx context.Context, args []string) error {
		policy, file, err := loadPolicy(args[0])
		if err != nil {
			return err
		}
		return a.change(ctx, inforce.SetPolicy, func(r *runner.Runner) (runner.Changed, error) {
			return r.SetPolicy(ctx, policy, file, f.who.person(), f.note)
		})
	})
	remove := a.command("clear", "Remove the store's policy", func(ctx context.Context, _ []string) error {
		c := inforce.Clearing(name, f.note)
		c.By = f.who.person()
		return a.change(ctx, c.Action, func(r *runner.Runner) (runner.Changed, error) { return r.Change(ctx, c) })
	})
	remove.Flags().StringVar(&name, "machine", "", "keep the policy, and stop the definition last served under this `name` from binding other runs")
	f.add(set)
	f.add(remove)
	cmd := a.command("policy", "Set, show and clear the rules that bind every run of the store", func(context.Context, []string) error {
		return usagef("expected `pawl policy set FILE`, `pawl policy show` or `pawl policy clear`")
	})
	cmd.AddCommand(set, a.command("show", "Show the policy, the pauses, the served definitions, and who changed them", a.showPolicy), remove)
	return cmd
}

func loadPolicy(name string) (policy *machine.Policy, file []byte, err error) {
	if file, err = readFile(name, machine.MaxPolicyBytes); err == nil {
		policy, err = machine.LoadPolicy(name, file)
	}
	return policy, file, err
}

func (a *application) pauseCommand() *cobra.Command {
	return a.pausing(inforce.Pause, "Let no further write start: runs wait, and lose nothing",
		"only the runs of the machine with this `name`, and their children", "only the calls of the tool with this `name`")
}

func (a *application) unpauseCommand() *cobra.Command {
	return a.pausing(inforce.Unpause, "Lift every pause, or those that name a machine or a tool",
		"only the pauses of the machine with this `name`", "only the pauses of the tool with this `name`")
}

func (a *application) pausing(action inforce.Action, short, aboutMachine, aboutTool string) *cobra.Command {
	var f changeFlags
	c := inforce.Change{Action: action}
	cmd := a.command(string(action), short, func(ctx context.Context, _ []string) error {
		c.By, c.Note = f.who.person(), f.note
		return a.change(ctx, action, func(r *runner.Runner) (runner.Changed, error) { return r.Change(ctx, c) })
	})
	cmd.Flags().StringVar(&c.Machine, "machine", "", aboutMachine)
	cmd.Flags().StringVar(&c.Tool, "tool", "", aboutTool)
	f.add(cmd)
	return cmd
}

// change makes a change, and says how the store then stands.
func (a *application) change(ctx context.Context, action inforce.Action, apply func(*runner.Runner) (runner.Changed, error)) error {
	tightens := action == inforce.Pause || action == inforce.SetPolicy
	switch {
	case insideTool() && action != inforce.Pause:
		return fmt.Errorf("%s is set, so this is a tool's process; it may pause, but only a person may change the policy or unpause", adapter.CallIDVariable)
	case a.noStore() && !tightens:
		a.printChange(action, report.Changed{})
		return nil
	case a.noStore():
		a.err.linef("pawl: warning: no store was at %s, so this binds only the runs of a new one; name another with --store", a.storeName())
	}
	return a.withStore(ctx, nil, func(r *runner.Runner) error {
		changed, err := apply(r)
		if err != nil && !changed.Made {
			return err
		}
		now, unread := report.OfStore(ctx, r.Store)
		if unread == nil {
			a.printChange(action, report.Changed{Changed: changed.Made, Woken: changed.Woken, Warnings: changed.Warnings, InForce: now})
		}
		if err != nil {
			err = fmt.Errorf("the change is made, but not every held run could be woken; give the command again: %w", err)
		}
		return errors.Join(err, unread)
	})
}

func (a *application) printChange(action inforce.Action, c report.Changed) {
	for _, warning := range c.Warnings {
		a.err.line("pawl: warning: " + warning)
	}
	if a.json {
		a.out.json(c)
		return
	}
	switch {
	case !c.Changed:
		a.out.line("Nothing has changed: " + map[inforce.Action]string{
			inforce.SetPolicy: "that is the policy already.", inforce.ClearPolicy: "there is no policy.", inforce.Forget: "no such machine has been served.",
			inforce.Pause: "that is paused already.", inforce.Unpause: "there is no such pause.",
		}[action])
	case action == inforce.SetPolicy:
		a.out.linef("The policy %.12s binds every run from its next call.", c.Policy.Hash)
	default:
		a.out.line(map[inforce.Action]string{
			inforce.ClearPolicy: "The store has no policy.", inforce.Forget: "That definition no longer binds other runs, until a server starts with it again.",
			inforce.Pause: "Paused. Calls that have started go on, and the others wait for `" + a.hint("unpause") + "`.", inforce.Unpause: "Unpaused.",
		}[action])
	}
	a.printPauses(c.Pauses)
	if len(c.Woken) > 0 {
		a.out.linef("Woke %s. A server takes up its own; drive another with `%s`.", text.Count(len(c.Woken), "run"), a.hint("resume", string(c.Woken[0])))
	}
}

func (a *application) printPauses(pauses []inforce.Change) {
	for _, p := range pauses {
		a.out.spans(span{warn, "Paused"}, span{plain, " since " + p.At.Local().Format(time.DateTime) + ": " + p.Pause().String()})
	}
}

func (a *application) showPolicy(ctx context.Context, _ []string) (err error) {
	var now report.InForce
	if !a.noStore() {
		err = a.withStore(ctx, nil, func(r *runner.Runner) (err error) {
			a.warnIfHalted(ctx, r.Store)
			now, err = report.OfStore(ctx, r.Store)
			return err
		})
	}
	if err != nil {
		return err
	} else if a.json {
		a.out.json(now)
		return nil
	}
	if p := now.Policy; p == nil {
		a.out.linef("There is no policy in %s.", a.storeName())
	} else {
		a.out.linef("The policy %.12s, which %s set at %s:", p.Hash, p.By.ID, p.At.Local().Format(time.DateTime))
		for line := range strings.Lines(p.Text) {
			a.out.line("  " + strings.TrimRight(line, "\r\n"))
		}
	}
	a.printPauses(now.Pauses)
	for _, s := range now.Served {
		a.out.linef("The rules of %s as it was last served (%.12s) bind all of its runs.", s.Machine, s.Hash)
	}
	if len(now.History) > 0 {
		a.out.line("")
		a.out.table(changeRows(now.History[:min(len(now.History), changesShown)]))
	}
	return nil
}

func changeRows(changes []inforce.Change) [][]string {
	rows := [][]string{{"WHEN", "BY", "CHANGE", "NOTE"}}
	for _, c := range changes {
		words := []string{string(c.Action), c.Machine, c.Tool}
		if c.Action == inforce.SetPolicy || c.Action == inforce.Serve {
			words = append(words, fmt.Sprintf("%.12s", c.Hash))
		}
		words = slices.DeleteFunc(words, func(word string) bool { return word == "" })
		rows = append(rows, []string{c.At.Local().Format(time.DateTime), c.By.ID + " (" + c.By.Via + ")", strings.Join(words, " "), c.Note})
	}
	return rows
}
