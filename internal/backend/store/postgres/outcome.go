package postgres

import (
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pawl/pawl/internal/journal"
)

var errClosed = errors.New("it is closed")

// refusals gives the meaning of each outcome below zero, from -1 on.
var refusals = []error{
	journal.ErrNotFound, journal.ErrErased, journal.ErrLeaseLost, journal.ErrConflict, journal.ErrKeyTaken, journal.ErrExists, journal.ErrLeased,
	journal.ErrOverLimit, journal.ErrRestored, journal.ErrPruned,
}

// causes says what some of PostgreSQL's error codes mean to the store's operator.
var causes = map[string]string{
	"53100":  "the database's disk is full",
	"42501":  "the account lacks a right on the tables",
	readOnly: "the database takes no writes",
}

// explain names the store in a fault.
func (s *Store) explain(err error) error {
	if err == nil || journal.Refused(err) {
		return err
	}
	if said, ok := errors.AsType[*pgconn.PgError](err); ok && causes[said.Code] != "" {
		err = &journal.Fault{Cause: causes[said.Code], Err: err}
	}
	return fmt.Errorf("store %s: %w", s.name, err)
}
