package postgres

import (
	"errors"
	"fmt"

	"github.com/pawl/pawl/internal/journal"
)

var errClosed = errors.New("it is closed")

// refusals gives the meaning of each outcome below zero, from -1 on.
var refusals = []error{
	journal.ErrNotFound, journal.ErrErased, journal.ErrLeaseLost, journal.ErrConflict, journal.ErrKeyTaken, journal.ErrExists, journal.ErrLeased,
	journal.ErrOverLimit, journal.ErrRestored,
}

// explain names the store in a fault.
func (s *Store) explain(err error) error {
	if err == nil || journal.Refused(err) {
		return err
	}
	return fmt.Errorf("store %s: %w", s.name, err)
}
