package storetest

import (
	"testing"

	"github.com/pawl/pawl/internal/journal"
)

// Restorable is a new, empty store that can be copied and put back.
type Restorable struct {
	// Connect connects afresh, as another process on the same host would.
	Connect func() (journal.Store, error)
	// Backup takes a copy, and returns a function that puts it back. Both are called
	// while nothing is connected.
	Backup func() (restore func())
}

// RunRestore holds a store to the part of the contract about being put back from a copy.
func RunRestore(t *testing.T, store Restorable) {
	f := &fixture{T: t, dial: store.Connect}
	f.store = f.connect()
	whileClosed := func(do func()) {
		f.ok(f.store.Close())
		do()
		f.store = f.connect()
	}
	old := f.start("old")
	var restore func()
	whileClosed(func() { restore = store.Backup() })
	f.ok(f.store.Check(f.Context()))
	f.ok(f.takeKeys(newDraft("lost"), nil, "order"))

	whileClosed(restore)
	_, err := f.store.Create(f.Context(), newDraft("new").run, definition, newDraft("new").next("{}"))
	f.is(err, journal.ErrRestored)
	_, err = f.store.Acquire(f.Context(), "old")
	f.is(err, journal.ErrRestored)
	f.is(f.store.Append(f.Context(), old.next("{}")), journal.ErrRestored)

	// A person's decision is recorded, and does not make the store forget.
	old.lease = journal.Lease{}
	f.holds(f.add(old, `"cancel"`))
	whileClosed(func() {})
	f.is(f.store.Check(f.Context()), journal.ErrRestored)

	operator := f.connect()
	f.ok(operator.AcceptRestore(f.Context()))
	f.ok(operator.Close())
	f.ok(f.store.Check(f.Context()))
	_, err = f.store.Acquire(f.Context(), "old")
	f.ok(err)

	// The same copy is noticed again, although only the cancel is lost this time.
	whileClosed(restore)
	f.is(f.store.Check(f.Context()), journal.ErrRestored)
	f.ok(f.store.AcceptRestore(f.Context()))
	f.holds(f.start("new"))
	whileClosed(func() {})
	f.ok(f.store.Check(f.Context()))
	f.ok(f.store.Close())
}
