package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/internal/analysis/prove"
	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/inspect/report"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/lang/trust"
)

func (a *application) checkCommand() *cobra.Command {
	return a.command("check [FILE]", "Check a machine, prove its claims, and say the most that it can do", func(_ context.Context, args []string) error {
		m, err := a.readMachine(cmp.Or(args[0], "machine.yaml"))
		if problems, _ := errors.AsType[document.Problems](err); err != nil {
			if a.json {
				a.out.json(report.Check{Errors: problems})
			}
			return err
		}
		out := report.OfMachine(m)
		broken := len(prove.Broken(out.Claims))
		if a.json {
			a.out.json(out)
		} else {
			a.printCheck(m, &out)
		}
		if broken > 0 {
			return fmt.Errorf("%d of %s could not be proved, so the machine will not run", broken, text.Count(len(out.Claims), "claim"))
		}
		return nil
	})
}

func (a *application) printCheck(m *machine.Machine, c *report.Check) {
	verdict := "is valid"
	if !c.Valid {
		verdict = "loads"
	}
	a.out.linef("%s %s: the machine %s, with %s and %s", m.File, verdict, m.Name, text.Count(len(m.States), "state"), text.Count(len(m.Tools), "tool"))
	a.out.linef("hash %s", m.Hash)
	for _, w := range c.Warnings {
		a.out.spans(span{warn, "warning "}, span{plain, w.String()})
	}
	for i, v := range c.Claims {
		if i == 0 {
			a.out.line("")
		}
		if v.Holds {
			a.out.spans(span{good, "proved  "}, span{plain, v.Name})
			if covers := strings.Join(v.Covers, ", "); covers != "" {
				a.out.field("covers", strings.ReplaceAll(covers, trust.Whole, "every argument"))
			}
			continue
		}
		a.out.spans(span{bad, "broken  "}, span{strong, v.Name}, span{plain, ": " + v.Why})
		a.out.field("path", text.Path(v.Path, mostPathShown))
		for _, doubt := range v.Doubts {
			a.out.field("if", doubt)
		}
	}
	for i, t := range m.Triggers {
		if i == 0 {
			a.out.line("")
			a.out.line("A server starts a run by itself:")
		}
		a.out.linef("  %s: %s", t.Name, t)
	}
	a.out.line("")
	a.out.line("One run can make at most:")
	for _, line := range c.Exposure.Lines() {
		a.out.line("  " + line)
	}
	for i, line := range c.Exposure.Together.Lines() {
		if i == 0 {
			a.out.line("All runs together can make at most:")
		}
		a.out.line("  " + line)
	}
}

// printWarnings is for a command that guards an agent, whose user may never run check.
func (a *application) printWarnings(m *machine.Machine) {
	for _, w := range prove.New(m).Warnings() {
		a.err.linef("pawl: warning: %s", w.String())
	}
}

func (a *application) schemaCommand() *cobra.Command {
	return a.command("schema", "Print the JSON Schema of a machine file, for editors", func(context.Context, []string) error {
		a.out.write(machine.FileSchema)
		return nil
	})
}
