package journal

import (
	"context"
	"slices"
)

// Lineage gives a run's ancestors, from the one with no parent down, and then the run.
func Lineage(ctx context.Context, store Store, id RunID) (runs []Run, err error) {
	for id != "" {
		run, err := store.Run(ctx, id)
		if err != nil {
			return nil, err
		}
		runs, id = append(runs, run), run.Parent
	}
	slices.Reverse(runs)
	return runs, nil
}
