package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/internal/backend/scratch"
	"github.com/pawl/pawl/internal/backend/store"
	"github.com/pawl/pawl/internal/backend/store/sqlite"
	"github.com/pawl/pawl/internal/backend/tool/adapter"
	"github.com/pawl/pawl/internal/data/lazy"
	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/evidence"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/trial/eval"
)

type prunedJSON struct {
	Runs   int    `json:"runs"`
	Kept   int    `json:"kept"`
	DryRun bool   `json:"dry_run"`
	Export string `json:"export,omitzero"`
}

func (a *application) pruneCommand() *cobra.Command {
	var before time.Time
	var machine string
	var out prunedJSON
	cmd := a.command("prune", "Remove the runs that ended before a time, and keep their ids, once keys and limits", func(ctx context.Context, _ []string) error {
		switch {
		case insideTool():
			return fmt.Errorf("%s is set, so this is a tool's process; only a person may prune", adapter.CallIDVariable)
		case before.IsZero():
			return usagef("say which runs are old enough with --before, as in --before 90d")
		case a.noStore():
			return usagef("no store is at %s; name one with --store", a.storeName())
		}
		return a.withStore(ctx, nil, func(r *runner.Runner) error {
			ids, kept, err := r.Prunable(ctx, machine, before)
			out.Runs, out.Kept = len(ids), kept
			if err == nil && !out.DryRun {
				err = a.prune(ctx, r.Store, ids, out.Export)
			}
			if err == nil {
				a.printPruned(out)
			}
			return err
		})
	})
	timeFlag(cmd, "before", "remove the runs that ended before", &before)
	cmd.Flags().StringVar(&machine, "machine", "", "only runs of the machine with this `name`")
	cmd.Flags().StringVar(&out.Export, "export", "", "first write each run's evidence file into this `folder`")
	cmd.Flags().BoolVar(&out.DryRun, "dry-run", false, "count the runs, and remove none")
	return cmd
}

func (a *application) prune(ctx context.Context, s journal.Store, ids []journal.RunID, folder string) error {
	for i := 0; folder != "" && i < len(ids); i++ {
		err := os.MkdirAll(folder, 0o700)
		if err == nil {
			err = replaceFile(evidenceFile(folder, ids[i]), func(w io.Writer) error { return evidence.Export(ctx, w, s, ids[i]) })
		}
		if err == nil {
			err = checkExport(ctx, evidenceFile(folder, ids[i]))
		}
		if err != nil {
			return fmt.Errorf("nothing was pruned, as the run %s could not be exported: %w", ids[i], err)
		}
	}
	if err := s.Prune(ctx, ids); errors.Is(err, journal.ErrRemnants) {
		return fmt.Errorf("%v; run the same command again to finish", err) //nolint:errorlint // A stop must not hide this.
	} else if err != nil {
		return err
	}
	scratch.Sweep()
	return eval.Forget(eval.Folder(a.storeLocation()), ids)
}

// checkExport fails unless an evidence file can stand in for the records that are about to go.
func checkExport(ctx context.Context, file string) error {
	f, err := os.Open(file)
	if err != nil {
		return err
	}
	defer f.Close()
	verdict, err := evidence.Verify(ctx, f)
	if err == nil && !verdict.Valid {
		return fmt.Errorf("its evidence does not verify: %s", verdict.Problem.Reason)
	}
	return err
}

// evidenceFile escapes a colon, which some file systems refuse, and capitals, which some ignore.
func evidenceFile(folder string, id journal.RunID) string {
	name := notLowerCase().ReplaceAllStringFunc(string(id), func(char string) string { return fmt.Sprintf("%%%X", char) })
	return filepath.Join(folder, name+".jsonl")
}

var notLowerCase = lazy.Regexp(`[^a-z0-9._@-]`)

func (a *application) printPruned(out prunedJSON) {
	runs := text.Count(out.Runs, "run")
	switch {
	case a.json:
		a.out.json(out)
		return
	case out.DryRun:
		a.out.linef("Would prune %s, with any children.", runs)
	case out.Export != "" && out.Runs > 0:
		a.out.linef("Pruned %s, with any children. Their evidence is in %s.", runs, out.Export)
	default:
		a.out.linef("Pruned %s, with any children.", runs)
	}
	if out.Kept > 0 {
		a.out.linef("Kept %s that a fork or a once key still needs.", text.Count(out.Kept, "older run"))
	}
}

const usePostgresTools = "PostgreSQL has its own tools for this: `pg_dump --schema pawl`, and `psql` into an empty database; then run `%s restored`"

func (a *application) backupCommand() *cobra.Command {
	return a.command("backup FILE", "Copy the store into a new file, even while it is in use", func(ctx context.Context, args []string) error {
		if store.IsURL(a.storeLocation()) {
			return usagef(usePostgresTools, a.program)
		} else if a.noStore() {
			return usagef("no store is at %s; name one with --store", a.storeName())
		}
		return a.withStore(ctx, nil, func(r *runner.Runner) error {
			if err := r.Store.(*sqlite.Store).Backup(ctx, args[0]); err != nil {
				return &exitError{exitUsage, err}
			} else if a.json {
				a.out.json(map[string]string{"store": a.storeName(), "backup": args[0]})
			} else {
				a.out.linef("Copied %s to %s. The signing key is not in it.", a.storeName(), args[0])
			}
			return nil
		})
	})
}

func (a *application) restoreCommand() *cobra.Command {
	return a.command("restore FILE", "Put a backup in the store's place, and list the runs in doubt", func(ctx context.Context, args []string) error {
		if store.IsURL(a.storeLocation()) {
			return usagef(usePostgresTools, a.program)
		} else if insideTool() {
			return fmt.Errorf("%s is set, so this is a tool's process; only a person may restore", adapter.CallIDVariable)
		}
		setAside, err := sqlite.Restore(ctx, a.storePath(), args[0], time.Now())
		if err != nil {
			return &exitError{exitUsage, err}
		} else if setAside != "" {
			a.err.linef("What was there is now %s, which no erasure reaches. Delete it when you have no more use for it.", setAside)
		}
		err = a.withStore(ctx, nil, func(r *runner.Runner) error { return a.reviewRestore(ctx, r.Store, false) })
		if exit, ok := errors.AsType[*exitError](err); ok && exit.code == exitWaiting {
			return nil
		}
		return err
	})
}
