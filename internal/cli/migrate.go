package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/internal/backend/store"
	"github.com/pawl/pawl/internal/backend/store/postgres"
	"github.com/pawl/pawl/internal/backend/store/sqlite"
	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/evidence"
	"github.com/pawl/pawl/internal/evidence/keyfile"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/runner"
)

type migratedJSON struct {
	Store   string   `json:"store"`
	Runs    int64    `json:"runs"`
	Records int64    `json:"records"`
	Claims  int64    `json:"claims"`
	Broken  []string `json:"broken"`
}

func (a *application) migrateCommand() *cobra.Command {
	var from string
	cmd := a.command("migrate", "Bring a store's tables up to date, or copy an embedded store into PostgreSQL", func(ctx context.Context, _ []string) error {
		if from != "" && (store.IsURL(from) || !store.IsURL(a.storeLocation())) {
			return usagef("--from names a SQLite file, and --store or $PAWL_STORE a postgres:// URL to copy it into")
		} else if _, err := os.Stat(from); from != "" && err != nil {
			return usagef("no store is at %s", from)
		}
		return a.withStore(ctx, nil, func(r *runner.Runner) error {
			switch {
			case from != "":
				return a.copyStore(ctx, from, r.Store.(*postgres.Store))
			case a.json:
				a.out.json(map[string]string{"store": a.storeName()})
			default:
				a.out.linef("%s is up to date.", a.storeName())
			}
			return nil
		})
	})
	cmd.Flags().StringVar(&from, "from", "", "copy the SQLite store in this `file`, and verify every run")
	return cmd
}

func (a *application) copyStore(ctx context.Context, from string, into *postgres.Store) error {
	source, err := sqlite.Open(ctx, from)
	if err != nil {
		return &exitError{exitUsage, err}
	}
	counts, err := into.Copy(ctx, source)
	err = errors.Join(err, source.Close())
	if err != nil {
		return err
	}
	out := migratedJSON{Store: a.storeName(), Runs: counts["runs"], Records: counts["records"], Claims: counts["claims"]}
	if out.Broken, err = brokenRuns(ctx, into); err != nil {
		return fmt.Errorf("all was copied, but it could not be verified: %v", err) //nolint:errorlint // a stop must not hide this
	}
	if a.json {
		a.out.json(out)
	} else {
		a.out.linef("Copied %s, %s and %s into %s, with the tokens.", text.Count(out.Runs, "run"), text.Count(out.Records, "record"), text.Count(out.Claims, "taken key"), out.Store)
		for _, problem := range out.Broken {
			a.out.spans(span{bad, "broken  "}, span{plain, problem})
		}
	}
	a.warnIfHalted(ctx, into)
	if len(out.Broken) > 0 {
		return fmt.Errorf("all was copied, but %s did not verify; see whether `replay` finds the same in %s", text.Count(len(out.Broken), "run"), from)
	} else if !a.json {
		a.out.line("Every run verifies.")
		a.out.linef("%s can still be read, and drives nothing more.", from)
		a.out.linef("To keep sealing with the same key, set %s on every host to a copy of %s", keyfile.Variable, keyfile.For(from, "").Path)
	}
	return nil
}

// brokenRuns replays every tree of runs.
func brokenRuns(ctx context.Context, s journal.Store) (problems []string, err error) {
	for runs, err := range journal.Pages(ctx, s, journal.Filter{Top: true}) {
		if err != nil {
			return problems, err
		}
		for _, run := range runs {
			v, err := evidence.Replay(ctx, s, run.ID)
			if ctx.Err() != nil {
				return nil, ctx.Err()
			} else if err != nil {
				problems = append(problems, fmt.Sprintf("run %s: %v", run.ID, err))
			} else if v.Problem != nil {
				problems = append(problems, v.Problem.Error())
			}
		}
	}
	return problems, nil
}
