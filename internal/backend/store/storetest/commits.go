package storetest

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/journal"
)

var commitTests = []test{
	{"commits outlast their connection", commitsLast},
	{"bytes and text are kept exactly", exactBytes},
	{"a summary is replaced whole or left alone", summaries},
	{"a run is created once", createOnce},
	{"a malformed first commit is refused", malformedFirst},
	{"only the next record is taken", onlyNext},
	{"refusals come in order", refusalOrder},
	{"one of racing creates wins", racingCreates},
	{"one of racing appends wins", racingAppends},
	{"a refusal spares its neighbours", neighbours},
	{"an answer is true whenever the context ends", endingContext},
	{"close sees commits through", closeUnderLoad},
}

func commitsLast(f *fixture) {
	d := f.add(f.start("a"), `{"n":1}`)
	f.ok(f.store.Close())
	f.store = f.connect()
	f.holds(d)
	stored, err := f.store.Definition(f.Context(), d.run.Definition)
	f.ok(err)
	f.equal("the definition", stored, definition)
}

func exactBytes(f *fixture) {
	const odd = "a\x00b '\"; -- %_\\ é 日本 🙂 "
	every := make([]byte, 256)
	for i := range every {
		every[i] = byte(i)
	}
	for _, text := range []string{odd, "a", "A", "007", "7"} {
		d := newDraft(journal.RunID(text))
		d.run.Parent, d.run.Trial = "its-parent", true
		d.run.Machine, d.run.Subject, d.run.Scripted, d.run.Definition = text, text, true, digest(text)
		d.run.State, d.run.Cause = text, text
		first := d.next(`{"z":9007199254740993, "a":"\u0000"}`)
		_, err := f.store.Create(f.Context(), d.run, append([]byte(text), every...), first)
		f.ok(errors.Join(err, d.note(first)))
		f.holds(f.add(f.add(d, string(every)), strings.Repeat(text, 50_000)))
		f.equal("the matches", f.list(journal.Filter{Machine: text, Subject: text}), []journal.Run{d.run})
		stored, err := f.store.Definition(f.Context(), d.run.Definition)
		f.ok(err)
		f.equal("the definition", stored, append([]byte(text), every...))
	}
}

func summaries(f *fixture) {
	d := f.start("a")
	for _, summary := range []*journal.Summary{
		{Status: "waiting", State: "pay", Cause: "denied", Updated: started.Add(time.Millisecond), Wake: started.AddDate(500, 0, 0)},
		nil,
		{Status: "waiting", Updated: started, Wake: time.UnixMilli(0).UTC()},
		{Status: "succeeded", State: "paid", Updated: started.Add(time.Hour)},
	} {
		commit := d.next("{}")
		commit.Summary = summary
		f.ok(d.send(f, f.store, commit))
		f.holds(d)
	}
}

func createOnce(f *fixture) {
	d, again := f.start("a"), newDraft("a")
	again.run.Machine, again.run.Definition = "other", digest("other")
	first := again.next("{}")
	first.TakeKeys = []value.Digest{digest("order")}
	f.is(again.send(f, f.store, first), journal.ErrExists)
	f.equal("the lease", again.lease, journal.Lease{})
	_, err := f.store.Definition(f.Context(), again.run.Definition)
	f.is(err, journal.ErrNotFound)
	f.keyTaken("order", false)
	f.holds(f.add(d, "{}"))
}

func malformedFirst(f *fixture) {
	for name, spoil := range map[string]func(*journal.Commit){
		"no summary":  func(c *journal.Commit) { c.Summary = nil },
		"not first":   func(c *journal.Commit) { c.Record.Seq = 1 },
		"another run": func(c *journal.Commit) { c.Record.Run = "b" },
	} {
		d := newDraft("a")
		first := d.next("{}")
		spoil(&first)
		if _, err := f.store.Create(f.Context(), d.run, definition, first); err == nil {
			f.Errorf("%s: the commit was taken", name)
		}
		f.equal("the number of runs", len(f.list(journal.Filter{})), 0)
	}
}

func onlyNext(f *fixture) {
	d := f.add(f.start("a"), "{}")
	for _, seq := range []int64{-1, 0, 1, 3, 1<<32 + 2} {
		commit := d.next("{}")
		commit.Record.Seq, commit.Release, commit.Summary = seq, true, &journal.Summary{Status: "failed"}
		f.is(d.send(f, f.store, commit), journal.ErrConflict)
	}
	f.holds(f.add(d, "{}"))
}

func refusalOrder(f *fixture) {
	d := f.start("a")
	f.ok(f.takeKeys(d, nil, "order"))
	commit := d.next("{}")
	commit.Record.Run, commit.Lease.Epoch, commit.Record.Seq = "b", d.lease.Epoch+1, 9
	commit.TakeKeys = digests("order")
	f.is(d.send(f, f.store, commit), journal.ErrNotFound)
	commit.Record.Run = d.run.ID
	f.is(d.send(f, f.store, commit), journal.ErrLeaseLost)
	commit.Lease = d.lease
	f.is(d.send(f, f.store, commit), journal.ErrConflict)
	commit.Record.Seq = d.chain.Len
	f.is(d.send(f, f.store, commit), journal.ErrKeyTaken)
	commit.TakeKeys = nil
	f.ok(d.send(f, f.store, commit))
	f.holds(d)
}

func racingCreates(f *fixture) {
	var drafts [racers]*draft
	winner := f.race(journal.ErrExists, func(i int, store journal.Store) error {
		drafts[i] = newDraft("a")
		return drafts[i].send(f, store, drafts[i].next(fmt.Sprint(i)))
	})
	f.holds(drafts[winner])
}

func racingAppends(f *fixture) {
	d := f.start("a")
	d.lease = journal.Lease{}
	for range 5 {
		var commits [racers]journal.Commit
		winner := f.race(journal.ErrConflict, func(i int, store journal.Store) error {
			commits[i] = d.next(fmt.Sprint(i))
			commits[i].Summary = &journal.Summary{Status: "running", State: fmt.Sprint(i), Updated: started}
			return store.Append(f.Context(), commits[i])
		})
		f.ok(d.note(commits[winner]))
		f.holds(d)
	}
}

func neighbours(f *fixture) {
	f.ok(f.takeKeys(f.start("holder"), nil, "held"))
	var drafts [racers]*draft
	f.ok(errors.Join(f.together(func(i int, store journal.Store) error {
		d := newDraft(journal.RunID(fmt.Sprint(i)))
		drafts[i] = d
		for step := range 20 {
			commit := d.next(fmt.Sprint(step))
			commit.TakeKeys = digests(fmt.Sprint(i, step), "held")
			if err := d.send(f, store, commit); !errors.Is(err, journal.ErrKeyTaken) {
				return fmt.Errorf("run %d, step %d: a held once key gave %w", i, step, err)
			}
			commit.TakeKeys = commit.TakeKeys[:step%2]
			if err := d.send(f, store, commit); err != nil {
				return err
			}
		}
		return nil
	})...))
	for i, d := range drafts {
		f.holds(d)
		f.keyTaken(fmt.Sprint(i, 18), false)
		f.keyTaken(fmt.Sprint(i, 19), true)
	}
}

func endingContext(f *fixture) {
	d := f.start("a")
	for range 50 {
		ctx, cancel := context.WithCancel(f.Context())
		go cancel()
		commit := d.next("{}")
		if err := f.store.Append(ctx, commit); err == nil {
			f.ok(d.note(commit))
		} else {
			f.is(err, context.Canceled)
		}
	}
	f.holds(f.add(d, "{}"))
}

func closeUnderLoad(f *fixture) {
	var drafts [racers]*draft
	for i := range drafts {
		drafts[i] = f.start(journal.RunID(fmt.Sprint(i)))
	}
	var busy, stopped sync.WaitGroup
	for _, d := range drafts {
		busy.Add(1)
		stopped.Go(func() {
			err := d.send(f, f.store, d.next("{}"))
			busy.Done()
			for err == nil {
				err = d.send(f, f.store, d.next("{}"))
			}
		})
	}
	busy.Wait()
	f.ok(f.store.Close())
	stopped.Wait()
	f.store = f.connect()
	for _, d := range drafts {
		f.holds(d)
	}
}
