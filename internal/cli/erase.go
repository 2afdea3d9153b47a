package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/internal/backend/store"
	"github.com/pawl/pawl/internal/backend/tool/adapter"
	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/inspect/report"
	"github.com/pawl/pawl/internal/inspect/timeline"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/search/index"
	"github.com/pawl/pawl/internal/trial/eval"
)

func (a *application) eraseCommand() *cobra.Command {
	var subjects []string
	var who identity
	cmd := a.command("erase", "Remove a subject's data from every run and indexed document about them, for good", func(ctx context.Context, _ []string) error {
		switch {
		case insideTool():
			return fmt.Errorf("%s is set, so this is a tool's process; only a person may erase", adapter.CallIDVariable)
		case len(subjects) == 0:
			return usagef("name whose runs are to be erased with --subject")
		case a.noStore() && a.noIndex():
			return usagef("no store is at %s, so nothing was erased; name one with --store", a.storeName())
		}
		return a.erase(ctx, who.person().ID, subjects)
	})
	cmd.Flags().StringArrayVar(&subjects, "subject", nil, "the `subject`, exactly as `run` or `index` was given it; may be repeated")
	cmd.Flags().StringVar(&who.name, "as", "", "your `name`, recorded as asserted (default: the OS user)")
	return cmd
}

// erase does all that it can: a failure in the store does not spare the index.
func (a *application) erase(ctx context.Context, by string, subjects []string) (err error) {
	var runs []journal.Run
	if !a.noStore() {
		err = a.withStore(ctx, nil, func(r *runner.Runner) (err error) {
			runs, err = r.Erase(ctx, by, subjects...)
			a.noteOtherKey(ctx, r.Store, runs)
			return errors.Join(err, eval.Forget(eval.Folder(a.storeLocation()), journal.IDs(runs)))
		})
	}
	documents, errIndex := a.eraseDocuments(ctx, subjects)
	remnants := errors.Is(err, journal.ErrRemnants) || errors.Is(errIndex, index.ErrRemnants)
	err = errors.Join(err, errIndex)
	if err == nil || remnants || len(runs)+documents > 0 {
		a.printErased(runs, documents, err == nil && !store.IsURL(a.storeLocation()))
	}
	if remnants {
		return fmt.Errorf("%v; run the same command again to finish", err) //nolint:errorlint // A stop must not hide this.
	}
	return err
}

// noteOtherKey says so if runs were sealed by another key than has now erased them.
func (a *application) noteOtherKey(ctx context.Context, store journal.Store, runs []journal.Run) {
	for _, run := range runs {
		if s, _ := store.Seals(ctx, run.ID); s.Seal != nil && s.Erasure != nil && s.Seal.Key != s.Erasure.Key {
			a.err.linef("The run %s was sealed by another key than erased it. To verify it, pin this one too: %s", run.ID, s.Erasure.Key)
			return
		}
	}
}

// printErased does not repeat the subject, as its output may be logged.
func (a *application) printErased(runs []journal.Run, documents int, scrubbed bool) {
	done := report.OfErasing(runs, documents, scrubbed)
	switch {
	case a.json:
		a.out.json(done)
	case len(runs) == 0 && documents > 0:
	case len(runs) == 0:
		a.out.line("No run has that subject: it is spelt differently, or has been erased already.")
	default:
		a.out.linef("Erased %s.", text.Count(len(runs), "run"))
		for _, id := range done.Unfinished {
			a.out.spans(span{plain, "run "}, span{strong, string(id)}, span{warn, " had not ended"},
				span{plain, ", and is now cancelled; a write that it had begun may still take effect"})
		}
	}
	if len(runs) > 0 && !a.json && store.IsURL(a.storeLocation()) {
		a.out.line("PostgreSQL keeps copies in its log and backups, and in dead rows until a vacuum.")
	}
	if documents > 0 && !a.json {
		a.out.linef("Erased %s from the index. A run without that subject keeps what it quoted.", text.Count(documents, "document"))
	}
}

func (a *application) printErasure(e *journal.Erasure) {
	if e != nil {
		a.out.field("erased", fmt.Sprintf("%s, by %s (%s)", timeline.Time(e.At), e.By, core.Asserted))
	}
}

// readErased gives what is left of a run that has been erased.
func readErased(ctx context.Context, store journal.Store, id journal.RunID) (journal.Run, *journal.Erasure, error) {
	run, err := store.Run(ctx, id)
	if err != nil {
		return run, nil, err
	}
	seals, err := store.Seals(ctx, id)
	return run, seals.Erasure, err
}

func (a *application) showErased(ctx context.Context, store journal.Store, id journal.RunID) error {
	run, erasure, err := readErased(ctx, store, id)
	if err != nil {
		return err
	}
	status := core.Status(run.Status)
	if a.json {
		a.out.json(report.OfErased(run, erasure))
		return nil
	}
	rest := " in " + run.State
	if run.Scripted {
		rest += ", on a scripted model"
	}
	a.out.spans(span{plain, "run "}, span{strong, string(id)}, span{plain, " "}, span{statusStyle(status), run.Status}, span{plain, rest})
	a.printErasure(erasure)
	if run.Parent != "" {
		a.out.field("parent", string(run.Parent))
	}
	for record, err := range store.Records(ctx, id, 0) {
		if err != nil {
			return err
		}
		a.out.field(fmt.Sprint("#", record.Seq), strings.Join(record.Kinds, " "))
	}
	return nil
}
