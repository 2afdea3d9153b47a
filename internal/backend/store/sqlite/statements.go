package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"sync"

	"github.com/pawl/pawl/internal/journal"
)

// statements runs queries on a pool or a connection, preparing each on first use.
type statements struct {
	on interface {
		PrepareContext(ctx context.Context, query string) (*sql.Stmt, error)
	}
	prepared sync.Map // of *sql.Stmt, by query
	// lastWindow is, on the writer's connection only, a total that was read, with what that connection has added since.
	lastWindow *window
	// lastNote is, likewise, a note that was read and has not changed since.
	lastNote *journal.Note
	steps
	// failed is why records could not be inserted. No statement runs after that.
	failed error
}

func (s *statements) prepare(ctx context.Context, query string) (*sql.Stmt, error) {
	if len(s.rows) > 0 || s.failed != nil {
		if err := s.flush(ctx); err != nil {
			return nil, err
		}
	}
	if stmt, ok := s.prepared.Load(query); ok {
		return stmt.(*sql.Stmt), nil
	}
	stmt, err := s.on.PrepareContext(ctx, query)
	if err != nil {
		return nil, err
	}
	if first, raced := s.prepared.LoadOrStore(query, stmt); raced {
		return first.(*sql.Stmt), stmt.Close()
	}
	return stmt, nil
}

func (s *statements) run(ctx context.Context, query string, args ...any) (sql.Result, error) {
	stmt, err := s.prepare(ctx, query)
	if err != nil {
		return nil, err
	}
	return stmt.ExecContext(ctx, args...)
}

// exec runs a statement, and reports whether it changed a row.
func (s *statements) exec(ctx context.Context, query string, args ...any) (bool, error) {
	result, err := s.run(ctx, query, args...)
	if err != nil {
		return false, err
	}
	changed, err := result.RowsAffected()
	return changed > 0, err
}

// insert adds a row, and gives its key.
func (s *statements) insert(ctx context.Context, query string, args ...any) (int64, error) {
	result, err := s.run(ctx, query, args...)
	if err != nil {
		return 0, err
	}
	return result.LastInsertId()
}

func (s *statements) query(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	stmt, err := s.prepare(ctx, query)
	if err != nil {
		return nil, err
	}
	return stmt.QueryContext(ctx, args...)
}

// get scans the row that a query finds for one argument, and reports whether
// there is one.
func (s *statements) get(ctx context.Context, query string, arg any, into ...any) (bool, error) {
	return s.getBy(ctx, query, []any{arg}, into...)
}

// getBy is get for any number of arguments.
func (s *statements) getBy(ctx context.Context, query string, args []any, into ...any) (bool, error) {
	stmt, err := s.prepare(ctx, query)
	if err != nil {
		return false, err
	}
	err = stmt.QueryRowContext(ctx, args...).Scan(into...)
	if errors.Is(err, sql.ErrNoRows) {
		return false, nil
	}
	return err == nil, err
}

func (s *statements) close() (err error) {
	for _, stmt := range s.prepared.Range {
		err = errors.Join(err, stmt.(*sql.Stmt).Close())
	}
	return err
}
