package storetest

import (
	"context"

	"github.com/pawl/pawl/internal/journal"
)

var leaseTests = []test{
	{"a held lease can't be taken", heldLease},
	{"a released lease is dead and its successor safe", releasedLease},
	{"a commit can release the lease", releasingCommit},
	{"a commit needs no lease", leaselessCommit},
	{"a lease is for one run", leaseOfAnotherRun},
	{"close frees its own leases only", closeFreesLeases},
	{"one of racing acquires wins", racingAcquires},
}

func (f *fixture) leased(store journal.Store, d *draft) {
	f.Helper()
	lease, err := store.Acquire(f.Context(), d.run.ID)
	f.is(err, journal.ErrLeased)
	f.equal("the refused lease", lease, journal.Lease{})
}

// takeOver gives the draft a new lease, and checks that its old one is of no use
// either before or after.
func (f *fixture) takeOver(d *draft) {
	f.Helper()
	old, stale := d.lease, d.next("{}")
	f.is(f.store.Append(f.Context(), stale), journal.ErrLeaseLost)
	var err error
	d.lease, err = f.store.Acquire(f.Context(), d.run.ID)
	f.ok(err)
	if d.lease.Run != d.run.ID || d.lease.Epoch <= old.Epoch {
		f.Fatalf("the lease %+v follows %+v", d.lease, old)
	}
	f.is(f.store.Append(f.Context(), stale), journal.ErrLeaseLost)
	f.ok(f.store.Release(f.Context(), old))
	f.leased(f.store, d)
	f.holds(f.add(d, "{}"))
}

func heldLease(f *fixture) {
	d := f.start("a")
	f.leased(f.store, d)
	f.leased(f.connect(), d)
	f.holds(f.add(d, "{}"))
}

func releasedLease(f *fixture) {
	d := f.start("a")
	ended, cancel := context.WithCancel(f.Context())
	cancel()
	for _, ctx := range []context.Context{f.Context(), ended} {
		f.ok(f.store.Release(ctx, d.lease))
		f.ok(f.store.Release(ctx, d.lease))
		f.takeOver(d)
	}
	f.ok(f.store.Release(f.Context(), journal.Lease{}))
	f.ok(f.store.Release(f.Context(), journal.Lease{Run: "missing", Epoch: d.lease.Epoch}))
	f.leased(f.store, d)
}

func releasingCommit(f *fixture) {
	d := newDraft("a")
	first := d.next("{}")
	first.Release = true
	f.ok(d.send(f, f.store, first))
	f.equal("the lease", d.lease, journal.Lease{})
	var err error
	d.lease, err = f.store.Acquire(f.Context(), d.run.ID)
	f.ok(err)
	for _, summary := range []*journal.Summary{nil, {Status: "waiting"}} {
		last := d.next("{}")
		last.Release, last.Summary = true, summary
		f.ok(d.send(f, f.store, last))
		f.takeOver(d)
	}
}

func leaselessCommit(f *fixture) {
	d, other := f.start("a"), f.connect()
	for _, summary := range []*journal.Summary{nil, {Status: "running"}} {
		decision := d.next(`"approved"`)
		decision.Lease, decision.Release, decision.Summary = journal.Lease{}, true, summary
		f.ok(d.send(f, other, decision))
		f.leased(other, d)
	}
	f.holds(f.add(d, "{}"))
}

func leaseOfAnotherRun(f *fixture) {
	a, b := f.start("a"), f.start("b")
	commit := a.next("{}")
	commit.Lease = b.lease
	f.is(a.send(f, f.store, commit), journal.ErrLeaseLost)
	f.ok(f.store.Release(f.Context(), b.lease))
	f.leased(f.store, a)
}

func closeFreesLeases(f *fixture) {
	kept, freed, other := f.start("kept"), newDraft("freed"), f.connect()
	f.ok(freed.send(f, other, freed.next("{}")))
	f.leased(f.store, freed)
	f.ok(other.Close())
	f.takeOver(freed)
	f.leased(f.connect(), kept)
}

func racingAcquires(f *fixture) {
	d := f.start("a")
	f.ok(f.store.Release(f.Context(), d.lease))
	f.race(journal.ErrLeased, func(_ int, store journal.Store) error {
		_, err := store.Acquire(f.Context(), d.run.ID)
		return err
	})
}
