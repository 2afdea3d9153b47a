package storetest

import (
	"bytes"
	"fmt"

	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/journal"
)

var keyTests = []test{
	{"a once key is taken once", keyTakenOnce},
	{"only its run frees a once key", freedKeys},
	{"a refused once key undoes its commit", refusedKey},
	{"a refused once key undoes a new run", refusedFirstKey},
	{"once keys are added with no run", addedKeys},
	{"one of racing once keys wins", racingKeys},
	{"the once secret is fixed", onceSecret},
}

func digests(names ...string) (list []value.Digest) {
	for _, name := range names {
		list = append(list, digest(name))
	}
	return list
}

func (f *fixture) takeKeys(d *draft, drop []value.Digest, take ...string) error {
	commit := d.next("{}")
	commit.FreeKeys, commit.TakeKeys = drop, digests(take...)
	return d.send(f, f.store, commit)
}

func (f *fixture) keyTaken(name string, want bool) {
	f.Helper()
	held, err := f.store.KeyTaken(f.Context(), digest(name))
	f.ok(err)
	f.equal("whether "+name+" is taken", held, want)
}

func keyTakenOnce(f *fixture) {
	a, b := newDraft("a"), f.start("b")
	f.keyTaken("order", false)
	f.is(f.takeKeys(b, nil, "order", "order"), journal.ErrKeyTaken)
	f.ok(f.takeKeys(a, nil, "order"))
	f.is(f.takeKeys(a, nil, "order"), journal.ErrKeyTaken)
	f.is(f.takeKeys(b, nil, "order"), journal.ErrKeyTaken)
	f.ok(f.store.Close())
	f.store = f.connect()
	f.keyTaken("order", true)
}

func freedKeys(f *fixture) {
	a, b := f.start("a"), f.start("b")
	f.ok(f.takeKeys(a, nil, "order", "other"))
	f.ok(f.takeKeys(b, digests("order", "never taken")))
	f.is(f.takeKeys(b, digests("order"), "order"), journal.ErrKeyTaken)
	f.ok(f.takeKeys(a, digests("order"), "order"))
	f.keyTaken("order", true)
	f.ok(f.takeKeys(a, digests("order")))
	f.keyTaken("order", false)
	f.keyTaken("other", true)
	f.ok(f.takeKeys(b, nil, "order"))
}

func refusedKey(f *fixture) {
	d := f.start("a")
	f.ok(f.takeKeys(d, nil, "mine"))
	f.ok(f.takeKeys(f.start("b"), nil, "theirs"))
	commit := d.next("{}")
	commit.FreeKeys, commit.TakeKeys = digests("mine"), digests("free", "theirs")
	commit.Release, commit.Summary = true, &journal.Summary{Status: "failed"}
	f.is(d.send(f, f.store, commit), journal.ErrKeyTaken)
	f.keyTaken("mine", true)
	f.keyTaken("free", false)
	f.holds(f.add(d, "{}"))
}

func refusedFirstKey(f *fixture) {
	f.ok(f.takeKeys(f.start("b"), nil, "theirs"))
	d := newDraft("a")
	d.run.Definition = digest("new")
	f.is(f.takeKeys(d, nil, "free", "theirs"), journal.ErrKeyTaken)
	f.equal("the lease", d.lease, journal.Lease{})
	_, err := f.store.Run(f.Context(), d.run.ID)
	f.is(err, journal.ErrNotFound)
	_, err = f.store.Definition(f.Context(), d.run.Definition)
	f.is(err, journal.ErrNotFound)
	f.keyTaken("free", false)
	f.holds(f.add(d, "{}"))
}

func addedKeys(f *fixture) {
	d := f.start("a")
	f.ok(f.takeKeys(d, nil, "the run's"))
	added, err := f.store.AddKeys(f.Context(), digests("old", "older", "old", "the run's"))
	f.ok(err)
	f.equal("how many were added", added, 2)
	f.is(f.takeKeys(d, digests("old"), "old"), journal.ErrKeyTaken)
	f.ok(f.takeKeys(d, digests("older", "the run's")))
	f.keyTaken("older", true)
	f.keyTaken("the run's", false)
}

func racingKeys(f *fixture) {
	var drafts [racers]*draft
	for i := range drafts {
		drafts[i] = f.start(journal.RunID(fmt.Sprint(i)))
		drafts[i].lease = journal.Lease{}
	}
	f.race(journal.ErrKeyTaken, func(i int, store journal.Store) error {
		commit := drafts[i].next("{}")
		// Opposite orders deadlock a store that locks once keys one by one as given.
		commit.TakeKeys = digests(fmt.Sprint(i%2), fmt.Sprint(1-i%2))
		return drafts[i].send(f, store, commit)
	})
	for _, d := range drafts {
		f.holds(d)
	}
}

func onceSecret(f *fixture) {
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
