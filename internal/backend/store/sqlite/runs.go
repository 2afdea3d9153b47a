package sqlite

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/pawl/pawl/internal/journal"
)

const (
	selectRunKey = `SELECT key FROM runs WHERE id = ?`
	selectRuns   = `
		SELECT id, machine, (SELECT hash FROM definitions WHERE key = runs.definition), ifnull(subject, ''),
			ifnull(parent, ''), ifnull(source, ''), erased, trial, scripted, started, status, state, cause, updated, wake,
			ifnull(starter, ''), asks, cost, labels, why `
)

// runColumns lists where a row of selectRuns goes.
func runColumns(r *journal.Run) []any {
	return []any{
		&r.ID, &r.Machine, (*digestColumn)(&r.Definition), &r.Subject, &r.Parent, &r.Source, &r.Erased, &r.Trial, &r.Scripted,
		(*timeColumn)(&r.Started), &r.Status, &r.State, &r.Cause, (*timeColumn)(&r.Updated), (*timeColumn)(&r.Wake),
		&r.Starter, &r.NeedsPerson, &r.Cost, &r.Labels, &r.Why,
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
	err := getRun(ctx, s.reads, selectRuns+`FROM runs WHERE id = ?`, id, runColumns(&run)...)
	if errors.Is(err, journal.ErrNotFound) {
		err = cmp.Or(refusePruned(ctx, s.reads, id), err)
	}
	return run, s.explain(err)
}

// Runs implements [journal.Store].
func (s *Store) Runs(ctx context.Context, filter journal.Filter) ([]journal.Run, error) {
	runs, err := list(ctx, s.reads, filter)
	return runs, s.explain(err)
}

// Count implements [journal.Store].
func (s *Store) Count(ctx context.Context, filter journal.Filter) (count int, err error) {
	from, args := listQuery(filter)
	_, err = s.reads.getBy(ctx, `SELECT count(*) FROM (SELECT 1 `+from+`)`, args, &count)
	return count, s.explain(err)
}

// selectMachines steps from each name to the next, and so reads one entry for each.
const selectMachines = `
	WITH RECURSIVE found (name) AS (
		SELECT min(machine) FROM runs
		UNION ALL SELECT (SELECT min(machine) FROM runs WHERE machine > name) FROM found WHERE name IS NOT NULL)
	SELECT ifnull(group_concat(name, ' '), '') FROM found`

// Machines implements [journal.Store].
func (s *Store) Machines(ctx context.Context) ([]string, error) {
	var names string
	_, err := s.reads.getBy(ctx, selectMachines, nil, &names)
	return strings.Fields(names), s.explain(err)
}

func list(ctx context.Context, db *statements, filter journal.Filter) (runs []journal.Run, err error) {
	if filter.Before != "" {
		if err := getRun(ctx, db, selectRunKey, filter.Before, new(int64)); err != nil {
			return nil, err
		}
	}
	from, args := listQuery(filter)
	rows, err := db.query(ctx, selectRuns+from, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var run journal.Run
		if err := rows.Scan(runColumns(&run)...); err != nil {
			return nil, err
		}
		runs = append(runs, run)
	}
	return runs, rows.Err()
}

// listSource picks the index that a list walks, with no sorting unless few rows match. SQLite
// can't know that a parent or a subject has far fewer runs than a machine or a status.
func listSource(f *journal.Filter) (from, order string) {
	const withTerm, byUrgency = `terms first CROSS JOIN runs ON key = first.run`, `ifnull(wake, 9e18), key`
	by := func(index string) string { return `runs INDEXED BY ` + index }
	switch {
	case !f.Due.IsZero():
		return by("runs_by_wake"), `wake`
	case f.Urgent && f.Few:
		return withTerm, byUrgency
	case f.Urgent:
		return by("runs_by_urgency"), byUrgency
	case len(f.Terms) > 0 && (f.Few || !f.NeedsPerson):
		return withTerm, `first.run DESC`
	case f.ByStart():
		return by("runs_by_start"), `started DESC, key DESC`
	case f.Parent != "":
		return by("runs_by_parent"), `key DESC`
	case f.Subject != "":
		return by("runs_by_subject"), `key DESC`
	case f.NeedsPerson:
		return by("runs_that_ask"), `key DESC`
	case f.EndState != "":
		return by("runs_by_end_state"), `key DESC`
	case f.Starter != "":
		return by("runs_by_starter"), `key DESC`
	}
	return `runs`, `key DESC`
}

// listQuery gives a query from its FROM on, which costs only as many rows as are read.
func listQuery(f journal.Filter) (query string, args []any) {
	from, order := listSource(&f)
	query = `FROM ` + from + ` WHERE true`
	where := func(applies bool, condition string, values ...any) {
		if applies {
			query, args = query+` AND `+condition, append(args, values...)
		}
	}
	key := "key"
	for i, term := range f.Terms {
		if i == 0 && strings.HasPrefix(from, "terms") {
			key = "first.run"
			where(true, `first.term = ?`, int64(term))
		} else {
			where(true, `EXISTS (SELECT 1 FROM terms WHERE term = ? AND run = key)`, int64(term))
		}
	}
	where(f.Before != "" && f.ByStart(), `(started, key) < (SELECT started, key FROM runs WHERE id = ?)`, string(f.Before))
	where(f.Before != "" && !f.ByStart(), key+` < (`+selectRunKey+`)`, string(f.Before))
	where(f.Machine != "", `machine = ?`, f.Machine)
	where(f.Status != "", `status = ?`, f.Status)
	where(f.Subject != "", `subject = ?`, f.Subject)
	where(f.Parent != "", `parent = ?`, string(f.Parent))
	where(f.Source != "", `source = ?`, string(f.Source))
	where(f.Starter != "", `starter = ?`, f.Starter)
	where(f.EndState != "", `state = ? AND `+journal.EndedStatuses, f.EndState)
	where(!f.Since.IsZero(), `started >= ?`, f.Since.UnixMilli())
	where(!f.Until.IsZero(), `started < ?`, f.Until.UnixMilli())
	where(!f.Due.IsZero(), `wake <= ?`, f.Due.UnixMilli())
	where(f.NeedsPerson || f.Urgent, `asks = 1 AND trial = 0`)
	where(f.Top, `parent IS NULL`)
	return query + ` ORDER BY ` + order + ` LIMIT ? OFFSET ?`, append(args, cmp.Or(max(f.Limit, 0), -1), f.Skip)
}
