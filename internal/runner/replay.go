package runner

import (
	"context"

	"github.com/pawl/pawl/internal/backend/room"
	"github.com/pawl/pawl/internal/evidence"
	"github.com/pawl/pawl/internal/journal"
)

// Verdict is what a replay found.
type Verdict = evidence.Verdict

// Replay is [evidence.Replay] on the runner's store.
func (r *Runner) Replay(ctx context.Context, id journal.RunID) (Verdict, error) {
	if r.Room != nil {
		within, leave := r.Room.Enter(ctx)
		defer leave()
		for record, err := range r.Store.Records(ctx, id, 0) {
			if err != nil {
				break // The replay meets that too.
			} else if err := room.Take(within, room.Weight(record.Payload)); err != nil {
				return Verdict{}, err
			}
		}
	}
	return evidence.Replay(ctx, r.Store, id)
}
