package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/inspect/report"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/runner"
)

func (a *application) replayCommand() *cobra.Command {
	return a.command("replay RUN", "Check a run's chain and seal, and derive every decision again", func(ctx context.Context, args []string) error {
		return a.withRun(ctx, args[0], func(r *runner.Runner, id journal.RunID) error {
			return a.replay(ctx, r, id)
		})
	})
}

func (a *application) replay(ctx context.Context, r *runner.Runner, id journal.RunID) error {
	v, err := r.Replay(ctx, id)
	if err != nil {
		return err
	}
	if v.Problem != nil {
		err = v.Problem
	}
	switch {
	case a.json:
		a.out.json(report.OfVerdict(v, err))
	case err == nil:
		a.out.spans(validLine(id, v)...)
		a.printErasure(v.Erasure)
		if !v.Complete {
			a.out.line("It has not ended, so it is not sealed.")
		}
	}
	return err
}

func validLine(id journal.RunID, v runner.Verdict) []span {
	found := text.Count(v.Records, "record") + " chained"
	if v.Runs > 1 {
		found += " in " + text.Count(v.Runs, "run")
	}
	if v.Rederived {
		found += ", and every decision derived again"
	} else {
		found += ", with no payloads left to derive decisions from"
	}
	return []span{{plain, "run "}, {strong, string(id)}, {plain, " is "}, {good, "valid"}, {plain, ": " + found}}
}
