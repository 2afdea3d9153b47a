package storetest

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pawl/pawl/internal/journal"
)

var readTests = []test{
	{"what is missing is not found", missing},
	{"records start anywhere and stop anywhere", recordRanges},
	{"a loop over records may use the store", nestedReads},
	{"an ended context is an error and not an empty run", endedRead},
	{"runs are filtered and paged, newest first", filters},
}

func (f *fixture) list(filter journal.Filter) []journal.Run {
	f.Helper()
	runs, err := f.store.Runs(f.Context(), filter)
	f.ok(err)
	return append([]journal.Run(nil), runs...)
}

// yieldsOnly checks that reading a run gives one error and nothing else.
func (f *fixture) yieldsOnly(ctx context.Context, run journal.RunID, want error) {
	f.Helper()
	yields := 0
	for _, err := range f.store.Records(ctx, run, 0) {
		f.is(err, want)
		yields++
	}
	f.equal("the number of errors", yields, 1)
}

func missing(f *fixture) {
	f.start("a")
	_, err := f.store.Run(f.Context(), "b")
	f.is(err, journal.ErrNotFound)
	_, err = f.store.Acquire(f.Context(), "b")
	f.is(err, journal.ErrNotFound)
	_, err = f.store.Runs(f.Context(), journal.Filter{Before: "b"})
	f.is(err, journal.ErrNotFound)
	_, err = f.store.Definition(f.Context(), digest("b"))
	f.is(err, journal.ErrNotFound)
	f.yieldsOnly(f.Context(), "b", journal.ErrNotFound)
}

func recordRanges(f *fixture) {
	const length = 600
	d, other := f.start("a"), f.start("b")
	for i := 1; i < length; i++ {
		f.add(d, fmt.Sprint(i))
		if i%200 == 0 {
			f.add(d, strings.Repeat("large ", 200_000))
			f.add(other, fmt.Sprint(i))
			i++
		}
	}
	f.holds(d)
	f.holds(other)
	for _, from := range []int64{1, 200, 255, 256, length - 1} {
		f.equal(fmt.Sprint("the records from ", from), f.records("a", from), d.records[from:])
	}
	f.equal("the number of records at the end", len(f.records("a", length)), 0)
	f.equal("the number of records past the end", len(f.records("a", 1<<40)), 0)

	// More often than a pool has connections, and from the same start each time.
	records := f.store.Records(f.Context(), "a", 7)
	for range 50 {
		for r, err := range records {
			f.ok(err)
			f.equal("the first record", r, d.records[7])
			break
		}
	}
}

func nestedReads(f *fixture) {
	d, other := f.add(f.start("a"), "{}"), f.start("b")
	var descend func(depth int)
	descend = func(depth int) {
		for r, err := range f.store.Records(f.Context(), "a", 0) {
			f.ok(err)
			f.holds(f.add(other, "{}"))
			if r.Seq == 0 && depth > 0 {
				descend(depth - 1)
			}
		}
	}
	descend(39)
	f.equal("the number of records added", len(other.records)-1, 40*len(d.records))
}

func endedRead(f *fixture) {
	f.start("a")
	ctx, cancel := context.WithCancel(f.Context())
	cancel()
	f.yieldsOnly(ctx, "a", context.Canceled)
}

func filters(f *fixture) {
	machines, statuses, subjects := []string{"", "refund", "deploy"}, []string{"", "waiting", "failed"}, []string{"", "ann", "bo"}
	var newestFirst []journal.Run
	for i := range 36 {
		// Neither ids nor clocks follow the order of creation.
		d := newDraft(journal.RunID(fmt.Sprint(i * 7 % 36)))
		d.run.Started = started.Add(-time.Duration(i%5) * time.Hour)
		d.run.Machine, d.run.Subject = machines[1+i%2], subjects[i%3]
		commit := f.add(d, "{}").next("{}")
		commit.Summary = &journal.Summary{Status: statuses[1+i/6%2], Updated: started}
		f.ok(d.send(f, f.store, commit))
		newestFirst = slices.Insert(newestFirst, 0, d.run)
	}
	for _, machine := range append(machines, "ref%") {
		for _, status := range append(statuses, "running") {
			for _, subject := range append(subjects, "ANN") {
				f.lists(journal.Filter{Machine: machine, Status: status, Subject: subject}, newestFirst)
			}
		}
	}
}

// lists checks a filter whole, in pages, and from a run that it may not match.
func (f *fixture) lists(filter journal.Filter, all []journal.Run) {
	f.Helper()
	matching := func(runs []journal.Run) (want []journal.Run) {
		picks := func(want, has string) bool { return want == "" || want == has }
		for _, run := range runs {
			if picks(filter.Machine, run.Machine) && picks(filter.Status, run.Status) && picks(filter.Subject, run.Subject) {
				want = append(want, run)
			}
		}
		return want
	}
	check := func(want []journal.Run) { f.equal(fmt.Sprintf("the runs for %+v", filter), f.list(filter), want) }
	check(matching(all))
	filter.Before = all[10].ID
	check(matching(all[11:]))
	filter.Before, filter.Limit = "", 5
	for page := range slices.Chunk(matching(all), filter.Limit) {
		check(page)
		filter.Before = page[len(page)-1].ID
	}
	check(nil)
}
