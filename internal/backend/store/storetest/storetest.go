// Package storetest holds any [journal.Store] to its contract.
package storetest

import (
	"errors"
	"fmt"
	"reflect"
	"sync"
	"testing"
	"time"

	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/journal"
)

// Open makes a new, empty store for a test. Each call of the function that it
// returns connects to that same store afresh, as another process would.
type Open func(t *testing.T) (connect func() (journal.Store, error))

// Run runs the suite. It closes every connection that it makes.
func Run(t *testing.T, open Open) {
	for _, group := range [][]test{commitTests, leaseTests, keyTests, reservationTests, readTests, findingTests, erasureTests, fileTests, serviceTests} {
		for _, test := range group {
			t.Run(test.name, func(t *testing.T) {
				f := &fixture{T: t, open: open, dial: open(t)}
				f.store = f.connect()
				test.run(f)
			})
		}
	}
}

type test struct {
	name string
	run  func(*fixture)
}

// fixture is one test with its store.
type fixture struct {
	*testing.T
	store journal.Store
	open  Open
	dial  func() (journal.Store, error)
}

func (f *fixture) connect() journal.Store {
	f.Helper()
	store, err := f.dial()
	f.ok(err)
	f.Cleanup(func() { f.ok(store.Close()) })
	return store
}

func (f *fixture) ok(err error) {
	f.Helper()
	f.is(err, nil)
}

func (f *fixture) is(err, want error) {
	f.Helper()
	if !errors.Is(err, want) {
		f.Fatalf("got the error %v, want %v", err, want)
	}
}

func (f *fixture) equal(what string, got, want any) {
	f.Helper()
	if !reflect.DeepEqual(got, want) {
		show := func(v any) string { return text.Clip(fmt.Sprintf("%+v", v), 1000) }
		f.Fatalf("%s:\n got %s\nwant %s", what, show(got), show(want))
	}
}

var (
	definition = []byte(`{"name":"refund"}`)
	started    = time.Date(2031, 4, 5, 6, 7, 8, 9e6, time.UTC)
)

func digest(name string) value.Digest { return value.Sum("test", []byte(name)) }

// draft is a run as its writer knows it.
type draft struct {
	run     journal.Run
	chain   journal.Chain
	lease   journal.Lease
	records []journal.Record
}

func newDraft(id journal.RunID) *draft {
	return &draft{chain: journal.Chain{Run: id}, run: journal.Run{
		ID: id, Machine: "refund", Definition: digest(string(definition)), Started: started,
		Summary: journal.Summary{Status: "running", State: "lookup", Updated: started},
	}}
}

// next proposes the run's next commit, under its lease if it has one.
func (d *draft) next(payload string) journal.Commit {
	chain := d.chain
	commit := journal.Commit{Record: chain.Extend([]string{"result", "tool_call"}, []byte(payload)), Lease: d.lease}
	if d.chain.Len == 0 {
		commit.Summary = new(d.run.Summary)
	}
	return commit
}

// send gives a commit to a store, and notes it if the store takes it.
func (d *draft) send(f *fixture, store journal.Store, commit journal.Commit) (err error) {
	if d.chain.Len == 0 {
		d.lease, err = store.Create(f.Context(), d.run, definition, commit)
	} else {
		err = store.Append(f.Context(), commit)
	}
	if err != nil {
		return err
	}
	return d.note(commit)
}

func (d *draft) note(commit journal.Commit) error {
	if commit.Summary != nil {
		d.run.Summary = *commit.Summary
	}
	d.records = append(d.records, commit.Record)
	return d.chain.Follow(commit.Record)
}

// add commits a payload to a run, creating it if need be.
func (f *fixture) add(d *draft, payload string) *draft {
	f.Helper()
	f.ok(d.send(f, f.store, d.next(payload)))
	return d
}

// start creates a run, and holds its lease.
func (f *fixture) start(id journal.RunID) *draft {
	f.Helper()
	return f.add(newDraft(id), "{}")
}

func (f *fixture) records(run journal.RunID, from int64) (records []journal.Record) {
	f.Helper()
	for r, err := range f.store.Records(f.Context(), run, from) {
		f.ok(err)
		records = append(records, r)
	}
	return records
}

// holds checks that the store has just what the draft's writer was told it has.
func (f *fixture) holds(d *draft) {
	f.Helper()
	run, err := f.store.Run(f.Context(), d.run.ID)
	f.ok(err)
	f.equal("the run", run, d.run)
	f.equal("the records", f.records(d.run.ID, 0), d.records)
}

const racers = 16

// race makes all its attempts at once, over two connections. Exactly one must
// win, and the rest fail with loss.
func (f *fixture) race(loss error, attempt func(i int, store journal.Store) error) (winner int) {
	f.Helper()
	var winners []int
	for i, err := range f.together(attempt) {
		if err == nil {
			winners = append(winners, i)
		} else {
			f.is(err, loss)
		}
	}
	f.equal("the number of winners", len(winners), 1)
	return winners[0]
}

func (f *fixture) together(attempt func(i int, store journal.Store) error) []error {
	stores := []journal.Store{f.store, f.connect()}
	errs, start := make([]error, racers), make(chan struct{})
	var all sync.WaitGroup
	for i := range errs {
		all.Go(func() {
			<-start
			errs[i] = attempt(i, stores[i%len(stores)])
		})
	}
	close(start)
	all.Wait()
	return errs
}
