package service

import (
	"context"
	"errors"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/inspect/report"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/runner"
)

// Converse signals those of a user's messages that a run has not had. An agent's framework
// sends the whole conversation each time, and keeps no note of what is new in it.
func (s *Service) Converse(ctx context.Context, who core.Person, id journal.RunID, messages []string) (out report.Conversation, err error) {
	if _, err := s.authorize(ctx, who, Steer, id); err != nil {
		return out, err
	}
	var signals []core.Input
	err = s.withRun(ctx, id, func(run *runner.Run) error {
		err := run.Refresh(ctx)
		signals = run.NewUserMessages(messages)
		return err
	})
	if err != nil {
		return out, err
	}
	for _, signal := range signals {
		if _, err := s.Decide(ctx, who, id, signal); errors.Is(err, core.ErrEnded) {
			break
		} else if err != nil {
			return out, err
		}
		out.Sent++
	}
	return out, nil
}
