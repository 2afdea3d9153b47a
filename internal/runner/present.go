package runner

import (
	"context"
	"slices"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/journal"
)

// PresentState gives the state that a listed run is in. The summary of one that simply goes on is
// not kept up to date, so this reads the end of its journal.
func PresentState(ctx context.Context, store journal.Store, run journal.Run) string {
	if run.Status != string(core.Running) || run.Erased {
		return run.State
	}
	const fewRecords = 256
	has := func(seq int64) bool {
		for _, err := range store.Records(ctx, run.ID, seq) {
			return err == nil
		}
		return false
	}
	// Steps that double and then halve find a place within fewRecords of the end.
	from, step := int64(0), int64(fewRecords)
	for ; has(from + step); step *= 2 {
		from += step
	}
	for step /= 2; step >= fewRecords; step /= 2 {
		if has(from + step) {
			from += step
		}
	}
	for _, from := range []int64{max(from-fewRecords, 0), 0} {
		if state := lastEntered(ctx, store, run.ID, from); state != "" {
			return state
		}
	}
	return run.State
}

// lastEntered is empty if no record from there on enters a state, or if that can't be read.
func lastEntered(ctx context.Context, store journal.Store, id journal.RunID, from int64) (state string) {
	var last journal.Record
	for record := range store.Records(ctx, id, from) {
		if slices.Contains(record.Kinds, string(core.EventEnter)) {
			last = record
		}
	}
	if entry, err := core.Decode(last); err == nil {
		for _, e := range entry.Events {
			if e.Kind == core.EventEnter {
				state = e.State
			}
		}
	}
	return state
}
