package service

import (
	"context"
	"time"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/inspect/report"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/runner/inforce"
)

// InForce gives the store's policy, its pauses, and the definitions that bind older runs.
func (s *Service) InForce(ctx context.Context, who core.Person) (report.InForce, error) {
	if err := Allow(who, ReadAll); err != nil {
		return report.InForce{}, err
	}
	return report.OfStore(ctx, s.Runner.Store)
}

// SetPolicy replaces the store's policy with that in a file's text.
func (s *Service) SetPolicy(ctx context.Context, who core.Person, file []byte, note string) (report.Changed, error) {
	if err := Allow(who, Govern); err != nil {
		return report.Changed{}, err
	}
	policy, err := machine.LoadPolicy("policy", file)
	if err != nil {
		return report.Changed{}, &core.BadInput{Err: err}
	}
	changed, err := s.Runner.SetPolicy(ctx, policy, file, who, note)
	return s.afterChange(ctx, who, inforce.SetPolicy, changed, err)
}

// Change pauses, unpauses, clears the policy, or forgets a served definition.
func (s *Service) Change(ctx context.Context, who core.Person, c inforce.Change) (report.Changed, error) {
	if err := Allow(who, Govern); err != nil {
		return report.Changed{}, err
	}
	c.By = who
	changed, err := s.Runner.Change(ctx, c)
	return s.afterChange(ctx, who, c.Action, changed, err)
}

func (s *Service) afterChange(ctx context.Context, who core.Person, action inforce.Action, changed runner.Changed, err error) (report.Changed, error) {
	if changed.Made {
		s.Log.InfoContext(ctx, "what is in force has changed", "action", action, "by", who.ID, "woken", len(changed.Woken))
	}
	if err != nil {
		return report.Changed{}, err
	}
	now, err := report.OfStore(ctx, s.Runner.Store)
	return report.Changed{Changed: changed.Made, Woken: changed.Woken, Warnings: changed.Warnings, InForce: now}, err
}

// WakeHeld wakes the held runs that a change should have woken, until ctx ends. A new definition
// leaves such runs, and so does a process that dies in the middle of a change.
func (s *Service) WakeHeld(ctx context.Context) {
	for {
		if _, err := s.Runner.WakeHeld(ctx); err != nil && ctx.Err() == nil && !journal.Halted(err) {
			s.Log.Error("a held run can't be woken, and will be tried again", "error", err)
		}
		select {
		case <-time.After(sweepEvery):
		case <-ctx.Done():
			return
		}
	}
}
