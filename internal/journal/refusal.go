package journal

import (
	"errors"
	"fmt"
)

type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

// Refuse makes an error that a [Store]'s contract allows for. Any other error is a fault of the store.
func Refuse(run RunID, reason error) error {
	return refusal{fmt.Errorf("run %q: %w", run, reason)}
}

// Refused reports whether an error came from [Refuse].
func Refused(err error) bool {
	_, ok := errors.AsType[refusal](err)
	return ok
}

// CheckFirst refuses a commit that can't be a run's first.
func (c Commit) CheckFirst(run RunID) error {
	switch {
	case c.Record.Run != run || c.Record.Seq != 0:
		return Refuse(run, ErrConflict)
	case c.Summary == nil:
		return Refuse(run, errors.New("its first commit has no summary"))
	}
	return nil
}
