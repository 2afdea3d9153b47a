package health

import (
	"context"
	"errors"

	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/lang/machine"
)

// costOf is what a run adds to its machine's spending. That is nothing if it descends from
// another run of the machine, whose cost includes it.
func costOf(ctx context.Context, store journal.Store, run journal.Run) (machine.Cost, error) {
	for above := run; run.Cost != "" && above.Parent != ""; {
		var err error
		above, err = store.Run(ctx, above.Parent)
		if errors.Is(err, journal.ErrNotFound) {
			break
		} else if err != nil || above.Machine == run.Machine {
			return machine.Cost{}, err
		}
	}
	return machine.DecodeCost(run.Cost), nil
}
