package postgres

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

const (
	// outagePatience is how long an operation is tried again while the database is away.
	outagePatience = time.Minute
	// tryWithin bounds one try, for a connection that has gone silent.
	tryWithin                = 30 * time.Second
	firstPause, longestPause = 20 * time.Millisecond, time.Second
)

// retry runs an operation that is safe to repeat until it has an answer.
func (s *Store) retry(ctx context.Context, operation func(context.Context, *pgx.Conn) error) error {
	limit := time.Now().Add(s.patience)
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		again, err := s.try(ctx, operation)
		if err != nil && ctx.Err() != nil {
			return ctx.Err()
		} else if !again {
			return err
		} else if time.Now().After(limit) {
			return unreachable{fmt.Errorf("it has been out of reach for %s: %w", s.patience, err)}
		}
		select {
		case <-time.After(pause/2 + rand.N(pause/2)):
		case <-ctx.Done():
		}
	}
}

// unreachable says that the last try had no answer, so a change may have been made.
type unreachable struct{ error }

func (s *Store) try(ctx context.Context, operation func(context.Context, *pgx.Conn) error) (again bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, tryWithin)
	defer cancel()
	conn, err := s.pool.Acquire(ctx)
	if err != nil {
		_, connecting := errors.AsType[*pgconn.ConnectError](err)
		return connecting || ctx.Err() != nil, err
	}
	defer conn.Release()
	err = operation(ctx, conn.Conn())
	if said, ok := errors.AsType[*pgconn.PgError](err); ok && said.Code == readOnly {
		_ = conn.Conn().Close(ctx) // it has become a standby, and a new connection may find the primary
	} else if ok && (slices.Contains(transientCodes, said.Code) || strings.HasPrefix(said.Code, connectionClass)) {
		return true, err
	}
	return err != nil && conn.Conn().IsClosed(), err
}

// PostgreSQL's error codes.
const (
	connectionClass = "08"
	uniqueViolation = "23505"
	readOnly        = "25006"
)

// transientCodes are a serialization failure, a deadlock, a lock not had in time, and a cancelled statement.
var transientCodes = []string{"40001", "40P01", "55P03", "57014"}
