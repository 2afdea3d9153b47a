package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/core/compare"
	"github.com/pawl/pawl/internal/inspect/report"
	"github.com/pawl/pawl/internal/inspect/timeline"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/runner"
)

// maxLinesCompared is how much of what followed a divergence is shown.
const maxLinesCompared = 30

// comparedRun is one of two runs that are compared.
type comparedRun struct {
	run   *runner.Run
	trace compare.Trace
	lines [][]timeline.Line // by record
}

type comparisonJSON struct {
	Same           bool `json:"same"`
	SameDefinition bool `json:"same_definition"`
	// Divergence is the first difference, and Decision the first in what was decided.
	Divergence *divergenceJSON `json:"divergence"`
	Decision   *divergenceJSON `json:"decision"`
	A          report.Run      `json:"a"`
	B          report.Run      `json:"b"`
}

type divergenceJSON struct {
	A *factJSON `json:"a"`
	B *factJSON `json:"b"`
}

type factJSON struct {
	Record int64          `json:"record"`
	Fact   jsontext.Value `json:"fact"`
}

func (a *application) compareCommand() *cobra.Command {
	return a.command("compare RUN RUN", "Show where two runs first differ, and what followed", func(ctx context.Context, args []string) error {
		var sides [2]comparedRun
		for i := range sides {
			if err := a.withRun(ctx, args[i], func(r *runner.Runner, id journal.RunID) error { return sides[i].load(ctx, r, id) }); err != nil {
				return err
			}
		}
		x, y := &sides[0], &sides[1]
		out := comparisonJSON{
			SameDefinition: x.run.Machine().Hash == y.run.Machine().Hash, A: report.OfRun(x.run), B: report.OfRun(y.run),
			Divergence: divergence(x.trace.Facts, y.trace.Facts),
			Decision:   divergence(compare.Decisions(x.trace.Facts), compare.Decisions(y.trace.Facts)),
		}
		out.Same = out.Divergence == nil
		if a.json {
			a.out.json(out)
		} else {
			a.printComparison(&out, x, y)
		}
		return nil
	})
}

func (s *comparedRun) load(ctx context.Context, r *runner.Runner, id journal.RunID) (err error) {
	teller := &timeline.Teller{Clip: 2 * liveChars}
	s.run, err = r.Load(ctx, id, func(run *runner.Run, entry *core.Entry) {
		s.trace.Add(run.Origin().Key, entry)
		s.lines = append(s.lines, teller.Tell(run.Run, entry))
	})
	if err == nil && len(s.lines) == 0 {
		return fmt.Errorf("the run %s has been erased, so there is nothing to compare", id)
	}
	return err
}

func divergence(a, b []compare.Fact) *divergenceJSON {
	fact := func(f *compare.Fact) *factJSON {
		if f == nil {
			return nil
		}
		return &factJSON{f.Record, jsontext.Value(f.Text)}
	}
	inA, inB := compare.First(a, b)
	if inA == nil && inB == nil {
		return nil
	}
	return &divergenceJSON{fact(inA), fact(inB)}
}

func (a *application) printComparison(c *comparisonJSON, x, y *comparedRun) {
	if !c.SameDefinition {
		a.out.line("The runs are of different definitions.")
	}
	switch {
	case c.Same:
		a.out.line("The runs are the same, apart from ids, times and restarts.")
		return
	case c.Decision == nil:
		a.out.line("The runs were told different things, and decided the same.")
	default:
		a.out.linef("Their decisions first differ at %s of the first, and %s of the second.", recordName(c.Decision.A), recordName(c.Decision.B))
	}
	for i, s := range []*comparedRun{x, y} {
		from := []*factJSON{c.Divergence.A, c.Divergence.B}[i]
		a.out.line("")
		a.out.spans(span{strong, string(s.run.ID())}, span{plain, ", from the first difference, at " + recordName(from) + ":"})
		if from != nil {
			lines := slices.Concat(s.lines[from.Record:]...)
			a.out.timeline("", "", lines[:min(len(lines), maxLinesCompared)])
			if more := len(lines) - maxLinesCompared; more > 0 {
				a.out.linef("  … and %d more lines; see `%s`", more, a.hint("show", string(s.run.ID())))
			}
		}
		a.out.spans(headline(s.run)...)
	}
}

func recordName(f *factJSON) string {
	if f == nil {
		return "the end"
	}
	return fmt.Sprint("record ", f.Record)
}
