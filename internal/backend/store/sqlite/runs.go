package sqlite

import (
	"context"
	"math"

	"github.com/pawl/pawl/internal/journal"
)

const (
	selectRunKey = `SELECT key FROM runs WHERE id = ?`
	selectRuns   = `
		SELECT id, machine, (SELECT hash FROM definitions WHERE key = runs.definition), ifnull(subject, ''),
			ifnull(parent, ''), ifnull(source, ''), erased, trial, scripted, started, status, state, cause, updated, wake,
			ifnull(starter, ''), asks, cost
		FROM runs `
)

// runColumns lists where a row of selectRuns goes.
func runColumns(r *journal.Run) []any {
	return []any{
		&r.ID, &r.Machine, (*digestColumn)(&r.Definition), &r.Subject, &r.Parent, &r.Source, &r.Erased, &r.Trial, &r.Scripted,
		(*timeColumn)(&r.Started), &r.Status, &r.State, &r.Cause, (*timeColumn)(&r.Updated), (*timeColumn)(&r.Wake),
		&r.Starter, &r.NeedsPerson, &r.Cost,
	}
}

// getRun scans the row that a query finds for a run, or refuses with ErrNotFound.
func getRun(ctx context.Context, db *statements, query string, run journal.RunID, into ...any) error {
	found, err := db.get(ctx, query, string(run), into...)
	if err == nil && !found {
		return journal.Refuse(run, journal.ErrNotFound)
	}
	return err
}

func (s *Store) runKey(ctx context.Context, run journal.RunID) (key int64, err error) {
	err = getRun(ctx, s.reads, selectRunKey, run, &key)
	return key, err
}

// Run implements [journal.Store].
func (s *Store) Run(ctx context.Context, id journal.RunID) (journal.Run, error) {
	var run journal.Run
	err := getRun(ctx, s.reads, selectRuns+`WHERE id = ?`, id, runColumns(&run)...)
	return run, s.explain(err)
}

// Runs implements [journal.Store].
func (s *Store) Runs(ctx context.Context, filter journal.Filter) ([]journal.Run, error) {
	runs, err := list(ctx, s.reads, filter)
	return runs, s.explain(err)
}

func list(ctx context.Context, db *statements, filter journal.Filter) (runs []journal.Run, err error) {
	before := int64(math.MaxInt64)
	if filter.Before != "" {
		if err := getRun(ctx, db, selectRunKey, filter.Before, &before); err != nil {
			return nil, err
		}
	}
	query, args := listQuery(filter, before)
	rows, err := db.query(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for (filter.Limit <= 0 || len(runs) < filter.Limit) && rows.Next() {
		var run journal.Run
		if err := rows.Scan(runColumns(&run)...); err != nil {
			return nil, err
		}
		runs = append(runs, run)
	}
	return runs, rows.Err()
}

// listQuery gives a query that walks one index backwards with no sorting, so
// that it costs only as many rows as are read.
func listQuery(filter journal.Filter, before int64) (string, []any) {
	query, args := selectRuns, []any{before}
	// SQLite can't know that a parent or a subject has far fewer runs than a machine or a status.
	order := ` ORDER BY key DESC`
	if !filter.Due.IsZero() {
		query, order = query+`INDEXED BY runs_by_wake `, ` ORDER BY wake`
	} else if filter.Parent != "" {
		query += `INDEXED BY runs_by_parent `
	} else if filter.Subject != "" {
		query += `INDEXED BY runs_by_subject `
	} else if filter.NeedsPerson {
		query += `INDEXED BY runs_that_ask `
	} else if filter.Starter != "" {
		query += `INDEXED BY runs_by_starter `
	}
	query += `WHERE key < ?`
	for _, match := range []struct{ column, want string }{
		{"machine", filter.Machine}, {"status", filter.Status}, {"subject", filter.Subject}, {"parent", string(filter.Parent)},
		{"source", string(filter.Source)}, {"starter", filter.Starter},
	} {
		if match.want != "" {
			query, args = query+` AND `+match.column+` = ?`, append(args, match.want)
		}
	}
	if filter.NeedsPerson {
		query += ` AND asks = 1`
	}
	if filter.Top {
		query += ` AND parent IS NULL`
	}
	if !filter.Due.IsZero() {
		query, args = query+` AND wake <= ?`, append(args, filter.Due.UnixMilli())
	}
	return query + order, args
}
