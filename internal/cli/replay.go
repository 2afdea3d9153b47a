package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/text"
)

type verdictJSON struct {
	Run       journal.RunID `json:"run"`
	Valid     bool          `json:"valid"`
	Complete  bool          `json:"complete"`
	Rederived bool          `json:"rederived"`
	Records   int64         `json:"records"`
	Error     string        `json:"error,omitzero"`
}

func (a *app) replayCommand() *cobra.Command {
	return a.command("replay RUN", "Check a run's chain, and derive every decision again", func(ctx context.Context, args []string) error {
		return a.withRun(ctx, args[0], func(r *runner.Runner, id journal.RunID) error {
			return a.replay(ctx, r, id)
		})
	})
}

func (a *app) replay(ctx context.Context, r *runner.Runner, id journal.RunID) error {
	v, err := r.Replay(ctx, id)
	if err != nil {
		return err
	}
	out := verdictJSON{Run: id, Valid: v.Valid, Complete: v.Complete, Rederived: v.Rederived, Records: v.Records}
	if v.Problem != nil {
		err, out.Error = v.Problem, v.Problem.Error()
	}
	switch {
	case a.json:
		a.out.json(out)
	case err == nil:
		a.out.spans(validLine(id, v)...)
		if !v.Complete {
			a.out.line("It has not ended, so it is not sealed.")
		}
	}
	return err
}

func validLine(id journal.RunID, v runner.Verdict) []span {
	return []span{
		{plain, "run "}, {strong, string(id)}, {plain, " is "}, {good, "valid"},
		{plain, ": " + text.Count(v.Records, "record") + " chained, and every decision derived again"},
	}
}
