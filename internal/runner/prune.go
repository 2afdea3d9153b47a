package runner

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/journal"
)

// Prunable lists the runs with no parent that ended before a time, and that nothing still needs.
// kept counts those that something does: a fork that goes on, or the keys of an earlier release.
func (r *Runner) Prunable(ctx context.Context, machine string, before time.Time) (ids []journal.RunID, kept int, err error) {
	needed := map[journal.RunID]bool{}
	need := func(id journal.RunID) error {
		lineage, err := journal.Lineage(ctx, r.Store, id)
		if err == nil {
			needed[lineage[0].ID], needed[lineage[0].Source] = true, true
		}
		return err
	}
	unfinished, err := Unfinished(ctx, r.Store)
	for i := 0; err == nil && i < len(unfinished); i++ {
		err = need(unfinished[i].ID)
	}
	for _, id := range slices.Concat(slices.Collect(maps.Values(r.FirstKeys.Unread))...) {
		err = cmp.Or(err, need(id))
	}
	if err != nil {
		return nil, 0, err
	}
	for runs, err := range journal.Pages(ctx, r.Store, journal.Filter{Machine: machine, Top: true, Until: before}) {
		if err != nil {
			return nil, 0, err
		}
		for _, run := range runs {
			switch status := core.Status(run.Status); {
			case status == core.Running || status == core.Waiting || !run.Updated.Before(before):
			case needed[run.ID]:
				kept++
			default:
				ids = append(ids, run.ID)
			}
		}
	}
	return ids, kept, nil
}

// Unfinished lists the runs that have not ended.
func Unfinished(ctx context.Context, store journal.Store) (unfinished []journal.Run, err error) {
	for _, status := range []core.Status{core.Running, core.Waiting} {
		runs, err := store.Runs(ctx, journal.Filter{Status: string(status)})
		if err != nil {
			return nil, err
		}
		unfinished = append(unfinished, runs...)
	}
	return unfinished, nil
}
