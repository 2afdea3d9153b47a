package runner

import (
	"context"

	"github.com/pawl/pawl/internal/evidence"
	"github.com/pawl/pawl/internal/journal"
)

// Verdict is what a replay found.
type Verdict = evidence.Verdict

// Replay is [evidence.Replay] on the runner's store.
func (r *Runner) Replay(ctx context.Context, id journal.RunID) (Verdict, error) {
	return evidence.Replay(ctx, r.Store, id)
}
