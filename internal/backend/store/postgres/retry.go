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

	"github.com/pawl/pawl/internal/journal"
)

const (
	// outagePatience is how long an operation is tried again while the database is away.
	outagePatience = time.Minute
	// longestTry bounds one try, for a connection that has gone silent.
	longestTry               = 30 * time.Second
	firstPause, longestPause = 20 * time.Millisecond, time.Second
)

// firstTry is short enough that, if a connection has gone silent, there is time for another
// try before the leases run out.
func (s *Store) firstTry() time.Duration { return min(s.term/4, longestTry) }

// retry runs an operation that is safe to repeat until it has an answer.
func (s *Store) retry(ctx context.Context, operation func(context.Context, *pgx.Conn) error) error {
	return s.retryFrom(ctx, s.firstTry(), operation)
}

// retryFrom is retry with the time for the first try. A try that uses all of its time may
// only have been slow, so the next gets twice as long.
func (s *Store) retryFrom(ctx context.Context, within time.Duration, operation func(context.Context, *pgx.Conn) error) error {
	limit := time.Now().Add(s.patience)
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		began := time.Now()
		again, err := s.try(ctx, within, operation)
		if time.Since(began) >= within {
			within = min(2*within, longestTry)
		}
		if err != nil && ctx.Err() != nil {
			return ctx.Err()
		} else if !again {
			return err
		} else if time.Now().After(limit) {
			return journal.Unavailable(fmt.Errorf("it has been out of reach for %s: %w", s.patience, err))
		}
		select {
		case <-time.After(pause/2 + rand.N(pause/2)):
		case <-ctx.Done():
		}
	}
}

var errNoAnswer = errors.New("the database did not answer in time")

func (s *Store) try(ctx context.Context, within time.Duration, operation func(context.Context, *pgx.Conn) error) (again bool, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, within, errNoAnswer)
	defer cancel()
	defer func() {
		// What silenced one connection has probably silenced the others, and there is no time to try each.
		if err != nil && errors.Is(context.Cause(ctx), errNoAnswer) {
			s.pool.Reset()
			again = true
		}
	}()
	conn, err := s.pool.Acquire(ctx)
	if err != nil {
		_, connecting := errors.AsType[*pgconn.ConnectError](err)
		return connecting, err
	}
	defer conn.Release()
	err = operation(ctx, conn.Conn())
	if err != nil && errors.Is(context.Cause(ctx), errNoAnswer) {
		// The pool would keep its place for the connection while it tried to close that politely.
		_ = conn.Conn().PgConn().Conn().Close()
	}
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

// transientCodes are a serialization failure, a deadlock, a lock not had in time, a cancelled
// statement and a full disk.
var transientCodes = []string{"40001", "40P01", "55P03", "57014", "53100"}
