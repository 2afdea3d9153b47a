package sim

import (
	"context"
	"errors"
	"slices"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/journal"
)

// copyStore takes a copy of the store, and has it put back a little later.
func (w *world) copyStore(d *dice) {
	w.copied = true
	backup, putBack := w.disk.Backup(), w.check.Copy()
	w.after(d.ms(1, oneOf(d, 200, 1500)), func() {
		w.stopEverything()
		w.logf(false, "-- the store is put back from its copy")
		w.disk.Restore(backup)
		putBack()
		w.readRuns()
		// The copy may hold a token that has since been revoked.
		for _, p := range w.people {
			w.replaceToken(p.ID)
		}
		w.open()
		w.reviewRestore()
	})
}

// stopEverything ends every process, and drops all that was on its way or planned.
func (w *world) stopEverything() {
	for _, p := range w.processes {
		w.crash(p)
		p.skew = 0
	}
	w.events, w.forksToMake = nil, 0
}

// readRuns shows people the runs as the store now holds them.
func (w *world) readRuns() {
	before := w.runs
	w.runs, w.byID = nil, map[journal.RunID]*run{}
	for _, r := range before {
		for record, err := range w.store.Records(context.Background(), r.id, 0) {
			if errors.Is(err, journal.ErrNotFound) {
				break
			}
			w.must(err)
			entry, err := core.Decode(record)
			w.must(err)
			w.follow(record, entry)
		}
	}
	for _, r := range w.runs {
		if !r.Inheriting() {
			w.assignWaits(r)
		}
	}
}

// reviewRestore is an operator, who cancels each run whose writes the world shows and the store
// does not, and then lets work go on.
func (w *world) reviewRestore() {
	d := w.roll("review the restore")
	w.after(d.ms(1, 400), func() {
		i := slices.IndexFunc(w.runs, func(r *run) bool {
			return r.top == r && !r.ended() && (!r.Cancelling() || r.MayUndo()) && w.check.HasLostWrites(string(r.id))
		})
		if i >= 0 {
			w.decide(w.runs[i], core.Input{Kind: core.InputCancel, By: w.people[1]}, d, w.reviewRestore)
			return
		}
		w.logf(false, "-- the operator accepts the restore")
		w.must(w.store.AcceptRestore(context.Background()))
		w.check.RestoreAccepted()
	})
}
