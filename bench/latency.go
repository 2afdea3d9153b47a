package main

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"

	_ "modernc.org/sqlite"
)

const (
	listTime     = "runs"
	filterTime   = "runs with a filter"
	versionTime  = "version"
	firstRunTime = "one step on a new store"
	nextRunTime  = "one step"

	listedByDefault = 100
	copyPrefix      = "copy-"
)

// start times the commands that do the least.
func (b *bench) start(context.Context) ([]probe, error) {
	return []probe{b.inFresh(func(ctx context.Context, dir string) error {
		_, took, err := b.pawl(ctx, dir, "version")
		if err != nil {
			return err
		}
		b.addTime(versionTime, took)
		for stored, name := range []string{firstRunTime, nextRunTime} {
			if took, err = b.runBatch(ctx, dir, batch{runs: 1, steps: 1, atOnce: 1, stored: stored}); err != nil {
				return err
			}
			b.addTime(name, took)
		}
		return nil
	})}, nil
}

// list times `pawl runs` on a store that lists one real run and many copies of it.
func (b *bench) list(ctx context.Context) ([]probe, error) {
	log.Printf("filling a store with %s runs", count(b.listedRuns))
	dir := filepath.Join(b.work, "listed")
	if err := os.Mkdir(dir, 0o700); err != nil {
		return nil, err
	} else if _, err := b.runBatch(ctx, dir, batch{runs: 1, steps: stepsPerRun, atOnce: 1}); err != nil {
		return nil, err
	} else if err := copyRun(ctx, filepath.Join(dir, storeFile), b.listedRuns-1); err != nil {
		return nil, fmt.Errorf("filling the store: %w", err)
	}
	runs := func(name string, want int, args ...string) probe {
		return func(ctx context.Context) error {
			out, took, err := b.pawl(ctx, dir, args...)
			if got := bytes.Count(out, []byte(copyPrefix)); err == nil && got != want {
				return fmt.Errorf("pawl %s listed %d runs, not %d", args, got, want)
			}
			b.addTime(name, took)
			return err
		}
	}
	return []probe{runs(listTime, listedByDefault, "runs"), runs(filterTime, 0, "runs", "--status", "failed")}, nil
}

// copyRun copies the only row of the table of runs, under new ids. The copies have no records.
func copyRun(ctx context.Context, file string, copies int) (err error) {
	db, err := sql.Open("sqlite", file)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	var columns string
	err = db.QueryRowContext(ctx, `SELECT group_concat(name) FROM pragma_table_info('runs') WHERE name NOT IN ('key', 'id')`).Scan(&columns)
	if err != nil {
		return err
	}
	result, err := db.ExecContext(ctx, `
		WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ?)
		INSERT INTO runs (id, `+columns+`) SELECT printf('%s%011d', ?, i), `+columns+` FROM n, runs`, copies, copyPrefix)
	if err != nil {
		return err
	}
	made, err := result.RowsAffected()
	if err == nil && made != int64(copies) {
		return fmt.Errorf("%d copies were made, not %d", made, copies)
	}
	return err
}
