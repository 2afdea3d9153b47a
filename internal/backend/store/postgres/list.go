package postgres

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/pawl/pawl/internal/journal"
)

// Runs implements [journal.Store].
func (s *Store) Runs(ctx context.Context, f journal.Filter) ([]journal.Run, error) {
	if f.Before != "" {
		if err := s.getRun(ctx, `SELECT key FROM pawl.runs WHERE id = $1`, f.Before, new(int64)); err != nil {
			return nil, err
		}
	}
	from, args := listQuery(f)
	return collect(ctx, s, runColumns, selectRuns+from, args...)
}

// Count implements [journal.Store].
func (s *Store) Count(ctx context.Context, f journal.Filter) (count int, err error) {
	from, args := listQuery(f)
	err = s.retry(ctx, func(ctx context.Context, conn *pgx.Conn) error {
		return conn.QueryRow(ctx, `SELECT count(*) FROM (SELECT `+from+`) listed`, args...).Scan(&count)
	})
	return count, s.explain(err)
}

// listQuery gives a query from its FROM on. The planner has no statistics of terms, since no
// erasure would reach those, so the subqueries leave it no choice in how to join them.
func listQuery(f journal.Filter) (query string, args []any) {
	// A plan made for one status or machine can be far wrong for another, so none is kept.
	args = []any{pgx.QueryExecModeCacheDescribe}
	query, order, key, terms := `FROM pawl.runs WHERE true`, `key DESC`, `key`, f.Terms
	if len(terms) > 0 && (f.Few || !f.Urgent && !f.NeedsPerson) {
		query = `FROM (SELECT run FROM pawl.terms WHERE term = $1 AND run < coalesce((SELECT key FROM pawl.runs WHERE id = $2), 9e18::bigint) ORDER BY run DESC) first,
			LATERAL (SELECT * FROM pawl.runs WHERE key = first.run OFFSET 0) runs WHERE true`
		order, key, args, terms = `first.run DESC`, "", append(args, int64(terms[0]), []byte(f.Before)), terms[1:]
	}
	where := func(applies bool, condition string, values ...any) {
		if applies {
			query, args = query+" AND "+strings.Replace(condition, "?", fmt.Sprint("$", len(args)), 1), append(args, values...)
		}
	}
	for _, term := range terms {
		where(true, `EXISTS (SELECT FROM pawl.terms WHERE term = ? AND run = key OFFSET 0)`, int64(term))
	}
	hasStatus := `status = ?`
	switch {
	case !f.Due.IsZero():
		order = `wake`
	case f.Urgent:
		order = `wake, key`
	case f.ByStart():
		order, key = `started DESC, key DESC`, `started, key`
	case f.Status != "" && key != "" && f.Before == "" && !f.NeedsPerson && f.Machine+f.Subject+f.Starter+f.EndState == "" && f.Parent+f.Source == "":
		// Given an equality, the planner would walk all runs, and pass over those of other statuses.
		// A list of two, in this order, leaves it the index of statuses.
		order, hasStatus = `status DESC, key DESC`, `status = ANY (ARRAY[?::bytea, NULL])`
	}
	where(f.Before != "" && key != "", `(`+key+`) < (SELECT `+key+` FROM pawl.runs WHERE id = ?)`, []byte(f.Before))
	where(f.Machine != "", `machine = ?`, []byte(f.Machine))
	where(f.Status != "", hasStatus, []byte(f.Status))
	where(f.Subject != "", `subject IS NOT NULL AND sha256(subject) = sha256(?)`, []byte(f.Subject))
	where(f.Parent != "", `parent = ?`, []byte(f.Parent))
	where(f.Source != "", `source = ?`, []byte(f.Source))
	where(f.Starter != "", `starter = ?`, []byte(f.Starter))
	where(f.EndState != "", `state = ? AND `+journal.EndedStatuses, []byte(f.EndState))
	where(!f.Since.IsZero(), `started >= ?`, f.Since)
	where(!f.Until.IsZero(), `started < ?`, f.Until)
	where(!f.Due.IsZero(), `wake <= ?`, f.Due)
	where(f.NeedsPerson || f.Urgent, `asks AND NOT trial`)
	where(f.Top, `parent IS NULL`)
	return fmt.Sprint(query, ` ORDER BY `, order, limit(f.Limit), ` OFFSET `, f.Skip), args
}

// selectMachines steps from each name to the next, and so reads one entry for each.
const selectMachines = `
	WITH RECURSIVE found (name) AS (
		SELECT (SELECT machine FROM pawl.runs ORDER BY machine LIMIT 1)
		UNION ALL SELECT (SELECT machine FROM pawl.runs WHERE machine > name ORDER BY machine LIMIT 1) FROM found WHERE name IS NOT NULL)
	SELECT name FROM found WHERE name IS NOT NULL`

// Machines implements [journal.Store].
func (s *Store) Machines(ctx context.Context) ([]string, error) {
	return collect(ctx, s, func(name *string) []any { return []any{(*byteString)(name)} }, selectMachines)
}

// AddTerms implements [journal.Store].
func (s *Store) AddTerms(ctx context.Context, terms map[journal.RunID][]journal.Term) error {
	return s.explain(s.transact(ctx, func(ctx context.Context, conn *pgx.Conn) error {
		var add pgx.Batch
		for id, list := range terms {
			add.Queue(`
				INSERT INTO pawl.terms SELECT unnest($2::bigint[]), key FROM (SELECT key FROM pawl.runs WHERE id = $1 AND NOT erased FOR SHARE) r
				WHERE NOT EXISTS (SELECT FROM pawl.terms WHERE run = key) ON CONFLICT DO NOTHING`, []byte(id), list)
		}
		return conn.SendBatch(ctx, &add).Close()
	}))
}
