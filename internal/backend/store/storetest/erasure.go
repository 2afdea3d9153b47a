package storetest

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"time"

	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/journal"
)

var (
	signer   = ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	erasedAt = started.Add(time.Hour)
)

func erasing(subjects ...string) journal.EraseRequest {
	return journal.EraseRequest{Subjects: subjects, At: erasedAt, By: "clerk", Key: signer, Status: "cancelled"}
}

func (f *fixture) erase(subjects ...string) []journal.Run {
	f.Helper()
	runs, err := f.connect().Erase(f.Context(), erasing(subjects...))
	f.ok(err)
	return runs
}

func (f *fixture) seals(run journal.RunID) journal.Seals {
	f.Helper()
	seals, err := f.store.Seals(f.Context(), run)
	f.ok(err)
	return seals
}

// about drafts a run with a subject, and perhaps a parent.
func about(id journal.RunID, subject string, parent journal.RunID) *draft {
	d := newDraft(id)
	d.run.Subject, d.run.Parent, d.run.Wake = subject, parent, started
	return d
}

// last proposes a commit with a seal.
func (d *draft) last() journal.Commit {
	commit := d.next("{}")
	commit.Seal = (&journal.Chain{Run: d.run.ID, Head: commit.Record.Hash}).Seal(signer)
	commit.Summary = &journal.Summary{Status: "succeeded", State: "paid", Updated: started}
	return commit
}

var erasureTests = []test{
	{"a seal is stored with its record or not at all", func(f *fixture) {
		_, err := f.store.Seals(f.Context(), "none")
		f.is(err, journal.ErrNotFound)
		longer := f.start("longer")
		stale := longer.last()
		f.is(f.add(longer, "{}").send(f, f.store, stale), journal.ErrConflict)
		f.equal("the seals", f.seals("longer"), journal.Seals{})
		for _, d := range []*draft{longer, newDraft("short")} {
			last := d.last()
			f.ok(d.send(f, f.store, last))
			f.equal("the seals", f.seals(d.run.ID), journal.Seals{Seal: last.Seal})
		}
	}},
	{"runs are listed by parent", func(f *fixture) {
		f.start("a")
		fork := newDraft("fork")
		fork.run.Source = "a"
		f.holds(f.add(fork, "{}"))
		child := f.add(about("child", "", "a"), "{}")
		f.add(about("grandchild", "", "child"), "{}")
		runs, err := f.store.Runs(f.Context(), journal.Filter{Parent: "a"})
		f.ok(err)
		f.equal("the children", runs, []journal.Run{child.run})
		runs, err = f.store.Runs(f.Context(), journal.Filter{Source: "a"})
		f.ok(err)
		f.equal("the forks", runs, []journal.Run{fork.run})
	}},
	{"erasure leaves a chain and a signed statement", func(f *fixture) {
		open, other, nobody := f.add(about("open", "ada", ""), "1"), f.add(about("other", "Ada", ""), "2"), f.start("nobody")
		ended, second := f.add(about("z", "ada", "open"), "3"), f.add(about("y", "ada", "open"), "4")
		last := ended.last()
		f.ok(ended.send(f, f.store, last))
		f.equal("the runs erased", f.erase("", "ada", "ada", "nobody's"), []journal.Run{second.run, ended.run, open.run})

		for d, children := range map[*draft][]journal.RunID{open: {"y", "z"}, ended: {}, second: {}} {
			if d.run.Subject, d.run.Erased, d.run.Wake = "", true, (time.Time{}); d != ended {
				d.run.Status, d.run.Updated = "cancelled", erasedAt
			}
			for i := range d.records {
				d.records[i].Salt, d.records[i].Payload = nil, nil
			}
			f.holds(d)
			want := &journal.Erasure{At: erasedAt.UnixMilli(), By: "clerk", Children: children, Definition: d.run.Definition, Head: d.chain.Head}
			want.Sign(d.run.ID, signer)
			f.equal("the erasure", f.seals(d.run.ID).Erasure, want)
		}
		f.equal("the seal", f.seals("z").Seal, last.Seal)
		f.holds(other)
		f.holds(nobody)
		f.equal("the runs erased again", len(f.erase("ada")), 0)
	}},
	{"nothing is added to an erased run, and its once keys hold", func(f *fixture) {
		d := about("a", "ada", "")
		first := d.next("{}")
		first.TakeKeys = []value.Digest{digest("key")}
		f.ok(d.send(f, f.store, first))
		f.erase("ada")

		late := d.next("{}")
		f.is(d.send(f, f.store, late), journal.ErrErased)
		late.FreeKeys = first.TakeKeys
		f.is(d.send(f, f.store, late), journal.ErrErased)
		late.Lease = journal.Lease{}
		f.is(d.send(f, f.store, late), journal.ErrErased)
		_, err := f.store.Acquire(f.Context(), "a")
		f.is(err, journal.ErrErased)
		f.ok(f.store.Release(f.Context(), d.lease))
		child, fork, fresh := about("child", "ada", "a"), about("fork", "ada", ""), about("fresh", "ada", "")
		fork.run.Source = "a"
		f.is(child.send(f, f.store, child.next("{}")), journal.ErrErased)
		f.is(fork.send(f, f.store, fork.next("{}")), journal.ErrErased)

		again := fresh.next("{}")
		again.TakeKeys = first.TakeKeys
		f.is(fresh.send(f, f.store, again), journal.ErrKeyTaken)
		f.holds(f.add(fresh, "{}"))
	}},
	{"no commit that races with an erasure keeps its text", func(f *fixture) {
		drafts := make([]*draft, racers)
		for i := range drafts {
			drafts[i] = f.add(about(journal.RunID(fmt.Sprint(i)), "ada", ""), "{}")
		}
		f.ok(errors.Join(f.together(func(i int, store journal.Store) (err error) {
			if i == racers/2 {
				_, err = store.Erase(f.Context(), erasing("ada"))
				return err
			}
			d := drafts[i]
			for n := 0; err == nil && n < 20; n++ {
				child := about(journal.RunID(fmt.Sprint(i, "-", n)), "ada", d.run.ID)
				if err = d.send(f, store, d.next("{}")); err == nil {
					err = child.send(f, store, child.next("{}"))
				}
			}
			if errors.Is(err, journal.ErrErased) {
				return nil
			}
			return err
		})...))
		runs, err := f.store.Runs(f.Context(), journal.Filter{})
		f.ok(err)
		for _, run := range runs {
			records := f.records(run.ID, 0)
			last := records[len(records)-1]
			f.equal("whether the last record is bare", last.Bare(), true)
			f.equal("the erasure's head", f.seals(run.ID).Erasure.Head, last.Hash)
		}
	}},
}
