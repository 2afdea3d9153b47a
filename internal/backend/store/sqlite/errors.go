package sqlite

import (
	"errors"
	"fmt"
	"slices"

	driver "modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"

	"github.com/pawl/pawl/internal/journal"
)

var (
	errForeign = errors.New("it is not a pawl store, and was left as it is; name another file")
	errLocked  = errors.New("it is locked by another process; let that one finish or stop it, then try again")
	errClosed  = errors.New("it is closed")
)

// resultCode gives the primary SQLite result code in err, or 0.
func resultCode(err error) int {
	if failure, ok := errors.AsType[*driver.Error](err); ok {
		return failure.Code() & 0xff
	}
	return 0
}

// advice says what a result code means to the store's user.
var advice = map[int]string{
	codes.SQLITE_BUSY:     errLocked.Error(),
	codes.SQLITE_NOTADB:   errForeign.Error(),
	codes.SQLITE_FULL:     "the disk is full; nothing committed is lost, so free some space and try again",
	codes.SQLITE_IOERR:    "the disk is full, over a quota or failing; free some space or check the disk, then try again",
	codes.SQLITE_READONLY: "it can't be written; check the permissions of the file and its folder",
	codes.SQLITE_CANTOPEN: "it can't be opened; check that it is there, and the permissions of the file and its folder",
	codes.SQLITE_CORRUPT:  "it is damaged; restore it from a backup",
}

// transientCodes are the faults that end when a lock or some space is freed.
var transientCodes = []int{codes.SQLITE_BUSY, codes.SQLITE_FULL}

// explain names the store in a fault, and says what to do about it.
func (s *Store) explain(err error) error {
	if err == nil || journal.Refused(err) {
		return err
	}
	if slices.Contains(transientCodes, resultCode(err)) {
		err = journal.Unavailable(err)
	}
	if hint, ok := advice[resultCode(err)]; ok {
		return fmt.Errorf("store %s: %w", s.path, &journal.Fault{Cause: hint, Err: err})
	}
	return fmt.Errorf("store %s: %w", s.path, err)
}
