package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/internal/evidence"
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
	Erased    *erasedJSON   `json:"erased,omitzero"`
	Error     string        `json:"error,omitzero"`
	At        *placeJSON    `json:"at,omitzero"`
}

// placeJSON is the record that an error is about.
type placeJSON struct {
	Run    journal.RunID `json:"run"`
	Record int64         `json:"record"`
	Line   int           `json:"line,omitzero"`
}

// describeVerdict takes the error that the command ends with, if any.
func describeVerdict(v evidence.Verdict, err error) verdictJSON {
	out := verdictJSON{Run: v.Run, Valid: v.Valid, Complete: v.Complete, Rederived: v.Rederived, Records: v.Records, Erased: describeErasure(v.Erasure)}
	if err != nil {
		at := cmp.Or(v.Problem, v.Gap)
		out.Error, out.At = err.Error(), &placeJSON{at.Run, at.Seq, v.Line}
	}
	return out
}

func (a *app) replayCommand() *cobra.Command {
	return a.command("replay RUN", "Check a run's chain and seal, and derive every decision again", func(ctx context.Context, args []string) error {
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
	if v.Problem != nil {
		err = v.Problem
	}
	switch {
	case a.json:
		a.out.json(describeVerdict(v, err))
	case err == nil:
		a.out.spans(validLine(id, v)...)
		if a.printErasure(v.Erasure); !v.Complete {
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
