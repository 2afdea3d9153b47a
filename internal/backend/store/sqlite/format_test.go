package sqlite

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/testing/must"
)

func plan(t *testing.T, s *Store, query string, args ...any) string {
	t.Helper()
	rows, err := s.pool.QueryContext(t.Context(), "EXPLAIN QUERY PLAN "+query, args...)
	must.NoError(t, err)
	defer rows.Close()
	var steps []string
	for rows.Next() {
		var step string
		must.NoError(t, rows.Scan(new(int), new(int), new(int), &step))
		steps = append(steps, step)
	}
	must.NoError(t, rows.Err())
	return strings.Join(steps, "\n")
}

func TestQueriesNeitherScanNorSort(t *testing.T) {
	s := openAt(t, newPath(t))
	seeks := func(by, query string, args ...any) {
		t.Helper()
		got := plan(t, s, query, args...)
		if !strings.Contains(got, by) || strings.Contains(got, "SCAN") || strings.Contains(got, "TEMP") {
			t.Errorf("%s\nhas the plan\n%s\nwant a search by %s", query, got, by)
		}
	}
	seeks("(run=?)", selectHead, "a")
	seeks("(run=? AND seq>?)", selectRecords, 1, 0)
	for query, args := range map[string][]any{selectTotals: {1, 2}, selectTotalsFrom: {1, 2, 3}} {
		if got := plan(t, s, query, args...); strings.Contains(got, "SCAN reservations") || strings.Contains(got, "TEMP") {
			t.Errorf("%s\nhas the plan\n%s", query, got)
		}
	}
	type f = journal.Filter
	for by, filters := range map[string][]f{
		"(rowid<?)":                            {{}},
		"(machine=? AND rowid<?)":              {{Machine: "m"}},
		"(status=? AND rowid<?)":               {{Status: "s"}},
		"(machine=? AND status=? AND rowid<?)": {{Machine: "m", Status: "s"}},
		"(parent=? AND rowid<?)":               {{Parent: "p", Status: "s"}},
		"(subject=? AND rowid<?)":              {{Subject: "x"}, {Subject: "x", Machine: "m"}, {Subject: "x", Status: "s"}, {Subject: "x", Machine: "m", Status: "s"}},
		"(state=? AND rowid<?)":                {{EndState: "s", Machine: "m"}},
		"(term=? AND run<?)":                   {{Terms: []journal.Term{1, 2}, Machine: "m"}},
	} {
		for _, filter := range filters {
			filter.Before = "r"
			from, args := listQuery(filter)
			seeks(by, selectRuns+from, args...)
		}
	}
}

func TestAStepTakesLittleRoom(t *testing.T) {
	const runs, steps, payloadBytes, maxOverheadBytes = 100, 20, 300, 170
	path := newPath(t)
	size := func(s *Store) int64 {
		must.NoError(t, s.Close())
		info, err := os.Stat(path)
		must.NoError(t, err)
		return info.Size()
	}
	empty := size(openAt(t, path))
	s := openAt(t, path)
	must.NoError(t, drive(t.Context(), s, 64, steps, runs*steps, payloadBytes))
	overhead := (size(s)-empty)/(runs*steps) - payloadBytes
	if t.Logf("a step takes %d bytes besides its payload", overhead); overhead > maxOverheadBytes {
		t.Errorf("want at most %d", maxOverheadBytes)
	}
}

func TestReadingHoldsNoTransactionOpen(t *testing.T) {
	path := newPath(t)
	s := openAt(t, path)
	r := started(t, s, "a")
	must.NoError(t, r.step(t.Context(), nil))
	db, seen := direct(t, path), 0
	for _, err := range s.Records(t.Context(), "a", 0) {
		var blocked bool
		must.NoError(t, errors.Join(err, db.QueryRowContext(t.Context(), `PRAGMA wal_checkpoint(TRUNCATE)`).Scan(&blocked, new(int), new(int))))
		if seen++; blocked {
			t.Fatal("a reader blocks the checkpoint")
		}
	}
	if seen != 2 {
		t.Fatalf("read %d records of 2", seen)
	}
}

func TestARecordReadsWithoutItsPayload(t *testing.T) {
	path := newPath(t)
	s := openAt(t, path)
	r := started(t, s, "a")
	execute(t, path, `UPDATE records SET salt = NULL, payload = NULL`)
	var got []journal.Record
	for record, err := range s.Records(t.Context(), "a", 0) {
		must.NoError(t, err)
		got = append(got, record)
	}
	if len(got) != 1 || got[0].Salt != nil || got[0].Payload != nil || got[0].Hash != r.chain.Head {
		t.Fatalf("got %+v", got)
	}
}

func TestDamageShowsAsABrokenChain(t *testing.T) {
	for _, damage := range []string{
		`UPDATE records SET payload = replace(payload, '1', '2')`,
		`UPDATE records SET digest = x'00'`,
		`UPDATE records SET hash = CAST(hash || x'00' AS BLOB)`,
		`UPDATE records SET kinds = 'end'`,
		`DELETE FROM records`,
	} {
		path := newPath(t)
		s := openAt(t, path)
		r := started(t, s, "a")
		for range 2 {
			must.NoError(t, r.step(t.Context(), bytes.Repeat([]byte("1"), 9)))
		}
		execute(t, path, damage+` WHERE seq = 1`)
		chain := journal.Chain{Run: "a"}
		var broken error
		for record, err := range s.Records(t.Context(), "a", 0) {
			must.NoError(t, err)
			if broken = chain.Follow(record); broken != nil {
				break
			}
		}
		mentions(t, fmt.Errorf("after %s: %w", damage, broken), "broken at record 1")
	}
}
