package journal

import (
	"context"
	"iter"
)

// Pages lists every run that a filter picks, a thousand at a time.
func Pages(ctx context.Context, store Store, f Filter) iter.Seq2[[]Run, error] {
	return func(yield func([]Run, error) bool) {
		if f.Due.IsZero() { // A list that is ordered by wake time has no further pages.
			f.Limit = 1000
		}
		for {
			runs, err := store.Runs(ctx, f)
			if !yield(runs, err) || err != nil || f.Limit == 0 || len(runs) < f.Limit {
				return
			}
			f.Before = runs[len(runs)-1].ID
		}
	}
}

// IDs names some runs.
func IDs(runs []Run) []RunID {
	ids := make([]RunID, len(runs))
	for i, run := range runs {
		ids[i] = run.ID
	}
	return ids
}
