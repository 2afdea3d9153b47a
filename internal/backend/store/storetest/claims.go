package storetest

import (
	"bytes"
	"fmt"

	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/journal"
)

var claimTests = []test{
	{"a claim is taken once", claimOnce},
	{"only its run drops a claim", unclaim},
	{"a refused claim undoes its commit", refusedClaim},
	{"a refused claim undoes a new run", refusedFirstClaim},
	{"one of racing claims wins", racingClaims},
	{"the claim key is fixed", claimKey},
}

func digests(names ...string) (list []value.Digest) {
	for _, name := range names {
		list = append(list, digest(name))
	}
	return list
}

func (f *fixture) claim(d *draft, drop []value.Digest, take ...string) error {
	commit := d.next("{}")
	commit.FreeKeys, commit.TakeKeys = drop, digests(take...)
	return d.send(f, f.store, commit)
}

func (f *fixture) claimed(name string, want bool) {
	f.Helper()
	held, err := f.store.KeyTaken(f.Context(), digest(name))
	f.ok(err)
	f.equal("whether "+name+" is claimed", held, want)
}

func claimOnce(f *fixture) {
	a, b := newDraft("a"), f.start("b")
	f.claimed("order", false)
	f.is(f.claim(b, nil, "order", "order"), journal.ErrKeyTaken)
	f.ok(f.claim(a, nil, "order"))
	f.is(f.claim(a, nil, "order"), journal.ErrKeyTaken)
	f.is(f.claim(b, nil, "order"), journal.ErrKeyTaken)
	f.ok(f.store.Close())
	f.store = f.connect()
	f.claimed("order", true)
}

func unclaim(f *fixture) {
	a, b := f.start("a"), f.start("b")
	f.ok(f.claim(a, nil, "order", "other"))
	f.ok(f.claim(b, digests("order", "never taken")))
	f.is(f.claim(b, digests("order"), "order"), journal.ErrKeyTaken)
	f.ok(f.claim(a, digests("order"), "order"))
	f.claimed("order", true)
	f.ok(f.claim(a, digests("order")))
	f.claimed("order", false)
	f.claimed("other", true)
	f.ok(f.claim(b, nil, "order"))
}

func refusedClaim(f *fixture) {
	d := f.start("a")
	f.ok(f.claim(d, nil, "mine"))
	f.ok(f.claim(f.start("b"), nil, "theirs"))
	commit := d.next("{}")
	commit.FreeKeys, commit.TakeKeys = digests("mine"), digests("free", "theirs")
	commit.Release, commit.Summary = true, &journal.Summary{Status: "failed"}
	f.is(d.send(f, f.store, commit), journal.ErrKeyTaken)
	f.claimed("mine", true)
	f.claimed("free", false)
	f.holds(f.add(d, "{}"))
}

func refusedFirstClaim(f *fixture) {
	f.ok(f.claim(f.start("b"), nil, "theirs"))
	d := newDraft("a")
	d.run.Definition = digest("new")
	f.is(f.claim(d, nil, "free", "theirs"), journal.ErrKeyTaken)
	f.equal("the lease", d.lease, journal.Lease{})
	_, err := f.store.Run(f.Context(), d.run.ID)
	f.is(err, journal.ErrNotFound)
	_, err = f.store.Definition(f.Context(), d.run.Definition)
	f.is(err, journal.ErrNotFound)
	f.claimed("free", false)
	f.holds(f.add(d, "{}"))
}

func racingClaims(f *fixture) {
	var drafts [racers]*draft
	for i := range drafts {
		drafts[i] = f.start(journal.RunID(fmt.Sprint(i)))
		drafts[i].lease = journal.Lease{}
	}
	f.race(journal.ErrKeyTaken, func(i int, store journal.Store) error {
		commit := drafts[i].next("{}")
		// Opposite orders deadlock a store that locks claims one by one as given.
		commit.TakeKeys = digests(fmt.Sprint(i%2), fmt.Sprint(1-i%2))
		return drafts[i].send(f, store, commit)
	})
	for _, d := range drafts {
		f.holds(d)
	}
}

func claimKey(f *fixture) {
	const leastBytes = 16
	key := bytes.Clone(f.store.OnceSecret())
	if len(key) < leastBytes {
		f.Fatalf("the key has %d bytes", len(key))
	}
	f.ok(f.store.Close())
	f.equal("the key on reopening", f.connect().OnceSecret(), key)
	another := &fixture{T: f.T, open: f.open, dial: f.open(f.T)}
	if bytes.Equal(another.connect().OnceSecret(), key) {
		f.Fatal("two stores have the same key")
	}
}
