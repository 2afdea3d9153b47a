// Dbos makes the runs as workflows of DBOS Transact: on PostgreSQL if the trial has a
// target, and otherwise on SQLite.
package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"time"

	"github.com/dbos-inc/dbos-transact-golang/dbos"
	"github.com/pawl/pawl/bench/internal/trial"
)

const module = "github.com/dbos-inc/dbos-transact-golang"

func main() { trial.Main(contend) }

func contend(ctx context.Context, spec trial.Spec) (report trial.Report, err error) {
	var pool int
	if _, err := fmt.Sscanf(spec.Setting, "pool=%d", &pool); err != nil {
		return report, fmt.Errorf("setting %q: %w", spec.Setting, err)
	}
	config := dbos.Config{AppName: "bench", ApplicationVersion: "1", Logger: slog.New(slog.DiscardHandler)}
	var db *database
	if spec.Target == "" {
		db, err = openSQLite(&config, pool)
	} else {
		db, err = openPostgres(ctx, &config, pool, spec.Target)
	}
	if err != nil {
		return report, err
	}
	defer func() { err = errors.Join(err, db.discard()) }()

	workflow := func(ctx dbos.Context, steps int) (int, error) {
		var replies []string
		for i := range steps {
			reply, err := dbos.RunAsStep(ctx, func(context.Context) (string, error) { return spec.Replies[i], nil })
			if err != nil {
				return 0, err
			}
			replies = append(replies, reply)
		}
		total := 0
		for _, reply := range replies {
			total += len(reply)
		}
		return total, nil
	}
	app, err := dbos.NewContext(ctx, config)
	if err != nil {
		return report, err
	}
	defer func() { err = errors.Join(err, dbos.Shutdown(app, 10*time.Second)) }()
	dbos.RegisterWorkflow(app, workflow)
	if err := dbos.Launch(app); err != nil {
		return report, err
	}
	report.Seconds, err = spec.Time(func() (int, error) {
		handle, err := dbos.RunWorkflow(app, workflow, len(spec.Replies))
		if err != nil {
			return 0, err
		}
		return handle.GetResult()
	})
	if err != nil {
		return report, err
	}

	if err := db.checkDurability(ctx); err != nil {
		return report, err
	}
	err = db.QueryRowContext(ctx, `
		SELECT count(*), (`+db.version+`) FROM operation_outputs AS step JOIN workflow_status AS run USING (workflow_uuid)
		WHERE run.status = 'SUCCESS' AND step.error IS NULL`).Scan(&report.Steps, &report.Version)
	report.Version = "DBOS Transact for Go " + version() + " on " + report.Version
	return report, err
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, dep := range info.Deps {
			if dep.Path == module {
				return dep.Version
			}
		}
	}
	return "of an unknown version"
}
