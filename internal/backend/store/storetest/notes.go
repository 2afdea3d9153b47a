package storetest

import (
	"fmt"
	"sync"
	"time"

	"github.com/pawl/pawl/internal/journal"
)

var serviceTests = []test{
	{"notes are kept by topic, in order", notes},
	{"racing changes of a note all count", racingNotes},
	{"notes are stored and deleted with their record", notesWithRecord},
	{"runs are found by what a server needs", serviceFilters},
}

func (f *fixture) hasNotes(name, from string, limit int, want string) {
	f.Helper()
	found, err := f.store.Notes(f.Context(), name, from, limit)
	f.ok(err)
	got := ""
	for _, note := range found {
		got += fmt.Sprintf("%s=%s ", note.Key, note.Value)
	}
	f.equal("the notes", got, want)
}

func notes(f *fixture) {
	put := func(topic, key, v string) {
		f.ok(f.store.ChangeNote(f.Context(), topic, key, func([]byte) []byte { return []byte(v) }))
	}
	put("one", "b", "2")
	put("one", "a", "\x00")
	put("one", "B", "3")
	put("two", "a", "4")
	f.hasNotes("one", "", 0, "B=3 a=\x00 b=2 ")
	f.hasNotes("one", "a", 1, "a=\x00 ")
	put("one", "a", "")
	f.hasNotes("one", "", 0, "B=3 b=2 ")
	missing, err := journal.ReadNote(f.Context(), f.store, "one", "a")
	f.ok(err)
	f.equal("a note that was removed", missing, []byte(nil))
	f.hasNotes("two", "", 0, "a=4 ")
}

func racingNotes(f *fixture) {
	var racers sync.WaitGroup
	for _, store := range []journal.Store{f.store, f.store, f.connect(), f.connect()} {
		racers.Go(func() {
			if err := store.ChangeNote(f.Context(), "one", "a", func(old []byte) []byte { return append(old, 'x') }); err != nil {
				f.Error(err)
			}
		})
	}
	racers.Wait()
	f.hasNotes("one", "", 0, "a=xxxx ")
}

func notesWithRecord(f *fixture) {
	d := f.add(newDraft("run"), "{}")
	commit := d.next("{}")
	note := func(topic, key, v string) journal.Note { return journal.Note{Topic: topic, Key: key, Value: []byte(v)} }
	commit.Notes = []journal.Note{note("one", "a", "0"), note("one", "a", "1"), note("one", "b", "2"), note("two", "a", "3")}
	f.ok(d.send(f, f.store, commit))
	commit.Notes = []journal.Note{note("one", "a", ""), note("one", "c", "4"), note("one", "missing", "")}
	f.is(f.store.Append(f.Context(), commit), journal.ErrConflict)
	f.hasNotes("one", "", 0, "a=1 b=2 ")
	f.hasNotes("two", "", 0, "a=3 ")
	commit.Record = d.next("{}").Record
	f.ok(d.send(f, f.store, commit))
	f.hasNotes("one", "", 0, "b=2 c=4 ")
}

func serviceFilters(f *fixture) {
	early, late, child := newDraft("early"), newDraft("late"), newDraft("child")
	early.run.Wake, early.run.Starter, early.run.Cost = started, "shop", `{"usd":0.5}`
	late.run.Wake, late.run.NeedsPerson = started.Add(time.Hour), true
	child.run.Wake, child.run.Parent, child.run.NeedsPerson = started, "early", true
	for _, d := range []*draft{early, late, child} {
		f.add(d, "{}")
	}
	f.equal("the starter's", f.list(journal.Filter{Starter: "shop"}), []journal.Run{early.run})
	f.equal("those that ask", f.list(journal.Filter{NeedsPerson: true}), []journal.Run{child.run, late.run})
	f.equal("those at the top", f.list(journal.Filter{Top: true}), []journal.Run{late.run, early.run})
	f.equal("those due", f.list(journal.Filter{Due: started, Top: true}), []journal.Run{early.run})
	f.equal("those due later", f.list(journal.Filter{Due: late.run.Wake, Top: true}), []journal.Run{early.run, late.run})
	commit := late.next("{}")
	commit.Summary = &journal.Summary{Status: "running"}
	f.ok(late.send(f, f.store, commit))
	f.equal("those that still ask", f.list(journal.Filter{NeedsPerson: true}), []journal.Run{child.run})
}
