package postgres

import (
	"errors"
	"fmt"

	"github.com/pawl/pawl/internal/journal"
)

var errClosed = errors.New("it is closed")

// refusals gives the meaning of each outcome below zero, from -1 on.
var refusals = []error{
	journal.ErrNotFound, journal.ErrErased, journal.ErrLeaseLost, journal.ErrConflict, journal.ErrClaimed, journal.ErrExists, journal.ErrLeased,
}

// refusal is an answer that the contract allows for, as against a fault of the store.
type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

func refuse(run journal.RunID, reason error) error {
	return refusal{fmt.Errorf("run %q: %w", run, reason)}
}

func refused(err error) bool {
	_, ok := errors.AsType[refusal](err)
	return ok
}

// explain names the store in a fault.
func (s *Store) explain(err error) error {
	if err == nil || refused(err) {
		return err
	}
	return fmt.Errorf("store %s: %w", s.name, err)
}
