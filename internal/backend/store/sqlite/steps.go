package sqlite

import (
	"context"
	"strings"
	"sync"

	"github.com/pawl/pawl/internal/journal"
)

// Most commits are steps: a record with at most some reservations, under a lease that this store
// gave. The writer remembers where each such run stands, and inserts neighbouring steps together.

const (
	recordColumns = 7
	// mostRowsAtOnce bounds the rows of one statement, and so how many statements are prepared.
	mostRowsAtOnce = 16
)

// driven is where a run stands whose lease this store holds.
type driven struct{ key, epoch, next int64 }

// steps is kept on the writer's connection only. It is forgotten once anything else may have changed a run.
type steps struct {
	driven map[journal.RunID]driven
	// rows has the columns of the records that are to be inserted before the next statement.
	rows []any
}

// note follows a commit that was applied the long way.
func (s *steps) note(commit *row, key int64, lease journal.Lease) {
	if lease == (journal.Lease{}) || commit.Release || commit.Seal != nil {
		delete(s.driven, commit.Record.Run)
		return
	} else if s.driven == nil {
		s.driven = map[journal.RunID]driven{}
	}
	s.driven[commit.Record.Run] = driven{key, lease.Epoch, commit.Record.Seq + 1}
}

// insertStep stores a commit if it is a step. If it reports false, it has changed nothing.
func (commit *row) insertStep(ctx context.Context, tx *statements) (bool, error) {
	r := &commit.Record
	at, known := tx.driven[r.Run]
	if !known || commit.Lease != (journal.Lease{Run: r.Run, Epoch: at.epoch}) || r.Seq != at.next ||
		commit.Release || commit.Summary != nil || commit.Seal != nil || len(commit.Notes)+len(commit.TakeKeys)+len(commit.FreeKeys) > 0 {
		return false, nil
	}
	// The long way finds a refusal again, and says first what else may be wrong.
	if !conditionsHold(ctx, tx, commit.Commit) {
		return false, nil
	}
	at.next++
	tx.driven[r.Run] = at
	commit.insertRecord(tx, at.key)
	return true, reserve(ctx, tx, commit.Commit)
}

func (commit *row) insertRecord(tx *statements, key int64) {
	r := &commit.Record
	tx.rows = append(tx.rows, key, r.Seq, commit.kinds, r.Digest[:], r.Hash[:], r.Salt, commit.payload)
}

// With OR FAIL, SQLite keeps no journal by which to undo one statement. A failure undoes the whole transaction.
var insertRecords = sync.OnceValue(func() (byRows [mostRowsAtOnce + 1]string) {
	for more := range mostRowsAtOnce {
		byRows[more+1] = `INSERT OR FAIL INTO records (run, seq, kinds, digest, hash, salt, payload) VALUES (?, ?, ?, ?, ?, ?, ?)` +
			strings.Repeat(`, (?, ?, ?, ?, ?, ?, ?)`, more)
	}
	return byRows
})

// flush inserts the records that wait. Its failure is remembered, since some callers only ask whether a read worked.
func (s *statements) flush(ctx context.Context) error {
	rows := s.rows
	s.rows = nil
	for rest := rows; len(rest) > 0 && s.failed == nil; {
		count := min(len(rest)/recordColumns, mostRowsAtOnce)
		_, s.failed = s.run(ctx, insertRecords()[count], rest[:count*recordColumns]...)
		rest = rest[count*recordColumns:]
	}
	clear(rows)
	s.rows = rows[:0]
	return s.failed
}
