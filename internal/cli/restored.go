package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/inspect/report"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/serve/trigger"
)

type restoredJSON struct {
	Store string `json:"store"`
	// Restored says that the store drove nothing when the command began.
	Restored bool            `json:"restored"`
	Accepted bool            `json:"accepted"`
	Runs     []report.Listed `json:"runs"`
}

func (a *application) restoredCommand() *cobra.Command {
	var accept bool
	cmd := a.command("restored", "List the runs in doubt in a store that was put back from a copy, and let work go on", func(ctx context.Context, _ []string) error {
		if a.noStore() {
			return usagef("no store is at %s; name one with --store", a.storeName())
		}
		return a.withStore(ctx, nil, func(r *runner.Runner) error { return a.reviewRestore(ctx, r.Store, accept) })
	})
	cmd.Flags().BoolVar(&accept, "accept", false, "let the store drive runs again, those in doubt included")
	return cmd
}

func (a *application) reviewRestore(ctx context.Context, store journal.Store, accept bool) error {
	var inDoubt []journal.Run
	err := store.Check(ctx)
	restored := errors.Is(err, journal.ErrRestored)
	if restored {
		inDoubt, err = runner.Unfinished(ctx, store)
	}
	accepted := restored && accept
	if err == nil && accepted {
		if err = trigger.ForgetPositions(ctx, store); err == nil {
			err = store.AcceptRestore(ctx)
		}
	}
	switch {
	case err != nil:
		return err
	case a.json:
		a.out.json(restoredJSON{a.storeName(), restored, accepted, report.List(inDoubt)})
	case accepted:
		a.out.linef("%s drives runs again, with the %s that had not ended.", a.storeName(), text.Count(len(inDoubt), "run"))
	case restored:
		a.printRestore(inDoubt)
	default:
		a.out.linef("%s shows no sign of having been put back from a copy.", a.storeName())
	}
	if restored && !accepted {
		return &exitError{code: exitWaiting}
	}
	return nil
}

func (a *application) printRestore(inDoubt []journal.Run) {
	a.out.spans(span{warn, a.storeName() + " was put back from a copy"}, span{plain, ", and drives nothing."})
	a.out.line("It knows nothing of what happened after the copy was taken:")
	a.out.line("  - The runs below may have gone on. If they go on from here, they repeat those writes,")
	a.out.line("    and may use an approval again.")
	a.out.line("  - Runs that were started since are gone, and the once keys that were taken since are free.")
	a.out.line("    The same request, if it is sent again, is performed again.")
	a.out.line("  - Later cancellations, rejections, erasures and revocations of tokens are undone.")
	a.out.line("")
	if len(inDoubt) == 0 {
		a.out.line("Every run in the copy had ended.")
	} else {
		a.printRuns(report.List(inDoubt))
		a.out.line("")
		a.out.line("Compare each run with the records of the services that its tools call.")
		a.out.field("look", a.hint("show", "RUN"))
		a.out.field("stop", a.hint("cancel", "RUN"))
	}
	a.out.line("To let work go on: " + a.hint("restored", "--accept"))
}

// warnIfHalted is for a command that only reads, and so would not otherwise show it.
func (a *application) warnIfHalted(ctx context.Context, store journal.Store) {
	if err := store.Check(ctx); journal.Halted(err) {
		a.err.linef("pawl: %v", err)
	}
}
