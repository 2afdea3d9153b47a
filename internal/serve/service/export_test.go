package service

import (
	"context"

	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/runner"
)

var ErrSetAside = errSetAside

// DriveAfterRestart drives a run as a server does that has just started.
func DriveAfterRestart(ctx context.Context, r *runner.Runner, machines []string, id journal.RunID) error {
	var guard crashGuard
	guard.findUnfinished(ctx, r.Store, machines)
	return guard.drive(ctx, r, id)
}
